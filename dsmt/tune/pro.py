"""Pairwise ranking optimisation (Hopkins and May 2011): tuning as binary classification.

Sample pairs of candidates, and fit a logistic classifier that tells the better from the worse by
the difference of their features.

It has two known faults (Nakov et al. 2012, 2013). The pairs that differ most in quality often
include uninformative, overlong "monsters", so pairs of very different lengths are dropped here. And
BLEU+1 favours short output, so gains are computed against a background corpus instead.
"""

import numpy as np
lazy from scipy.special import expit, log_expit

from dsmt.core.lbfgs import Loss
from dsmt.core.ragged import Array
from dsmt.tune.problem import Problem
from dsmt.tune.settings import ProSettings
from dsmt.tune.smooth import minimise, with_prior

ITERATIONS = 40  # of L-BFGS


def pro(problem: Problem, settings: ProSettings, random: np.random.Generator, jobs: int) -> Array:
    loss = ranking_loss(problem, *sample_pairs(problem, settings, random))
    return minimise(problem, with_prior(problem, loss, settings), problem.current, ITERATIONS)


def sample_pairs(
    problem: Problem, settings: ProSettings, random: np.random.Generator
) -> tuple[Array, Array]:
    """The better and the worse candidate of each pair."""
    shape = (2, problem.sentences, settings.samples)
    one, other = random.integers(problem.offsets[:-1, None], problem.offsets[1:, None], shape)
    gains, lengths = problem.gains(), problem.lengths
    gaps = gains[one] - gains[other]
    for long, short in ((one, other), (other, one)):
        gaps[lengths[long] > settings.length_ratio * lengths[short]] = 0
    widest = np.argsort(-np.abs(gaps), kind="stable")[:, : settings.pairs]
    one, other, gaps = (np.take_along_axis(each, widest, axis=1) for each in (one, other, gaps))
    return np.where(gaps > 0, one, other)[gaps != 0], np.where(gaps > 0, other, one)[gaps != 0]


def ranking_loss(problem: Problem, better: Array, worse: Array) -> Loss:
    """The logistic loss of the pairs, scaled so that a sentence's pairs weigh about 1."""
    differences = problem._replace(  # each pair as one candidate
        dense=problem.dense.take(better, axis=1) - problem.dense.take(worse, axis=1),
        sparse=problem.sparse[better] - problem.sparse[worse],
        fixed=problem.fixed[better] - problem.fixed[worse],
    )
    share = problem.sentences / max(len(better), 1)

    def loss(weights: Array) -> tuple[float, Array]:
        margins = differences.scores(weights)
        return -share * log_expit(margins).sum(), -share * differences.feature_sum(expit(-margins))

    return loss
