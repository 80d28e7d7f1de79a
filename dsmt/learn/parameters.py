"""The weights while they are learnt: plain or AdaGrad steps, penalties, and the running average.

The average of the weights after steps 1..T is w - (sum of (t - 1) times step t) / T, so a weight
needs attention only when it changes (Daumé 2006). Penalties touch every weight, so they are paid
for many steps at once (Langford, Li and Zhang 2009).
"""

from typing import NamedTuple

import numpy as np

from dsmt.core.compile import inline, routine
from dsmt.core.hashing import capacity_for, empty_table, find
from dsmt.core.machine import prefetch
from dsmt.core.ragged import Array, Record
from dsmt.features.weights import WEIGHT, EdgeFeatures, SparseVector, Weights, dense_only
from dsmt.learn.settings import LearnSettings

HISTORY = np.dtype([("squares", np.float32), ("lag", np.float32), ("updates", np.int32)])
_GRADIENT = np.dtype([("key", np.int64), ("value", np.float64), ("firing", np.int64)])
_NEGLIGIBLE = 1e-4  # a gradient this small is rounding, or a candidate of no probability
_LEAST_STEP = 0.02  # of the rate: a damped step that is smaller is not worth a weight's memory
_AHEAD = 32  # slots between fetching a weight and changing it
_WEIGHTS_PER_STEP = 1000  # how much of a sweep for the penalties each step earns


class State(NamedTuple):
    """All that is needed to go on from here."""

    dense: Array
    dense_history: Array  # HISTORY
    sparse: SparseVector
    history: Array  # HISTORY
    steps: int = 0
    paid: int = 0  # the steps whose penalties have been applied

    @classmethod
    def start(cls, dense: Array, sparse: SparseVector | None = None) -> State:
        sparse = sparse or SparseVector.empty()
        return cls(
            dense, np.zeros(len(dense), HISTORY), sparse, np.zeros(len(sparse.keys), HISTORY)
        )


class _Stride(NamedTuple):
    rate: float
    dense_rate: float
    adaptive: bool
    damping: float
    negligible: float
    min_count: int
    time: float


class _Store(NamedTuple):
    sparse: Array  # a new key enters at once, with no weight, which no decoder can notice
    pending: Array
    history: Array
    names: Array


class Parameters:
    """A step leaves `weights` as they are, so that threads may decode with them until `commit`."""

    def __init__(self, state: State, settings: LearnSettings, frozen: Array) -> None:
        """The `frozen` dense weights never change."""
        self.settings, self.steps, self._paid = settings, state.steps, state.paid
        self.size = len(state.sparse.keys)  # sparse features so far
        self.weights = Weights(state.dense.copy(), state.sparse.table())
        self.pending = dense_only(np.zeros(len(state.dense)))  # the changes since `commit`
        self._pending_keys = 0
        self._dense_history = state.dense_history.copy()
        self._history, self._names = state.history.copy(), state.sparse.names.copy()
        self._learnt = np.flatnonzero(~frozen)

    @property
    def state(self) -> State:
        sparse = SparseVector.from_table(self.weights.sparse, self._names[: self.size])
        history = self._history[: self.size]
        return State(
            self.weights.dense, self._dense_history, sparse, history, self.steps, self._paid
        )

    def step(self, features: EdgeFeatures, coefficients: Array) -> None:
        """Move along the sum of each edge's features times its coefficient."""
        edges = np.flatnonzero(np.abs(coefficients) > _NEGLIGIBLE**2)
        if len(edges):
            stride = self._stride(float(np.abs(coefficients).max()))
            most = int(features.keys.lengths[edges].sum())
            self._reserve(most)
            dense, pending = self.pending
            _step_dense(
                dense, self._dense_history, self._learnt, features, edges, coefficients, stride
            )
            gradient = empty_table(most, _GRADIENT)
            _sum_gradient(gradient, features, edges, coefficients)
            store = _Store(self.weights.sparse, pending, self._history, self._names)
            self.size, added = _step_sparse(store, self.size, gradient, features.names, stride)
            self._pending_keys += added
        self.steps += 1

    def skip_step(self) -> None:
        """Count a step that changes nothing, in the average and for the penalties."""
        self.steps += 1

    def commit(self) -> None:
        """Add the pending changes to the weights, and apply any penalties that are due."""
        self.weights.dense[:] += self.pending.dense
        self.pending.dense[:] = self._pending_keys = 0
        _move_weights(self.pending.sparse, self.weights.sparse)
        l1, l2, unpaid = self.settings.l1, self.settings.l2, self.steps - self._paid
        if (l1 or l2) and unpaid * _WEIGHTS_PER_STEP >= self.size:
            stride = self._stride()._replace(time=self.steps - 1.0)
            _penalise(self.weights.sparse, self._history, unpaid * l1, unpaid * l2, stride)
            self._paid = self.steps

    def result(self) -> tuple[Array, SparseVector]:
        """The dense weights and the non-zero sparse ones, averaged if the settings say so."""
        state = self.state
        dense, sparse = state.dense.copy(), state.sparse
        selected = (sparse.values != 0) | (self.settings.l1 == 0)  # averaging must not undo L1
        if self.settings.average and self.steps:
            dense -= state.dense_history["lag"] / self.steps
            sparse.values[:] -= state.history["lag"] / self.steps
        return dense, sparse.take(np.flatnonzero(sparse.values * selected))

    def _stride(self, scale: float = 1.0) -> _Stride:
        """`scale` is that of the coefficients, which a plain step follows."""
        settings, adaptive = self.settings, self.settings.step == "adagrad"
        return _Stride(
            rate=settings.rate,
            dense_rate=settings.dense_rate,
            adaptive=adaptive,
            damping=settings.damping,
            negligible=_NEGLIGIBLE * (1.0 if adaptive else min(scale, 1.0)),
            min_count=settings.min_count,
            time=float(self.steps),
        )

    def _reserve(self, more: int) -> None:
        if capacity_for(self._pending_keys + more) > len(self.pending.sparse):
            larger = empty_table(self._pending_keys + more, WEIGHT)
            _move_weights(self.pending.sparse, larger)
            self.pending = self.pending._replace(sparse=larger)
        needed = self.size + more
        if 2 * needed > len(self.weights.sparse):  # at most half full, since most look-ups miss
            self.weights = self.weights._replace(sparse=self.state.sparse.table(needed * 3 // 2))
        if needed > len(self._names):
            room = 2 * len(self._names) + more
            self._history, self._names = _grown(self._history, room), _grown(self._names, room)


def _grown(array: Array, size: int) -> Array:
    grown = np.zeros(size, array.dtype)
    grown[: len(array)] = array
    return grown


@inline
def _change(history: Record, gradient: float, rate: float, stride: _Stride) -> float:
    """One weight's step. AdaGrad (Duchi et al. 2011) shrinks it by the gradients so far."""
    history.squares += gradient * gradient
    change = gradient * _rate_of(history, rate, stride)
    history.lag += stride.time * change
    return change


@inline
def _rate_of(history: Record, rate: float, stride: _Stride) -> float:
    squares = history.squares + stride.damping
    return rate / np.sqrt(squares) if stride.adaptive and squares else rate


@routine
def _step_dense(
    dense: Array,
    history: Array,
    learnt: Array,
    features: EdgeFeatures,
    edges: Array,
    coefficients: Array,
    stride: _Stride,
) -> None:
    for feature in learnt:
        gradient = 0.0
        for edge in edges:
            gradient += coefficients[edge] * features.dense[edge, feature]
        if abs(gradient) > stride.negligible:
            dense[feature] += _change(history[feature], gradient, stride.dense_rate, stride)


@routine
def _sum_gradient(
    gradient: Array, features: EdgeFeatures, edges: Array, coefficients: Array
) -> None:
    keys = features.keys
    for edge in edges:
        for firing in range(keys.offsets[edge], keys.offsets[edge + 1]):
            summed = gradient[find(gradient, keys.values[firing])]
            summed.key, summed.firing = keys.values[firing], firing
            summed.value += coefficients[edge]


@routine
def _step_sparse(
    store: _Store, size: int, gradient: Array, fired: Array, stride: _Stride
) -> tuple[int, int]:
    """Return the new number of features, and how many keys were added to those pending."""
    sparse, pending, history, names = store
    added = 0
    least = max(stride.negligible, _LEAST_STEP * np.sqrt(stride.damping) * stride.adaptive)
    for slot in range(len(gradient)):
        if abs(gradient[slot].value) > least:
            prefetch(sparse, gradient[slot].key & (len(sparse) - 1))
    for slot in range(len(gradient)):
        summed = gradient[slot]
        if abs(summed.value) > least:
            entry = sparse[find(sparse, summed.key)]
            if entry.key == 0:
                entry.key, entry.row, names[size] = summed.key, size, fired[summed.firing]
                size += 1
            history[entry.row].updates += 1
            if history[entry.row].updates >= stride.min_count:
                waiting = pending[find(pending, summed.key)]
                added, waiting.key = added + (waiting.key == 0), summed.key
                waiting.weight += _change(history[entry.row], summed.value, stride.rate, stride)
    return size, added


@routine
def _move_weights(source: Array, table: Array) -> None:
    """Add the weights of one hash table to another's, and empty the first."""
    for slot in range(len(source)):
        prefetch(table, source[min(slot + _AHEAD, len(source) - 1)].key & (len(table) - 1))
        moved = source[slot]
        if moved.key != 0:
            entry = table[find(table, moved.key)]
            entry.key, entry.weight = moved.key, entry.weight + moved.weight
            moved.key = moved.weight = 0


@routine
def _penalise(sparse: Array, history: Array, l1: float, l2: float, stride: _Stride) -> None:
    """The proximal step: L1 pulls a weight towards zero but not past it, and L2 scales it."""
    for slot in range(len(sparse)):
        entry = sparse[slot]
        if entry.weight != 0:
            rate = _rate_of(history[entry.row], stride.rate, stride)
            size = max(abs(entry.weight) - rate * l1, 0.0) / (1 + rate * l2)
            shrunk = size if entry.weight > 0 else -size
            history[entry.row].lag += stride.time * (shrunk - entry.weight)
            entry.weight = shrunk
