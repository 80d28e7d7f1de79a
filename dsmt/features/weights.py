"""The weight vector: a short dense part, and a hash table from sparse feature keys to weights."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dsmt.core.compile import inline, routine
from dsmt.core.hashing import empty_table, find
from dsmt.core.machine import prefetch
from dsmt.core.ragged import Array, Ragged, ranges
from dsmt.core.records import get_records
from dsmt.features.templates import MAX_ATOMS

WEIGHT = np.dtype([("key", np.int64), ("weight", np.float32), ("row", np.int32)])
# What a key was made from. Atoms that are fingerprints keep their low 32 bits.
NAME = np.dtype([("template", np.int32), ("atoms", np.int32, MAX_ATOMS)])


class Weights(NamedTuple):
    dense: Array  # float64
    sparse: Array  # hash table of WEIGHT; free slots weigh nothing


class SparseVector(NamedTuple):
    """Sparse weights as a list: a `WEIGHT`'s ``row`` is its position here."""

    keys: Array  # int64
    values: Array  # float32
    names: Array  # NAME

    @classmethod
    def empty(cls) -> SparseVector:
        return cls(np.empty(0, np.int64), np.empty(0, np.float32), np.empty(0, NAME))

    @classmethod
    def from_table(cls, table: Array, names: Array) -> SparseVector:
        entries = table[table["key"] != 0]
        keys, values = np.empty(len(names), np.int64), np.empty(len(names), np.float32)
        keys[entries["row"]], values[entries["row"]] = entries["key"], entries["weight"]
        return cls(keys, values, names)

    def take(self, rows: Array | slice) -> SparseVector:
        return SparseVector(self.keys[rows], self.values[rows], self.names[rows])

    def table(self, room: int = 0) -> Array:
        """The hash table that decoders read, with space for at least `room` keys."""
        table = empty_table(max(room, len(self.keys)), WEIGHT)
        _fill_table(table, self.keys, self.values)
        return table


class EdgeFeatures(NamedTuple):
    """The features of some edges of a forest. A sparse key is listed once for each firing."""

    dense: Array  # float64 [edge, feature]
    keys: Ragged  # int64
    names: Array  # NAME of each of keys.values

    def scores(self, weights: Weights) -> Array:
        scores = np.empty(len(self.dense))
        _score_edges(scores, self.dense, self.keys, weights)
        return scores

    def take(self, edges: Array) -> EdgeFeatures:
        firings = ranges(self.keys.offsets[edges], self.keys.lengths[edges])
        return EdgeFeatures(self.dense[edges], self.keys.take(edges), self.names[firings])

    @classmethod
    def concatenate(cls, parts: Sequence[EdgeFeatures]) -> EdgeFeatures:
        dense, keys, names = zip(*parts)
        return cls(np.concatenate(dense), Ragged.concatenate(keys), np.concatenate(names))


def dense_only(dense: Array) -> Weights:
    return Weights(np.asarray(dense, np.float64), empty_table(0, WEIGHT))


def weights_of(sparse: Array, keys: Array) -> Array:
    """The weight of each of `keys`."""
    return get_records(sparse, keys)["weight"].astype(np.float64)


def rows_of(sparse: Array, keys: Array) -> Array:
    """The row of each of `keys` in the `SparseVector` of a table; -1 if it has none."""
    entries = get_records(sparse, keys)
    return np.where(entries["key"] != 0, entries["row"], -1)


@inline
def total_weight(sparse: Array, keys: Array, start: int, stop: int, shift: int) -> float:
    """The summed weight of ``keys[start:stop] + shift``."""
    total = 0.0
    for position in range(start, stop):
        total += sparse[find(sparse, keys[position] + shift)].weight
    return total


@inline
def prefetch_weights(sparse: Array, keys: Array, start: int, stop: int) -> None:
    """Start fetching the weights of ``keys[start:stop]``, so that their cache misses overlap."""
    for position in range(start, stop):
        prefetch(sparse, keys[position] & (len(sparse) - 1))


@routine
def _fill_table(table: Array, keys: Array, values: Array) -> None:
    for row in range(len(keys)):
        entry = table[find(table, keys[row])]
        entry.key, entry.weight, entry.row = keys[row], values[row], row


@routine
def _score_edges(scores: Array, dense: Array, keys: Ragged, weights: Weights) -> None:
    for edge in range(len(scores)):
        start, stop = keys.offsets[edge], keys.offsets[edge + 1]
        prefetch_weights(weights.sparse, keys.values, start, stop)
        scores[edge] = total_weight(weights.sparse, keys.values, start, stop, 0)
        for feature in range(dense.shape[1]):
            scores[edge] += dense[edge, feature] * weights.dense[feature]
