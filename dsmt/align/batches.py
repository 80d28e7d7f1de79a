"""Sentence pairs in batches small enough that their cells stay in the processor's cache.

A *cell* is an entry of the alignment matrix: one source word with one target word. A model
generates (emits) the words of one side, given those of the other. A batch's cells are one flat
array: pair after pair, with a row for each emitted word and a column for each given word. *Forward*
models emit the target and *backward* models the source, so their cells are transposes.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from dsmt.align.links import MAX_SENTENCE_LENGTH
from dsmt.core.compile import routine
from dsmt.core.errors import DsmtError
from dsmt.core.ragged import Array, Ragged, offsets_of
from dsmt.core.rows import row_of

CELLS_IN_BATCH = 1 << 17
# Below 1 / 255, which the first pass gives to each cell of the longest pair.
NEGLIGIBLE_COUNT = 2e-3


class Batch(NamedTuple):
    source: Ragged
    target: Ragged
    cell_offsets: Array  # int64 [pairs + 1]

    @classmethod
    def of(cls, source: Ragged, target: Ragged) -> Batch:
        return cls(source, target, offsets_of(source.lengths * target.lengths))

    def seen_as(self, source_map: Array, target_map: Array) -> Batch:
        """The same pairs, with each word replaced through a map."""
        return self.with_values(source_map[self.source.values], target_map[self.target.values])

    def with_values(self, source: Array, target: Array) -> Batch:
        """The same pairs, with these values in the place of their words."""
        sides = self.source.with_values(source), self.target.with_values(target)
        return Batch(*sides, self.cell_offsets)

    def cells(self) -> Cells:
        """A one for each cell."""
        return Cells(*np.ones((2, self.cell_offsets[-1]), np.float32))

    def transposed(self, forward: Array) -> Array:
        """Forward cells, laid out as backward ones."""
        backward = np.empty_like(forward)
        _transpose(backward, forward, self.target.lengths, self.source.lengths)
        return backward


class Cells(NamedTuple):
    """A number for each cell of a batch, in each direction."""

    forward: Array  # float32, [target word, source word] for each pair
    backward: Array  # float32, [source word, target word] for each pair


def batches(source: Ragged, target: Ragged) -> list[Batch]:
    """The pairs in order, cut at places that depend on nothing but their lengths."""
    if source.size != target.size:
        raise DsmtError(
            f"Cannot align {source.size} source sentences with {target.size} target ones."
        )
    too_long = np.flatnonzero(np.maximum(source.lengths, target.lengths) > MAX_SENTENCE_LENGTH)
    if len(too_long):
        raise DsmtError(
            f"Cannot align pair {too_long[0] + 1}: it is longer than {MAX_SENTENCE_LENGTH} words. "
            "Split it or leave it out."
        )
    work = np.cumsum((source.lengths + 1) * (target.lengths + 1))
    starts = np.flatnonzero(np.diff(work // CELLS_IN_BATCH, prepend=-1))
    return [
        Batch.of(_rows(source, start, stop), _rows(target, start, stop))
        for start, stop in pairwise([*starts, source.size])
    ]


def _rows(sentences: Ragged, start: int, stop: int) -> Ragged:
    offsets = sentences.offsets[start : stop + 1]
    words = sentences.values[offsets[0] : offsets[-1]]
    return Ragged(np.require(words, np.int32, ["C", "W"]), offsets - offsets[0])


def agreed_links(batch: Batch, posteriors: Cells, power: float) -> tuple[Array, Array, Array]:
    """Source words, target words and their counts: the two posteriors' product, to a power."""
    products = batch.transposed(posteriors.forward)
    products *= posteriors.backward
    sources, targets = np.empty((2, len(products)), np.int32)
    size = _keep_cells_above(NEGLIGIBLE_COUNT ** (1 / power), products, sources, targets, batch)
    return sources[:size], targets[:size], products[:size] ** np.float32(power)


@routine
def _keep_cells_above(
    least: float, cells: Array, sources: Array, targets: Array, batch: Batch
) -> int:
    """Move those backward cells to the front, note their words, and return how many there are."""
    size = cell = 0
    for pair in range(len(batch.cell_offsets) - 1):
        target = row_of(batch.target, pair)
        for word in row_of(batch.source, pair):
            row = cells[cell:]
            for j in range(len(target)):
                if row[j] > least:
                    cells[size], sources[size], targets[size] = row[j], word, target[j]
                    size += 1
            cell += len(target)
    return size


@routine
def _transpose(result: Array, cells: Array, heights: Array, widths: Array) -> None:
    start = 0
    for pair in range(len(heights)):
        height, width = heights[pair], widths[pair]
        for column in range(width):
            line = result[start + column * height :]
            for row in range(height):
                line[row] = cells[np.uint64(start + row * width + column)]
        start += height * width
