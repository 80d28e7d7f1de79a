from collections import Counter

import numpy as np
import pytest
from scipy.optimize import approx_fprime, minimize
from scipy.special import softmax

from dsmt.metrics.bleu import bleu
from dsmt.tune.mira import Features, run_epoch
from dsmt.tune.pro import ProSettings, ranking_loss, sample_pairs
from dsmt.tune.risk import free_energy
from dsmt.tune.simplex import CRITERIA
from dsmt.tune.smooth import PriorSettings, with_prior


@pytest.fixture(scope="module")
def small(make_world):
    return make_world(sentences=8, candidates=10, k=6)


def random_weights(problem):
    return np.random.default_rng(2).normal(0, 0.4, len(problem.current))


def assert_gradient(loss, weights):
    numeric = approx_fprime(weights, lambda at: loss(at)[0], 1e-7)
    assert np.abs(numeric).max() > 0.1
    assert loss(weights)[1] == pytest.approx(numeric, abs=1e-4)


def test_a_problem_ranks_as_the_decoder_does(world):
    problem = world.problem(sparse=True)
    scores = problem.scores(problem.current)
    raw = problem.pool.lists[3].dense @ world.start.dense
    assert np.corrcoef(scores[slice(*problem.offsets[3:5])], raw)[0, 1] == pytest.approx(1)
    assert problem.best(scores).tolist() == problem.offsets[:-1].tolist()


def test_pro_gradient_with_its_prior(small):
    problem = small.problem(sparse=True)
    loss = ranking_loss(problem, *sample_pairs(problem, ProSettings(), np.random.default_rng(0)))
    assert_gradient(with_prior(problem, loss, PriorSettings()), random_weights(problem))


def test_pro_pairs_are_ordered_and_hold_no_monsters(world):
    problem = world.problem()
    lengths = np.where(np.arange(len(problem.lengths)) % 5, problem.lengths, 90)
    better, worse = sample_pairs(
        problem._replace(lengths=lengths), ProSettings(), np.random.default_rng(0)
    )
    owners = problem.spread_lists(np.arange(problem.sentences))
    assert len(better) > 40 * problem.sentences and (owners[better] == owners[worse]).all()
    assert (problem.gains()[better] > problem.gains()[worse]).all()
    assert ((lengths[better] == 90) == (lengths[worse] == 90)).all()


@pytest.mark.parametrize("metric", ["bleu", "chrf", "ter"])
def test_risk_gradient(small, metric):
    problem = small.problem(metric, sparse=True)
    assert_gradient(free_energy(problem, 0.3, 2.0), random_weights(problem))


def lists_of(problem, values):
    return np.split(values, problem.offsets[1:-1])


def test_risk_is_close_to_that_of_sampled_corpora(world):
    problem, random = world.problem(), np.random.default_rng(0)
    weights = random_weights(problem)
    lists = zip(lists_of(problem, problem.scores(weights)), lists_of(problem, problem.statistics))
    corpora = sum(random.choice(rows, 20_000, p=softmax(scores)) for scores, rows in lists)
    risk = free_energy(problem, 0, 1)(weights)[0] / (problem.words * problem.sentences)
    assert 1 - risk == pytest.approx(np.exp(np.log(bleu(corpora)).mean()), abs=4e-4)


@pytest.mark.parametrize("limit", [0.01, 10.0])
def test_a_mira_step_solves_its_quadratic_program(small, limit):
    problem, sentence = small.problem(sparse=True), 2
    rows = slice(*problem.offsets[sentence : sentence + 2])
    vectors = np.hstack([problem.dense.T, problem.sparse.toarray()])[rows]
    before, gains = problem.current, problem.gains()
    scores = problem.scores(before)[rows]
    hope, fear = np.argmax(scores + gains[rows]), np.argmax(scores - gains[rows])
    loss = gains[rows][hope] - gains[rows][fear] - (scores[hope] - scores[fear])
    difference = vectors[hope] - vectors[fear]
    solution = minimize(  # over the change of weights, and the slack
        lambda x: x[:-1] @ x[:-1] / 2 + limit * x[-1],
        np.zeros(len(before) + 1),
        constraints={"type": "ineq", "fun": lambda x: [x[:-1] @ difference + x[-1] - loss, x[-1]]},
        tol=1e-12,
    )
    after = before.copy()
    run_epoch(after, Features.of(problem), gains, problem.offsets, np.array([sentence]), limit)
    assert loss > 0 and after - before == pytest.approx(solution.x[:-1], abs=1e-5)


def test_mira_averages_over_every_step(small):
    problem = small.problem(sparse=True)
    shared, order = (Features.of(problem), problem.gains(), problem.offsets), np.array([3, 0, 5, 1])
    weights, visited = problem.current.copy(), []
    for sentence in order:
        run_epoch(weights, *shared, np.array([sentence]), 0.1)
        visited.append(weights.copy())
    mean = run_epoch(problem.current.copy(), *shared, order, 0.1)
    assert mean == pytest.approx(np.mean(visited, axis=0))


def ngrams(words, order):
    return [tuple(words[start : start + order]) for start in range(len(words) - order + 1)]


def test_zens_criteria_by_enumeration(small):
    problem = small.problem()
    scores = problem.scores(random_weights(problem))
    posteriors = [softmax(each) for each in lists_of(problem, scores)]
    lists = list(zip(posteriors, lists_of(problem, problem.gains())))
    likelihood = 0
    for sentence, posterior in enumerate(posteriors):
        for order in range(1, 5):
            counts = Counter()
            for chance, words in zip(posterior, problem.pool.lists[sentence].yields.rows()):
                for ngram in ngrams(words, order):
                    counts[ngram] += chance
            wanted = ngrams(small.references[sentence].row(0), order)
            likelihood += sum(np.log(counts[g] / counts.total()) for g in wanted if g in counts)
    expected = {
        "sentence-likelihood": np.mean([np.log(p[g == g.max()].sum()) for p, g in lists]),
        "ngram-likelihood": likelihood / problem.sentences,
        "sentence-bleu": np.mean([p @ g for p, g in lists]),
        "ngram-bleu": 100 * bleu(np.concatenate(posteriors) @ problem.statistics),
    }
    chances = np.exp(problem.log_posterior(scores))
    assert {name: make(problem)(chances) for name, make in CRITERIA.items()} == pytest.approx(
        expected
    )
