"""The weights while they are learnt: plain or AdaGrad steps, and the running average.

The average of the weights after steps 1..T is w - (sum of (t - 1) times step t) / T, so a weight
needs attention only when it changes (Daumé 2006).
"""

import numpy as np

from dsmt.core.compile import inline, routine
from dsmt.core.hashing import empty_table, find
from dsmt.core.ragged import Array, Ragged, Record
from dsmt.features.dense import frozen_features
from dsmt.features.weights import NAME, EdgeFeatures, SparseVector, Weights
from dsmt.learn.settings import LearnSettings

HISTORY = np.dtype([("squares", np.float32), ("lag", np.float32)])
_GRADIENT = np.dtype([("key", np.int64), ("value", np.float64)])
_NEGLIGIBLE = 1e-9  # what is left when coefficients cancel


class Parameters:
    def __init__(self, dense: Array, settings: LearnSettings) -> None:
        self.settings = settings
        self.steps = 0
        self.size = 0  # sparse features so far
        self.weights = Weights(dense.copy(), SparseVector.empty().table())
        self._dense_history = np.zeros(len(dense), HISTORY)
        self._history, self._names = np.zeros(0, HISTORY), np.zeros(0, NAME)
        self._learnt = np.flatnonzero(~frozen_features(len(dense)))

    def step(self, features: EdgeFeatures, coefficients: Array) -> None:
        """Move along the sum of each edge's features times its coefficient."""
        active = np.flatnonzero(np.abs(coefficients) > _NEGLIGIBLE)
        if len(active):
            adaptive, time = self.settings.step == "adagrad", float(self.steps)
            gradient = (coefficients[active, None] * features.dense[active]).sum(axis=0)
            rate = self.settings.dense_rate
            _step_dense(
                self.weights.dense,
                self._dense_history,
                self._learnt,
                gradient,
                rate,
                adaptive,
                time,
            )
            most = int(features.keys.lengths[active].sum())
            self._reserve(most)
            self.size = _step_sparse(
                *(self.weights.sparse, self._history, self._names, self.size),
                *(
                    features.keys,
                    features.names,
                    active,
                    coefficients,
                    empty_table(most, _GRADIENT),
                ),
                *(self.settings.rate, adaptive, time),
            )
        self.steps += 1

    def result(self) -> tuple[Array, SparseVector]:
        """The dense weights and the non-zero sparse ones, averaged if the settings say so."""
        dense, sparse = self.weights.dense.copy(), self._current()
        if self.settings.average and self.steps:
            dense -= self._dense_history["lag"] / self.steps
            sparse.values[:] -= self._history["lag"][: self.size] / self.steps
        return dense, sparse.take(np.flatnonzero(sparse.values))

    def _current(self) -> SparseVector:
        return SparseVector.from_table(self.weights.sparse, self._names[: self.size])

    def _reserve(self, more: int) -> None:
        if self.size + more > len(self._names):
            room = 2 * len(self._names) + more
            table = self._current().table(room)
            room = max(room, len(table) * 5 // 8)
            self.weights = self.weights._replace(sparse=table)
            self._history, self._names = _grown(self._history, room), _grown(self._names, room)


def _grown(array: Array, size: int) -> Array:
    grown = np.zeros(size, array.dtype)
    grown[: len(array)] = array
    return grown


@inline
def _change(history: Record, gradient: float, rate: float, adaptive: bool, time: float) -> float:
    """One weight's step. AdaGrad (Duchi et al. 2011) shrinks it by the gradients so far."""
    change = rate * gradient
    if adaptive:
        history.squares += gradient * gradient
        change /= np.sqrt(history.squares)
    history.lag += time * change
    return change


@routine
def _step_dense(
    dense: Array,
    history: Array,
    learnt: Array,
    gradient: Array,
    rate: float,
    adaptive: bool,
    time: float,
) -> None:
    for feature in learnt:
        if abs(gradient[feature]) > 1e-4:  # more than the rounding of single-precision scores
            dense[feature] += _change(history[feature], gradient[feature], rate, adaptive, time)


@routine
def _step_sparse(
    sparse: Array,
    history: Array,
    known_names: Array,
    size: int,
    keys: Ragged,
    names: Array,
    edges: Array,
    coefficients: Array,
    gradient: Array,
    rate: float,
    adaptive: bool,
    time: float,
) -> int:
    """Sum the edges' gradient, then step. Return the new number of features."""
    for edge in edges:
        for position in range(keys.offsets[edge], keys.offsets[edge + 1]):
            summed = gradient[find(gradient, keys.values[position])]
            summed.key = keys.values[position]
            summed.value += coefficients[edge]
    for edge in edges:
        for position in range(keys.offsets[edge], keys.offsets[edge + 1]):
            summed = gradient[find(gradient, keys.values[position])]
            if abs(summed.value) > _NEGLIGIBLE:
                entry = sparse[find(sparse, summed.key)]
                if entry.key == 0:
                    entry.key, entry.row, known_names[size] = summed.key, size, names[position]
                    size += 1
                entry.weight += _change(history[entry.row], summed.value, rate, adaptive, time)
                summed.value = 0.0
    return size
