"""Lexical weights (Koehn, Och and Marcu 2003): how well a unit's words translate each other.

lex(target | source) is the product, over target words, of the mean of w(word | source word) over
its links; a word without a link is linked to NULL. w is the relative frequency of links.
"""

from typing import NamedTuple

import numpy as np

from dsmt.align.links import MAX_SENTENCE_LENGTH
from dsmt.btu.instances import Bitext, Units
from dsmt.core.compile import inline, routine
from dsmt.core.hashing import SEED, fingerprints, index_of, lookup, mix
from dsmt.core.parallel import chunks
from dsmt.core.ragged import Array, Ragged
from dsmt.core.rows import row_of

_WORD_PAIR = np.dtype([("source", np.int32), ("target", np.int32)])
_MEAN = np.dtype([("total", np.float64), ("links", np.float64)])


class WordTable(NamedTuple):
    """Counts of links. On each side, the last word is NULL."""

    index: Array  # ENTRY: fingerprint of a source word and a target word -> its row in `counts`
    counts: Array  # float64
    source_totals: Array  # float64 [word]
    target_totals: Array


class WordCounts:
    """Counts of links, fold by fold."""

    def __init__(self, bitext: Bitext) -> None:
        self._nulls = [
            int(side.values.max(initial=0)) + 1 for side in (bitext.source, bitext.target)
        ]
        folds = {fold: self._count(bitext, fold) for fold in np.unique(bitext.folds).tolist()}
        every = np.concatenate([np.empty(0, np.int64), *(keys for keys, _ in folds.values())])
        pairs = np.unique(every, return_counts=True)[0]
        self._by_fold = {
            fold: (np.searchsorted(pairs, keys), counts) for fold, (keys, counts) in folds.items()
        }
        self._pairs = pairs.view(_WORD_PAIR)
        rows = Ragged(pairs.view(np.int32), 2 * np.arange(len(pairs) + 1))
        self._index = index_of(fingerprints(rows))

    def table(self, held_out: int | None) -> WordTable:
        counts = np.zeros(len(self._pairs))
        for fold, (rows, fold_counts) in self._by_fold.items():
            if fold != held_out:
                counts[rows] += fold_counts
        source, target = (
            np.bincount(self._pairs[side], counts, null + 1).astype(np.float64)
            for side, null in zip(("source", "target"), self._nulls)
        )
        return WordTable(self._index, counts, source, target)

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
        source_null, target_null = self._nulls
        sources = linked[0], unlinked[0], np.full_like(unlinked[1], source_null)
        targets = linked[1], np.full_like(unlinked[0], target_null), unlinked[1]
        return (
            np.column_stack([np.concatenate(sources), np.concatenate(targets)])
            .view(np.int64)
            .ravel()
        )


def lexical_weights(units: Units, words: WordTable) -> tuple[Array, Array]:
    """lex(source | target) and lex(target | source) of each unit. Gaps have no part in them."""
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
    source_null, target_null = len(words.source_totals) - 1, len(words.target_totals) - 1
    for unit in range(len(of_source)):
        source, target = row_of(units.sources, unit), row_of(units.targets, unit)
        for link in row_of(units.links, unit):
            source_word, target_word = source[link.source], target[link.target]
            if source_word >= 0:
                count = _count(words, source_word, target_word)
                _add(source_means, link.source, count / words.target_totals[target_word])
                _add(target_means, link.target, count / words.source_totals[source_word])
        for position in range(len(source)):
            if source_means[position].links == 0 and source[position] >= 0:
                count = _count(words, source[position], target_null)
                _add(source_means, position, count / words.target_totals[target_null])
        for position in range(len(target)):
            if target_means[position].links == 0 and target[position] >= 0:
                count = _count(words, source_null, target[position])
                _add(target_means, position, count / words.source_totals[source_null])
        of_source[unit] = _take_product(source_means[: len(source)])
        of_target[unit] = _take_product(target_means[: len(target)])


@inline
def _count(words: WordTable, source: int, target: int) -> float:
    return words.counts[lookup(words.index, mix(mix(SEED, source), target), 0)]


@inline
def _add(means: Array, position: int, probability: float) -> None:
    means[position].total += probability
    means[position].links += 1


@inline
def _take_product(means: Array) -> float:
    """The product of the means, which are cleared."""
    product = 1.0
    for mean in means:
        product *= mean.total / mean.links if mean.links else 1.0
        mean.total = mean.links = 0
    return product
