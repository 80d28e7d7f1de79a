"""L-BFGS for the optimisers whose loss is smooth, under a Gaussian prior on the weights.

The prior penalises the distance to the nearest multiple of the starting weights. Scaling the
weights does not change a ranking, so only a change of direction is penalised, and sparse weights
that were learnt earlier are not pulled to zero.
"""

import numpy as np

from dsmt.core.lbfgs import Loss, lbfgs
from dsmt.core.ragged import Array
from dsmt.tune.problem import Problem
from dsmt.tune.settings import PriorSettings


def with_prior(problem: Problem, loss: Loss, settings: PriorSettings) -> Loss:
    precisions = np.full(len(problem.start), settings.sparse_regularisation)
    precisions[: len(problem.dense)] = settings.regularisation
    pull = precisions * problem.start
    pull /= np.sum(pull * problem.start) or 1.0

    def regularised(weights: Array) -> tuple[float, Array]:
        value, gradient = loss(weights)
        away = weights - np.sum(pull * weights) * problem.start  # from the nearest multiple
        return value + np.sum(precisions * away**2) / 2, gradient + precisions * away

    return regularised


def minimise(problem: Problem, loss: Loss, weights: Array, iterations: int) -> Array:
    # Precondition: the loss curves more sharply along a feature that fires in more sentences.
    firings = np.bincount(problem.sparse.indices, minlength=problem.sparse.shape[1])
    shares = np.append(np.ones(len(problem.dense)), np.minimum(firings / len(problem.fixed), 1))
    stretch = 1 / np.sqrt(10 + problem.sentences * shares)
    return lbfgs(loss, weights, stretch, maxiter=iterations, ftol=1e-6)
