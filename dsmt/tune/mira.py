"""Batch k-best MIRA (Cherry and Foster 2012).

For each sentence in turn, the *hope* is the candidate with the highest score plus gain, and the
*fear* the one with the highest score minus gain. The weights take the smallest step, up to a limit,
that puts the hope ahead of the fear by their difference in gain. The weights are averaged over all
steps, and the average that scores best on the pool is returned.

Gains are computed against a background corpus of the model's own output, not of the hopes, so that
they reflect the decoder's real brevity penalty. It is fixed for each run of the decoder.
"""

from typing import NamedTuple

import numpy as np

from dsmt.core.compile import inline, routine
from dsmt.core.ragged import Array, Ragged
from dsmt.tune.problem import Problem
from dsmt.tune.settings import MiraSettings

EPOCHS_PER_CHECK = 5


class Features(NamedTuple):
    """A problem's features in the form that compiled code takes."""

    dense: Array  # [dense feature, candidate]
    sparse: Ragged  # each candidate's places in the weight vector
    amounts: Array  # their values
    fixed: Array

    @classmethod
    def of(cls, problem: Problem) -> Features:
        matrix = problem.sparse
        places = matrix.indices.astype(np.int64) + len(problem.dense)
        sparse = Ragged(places, matrix.indptr.astype(np.int64))
        return cls(problem.dense, sparse, matrix.data, problem.fixed)


def mira(problem: Problem, settings: MiraSettings, random: np.random.Generator, jobs: int) -> Array:
    features, gains, weights = Features.of(problem), problem.gains(), problem.current.copy()
    total, averages = np.zeros(len(weights)), []
    for epoch in range(1, settings.epochs + 1):
        order = random.permutation(problem.sentences)
        total += run_epoch(weights, features, gains, problem.offsets, order, settings.limit)
        if (settings.epochs - epoch) % EPOCHS_PER_CHECK == 0:
            averages.append(total / epoch)
    return max(averages, key=problem.quality)


def run_epoch(
    weights: Array, features: Features, gains: Array, offsets: Array, order: Array, limit: float
) -> Array:
    """Update `weights` in place for each sentence in `order`; return their mean over the steps."""
    mean, difference, scores = weights.copy(), np.zeros(len(weights)), np.empty(len(gains))
    _run_epoch(weights, mean, difference, scores, features, gains, offsets, order, limit)
    return mean


@routine
def _run_epoch(
    weights: Array,
    mean: Array,
    difference: Array,
    scores: Array,
    features: Features,
    gains: Array,
    offsets: Array,
    order: Array,
    limit: float,
) -> None:
    """`difference`, all zeros between steps, and `scores` are scratch space."""
    for time in range(len(order)):
        start, stop = offsets[order[time]], offsets[order[time] + 1]
        _score(scores[start:stop], features, weights, start)
        hope = fear = start
        for candidate in range(start, stop):
            if scores[candidate] + gains[candidate] > scores[hope] + gains[hope]:
                hope = candidate
            if scores[candidate] - gains[candidate] > scores[fear] - gains[fear]:
                fear = candidate
        loss = (gains[hope] - gains[fear]) - (scores[hope] - scores[fear])
        if loss > 0:
            norm = _add(difference, features, hope, 1.0) + _add(difference, features, fear, -1.0)
            step = min(limit, loss / norm) if norm > 0 else 0.0
            lasting = 1 - time / len(order)  # the share of the epoch that sees this step
            for candidate, sign in ((hope, 1.0), (fear, -1.0)):
                _add(weights, features, candidate, sign * step)
                _add(mean, features, candidate, sign * step * lasting)
                _add(difference, features, candidate, -sign)


@inline
def _score(scores: Array, features: Features, weights: Array, start: int) -> None:
    """Score the candidates from `start` on."""
    sparse = features.sparse
    for row in range(len(scores)):
        scores[row] = features.fixed[start + row]
        for firing in range(sparse.offsets[start + row], sparse.offsets[start + row + 1]):
            scores[row] += weights[sparse.values[firing]] * features.amounts[firing]
    for feature in range(len(features.dense)):
        weight, values = weights[feature], features.dense[feature][start:]
        for row in range(len(scores)):
            scores[row] += weight * values[row]


@routine
def _add(vector: Array, features: Features, candidate: int, times: float) -> float:
    """Add a multiple of a candidate's features; return the growth of the vector's squared norm."""
    growth = 0.0
    for feature in range(len(features.dense)):
        growth += _raise(vector, feature, times * features.dense[feature, candidate])
    for firing in range(features.sparse.offsets[candidate], features.sparse.offsets[candidate + 1]):
        growth += _raise(vector, features.sparse.values[firing], times * features.amounts[firing])
    return growth


@inline
def _raise(vector: Array, place: int, amount: float) -> float:
    vector[place] += amount
    return amount * (2 * vector[place] - amount)
