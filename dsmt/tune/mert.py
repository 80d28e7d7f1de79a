"""Minimum error rate training (Och 2003): exact line searches along one direction after another.

The error surface is jagged, so the local optimum that one run finds depends much on the dev set and
the seed. Several runs are therefore averaged, each on its own bootstrap sample of the sentences.
"""

import numpy as np

from dsmt.core.parallel import parallel_map
from dsmt.core.ragged import Array
from dsmt.tune.line import profile
from dsmt.tune.problem import Problem
from dsmt.tune.settings import MertSettings

LEAST_RISE = 2e-5  # of the score, for a step to be taken
RESTART_DISTANCE = 0.5


def mert(problem: Problem, settings: MertSettings, random: np.random.Generator, jobs: int) -> Array:
    dimensions = len(problem.dense)
    oblique = _unit_vectors(random, settings.random_directions, dimensions)
    directions = np.concatenate([np.eye(dimensions), oblique])
    slopes = [*problem.dense, *np.einsum("df,fc->dc", oblique, problem.dense)]

    def climb(weights: Array, counts: Array, random: np.random.Generator) -> tuple[float, Array]:
        scores = problem.scores(weights)
        for _ in range(settings.sweeps):
            before = weights
            for index in random.permutation(len(directions)):
                line = profile(problem, scores, slopes[index], counts)
                steps = line.steps()
                away = np.dot(weights - problem.start, directions[index])
                penalty = settings.regularisation * (steps + away) ** 2
                heights = line.at(steps, settings.smoothing) - penalty
                if heights.max() > heights[0] + LEAST_RISE:
                    step = steps[heights.argmax()]
                    weights = weights + step * directions[index]
                    scores += step * slopes[index]
            if weights is before:
                break
        totals = np.einsum("s,sk->k", counts, problem.statistics[problem.best(scores)])
        penalty = settings.regularisation * np.sum((weights - problem.start) ** 2)
        return float(problem.pool.metric.score(totals) - penalty), weights

    def run(random: np.random.Generator) -> Array:
        counts = np.ones(problem.sentences)
        if settings.bootstrap:
            counts = random.multinomial(problem.sentences, counts / counts.sum()).astype(float)
        leaps = RESTART_DISTANCE * _unit_vectors(random, settings.restarts, dimensions)
        peaks = [climb(at, counts, random) for at in [problem.current, *(problem.current + leaps)]]
        return problem.unit(max(peaks, key=lambda peak: peak[0])[1])

    return np.mean(list(parallel_map(run, random.spawn(settings.runs), jobs)), axis=0)


def _unit_vectors(random: np.random.Generator, count: int, dimensions: int) -> Array:
    vectors = random.standard_normal((count, dimensions))
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
