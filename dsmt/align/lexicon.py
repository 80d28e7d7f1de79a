"""Word translation probabilities for both directions, from one table of link counts.

Models that are trained to agree expect the same links, so one count c(s, t) gives both p(t | s) and
p(s | t). Each is smoothed towards a coarser estimate q, with strength a:

    p(t | s) = (c(s, t) + a q(t | s)) / (c(s) + a)

Cells hold the *lift* p(t | s) / p(t). Dividing by p(t) changes no posterior, and lets one lexicon
serve as the q of the next: start from a lift of 1, refine it by stems, then by whole words.
"""

from typing import NamedTuple

import numpy as np

from dsmt.align.batches import Batch, Cells
from dsmt.core.compile import inline, routine
from dsmt.core.hashing import SEED, empty_table, find, mix
from dsmt.core.ragged import Array

PAIR = np.dtype([("key", np.int64), ("count", np.float32)], align=True)


class Side(NamedTuple):
    """What a lexicon knows of each word of one language."""

    rarity: Array  # float32: 1 / p(word)
    links: Array  # float32: c(word), its expected number of links


class Lexicon(NamedTuple):
    pairs: Array  # a hash table of PAIR: c(s, t)
    source: Side
    target: Side


def frequencies(words: Array, size: int) -> Array:
    """How often each of `size` ids occurs."""
    counts = np.zeros(size, np.int64)
    np.add.at(counts, words, 1)  # bincount would copy the corpus
    return counts


class LinkCounts:
    """Sums soft links into the next lexicon. The table holds only the pairs that were linked."""

    def __init__(self, source_frequencies: Array, target_frequencies: Array) -> None:
        self._frequencies = source_frequencies, target_frequencies
        self._totals = np.zeros(len(source_frequencies)), np.zeros(len(target_frequencies))
        self._pairs = empty_table(0, PAIR)
        self._size = 0

    def add(self, sources: Array, targets: Array, counts: Array) -> None:
        needed = self._size + len(counts)
        if 3 * needed >= 2 * len(self._pairs):
            self._pairs = _moved(self._pairs, needed, 0.0)
        self._size += _add(self._pairs, *self._totals, sources, targets, counts)

    def lexicon(self, least_count: float) -> Lexicon:
        """The lexicon of the pairs whose count is above `least_count`."""
        kept = int(np.count_nonzero(self._pairs["count"] > least_count))
        sides = map(_side, self._frequencies, self._totals)
        return Lexicon(_moved(self._pairs, 2 * kept, least_count), *sides)


def _side(frequency: Array, links: Array) -> Side:
    seen = np.maximum(frequency, 1)
    return Side((seen.sum() / seen).astype(np.float32), links.astype(np.float32))


def _moved(pairs: Array, room: int, least_count: float) -> Array:
    table = empty_table(room, PAIR)
    _move(table, pairs, least_count)
    return table


@inline
def pair_key(source: int, target: int) -> int:
    return mix(mix(SEED, source), target)


@routine
def _move(table: Array, pairs: Array, least_count: float) -> None:
    for pair in pairs:
        if pair.count > least_count:
            entry = table[find(table, pair.key)]
            entry.key = pair.key
            entry.count = pair.count


@routine
def _add(
    pairs: Array,
    source_totals: Array,
    target_totals: Array,
    sources: Array,
    targets: Array,
    counts: Array,
) -> int:
    """Add the counts, and return how many pairs were new."""
    new = 0
    for link in range(len(counts)):
        key = pair_key(sources[link], targets[link])
        entry = pairs[find(pairs, key)]
        new += entry.key == 0
        entry.key = key
        entry.count += counts[link]
        source_totals[sources[link]] += counts[link]
        target_totals[targets[link]] += counts[link]
    return new


@routine
def refine(lifts: Cells, batch: Batch, lexicon: Lexicon, strength: float) -> None:
    """Replace `lifts` by the lexicon's, smoothed towards them with the given strength."""
    for pair in range(len(batch.cell_offsets) - 1):
        source = batch.source.values[batch.source.offsets[pair] : batch.source.offsets[pair + 1]]
        target = batch.target.values[batch.target.offsets[pair] : batch.target.offsets[pair + 1]]
        forward = lifts.forward[batch.cell_offsets[pair] :]
        backward = lifts.backward[batch.cell_offsets[pair] :]
        for j, t in enumerate(target):
            for i, s in enumerate(source):
                count = lexicon.pairs[find(lexicon.pairs, pair_key(s, t))].count
                cell, mirror = j * len(source) + i, i * len(target) + j
                forward[cell] = (count * lexicon.target.rarity[t] + strength * forward[cell]) / (
                    lexicon.source.links[s] + strength
                )
                backward[mirror] = (
                    count * lexicon.source.rarity[s] + strength * backward[mirror]
                ) / (lexicon.target.links[t] + strength)
