"""Applying a reranker to a k-best list or to a forest. `dsmt.tune` trains both kinds."""

from typing import NamedTuple

import numpy as np

from dsmt.core.errors import DsmtError
from dsmt.core.ragged import Array
from dsmt.features.weights import weights_of
from dsmt.search.decision import LEAST_POSTERIOR, original
from dsmt.search.forest import Forest
from dsmt.search.kbest import Derivations, k_best
from dsmt.search.ngrams import NgramForest, ngram_keys, with_ngrams
from dsmt.text.vocabulary import UNKNOWN

_FLATTER = 0.5  # of the posteriors that prune the forest, so that the oracle has room


class Reranker(NamedTuple):
    """Bins hold a feature's difference from that of the decoder's best, which unlike the feature
    itself does not grow with the sentence."""

    weights: Array  # [feature]
    edges: Array  # [feature, bins - 1]
    bonuses: Array  # [feature, bins]

    def scores(self, dense: Array) -> Array:
        """For one list [k, feature], with the decoder's best first."""
        if dense.shape[1:] != self.weights.shape:
            raise DsmtError(f"The reranker needs {len(self.weights)} features for a candidate.")
        return dense @ self.weights + self.bonuses_of(dense).sum(axis=1)

    def bonuses_of(self, dense: Array) -> Array:
        """[candidate, feature]: the weight of the bin that each value falls in."""
        return self.bonuses.ravel()[bins_of(dense - dense[:1], self.edges)]


def bins_of(leads: Array, edges: Array) -> Array:
    """[candidate, feature]: the place of each value's bin among those of all features."""
    # Many values lie on an edge, at 0 above all: rounding must not decide their side.
    within = [np.searchsorted(cuts + 1e-6, values) for cuts, values in zip(edges, leads.T)]
    return np.column_stack(within) + np.arange(len(edges)) * (edges.shape[1] + 1)


def rerank_forest(forest: Forest, nat: float, views: Array, weights: Array, k: int) -> Derivations:
    """The `k` best under the hash table `weights`. `views` is the target side's table of them."""
    expanded = expand(forest, nat)
    keys = view_keys(expanded, views)
    scores = weights_of(weights, keys.ravel()).reshape(keys.shape).sum(axis=0)
    return original(k_best(with_ngram_scores(expanded, scores), k), expanded, forest)


def expand(forest: Forest, nat: float) -> NgramForest:
    return with_ngrams(forest, _FLATTER / nat, LEAST_POSTERIOR)


def view_keys(expanded: NgramForest, views: Array) -> Array:
    ngrams = expanded.ngrams.values
    seen = views[np.where(ngrams < len(views), ngrams, UNKNOWN)]
    return np.array(
        [ngram_keys(np.where(ngrams < 0, ngrams, seen[..., v])) + v for v in range(views.shape[1])]
    )


def with_ngram_scores(expanded: NgramForest, ngram_scores: Array) -> Forest:
    forest = expanded.forest
    return forest.rescored(forest.edges["score"] + expanded.edge_totals(ngram_scores))
