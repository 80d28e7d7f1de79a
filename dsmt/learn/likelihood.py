"""Conditional log-linear models under a Gaussian prior, fitted by L-BFGS in one batch.

The gradient is the features observed, less the features expected, less w / variance.
"""

from abc import ABC, abstractmethod

import numpy as np

from dsmt.core.lbfgs import lbfgs
from dsmt.core.progress import log
from dsmt.core.ragged import Array

_FIRST_STEP = 0.5


class Posterior(ABC):
    """A function of `size` weights."""

    size: int
    variance: float

    def __call__(self, weights: Array) -> tuple[float, Array]:
        """The log posterior, but for a constant, and its gradient."""
        likelihood, observed, expected = self.expectations(weights)
        prior = -float(np.square(weights).sum()) / (2 * self.variance)
        return likelihood + prior, observed - expected - weights / self.variance

    @abstractmethod
    def expectations(self, weights: Array) -> tuple[float, Array, Array]:
        """The log likelihood, and each feature's expected count with and without the answers."""


def maximise(posterior: Posterior, iterations: int) -> Array:
    """The best weights that L-BFGS finds."""
    # A feature's count is near the curvature along its weight. Evening that out saves most steps.
    _, observed, expected = posterior.expectations(np.zeros(posterior.size))
    scale = 1 / np.sqrt(1 / posterior.variance + (observed + expected) / 2)
    # The first step has length 1: make that a share of Newton's, as features move together.
    scale *= _FIRST_STEP * np.sqrt(np.square(scale * (observed - expected)).sum()) or 1.0

    def loss(weights: Array) -> tuple[float, Array]:
        value, gradient = posterior(weights)
        log.info("L-BFGS: log posterior %.1f", value)
        return -value, -gradient

    return lbfgs(loss, np.zeros(posterior.size), scale, maxiter=iterations, maxcor=6, ftol=1e-7)
