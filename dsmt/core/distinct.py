"""Counting distinct 64-bit keys in bounded memory, by adaptive sampling (Flajolet 1990).

The count is exact up to `EXACT_UP_TO`. Beyond that, only keys whose top `level` bits are zero are
kept, and their number is multiplied by 2 ** level. The standard error is about 0.3%.
"""

import numpy as np

from dsmt.core.compile import routine
from dsmt.core.hashing import empty_table, find
from dsmt.core.ragged import Array

EXACT_UP_TO = 170_000
_KEY = np.dtype([("key", np.int64)])


class DistinctCounter:
    level: int
    _size: int

    def __init__(self, kept: Array | None = None, level: int = 0) -> None:
        self._restart(np.empty(0, np.int64) if kept is None else kept, level)

    @property
    def count(self) -> int:
        return self._size << self.level

    @property
    def kept(self) -> Array:
        """The sampled keys. With `level`, they are all that is needed to resume counting."""
        return np.sort(self._table["key"][self._table["key"] != 0])

    def add(self, keys: Array) -> None:
        while len(keys):
            done, self._size = _insert(self._table, self._size, self.level, keys)
            keys = keys[done:]
            if self._size > EXACT_UP_TO:
                self._restart(self.kept, self.level + 1)

    def _restart(self, keys: Array, level: int) -> None:
        self._table, self._size, self.level = empty_table(EXACT_UP_TO + 1, _KEY), 0, level
        self.add(keys)


@routine
def _insert(table: Array, size: int, level: int, keys: Array) -> tuple[int, int]:
    """Insert sampled keys until there are too many. Return how many were read, and the new size."""
    for position in range(len(keys)):
        key = keys[position]
        if level == 0 or key >> (64 - level) == 0:
            entry = table[find(table, key)]
            size += entry.key == 0
            entry.key = key
            if size > EXACT_UP_TO:
                return position + 1, size
    return len(keys), size
