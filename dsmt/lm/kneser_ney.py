"""Interpolated modified Kneser-Ney smoothing (Chen and Goodman 1998), as KenLM's lmplz does it.

    p(word | context) = (a - D(a)) / total(context) + backoff(context) p(word | shorter context)

The adjusted count `a` of an n-gram is the number of distinct words seen before it. At the highest
order, and for n-grams that begin with ``<s>``, it is the raw count. The back-off weight is the
probability mass that discounts D and pruning remove. Unigrams back off to the uniform
distribution.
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


def estimate(sentences: Ragged, order: int, min_count: int = 1, prune_from: int = 3) -> Array:
    """The automaton of an n-gram model of `sentences`. Word ids need not be consecutive.

    N-grams of `prune_from` or more words that occur fewer than `min_count` times are left out.
    """
    words = sentences.values
    if order < 1 or min_count < 1:
        raise DsmtError("A language model's order and minimum count must be at least 1.")
    if len(words) + 2 * sentences.size > MAX_CELLS:
        raise DsmtError("A language model can be estimated from at most two billion words.")
    if words.min(initial=0) < 0 or np.any((words == START) | (words == END)):
        raise DsmtError("A language model's text cannot hold negative ids or sentence marks.")
    min_counts = [min_count if length >= prune_from else 1 for length in range(2, order + 1)]
    return build_automaton(list(_smoothed_levels(count_ngrams(sentences, min_counts))))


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


def _smoothed_levels(orders: Iterator[Counts]) -> Iterator[Level]:
    unigrams = next(orders)
    known = (unigrams.adjusted > 0) | (unigrams.word < len(RESERVED))
    level, probability = _smooth(unigrams, np.array([1 / (known.sum() - 1)], np.float32))
    level.score[START] = 0
    yield level._replace(word=np.where(known, unigrams.word, ABSENT))
    for counts in orders:
        level, probability = _smooth(counts, probability)
        yield level


def _smooth(counts: Counts, lower: Array) -> tuple[Level, Array]:
    """One order's level and probabilities, given the probabilities of the order below."""
    backoff, probability = np.empty(len(lower), np.float32), lower[counts.suffix]
    _interpolate(counts, discounts(counts.counts_of_counts), backoff, probability)
    level = Level(counts.fanout, np.log(backoff), counts.word, counts.suffix, np.log(probability))
    return level, probability


@routine
def _interpolate(counts: Counts, discount: Array, backoff: Array, probability: Array) -> None:
    """Fill `backoff`, and turn the `probability` of each n-gram's suffix into its own."""
    first = 0
    for context in range(len(counts.fanout)):
        stop, total, kept = first + counts.fanout[context], max(counts.total[context], 1), 0.0
        for count in counts.adjusted[first:stop]:
            kept += count - discount[min(count, 3)]
        backoff[context] = 1 - kept / total
        for ngram in range(first, stop):
            count = counts.adjusted[ngram]
            own = (count - discount[min(count, 3)]) / total
            probability[ngram] = min(own + backoff[context] * probability[ngram], 1.0)
        first = stop
