"""Lazy averaging, AdaGrad and the penalties, against the plain sums that they stand for."""

import numpy as np
import pytest

from dsmt.core.hashing import fingerprints
from dsmt.core.ragged import Ragged
from dsmt.features.weights import NAME, EdgeFeatures, weights_of
from dsmt.learn.parameters import Parameters, State
from dsmt.learn.settings import LearnSettings

DENSE, SPARSE = 6, 30
FROZEN = np.arange(DENSE + SPARSE) == 3
KEYS = fingerprints(Ragged.from_rows([[number] for number in range(SPARSE)]))


def random_steps(count):
    random = np.random.default_rng(0)
    for _ in range(count):
        fired = Ragged.from_rows(random.integers(SPARSE, size=(3, 4)).tolist())
        names = np.zeros(len(fired.values), NAME)
        features = EdgeFeatures(
            random.normal(size=(3, DENSE)), fired.with_values(KEYS[fired.values]), names
        )
        counts = [np.bincount(row, minlength=SPARSE) for row in fired.rows()]
        coefficients = random.normal(size=3)
        yield features, coefficients, coefficients @ np.hstack([features.dense, counts])


def obvious(settings, gradients):
    is_sparse = np.arange(DENSE + SPARSE) >= DENSE
    rates = np.where(is_sparse, settings.rate, settings.dense_rate) * ~FROZEN
    weights, squares, seen, history = np.zeros((4, DENSE + SPARSE))
    for gradient in gradients:
        seen += gradient != 0
        gradient = gradient * (~is_sparse | (seen >= settings.min_count))
        squares += gradient**2
        step = (
            rates / np.sqrt(np.where(squares, squares, 1)) if settings.step == "adagrad" else rates
        )
        weights += step * gradient
        size = np.maximum(abs(weights) - step * settings.l1, 0) / (1 + step * settings.l2)
        weights = np.where(is_sparse, np.sign(weights) * size, weights)
        history += weights
    selected = (weights != 0) | (settings.l1 == 0)
    return selected * history / len(gradients) if settings.average else weights


@pytest.mark.parametrize("step", ["plain", "adagrad"])
@pytest.mark.parametrize(
    "more", [{}, {"average": False}, {"l1": 0.2}, {"l2": 0.5}, {"min_count": 3}]
)
def test_steps_equal_the_obvious_sums_even_across_a_restart(step, more):
    settings, steps = LearnSettings(step=step, **more), list(random_steps(40))
    parameters = Parameters(State.start(np.zeros(DENSE)), settings, FROZEN[:DENSE])
    for time, (features, coefficients, _) in enumerate(steps):
        parameters.step(features, coefficients)
        parameters.commit()
        if time == 17:
            parameters = Parameters(parameters.state, settings, FROZEN[:DENSE])
    dense, sparse = parameters.result()
    expected = obvious(settings, [gradient for *_, gradient in steps])
    assert [*dense, *weights_of(sparse.table(), KEYS)] == pytest.approx(expected, abs=1e-5)
    assert (len(sparse.keys) < SPARSE) == ("l1" in more)
