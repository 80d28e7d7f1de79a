"""Fingerprints (64-bit hashes) of sequences, and an open-addressing hash table keyed by them.

A table is any structured array with a power-of-two length and an int64 field ``key``, in which 0
marks a free slot. Equal fingerprints are taken to mean equal sequences: among a hundred million
keys, the chance of any collision is below one in three thousand.
"""

import numpy as np

from dsmt.core.compile import inline, portable, routine, wide
from dsmt.core.ragged import Array, Ragged

SEED = 0x2545F4914F6CDD1D
ENTRY = np.dtype([("key", np.int64), ("value", np.int64)])

_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


@inline
def mix(fingerprint: int, value: int) -> int:
    """The fingerprint of a sequence with one more value. Start from `SEED`."""
    product = (np.uint64(fingerprint) ^ np.uint64(value)) * _MULTIPLIER
    product = (product ^ (product >> np.uint64(32))) * _MULTIPLIER
    return wide(product ^ (product >> np.uint64(29)))


@inline
def fingerprint_of(values: Array, start: int, stop: int) -> int:
    fingerprint = SEED
    for position in range(start, stop):
        fingerprint = mix(fingerprint, values[position])
    return fingerprint


@inline
def find(table: Array, key: int) -> int:
    """The slot that holds `key`, or else the free slot where it belongs."""
    mask = len(table) - 1
    slot = key & mask
    while table[slot].key != key and table[slot].key != 0:
        slot = (slot + 1) & mask
    return slot


@inline
def lookup(table: Array, key: int, default: int) -> int:
    """The value of `key` in a table of `ENTRY`."""
    entry = table[find(table, key)]
    return entry.value if entry.key != 0 else default


@portable
def capacity_for(count: int) -> int:
    """The smallest power-of-two capacity that `count` keys fill to less than two thirds."""
    capacity = 2
    while 2 * capacity < 3 * count + 1:
        capacity *= 2
    return capacity


def empty_table(count: int, dtype: np.dtype = ENTRY) -> Array:
    """A table with room for `count` keys."""
    return np.zeros(capacity_for(count), dtype)


def index_of(keys: Array) -> Array:
    """A table of `ENTRY` from each of the distinct `keys` to its position."""
    table = empty_table(len(keys))
    _fill_index(table, keys)
    return table


def fingerprints(rows: Ragged) -> Array:
    """The fingerprint of each row."""
    result = np.empty(rows.size, np.int64)
    _fill_fingerprints(result, rows)
    return result


@routine
def _fill_index(table: Array, keys: Array) -> None:
    for position in range(len(keys)):
        entry = table[find(table, keys[position])]
        entry.key = keys[position]
        entry.value = position


@routine
def _fill_fingerprints(result: Array, rows: Ragged) -> None:
    for row in range(len(result)):
        result[row] = fingerprint_of(rows.values, rows.offsets[row], rows.offsets[row + 1])
