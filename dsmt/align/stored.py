"""The aligner that a model keeps, for text that it has not seen.

It is the pair of HMMs of `aligner.py`, estimated from the model's final links: counts of linked
words and stems, and of jumps. Words are keyed by their spelling, so a new word shares the counts of
its stem, and a new pair's links can be added to them.
"""

import zlib
from collections.abc import Sequence
from functools import cached_property, lru_cache
from itertools import chain
from typing import NamedTuple

import numpy as np

from dsmt.align.batches import Batch, Cells, batches
from dsmt.align.hmm import JUMP_CLASSES, Jumps, estimate_jumps, hmm_posteriors, no_jump_counts
from dsmt.align.lexicon import (
    SAME_SPELLING,
    STEM_SMOOTHING,
    WORD_SMOOTHING,
    empty_lifts,
    smooth,
)
from dsmt.align.links import LINK
from dsmt.align.settings import AlignSettings
from dsmt.align.stems import stem_of
from dsmt.align.symmetrise import symmetrise
from dsmt.core.hashing import empty_table
from dsmt.core.parallel import parallel_map
from dsmt.core.ragged import Array, Ragged, offsets_of, ranges
from dsmt.core.records import COUNT, get_records, keys_for, put_records, tallied

STEM, WORD = 0, 1  # the views
# In a key, these stand for the other side's word. They count a word's occurrences, and its links.
_OCCURS, _LINKED = -1, -2
_JUMP_PAIRS, _JUMP_PASSES = 3000, 2  # jumps are learnt by EM on a sample
_NO_COUNTS = empty_table(0, COUNT)


class StoredAligner(NamedTuple):
    """It has no `totals` if the model has no text."""

    counts: Array = _NO_COUNTS  # a hash table, keyed by view, source word and target word
    totals: Array = np.empty((0, 2))  # [side, words or unlinked words]
    frequent: Array = np.empty((2, 0), np.int32)  # [side, rank]: words with jumps of their own
    jumps: Array = np.empty((0, 0, 0))  # expected counts [side, class, bucket]


class Lifts(NamedTuple):
    """What the lexicons say of a batch. Each pair of arrays is (source, target), word by word."""

    cells: Cells  # p(emitted | given) / p(emitted)
    empty: tuple[Array, Array]  # the same, given the empty word
    rarity: tuple[Array, Array]  # 1 / p(word)


class Aligner:
    """`added` holds further counts, each of which weighs `emphasis` times as much."""

    def __init__(
        self,
        stored: StoredAligner,
        settings: AlignSettings,
        added: Array = _NO_COUNTS,
        emphasis: float = 1.0,
    ) -> None:
        self.stored, self.settings, self.added, self.emphasis = stored, settings, added, emphasis

    def align(
        self, sources: Sequence[Sequence[str]], targets: Sequence[Sequence[str]], jobs: int = 1
    ) -> Ragged:
        """The LINKs of each pair."""
        (codes, corpus), settings = self._batches(sources, targets), self.settings

        def link(batch: Batch) -> Ragged:
            cells = self._posteriors(batch, codes, no_jump_counts())
            return symmetrise(batch, cells, settings.symmetrisation, settings.threshold)

        return Ragged.concatenate([Ragged.from_rows([], LINK), *parallel_map(link, corpus, jobs)])

    def lifts(
        self, source: Sequence[str], target: Sequence[str], smoothing: float = WORD_SMOOTHING
    ) -> Lifts:
        """Those of one pair, of any length, with its cells as [source word, target word]."""
        places = np.arange(len(source) + len(target), dtype=np.int32)[None]
        batch = Batch.of(*map(Ragged.from_matrix, np.hsplit(places, [len(source)])))
        lifts = self._lifts(batch, self.codes([*source, *target]), smoothing)
        forward, backward = lifts.cells
        shape = len(source), len(target)
        return lifts._replace(cells=Cells(forward.reshape(shape[::-1]).T, backward.reshape(shape)))

    def counts_of(self, source: Sequence[str], target: Sequence[str], links: Array) -> Array:
        """The COUNTs that a linked pair adds."""
        codes, ones = (self.codes(source), self.codes(target)), np.ones(len(links))
        frequencies = np.ones(len(source)), np.ones(len(target))
        return _tally(codes, frequencies, links["source"], links["target"], ones)

    def codes(self, words: Sequence[str]) -> Array:
        """int32 [word, view]"""
        length = self.settings.stem_length
        return np.array([_codes(word, length) for word in words], np.int32).reshape(-1, 2)

    def _batches(self, *sides: Sequence[Sequence[str]]) -> tuple[Array, list[Batch]]:
        """The codes of the distinct words, and the pairs as rows of those."""
        rows = {word: row for row, word in enumerate(dict.fromkeys(chain(*chain(*sides))))}
        source, target = (
            Ragged.from_rows([rows[word] for word in words] for words in side) for side in sides
        )
        return self.codes(list(rows)), batches(source, target)

    def _count(self, view: int, source: Array | int, target: Array | int) -> Array:
        keys = keys_for(view, source, target)
        added = get_records(self.added, keys)["count"] * np.float32(self.emphasis)
        return get_records(self.stored.counts, keys)["count"] + added

    def _lifts(self, batch: Batch, codes: Array, smoothing: float) -> Lifts:
        cells, (source, target, _) = batch.cells(), batch
        heights = np.repeat(source.lengths, target.lengths)  # of each target word's cells
        of_cells = ranges(np.repeat(source.offsets[:-1], target.lengths), heights)
        for view, weight in ((STEM, STEM_SMOOTHING), (WORD, WORD_SMOOTHING)):
            left, right = codes[source.values, view], codes[target.values, view]
            pairs = left[of_cells], np.repeat(right, heights)
            joint = self._count(view, *pairs)
            joint += np.float32(SAME_SPELLING * (view == STEM)) * (pairs[0] == pairs[1])
            seen, links = (
                (self._count(view, left, kind), self._count(view, kind, right))
                for kind in (_OCCURS, _LINKED)
            )
            rarity = tuple(
                np.float32(words) / np.maximum(each, 1)
                for each, words in zip(seen, self.stored.totals[:, 0])
            )
            weight *= smoothing / WORD_SMOOTHING
            smooth(cells, joint, batch.with_values(*links), batch.with_values(*rarity), weight)
        empty = [
            empty_lifts(frequency, linked, (unlinked + 1) / (words + 1))
            for frequency, linked, (words, unlinked) in zip(seen, links, self.stored.totals)
        ]
        return Lifts(cells, (empty[0], empty[1]), (rarity[0], rarity[1]))

    def _posteriors(self, batch: Batch, codes: Array, jump_counts: Array) -> Cells:
        cells, empty, _ = self._lifts(batch, codes, WORD_SMOOTHING)
        odds, sides = np.float32(self.settings.empty_odds), (batch.source, batch.target)
        for given, (jumps, classes) in enumerate(self._jumps):
            words = codes[sides[given].values, WORD].tolist()
            ranks = np.array([classes.get(word, JUMP_CLASSES - 1) for word in words], np.int32)
            emitted = sides[1 - given].with_values(odds * empty[1 - given])
            hmm_posteriors(
                cells[given], emitted, sides[given].with_values(ranks), jumps, jump_counts[given]
            )
        return cells

    @cached_property
    def _jumps(self) -> list[tuple[Jumps, dict[int, int]]]:
        """Over the source and over the target, with each frequent word's class."""
        each_class = np.arange(JUMP_CLASSES, dtype=np.int32)
        return [
            (estimate_jumps(each_class, counts), {word: n for n, word in enumerate(words, 1)})
            for counts, words in zip(self.stored.jumps, self.stored.frequent.tolist())
        ]

    def with_counts(self, added: Array, emphasis: float) -> Aligner:
        aligner = Aligner(self.stored, self.settings, added, emphasis)
        aligner._jumps = self._jumps
        return aligner


def estimate_aligner(
    source: Ragged,
    target: Ragged,
    links: Ragged,
    words: tuple[Sequence[str], Sequence[str]],
    settings: AlignSettings,
) -> StoredAligner:
    """From a linked bitext, whose ids number the `words` of each side."""
    if not source.size:
        return StoredAligner()
    sides, codes = (source, target), list(map(Aligner(StoredAligner(), settings).codes, words))
    frequencies = [np.bincount(side.values, minlength=len(w)) for side, w in zip(sides, words)]
    cells, totals = np.zeros(len(links.values), np.int64), np.zeros((2, 2))
    for number, (side, name) in enumerate(zip(sides, ("source", "target"))):
        places = np.repeat(side.offsets[:-1], links.lengths) + links.values[name]
        cells = cells << 32 | side.values[places]
        is_unlinked = np.ones(len(side.values), bool)
        is_unlinked[places] = False
        totals[number] = len(is_unlinked), np.count_nonzero(is_unlinked)
    cells, counts = np.unique(cells, return_counts=True)
    records = _tally(codes, frequencies, cells >> 32, cells & 0xFFFFFFFF, counts)
    ranked = min(JUMP_CLASSES - 2, *map(len, words))
    frequent = [c[np.argsort(-f, kind="stable")[:ranked], WORD] for c, f in zip(codes, frequencies)]
    table = put_records(_NO_COUNTS.copy(), records, len(records))
    stored = StoredAligner(table, totals, np.array(frequent), no_jump_counts())

    rows = np.arange(0, source.size, source.size // _JUMP_PAIRS + 1)
    sample, first = [side.take(rows) for side in sides], offsets_of(list(map(len, words)))
    corpus = batches(*(side.with_values(side.values + n) for side, n in zip(sample, first)))
    every_code = np.concatenate(codes)
    for _ in range(_JUMP_PASSES):
        aligner, jumps = Aligner(stored, settings), no_jump_counts()
        for batch in corpus:
            aligner._posteriors(batch, every_code, jumps)
        stored = stored._replace(jumps=jumps)
    return stored


def _tally(
    codes: Sequence[Array], frequencies: Sequence[Array], left: Array, right: Array, links: Array
) -> Array:
    """The COUNTs of some words, and of so many `links` between those `left` and those `right`."""
    keys, counts = [], []
    for view in (STEM, WORD):
        source, target = codes[0][:, view], codes[1][:, view]
        keys += [keys_for(view, source, _OCCURS), keys_for(view, _OCCURS, target)]
        keys += [keys_for(view, source[left], _LINKED), keys_for(view, _LINKED, target[right])]
        keys.append(keys_for(view, source[left], target[right]))
        counts += [*frequencies, links, links, links]
    return tallied(np.concatenate(keys), np.concatenate(counts))


@lru_cache(1 << 14)
def _codes(word: str, stem_length: int) -> tuple[int, int]:
    stem, whole = (text.encode(errors="replace") for text in (stem_of(word, stem_length), word))
    return zlib.crc32(stem) >> 1, zlib.crc32(whole) >> 1
