"""The phrase or rule table, as flat arrays that are memory-mapped rather than loaded.

A table's log probabilities are either exact, or quantised to a byte each: the code c stands for
-(c / 25) ** 2, so that likely events, which the search must tell apart, have the finest steps.
Read them with `unit_score` and `orientation_score`, or in Python with `Table.log_probabilities`.

>>> dequantised(quantised(np.array([0, -0.5, -1, -10]))).tolist()
[-0.0, -0.5184, -1.0, -9.9856]
"""

from typing import Any, NamedTuple

import numpy as np

from dsmt.core.compile import inline, routine, wide
from dsmt.core.errors import DsmtError
from dsmt.core.hashing import empty_table, fingerprints
from dsmt.core.machine import prefetch
from dsmt.core.ragged import Array, Ragged

# A phrase's orientation to its neighbour in the translation. A table with three orientations merges
# the two kinds of jump; a table with two merges everything that is not monotone.
MONOTONE, SWAP, JUMP_LEFT, JUMP_RIGHT = range(4)
ORIENTATIONS = ("monotone", "swap", "jump left", "jump right")
ENTERING, LEAVING = 0, 1  # towards the previous phrase, and towards the next
FIRST_GAP, SECOND_GAP = -1, -2  # the symbols of a rule's gaps, numbered along its source side
FORWARD = 2  # the column of p(target | source) among the scores
LOG_FLOOR = -100.0  # no score is lower, as in Moses
OFFSET = np.dtype(np.int32)

_CODE_OF_ONE = 25
_LEVELS = -(np.arange(256.0) ** 2) / _CODE_OF_ONE**2  # what each code stands for
_EXACT = np.empty((0, 0), np.uint8)


class Table(NamedTuple):
    """Units grouped by source side, the most frequent first within a group. See `make_table`."""

    index: Array  # type: ignore[assignment]  # int64 hash table that `find_source` reads
    sources: Ragged  # int32 words of each distinct source side
    first_unit: Array  # [sources + 1]: source s has units first_unit[s]:first_unit[s + 1]
    targets: Ragged  # int32 words of each unit
    links: Ragged  # LINK inside each unit
    # Natural logarithms. In a quantised table these two have their columns, but no rows.
    scores: Array  # float32 [unit, score]
    reordering: Array  # float32 [unit, ENTERING or LEAVING, orientation]
    codes: Array  # uint8 [unit, the columns of those two]; no rows in an exact table
    counts: Array  # float32 [unit]: how often it was extracted
    longest_source: int
    longest_target: int

    # Compiled code cannot call these methods.
    def source_of(self, units: Array | int) -> Any:
        """The row in `sources` of each unit."""
        return self.first_unit.searchsorted(np.asarray(units, OFFSET), side="right") - 1

    def log_probabilities(self, units: Array) -> tuple[Array, Array]:
        """The rows of `scores` and `reordering` for some units, even if they are quantised."""
        if not len(self.codes):
            return self.scores[units], self.reordering[units]
        scores, reordering = np.hsplit(dequantised(self.codes[units]), [self.scores.shape[1]])
        return scores, reordering.reshape(len(scores), *self.reordering.shape[1:])

    def take(self, units: Array) -> Table:
        """The table of some `units`, given in ascending order."""
        first_unit = np.searchsorted(units, self.first_unit)
        used = np.flatnonzero(np.diff(first_unit))
        scores, reordering, codes = (
            rows[units] if len(rows) else rows
            for rows in (self.scores, self.reordering, self.codes)
        )
        return make_table(
            sources=self.sources.take(used),
            first_unit=np.append(first_unit[used], len(units)),
            targets=self.targets.take(units),
            links=self.links.take(units),
            scores=scores,
            reordering=reordering,
            counts=self.counts[units],
            codes=codes,
        )


def make_table(
    sources: Ragged,
    first_unit: Array,
    targets: Ragged,
    links: Ragged,
    scores: Array,
    reordering: Array,
    counts: Array,
    codes: Array = _EXACT,
) -> Table:
    """Index the source sides and narrow the offsets. No other array is copied."""
    index = empty_table(sources.size, np.dtype(np.int64))
    _fill_index(index, fingerprints(sources))
    return Table(
        index=index,
        sources=Ragged(sources.values, narrowed(sources.offsets)),
        first_unit=narrowed(first_unit),
        targets=Ragged(targets.values, narrowed(targets.offsets)),
        links=Ragged(links.values, narrowed(links.offsets)),
        scores=scores,
        reordering=reordering,
        codes=codes,
        counts=counts,
        longest_source=int(sources.lengths.max(initial=0)),
        longest_target=int(targets.lengths.max(initial=0)),
    )


def narrowed(offsets: Array) -> Array:
    if offsets.max(initial=0) > np.iinfo(OFFSET).max:
        raise DsmtError("A table can hold two billion words on each side. Prune it.")
    return offsets.astype(OFFSET, copy=False)


def quantised(log_probabilities: Array) -> Array:
    losses = np.clip(-log_probabilities, 0, -LOG_FLOOR)
    return np.rint(_CODE_OF_ONE * np.sqrt(losses)).astype(np.uint8)


def dequantised(codes: Array) -> Array:
    return _LEVELS[codes]


@inline
def unit_score(table: Table, unit: int, column: int) -> float:
    if len(table.codes):
        return _LEVELS[table.codes[unit, column]]
    return table.scores[unit, column]


@inline
def orientation_score(table: Table, unit: int, direction: int, way: int) -> float:
    if len(table.codes):
        column = table.scores.shape[1] + direction * table.reordering.shape[2] + way
        return _LEVELS[table.codes[unit, column]]
    return table.reordering[unit, direction, way]


@inline
def prefetch_unit(table: Table, unit: int) -> None:
    """Start fetching a unit's words and scores."""
    prefetch(table.targets.values, wide(table.targets.offsets[unit]))
    prefetch(table.links.values, wide(table.links.offsets[unit]))
    prefetch(table.counts, unit)
    if len(table.codes):
        prefetch(table.codes, unit * table.codes.shape[1])
    else:
        prefetch(table.scores, unit * table.scores.shape[1])
        prefetch(table.reordering, unit * 2 * table.reordering.shape[2])


@routine
def find_source(index: Array, key: int) -> int:
    """The row in `sources` of the side with this fingerprint; -1 if there is none.

    The low bits of a key choose its slot, so the slot keeps only the high bits, and has 1 + the
    row in the low ones. A free slot is 0.
    """
    low = len(index) - 1
    slot = key & low
    while index[slot] != 0 and (index[slot] ^ key) & ~low != 0:
        slot = (slot + 1) & low
    return (index[slot] & low) - 1


@inline
def prefetch_source(index: Array, key: int) -> None:
    prefetch(index, key & (len(index) - 1))


@routine
def _fill_index(index: Array, keys: Array) -> None:
    low = len(index) - 1
    for row in range(len(keys)):
        slot = keys[row] & low
        while index[slot] != 0:
            slot = (slot + 1) & low
        index[slot] = keys[row] & ~low | row + 1
