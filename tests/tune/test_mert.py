import numpy as np
import pytest

from dsmt.tune.line import REACH, Profile, profile
from dsmt.tune.mert import MertSettings, mert


def corpus_score(problem, scores, counts):
    bounds = zip(problem.offsets, problem.offsets[1:])
    chosen = [start + np.argmax(scores[start:stop]) for start, stop in bounds]
    return float(problem.pool.metric.score(counts @ problem.statistics[chosen]))


@pytest.mark.parametrize("tied", [False, True])
def test_line_search_agrees_with_a_fine_grid(world, tied):
    problem, random = world.problem(), np.random.default_rng(1)
    scores, slopes = random.standard_normal((2, len(problem.fixed))) * [[1], [4]]
    if tied:  # parallel lines, equal lines, and three through one point
        scores, slopes = scores.round(), slopes.round()
    counts = random.integers(3, size=problem.sentences).astype(float)
    line = profile(problem, scores, slopes, counts)
    grid = np.arange(-REACH, REACH, 0.002) + np.pi / 1e4  # irrational, so never on a corner
    steps = np.concatenate([grid, line.steps()[1:]])
    expected = [corpus_score(problem, scores + step * slopes, counts) for step in steps]
    assert line.at(steps) == pytest.approx(expected)
    assert line.at(line.steps()[1:]).max() == pytest.approx(max(expected))


def test_smoothing_prefers_a_hill_to_a_spike():
    line = Profile(np.array([-1, -0.5, -0.49, 0.2, 0.6, 1]), np.array([0, 9, 0, 2, 0.0]))
    steps = line.steps()
    assert steps[line.at(steps).argmax()] == pytest.approx(-0.495)
    assert steps[line.at(steps, 0.1).argmax()] == pytest.approx(0.4)
    assert line.at(np.array([0.25]), 0.1) == pytest.approx(1.5)


def run(problem, **settings):
    return mert(problem, MertSettings(**settings), np.random.default_rng(0), jobs=1)


def test_plain_mert_ends_where_no_axis_leads_higher(world):
    problem = world.problem()
    plain = {"runs": 1, "bootstrap": False, "smoothing": 0, "sweeps": 50}
    weights = run(problem, **plain)
    assert problem.quality(weights) > problem.quality(problem.current) + 0.05
    for axis in np.eye(len(weights)):
        for step in np.linspace(-0.3, 0.3, 61):
            assert problem.quality(weights + step * axis) <= problem.quality(weights) + 1e-4
    assert problem.quality(run(problem, **plain, restarts=8)) > problem.quality(weights) - 1e-3


def test_regularisation_keeps_weights_near_the_start(world):
    problem = world.problem()
    far, near = (np.linalg.norm(run(problem, regularisation=r) - problem.start) for r in (0, 3))
    assert near < far / 4
