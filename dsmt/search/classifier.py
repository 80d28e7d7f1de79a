"""A multiclass classifier as plain arrays, which `dsmt.learn.classifiers` fits.

Events come in *groups*, such as all those of one source word. A group's most frequent answers are
its candidates, and each is scored against the rest: by the weights of the event's features, or by a
sum over decision trees, whose nodes ask whether the event has a feature.
"""

from typing import NamedTuple

import numpy as np

from dsmt.core.ragged import Array, Ragged, ranges

NO_ANSWER = -1
# A branch leads to another node or, if it is negative, to the leaf ``~branch``.
NODE = np.dtype([("key", np.int64), ("template", np.int32), ("no", np.int32), ("yes", np.int32)])
ROOT = np.dtype([("branch", np.int32), ("rank", np.int32)])  # a tree, and the candidate it scores
_TIE = 1e-4  # of equals, the more frequent candidate wins


class Events(NamedTuple):
    groups: Array  # int64
    keys: Array  # int64 [event, template]; no two groups share one

    def take(self, rows: Array) -> Events:
        return Events(self.groups[rows], self.keys[rows])


class Classifier(NamedTuple):
    groups: Array  # sorted
    candidates: Array  # int64 [group, rank], with a last row of NO_ANSWER for any other group
    keys: Array  # sorted
    weights: Array  # float32 [key, rank], with a last row of zeros
    roots: Ragged  # ROOT, for each row of the candidates
    nodes: Array  # NODE
    leaves: Array  # float32

    @property
    def size(self) -> int:
        """Its non-zero weights. A leaf is that of a conjunction of features."""
        return int(np.count_nonzero(self.weights) + np.count_nonzero(self.leaves))

    def scores(self, events: Events) -> tuple[Array, Array]:
        """[event, rank]: the candidates, and the log probability that each is right."""
        rows = places_in(self.groups, events.groups)
        margins = self.weights[places_in(self.keys, events.keys)].sum(axis=1, dtype=np.float64)
        counts = self.roots.offsets[rows + 1] - self.roots.offsets[rows]
        roots = self.roots.values[ranges(self.roots.offsets[rows], counts)]
        owners = np.repeat(np.arange(len(rows)), counts)
        leaves = self._descend(roots["branch"].copy(), events.keys, owners)
        cells = owners * margins.shape[1] + roots["rank"]
        margins += np.bincount(cells, leaves, margins.size).reshape(margins.shape)
        scores = -np.logaddexp(0, -margins) - _TIE * np.arange(margins.shape[1])
        return self.candidates[rows], np.where(self.candidates[rows] == NO_ANSWER, -np.inf, scores)

    def predict(self, events: Events) -> Array:
        candidates, scores = self.scores(events)
        return candidates[np.arange(len(scores)), scores.argmax(axis=1)]

    def _descend(self, branches: Array, keys: Array, owners: Array) -> Array:
        """Follow all the trees at once, each for the event that owns it, and give the leaves."""
        inside = np.flatnonzero(branches >= 0)
        while len(inside):
            nodes = self.nodes.take(branches[inside])
            has_feature = keys[owners[inside], nodes["template"]] == nodes["key"]
            branches[inside] = np.where(has_feature, nodes["yes"], nodes["no"])
            inside = inside[branches[inside] >= 0]
        return self.leaves[~branches]


def places_in(known: Array, keys: Array) -> Array:
    """Where each of `keys` is among the sorted `known`, or else ``len(known)``."""
    places = np.searchsorted(known, keys)
    if not len(known):
        return places
    return np.where(known.take(places, mode="clip") == keys, places, len(known))
