"""Interpolated modified Kneser-Ney smoothing (Chen and Goodman 1998), as KenLM's lmplz does it.

    p(word | context) = (a - D(a)) / total(context) + backoff(context) p(word | shorter context)

The adjusted count `a` of an n-gram is the number of distinct words seen before it. At the highest
order, and for n-grams that begin with ``<s>``, it is the raw count. The back-off weight is the
probability mass that the discounts D remove. Unigrams back off to the uniform distribution.
"""

from collections.abc import Iterator

import numpy as np

from dsmt.core.compile import routine
from dsmt.core.errors import DsmtError
from dsmt.core.ragged import Array, Ragged
from dsmt.lm.counts import Counts, count_ngrams
from dsmt.lm.trie import ABSENT, MAX_CELLS, Level, build_automaton
from dsmt.text.vocabulary import END, RESERVED, START

FALLBACK_DISCOUNTS = (0.0, 0.5, 1.0, 1.5)  # for adjusted counts of 0, 1, 2, and 3 or more
LOWEST_PRUNED_ORDER = 3


def estimate(sentences: Ragged, order: int, min_count: int = 1) -> Array:
    """The automaton of an n-gram model of `sentences`. Word ids need not be consecutive.

    N-grams of three or more words that occur fewer than `min_count` times are left out.
    """
    words = sentences.values
    if order < 1 or min_count < 1:
        raise DsmtError("A language model's order and minimum count must be at least 1.")
    if len(words) + 2 * sentences.size > MAX_CELLS:
        raise DsmtError("A language model can be estimated from at most two billion words.")
    if words.min(initial=0) < 0 or np.any((words == START) | (words == END)):
        raise DsmtError("A language model's text cannot hold negative ids or sentence marks.")
    return build_automaton(list(_smoothed_levels(count_ngrams(sentences, order), min_count)))


def discounts(n: Array) -> Array:
    """D(0) to D(3) by Chen and Goodman's equation 26, or fixed values if counts are too few.

    ``n[r]`` is the number of events seen r times.
    """
    if n[1:4].all():
        k = np.arange(1, 4)
        estimated = k - (k + 1) * n[1] / (n[1] + 2 * n[2]) * n[k + 1] / n[k]
        if (estimated > 0).all():
            return np.array([0.0, *estimated])
    return np.array(FALLBACK_DISCOUNTS)


def _smoothed_levels(orders: Iterator[Counts], min_count: int) -> Iterator[Level]:
    level, probability = _smooth_unigrams(next(orders))
    yield level
    kept_below = np.ones(len(probability), bool)
    for order, counts in enumerate(orders, 2):
        kept = counts.occurrences >= (min_count if order >= LOWEST_PRUNED_ORDER else 1)
        level, probability = _smooth(counts, _adjusted(counts), kept, probability)
        yield level if min_count == 1 else _pruned(level, kept, kept_below)
        kept_below = kept


def _adjusted(counts: Counts) -> Array:
    return np.where(counts.predecessors > 0, counts.predecessors, counts.occurrences)


def _smooth_unigrams(counts: Counts) -> tuple[Level, Array]:
    adjusted = _adjusted(counts)
    adjusted[START] = 0  # it is never predicted
    known = (adjusted > 0) | (counts.word < len(RESERVED))
    uniform = np.array([1 / (known.sum() - 1)], np.float32)
    level, probability = _smooth(counts, adjusted, known, uniform)
    level.score[START] = 0
    return level._replace(word=np.where(known, counts.word, ABSENT)), probability


def _smooth(counts: Counts, adjusted: Array, kept: Array, lower: Array) -> tuple[Level, Array]:
    """One order's level and probabilities, given the probabilities of the order below."""
    backoff, probability = np.empty(len(lower), np.float32), lower[counts.suffix]
    n = np.array([np.count_nonzero(adjusted == count) for count in range(5)])
    _interpolate(counts.fanout, adjusted, kept, discounts(n), backoff, probability)
    level = Level(counts.fanout, np.log(backoff), counts.word, counts.suffix, np.log(probability))
    return level, probability


@routine
def _interpolate(
    fanout: Array, adjusted: Array, kept: Array, discount: Array, backoff: Array, probability: Array
) -> None:
    """Fill `backoff`, and turn the `probability` of each n-gram's suffix into its own."""
    first = 0
    for context in range(len(fanout)):
        stop = first + fanout[context]
        total, freed = 0.0, 0.0
        for ngram in range(first, stop):
            count = adjusted[ngram]
            total += count
            freed += discount[min(count, 3)] if kept[ngram] else count
        backoff[context] = freed / total if total > 0 else 1.0
        for ngram in range(first, stop):
            count = adjusted[ngram]
            own = (count - discount[min(count, 3)]) / max(total, 1.0)
            probability[ngram] = min(own + backoff[context] * probability[ngram], 1.0)
        first = stop


def _pruned(level: Level, kept: Array, kept_below: Array) -> Level:
    """The level without its pruned n-grams. A kept n-gram's context and suffix are kept too."""
    context = np.repeat(np.arange(len(kept_below), dtype=np.int32), level.fanout)
    renumbered = np.cumsum(kept_below, dtype=np.int32) - 1
    backoff = level.backoff[kept_below]
    fanout = np.bincount(renumbered[context[kept]], minlength=len(backoff)).astype(np.int32)
    return Level(
        fanout, backoff, level.word[kept], renumbered[level.suffix[kept]], level.score[kept]
    )
