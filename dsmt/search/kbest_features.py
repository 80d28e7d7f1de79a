"""The features of a k-best list, held once for each edge that its derivations share."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dsmt.core.compile import routine
from dsmt.core.ragged import Array, Ragged, offsets_of
from dsmt.features.weights import EdgeFeatures
from dsmt.search.forest import NONE, Search


class SharedFeatures(NamedTuple):
    edges: EdgeFeatures
    uses: Ragged  # for each derivation, its rows of `edges`
    amounts: Array  # what each use counts for: 1 in a derivation, its posterior in an expectation

    def total(self, per_edge: Array) -> Array:
        """Sum something that edges have over each derivation."""
        return np.add.reduceat(
            (per_edge[self.uses.values].T * self.amounts).T, self.uses.offsets[:-1]
        )

    def spread(self, per_derivation: Array) -> Array:
        """Sum something that derivations have over each edge."""
        weights = np.repeat(per_derivation, self.uses.lengths) * self.amounts
        return np.bincount(self.uses.values, weights, len(self.edges.dense))

    @property
    def dense(self) -> Array:
        """float64 [derivation, feature]"""
        return self.total(self.edges.dense)

    @property
    def keys(self) -> Ragged:
        """Each derivation's sparse keys, once for each firing."""
        by_edge = self.edges.keys.take(self.uses.values)
        return Ragged(by_edge.values, by_edge.offsets[self.uses.offsets])

    def take(self, rows: Array) -> SharedFeatures:
        """Some derivations, with only the edges that they use."""
        edges, uses = _distinct(self.uses.take(rows), len(self.edges.dense))
        amounts = self.uses.with_values(self.amounts).take(rows).values
        return SharedFeatures(self.edges.take(edges), uses, amounts)

    @classmethod
    def concatenate(cls, parts: Sequence[SharedFeatures]) -> SharedFeatures:
        firsts = offsets_of([len(part.edges.dense) for part in parts]).tolist()
        uses = [part.uses.with_values(part.uses.values + n) for part, n in zip(parts, firsts)]
        edges = EdgeFeatures.concatenate([part.edges for part in parts])
        return cls(edges, Ragged.concatenate(uses), np.concatenate([p.amounts for p in parts]))


def shared_features(search: Search, derivations: Ragged) -> SharedFeatures:
    """The features of `derivations`, each given as its edges in `search`."""
    edges, uses = _distinct(derivations, len(search.forest.edges))
    return SharedFeatures(search.features(edges), uses, np.ones(len(uses.values)))


def _distinct(derivations: Ragged, edges: int) -> tuple[Array, Ragged]:
    """The edges that are used, and the derivations as places among them."""
    distinct, uses = np.empty_like(derivations.values), np.empty_like(derivations.values)
    count = number_edges(derivations.values, np.empty(edges, np.int32), distinct, uses)
    return distinct[:count], derivations.with_values(uses)


@routine
def number_edges(edges: Array, rows: Array, distinct: Array, uses: Array) -> int:
    """Fill `distinct` and `uses`, and count the former. `rows` is scratch for the whole forest."""
    for edge in edges:
        rows[edge] = NONE
    count = 0
    for position in range(len(edges)):
        edge = edges[position]
        if rows[edge] == NONE:
            rows[edge], distinct[count] = count, edge
            count += 1
        uses[position] = rows[edge]
    return count
