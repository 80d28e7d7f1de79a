"""Minimum risk annealing (Smith and Eisner 2006).

Let each sentence draw a candidate with probability proportional to exp(sharpness * score). The
expected corpus score is then smooth in the weights. Maximise it plus temperature * entropy, halving
the temperature stage by stage; then quench, doubling the sharpness, to approach the 1-best score.
"""

import numpy as np
lazy from scipy.special import ndtr

from dsmt.core.compile import routine
from dsmt.core.lbfgs import Loss
from dsmt.core.ragged import Array
from dsmt.metrics.additive import Metric
from dsmt.metrics.bleu import HYPOTHESIS_LENGTH, MATCHES, REFERENCE_LENGTH, TOTALS
from dsmt.tune.problem import Problem
from dsmt.tune.settings import RiskSettings
from dsmt.tune.smooth import minimise, with_prior

ITERATIONS = 8  # of L-BFGS in each stage


def risk(problem: Problem, settings: RiskSettings, random: np.random.Generator, jobs: int) -> Array:
    annealing = [(settings.temperature / 2**stage, 1.0) for stage in range(settings.coolings)]
    quenching = [(0.0, 2.0 ** (stage + 1)) for stage in range(settings.quenchings)]
    weights = problem.current
    for temperature, sharpness in annealing + quenching:
        loss = with_prior(problem, free_energy(problem, temperature, sharpness), settings)
        weights = minimise(problem, loss, weights, ITERATIONS)
    return weights


def free_energy(problem: Problem, temperature: float, sharpness: float) -> Loss:
    """The expected corpus loss in words, less temperature * entropy."""
    words, statistics = problem.words * problem.sentences, problem.statistics

    def loss(weights: Array) -> tuple[float, Array]:
        log_chances = problem.log_posterior(sharpness * problem.scores(weights))
        chances = np.exp(log_chances)
        means, squares = np.zeros((2, problem.sentences, statistics.shape[1]))
        _add_moments(means, squares, chances, statistics, problem.offsets)
        moments = np.stack([means.sum(axis=0), (squares - means**2).sum(axis=0)])
        score, slopes = _score_and_slopes(problem.pool.metric, moments)
        # The derivative by each chance, then through the softmax to each score.
        costs = temperature * log_chances
        _add_costs(costs, -words * slopes, means, statistics, problem.offsets)
        costs -= problem.spread_lists(problem.sum_lists(chances * costs))
        value = words * (1 - score) + temperature * np.sum(chances * log_chances)
        return value, sharpness * problem.feature_sum(chances * costs)

    return loss


def expected_log_bleu(mean: Array, variance: Array) -> Array:
    """For corpus statistics [..., :] that are near normal, as sums over sentences are.

    To second order, E[log A] = log(mean) - variance / (2 mean^2).
    """
    mean = np.maximum(mean, 0) + 1e-3  # keeps the logarithm finite where nothing matches
    logs = np.log(mean) - np.minimum(variance / (2 * mean**2), 1)
    # The log brevity penalty is min(0, surplus), and the surplus is near normal too.
    length = mean[..., HYPOTHESIS_LENGTH]
    surplus = 1 - mean[..., REFERENCE_LENGTH] / length
    deviation = np.sqrt(np.maximum(variance[..., HYPOTHESIS_LENGTH], 0) + 1e-3) / length
    density = np.exp(-((surplus / deviation) ** 2) / 2) / np.sqrt(2 * np.pi)
    brevity = surplus * ndtr(-surplus / deviation) - deviation * density
    return brevity + np.mean(logs[..., MATCHES] - logs[..., TOTALS], axis=-1)


def _score_and_slopes(metric: Metric, moments: Array) -> tuple[float, Array]:
    """The expected score given the means and variances [2, :], and its derivative by each.

    There are so few that central differences are cheap. TER is linear in its statistics and chrF
    nearly so, so those two need only the means.
    """
    nudges = 1e-6 * (np.abs(moments) + 1)
    shifts = np.diag(nudges.ravel()).reshape(-1, *moments.shape)
    mean, variance = np.concatenate([[moments], moments + shifts, moments - shifts]).swapaxes(0, 1)
    bleu = metric.name == "bleu"
    scores = np.exp(expected_log_bleu(mean, variance)) if bleu else metric.score(mean)
    above, below = scores[1:].reshape(2, *moments.shape)
    return scores[0], (above - below) / (2 * nudges)


@routine
def _add_moments(
    means: Array, squares: Array, chances: Array, statistics: Array, offsets: Array
) -> None:
    """Each sentence's expected statistics, and their expected squares."""
    for sentence in range(len(means)):
        for candidate in range(offsets[sentence], offsets[sentence + 1]):
            chance = chances[candidate]
            for column in range(statistics.shape[1]):
                count = statistics[candidate, column]
                means[sentence, column] += chance * count
                squares[sentence, column] += chance * count * count


@routine
def _add_costs(
    costs: Array, slopes: Array, means: Array, statistics: Array, offsets: Array
) -> None:
    """What each candidate's chance adds through the corpus' means and variances."""
    by_mean, by_variance = slopes[0], slopes[1]
    for sentence in range(len(means)):
        for candidate in range(offsets[sentence], offsets[sentence + 1]):
            cost = 0.0
            for column in range(statistics.shape[1]):
                deviation = statistics[candidate, column] - means[sentence, column]
                cost += deviation * (by_mean[column] + deviation * by_variance[column])
            costs[candidate] += cost
