"""The features of a k-best list, held once for each edge that its derivations share."""

from typing import NamedTuple

import numpy as np

from dsmt.core.compile import routine
from dsmt.core.ragged import Array, Ragged
from dsmt.features.weights import EdgeFeatures
from dsmt.search.forest import NONE, Search


class SharedFeatures(NamedTuple):
    edges: EdgeFeatures
    uses: Ragged  # for each derivation, its rows of `edges`

    def total(self, per_edge: Array) -> Array:
        """Sum something that edges have over each derivation."""
        return np.add.reduceat(per_edge[self.uses.values], self.uses.offsets[:-1])

    def spread(self, per_derivation: Array) -> Array:
        """Sum something that derivations have over each edge."""
        weights = np.repeat(per_derivation, self.uses.lengths)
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


def shared_features(search: Search, derivations: Ragged) -> SharedFeatures:
    """The features of `derivations`, each given as its edges in `search`."""
    rows = np.full(len(search.forest.edges), NONE, np.int32)
    distinct, uses = np.empty_like(derivations.values), np.empty_like(derivations.values)
    count = _number_edges(derivations.values, rows, distinct, uses)
    return SharedFeatures(search.features(distinct[:count]), derivations.with_values(uses))


@routine
def _number_edges(edges: Array, rows: Array, distinct: Array, uses: Array) -> int:
    count = 0
    for position in range(len(edges)):
        edge = edges[position]
        if rows[edge] == NONE:
            rows[edge], distinct[count] = count, edge
            count += 1
        uses[position] = rows[edge]
    return count
