"""Sentence pairs in batches small enough that their cells stay in the processor's cache.

A *cell* is one word of a sentence with one word of its translation. An alignment model emits each
word of one side from a word of the other, given, side. It holds a batch's cells in one flat array:
pair after pair, a row for each emitted word, a column for each given word. *Forward* models emit
the target and *backward* models the source, so their cells are transposes of each other.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from dsmt.core.compile import routine
from dsmt.core.ragged import Array, Ragged, offsets_of

CELLS_IN_BATCH = 1 << 17
# A cell's expected number of links. `source` and `target` index the words of a batch.
SOFT_LINK = np.dtype([("source", np.int32), ("target", np.int32), ("count", np.float32)])
NEGLIGIBLE_COUNT = 1e-3


class Batch(NamedTuple):
    source: Ragged
    target: Ragged
    cell_offsets: Array  # int64 [pairs + 1]

    @classmethod
    def of(cls, source: Ragged, target: Ragged) -> "Batch":
        return cls(source, target, offsets_of(source.lengths * target.lengths))

    def seen_as(self, source_map: Array, target_map: Array) -> "Batch":
        """The same pairs, with each word replaced through a map."""
        source = self.source.with_values(source_map[self.source.values])
        target = self.target.with_values(target_map[self.target.values])
        return Batch(source, target, self.cell_offsets)

    def cells(self) -> "Cells":
        """A one for each cell."""
        return Cells(*np.ones((2, self.cell_offsets[-1]), np.float32))


class Cells(NamedTuple):
    """A number for each cell of a batch, in each direction."""

    forward: Array  # float32, [target word, source word] for each pair
    backward: Array  # float32, [source word, target word] for each pair


def batches(source: Ragged, target: Ragged) -> list[Batch]:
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


def agreed_links(batch: Batch, posteriors: Cells) -> Array:
    """The `SOFT_LINK`s on which the two directions agree: the products of their posteriors."""
    links = np.empty(len(posteriors.forward), SOFT_LINK)
    return links[: _multiply(links, batch, posteriors)]


@routine
def _multiply(links: Array, batch: Batch, posteriors: Cells) -> int:
    size = 0
    for pair in range(len(batch.cell_offsets) - 1):
        source, target = batch.source.offsets[pair], batch.target.offsets[pair]
        width = batch.source.offsets[pair + 1] - source
        height = batch.target.offsets[pair + 1] - target
        forward = posteriors.forward[batch.cell_offsets[pair] :]
        backward = posteriors.backward[batch.cell_offsets[pair] :]
        for j in range(height):
            for i in range(width):
                count = forward[j * width + i] * backward[i * height + j]
                links[size].source = source + i
                links[size].target = target + j
                links[size].count = count
                size += count > NEGLIGIBLE_COUNT
    return size
