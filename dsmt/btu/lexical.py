"""Lexical weights (Koehn, Och and Marcu 2003): how well a unit's words translate each other.

lex(target | source) is a product over the target words. Each contributes the mean of w(word | s)
over the source words s that it is aligned to, or w(word | NULL) if it is unaligned. The word
translation probabilities w are relative frequencies of links.
"""

from typing import NamedTuple

import numpy as np

from dsmt.align.links import MAX_SENTENCE_LENGTH
from dsmt.btu.instances import Bitext, HeldOut, Units
from dsmt.core.compile import inline, routine
from dsmt.core.hashing import SEED, fingerprints, index_of, lookup, mix
from dsmt.core.parallel import chunks
from dsmt.core.ragged import Array, Ragged, Record
from dsmt.core.rows import row_of

_WORD_PAIR = np.dtype([("source", np.int32), ("target", np.int32)])
_MEAN = np.dtype([("total", np.float64), ("links", np.float64)])


class WordTable(NamedTuple):
    """Counts of links. On each side, the last word is NULL."""

    counts: Array  # ENTRY: fingerprint of a source word and a target word -> number of links
    source_totals: Array  # float64 [word]
    target_totals: Array
    source_given_null: Array  # float64 [word]
    target_given_null: Array


class WordCounts:
    """Counts of links, fold by fold."""

    def __init__(self, bitext: Bitext) -> None:
        self._nulls = {
            "source": int(bitext.source.values.max(initial=0)) + 1,
            "target": int(bitext.target.values.max(initial=0)) + 1,
        }
        folds = {fold: self._count(bitext, fold) for fold in np.unique(bitext.folds).tolist()}
        every = np.concatenate([np.empty(0, np.int64), *(keys for keys, _ in folds.values())])
        pairs = np.unique(every, return_counts=True)[0]  # with counts, NumPy sorts, which is faster
        self._by_fold = {
            fold: (np.searchsorted(pairs, keys), counts) for fold, (keys, counts) in folds.items()
        }
        self._pairs = pairs.view(_WORD_PAIR)
        rows = Ragged.from_matrix(pairs.view(np.int32).reshape(-1, 2))
        self._index = index_of(fingerprints(rows))

    def table(self, held_out: HeldOut) -> WordTable:
        counts = np.zeros(len(self._pairs) + 1, np.int64)  # empty slots need a row 0
        for fold, (rows, fold_counts) in self._by_fold.items():
            if fold not in held_out:
                counts[rows] += fold_counts
        table = self._index.copy()
        table["value"] = counts[table["value"]]
        totals, given_null = [], []
        for side, other in ("source", "target"), ("target", "source"):
            words, size = self._pairs[side], self._nulls[side] + 1
            unlinked = counts[:-1] * (self._pairs[other] == self._nulls[other])
            totals.append(np.bincount(words, counts[:-1], size).astype(np.float64))
            given_null.append(np.bincount(words, unlinked, size) / max(unlinked.sum(), 1))
        return WordTable(table, *totals, *given_null)

    def _count(self, bitext: Bitext, fold: int) -> tuple[Array, Array]:
        """The distinct word pairs of a fold, each packed into an int64, and their counts."""
        pairs = np.flatnonzero(bitext.folds == fold)
        keys = [self._word_pairs(bitext, pairs[chunk]) for chunk in chunks(len(pairs), 10_000)]
        return np.unique(np.concatenate(keys), return_counts=True)

    def _word_pairs(self, bitext: Bitext, pairs: Array) -> Array:
        links = bitext.links.take(pairs)
        linked, unlinked = [], []
        for name, side in (
            ("source", bitext.source.take(pairs)),
            ("target", bitext.target.take(pairs)),
        ):
            positions = np.repeat(side.offsets[:-1], links.lengths) + links.values[name]
            linked.append(side.values[positions])
            unlinked.append(np.delete(side.values, positions))
        source_null, target_null = self._nulls.values()
        sources = linked[0], unlinked[0], np.full_like(unlinked[1], source_null)
        targets = linked[1], np.full_like(unlinked[0], target_null), unlinked[1]
        return (
            np.column_stack([np.concatenate(sources), np.concatenate(targets)])
            .view(np.int64)
            .ravel()
        )


def lexical_weights(units: Units, words: WordTable) -> tuple[Array, Array]:
    """lex(source | target) and lex(target | source) of each unit. Gaps are ignored."""
    weights = np.empty((2, units.sources.size))
    means = np.zeros((2, MAX_SENTENCE_LENGTH), _MEAN)
    _weigh(weights[0], weights[1], units, words, means[0], means[1])
    return weights[0], weights[1]


@routine
def _weigh(
    of_source: Array,
    of_target: Array,
    units: Units,
    words: WordTable,
    source_means: Array,
    target_means: Array,
) -> None:
    for unit in range(len(of_source)):
        source, target = row_of(units.sources, unit), row_of(units.targets, unit)
        for link in row_of(units.links, unit):
            source_word, target_word = source[link.source], target[link.target]
            if source_word >= 0:
                count = lookup(words.counts, mix(mix(SEED, source_word), target_word), 0)
                _add(source_means[link.source], count / words.target_totals[target_word])
                _add(target_means[link.target], count / words.source_totals[source_word])
        of_source[unit] = _take_product(source_means, source, words.source_given_null)
        of_target[unit] = _take_product(target_means, target, words.target_given_null)


@inline
def _add(mean: Record, probability: float) -> None:
    mean.total += probability
    mean.links += 1


@inline
def _take_product(means: Array, words: Array, given_null: Array) -> float:
    """The product of the words' mean probabilities. Resets `means` for the next unit."""
    product = 1.0
    for position in range(len(words)):
        mean, word = means[position], words[position]
        if word >= 0:
            product *= (mean.total + (mean.links == 0) * given_null[word]) / max(mean.links, 1.0)
        mean.total = mean.links = 0
    return product
