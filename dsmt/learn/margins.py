"""MIRA's quadratic programme: the least change of weights that meets some margins.

    minimise    |change|^2 / 2 + C slack
    subject to  score(oracle) - score(rival) >= loss - slack, for every pair, and slack >= 0

The dual has a multiplier for each pair; none is negative, and they sum to at most C. It is solved
by moving weight between two multipliers at a time (Platt 1998). Lengths are measured so that a
weight with a higher rate is cheaper to change.
"""

import numpy as np

from dsmt.core.compile import inline, routine
from dsmt.core.ragged import Array
from dsmt.learn.candidates import Candidates
from dsmt.learn.settings import LearnSettings

_TOLERANCE, _MOST_MOVES = 1e-7, 5000


def least_change(
    candidates: Candidates, oracles: Array, rivals: Array, settings: LearnSettings
) -> Array:
    """The candidates' coefficients in the solution."""
    coefficients, scores = np.zeros(len(candidates.scores)), candidates.scores
    losses = np.array([candidates.losses(oracle)[rivals] for oracle in oracles])
    violations = losses - (scores[oracles, None] - scores[rivals])
    good, bad = np.nonzero(losses > 0)
    if not (violations[good, bad] > 0).any():
        return coefficients
    rows = np.concatenate([oracles, rivals])
    dense, sparse = candidates.features(rows)
    products = settings.dense_rate * dense @ dense.T + settings.rate * sparse @ sparse.T
    # The last constraint is slack >= 0: it compares a candidate with itself.
    pairs = np.append(good, 0), np.append(len(oracles) + bad, 0)
    multipliers = np.append(np.zeros(len(good)), settings.aggressiveness)
    _solve(multipliers, np.append(violations[good, bad], 0.0), *pairs, products)
    np.add.at(coefficients, rows[pairs[0][:-1]], multipliers[:-1])
    np.add.at(coefficients, rows[pairs[1][:-1]], -multipliers[:-1])
    return coefficients


@routine
def _solve(multipliers: Array, violations: Array, good: Array, bad: Array, products: Array) -> None:
    """Move weight from the least violated constraint that has some to the most violated."""
    for _ in range(_MOST_MOVES):
        most = least = -1
        for pair in range(len(multipliers)):
            if most < 0 or violations[pair] > violations[most]:
                most = pair
            if multipliers[pair] > 0 and (least < 0 or violations[pair] < violations[least]):
                least = pair
        gap = violations[most] - violations[least] if least >= 0 else 0.0
        if gap < _TOLERANCE:
            return
        curvature = _effect(products, good, bad, most, most, least)
        curvature -= _effect(products, good, bad, least, most, least)
        amount = min(multipliers[least], gap / max(curvature, 1e-12))
        multipliers[most] += amount
        multipliers[least] -= amount
        for pair in range(len(multipliers)):
            violations[pair] -= amount * _effect(products, good, bad, pair, most, least)


@inline
def _effect(products: Array, good: Array, bad: Array, pair: int, to: int, away: int) -> float:
    """How a pair's margin grows for each unit of weight moved between two multipliers."""
    effect = 0.0
    for row, sign in ((good[pair], 1.0), (bad[pair], -1.0)):
        effect += sign * (products[row, good[to]] - products[row, bad[to]])
        effect -= sign * (products[row, good[away]] - products[row, bad[away]])
    return effect
