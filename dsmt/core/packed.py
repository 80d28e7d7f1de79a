"""Rows that are seldom read, compressed in blocks so that one can be read without the rest.

>>> packed = Packed.of(Ragged.from_rows([[4, 5], [], [6]]), block=2)
>>> packed.row(2).tolist(), packed.unpacked().lengths.tolist()
([6], [2, 0, 1])
"""

import zlib
from typing import NamedTuple

import numpy as np

from dsmt.core.parallel import chunks
from dsmt.core.ragged import Array, Ragged, offsets_of

_LEVEL = 2  # of zlib; higher ones take several times as long to gain a tenth
_LENGTH = np.dtype("<i4")


class Packed(NamedTuple):
    """``Packed(rows)`` holds the rows as they are, and ``Packed.of(rows)`` compresses them."""

    blocks: Ragged  # uint8: the lengths of a block's rows, then their values, deflated
    block: int = 0  # rows in each; 0 if `blocks` is the rows themselves
    rows: int = 0
    like: Array = np.empty(0)  # no values, but their type

    @classmethod
    def of(cls, rows: Ragged, block: int = 10_000, order: Array | None = None) -> Packed:
        """All the `rows`, or those that `order` names."""
        order = np.arange(rows.size) if order is None else order
        data, sizes = bytearray(), []
        for chunk in chunks(len(order), block):
            taken = rows.take(order[chunk.start : chunk.stop])
            lengths, values = taken.lengths.astype(_LENGTH), taken.values
            data += (deflated := zlib.compress(_planes(lengths) + _planes(values), _LEVEL))
            sizes.append(len(deflated))
        blocks = Ragged(np.frombuffer(data, np.uint8), offsets_of(sizes))
        return cls(blocks, block, len(order), rows.values[:0].copy())

    @property
    def size(self) -> int:
        """The number of rows."""
        return self.rows if self.block else self.blocks.size

    def row(self, index: int) -> Array:
        if not self.block:
            return self.blocks.row(index)
        return self._inflated(index // self.block).row(index % self.block)

    def unpacked(self) -> Ragged:
        if not self.block:
            return self.blocks
        blocks = map(self._inflated, range(self.blocks.size))
        return Ragged.concatenate([Ragged(self.like, offsets_of([])), *blocks])

    def _inflated(self, block: int) -> Ragged:
        data = np.frombuffer(zlib.decompress(self.blocks.row(block).data), np.uint8)
        rows = min(self.block, self.rows - block * self.block)
        lengths, values = np.split(data, [rows * _LENGTH.itemsize])
        return Ragged(_values(values, self.like.dtype), offsets_of(_values(lengths, _LENGTH)))


def _planes(values: Array) -> bytes:
    """Every value's first byte, then every second byte, and so on: like bytes deflate better."""
    return np.ascontiguousarray(values).view(np.uint8).reshape(-1, values.itemsize).T.tobytes()


def _values(planes: Array, kind: np.dtype) -> Array:
    return planes.reshape(kind.itemsize, -1).T.flatten().view(kind)
