"""Rows of different lengths in two flat arrays: how sentences, phrases and links are held.

>>> sentences = Ragged.from_rows([[4, 5], [], [6]])
>>> sentences.row(2).tolist(), sentences.lengths.tolist()
([6], [2, 0, 1])
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

Array = NDArray[Any]
# One element of a structured array, whose fields compiled code reads as attributes.
Record = Any


class Ragged(NamedTuple):
    """Row ``i`` is ``values[offsets[i]:offsets[i + 1]]``. The methods are for Python only."""

    values: Array
    offsets: Array  # int64 [rows + 1]

    @classmethod
    def from_rows(cls, rows: Iterable[Sequence[Any]], dtype: DTypeLike = np.int32) -> Ragged:
        rows = list(rows)
        values = np.fromiter(chain.from_iterable(rows), dtype)
        return cls(values, offsets_of([len(row) for row in rows]))

    @classmethod
    def from_matrix(cls, matrix: Array) -> Ragged:
        return cls(matrix.ravel(), matrix.shape[1] * np.arange(len(matrix) + 1))

    @classmethod
    def concatenate(cls, parts: Sequence[Ragged]) -> Ragged:
        lengths = np.concatenate([part.lengths for part in parts])
        return cls(np.concatenate([part.values for part in parts]), offsets_of(lengths))

    @property
    def size(self) -> int:
        """The number of rows."""
        return len(self.offsets) - 1

    @property
    def lengths(self) -> Array:
        return self.offsets[1:] - self.offsets[:-1]

    def row(self, index: int) -> Array:
        return self.values[self.offsets[index] : self.offsets[index + 1]]

    def rows(self) -> Iterator[Array]:
        return map(self.row, range(self.size))

    def take(self, indices: Array) -> Ragged:
        """A copy of the rows that `indices` names: an array of row numbers, or a boolean mask."""
        starts = self.offsets[:-1][indices]
        lengths = self.offsets[1:][indices] - starts
        return Ragged(self.values[ranges(starts, lengths)], offsets_of(lengths))

    def with_values(self, values: Array) -> Ragged:
        """A `Ragged` with the same row lengths and other values."""
        return Ragged(values, self.offsets)


def offsets_of(lengths: Array | Sequence[int]) -> Array:
    offsets = np.zeros(len(lengths) + 1, np.int64)
    offsets[1:] = lengths
    np.add.accumulate(offsets, out=offsets)
    return offsets


def ranges(starts: Array, lengths: Array) -> Array:
    """The concatenation of ``range(start, start + length)`` for each start and length."""
    offsets = offsets_of(lengths)
    return np.repeat(starts - offsets[:-1], lengths) + np.arange(offsets[-1])


def log_sums(scores: Ragged) -> Array:
    """The log of each row's sum of exponentials. No row may be empty."""
    greatest = np.maximum.reduceat(scores.values, scores.offsets[:-1])
    shares = np.exp(scores.values - np.repeat(greatest, scores.lengths))
    return greatest + np.log(np.add.reduceat(shares, scores.offsets[:-1]))


def stable_order(keys: Array) -> Array:
    """A stable argsort of keys from 0 to 2 ** 31, several times as fast as NumPy's."""
    # Sort int64s that have the key in their high half and the index in their low half.
    return np.sort(keys.astype(np.int64, copy=False) << 32 | np.arange(len(keys))) & 0xFFFFFFFF
