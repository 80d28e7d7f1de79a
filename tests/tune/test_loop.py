from typing import get_args

import numpy as np
import pytest
from pydantic import ValidationError
from sacrebleu.metrics import BLEU, CHRF, TER

from dsmt.core.errors import DsmtError
from dsmt.metrics.additive import make_metric
from dsmt.tune.loop import Method, TuneSettings, tune
from dsmt.tune.pool import Point, Pool
from dsmt.tune.simplex import CRITERIA

METHODS = get_args(Method)


def run(world, decode=None, start=None, jobs=1, **settings):
    return tune(
        decode or world.decode,
        world.references,
        start or world.start,
        TuneSettings(**settings),
        frozen=world.frozen,
        spell=world.spell,
        seed=1,
        jobs=jobs,
    )


def sacre(world, point, metric="bleu"):
    output = [world.spell(kbest.yields.row(0)) for kbest in world.decode(point)]
    references = [[world.spell(each.row(0)) for each in world.references]]
    scorer = {"bleu": BLEU(tokenize="none"), "chrf": CHRF(), "ter": TER()}[metric]
    score = scorer.corpus_score(output, references).score / 100
    return 1 - score if metric == "ter" else score


@pytest.mark.parametrize("method", METHODS)
def test_tuning_nears_the_ideal_weights_at_any_number_of_jobs(world, method):
    tuned = run(world, method=method)
    # Each sign of damage weighted by its precision, with the best word penalty on a grid.
    ideals = [Point.of([1, 1 / 40, -1 / 4, 0, penalty, 1]) for penalty in np.arange(-1, 0, 0.1)]
    assert tuned.score > max(sacre(world, ideal) for ideal in ideals) - 0.02
    assert tuned.score == pytest.approx(sacre(world, tuned.point))
    assert tuned.history[0].score == pytest.approx(sacre(world, world.start))
    assert tuned.point.dense[-1] == 1 and np.abs(tuned.point.dense[:-1]).sum() == pytest.approx(1)
    assert run(world, method=method, jobs=3).point.dense.tolist() == tuned.point.dense.tolist()


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("metric", ["chrf", "ter"])
def test_other_metrics(make_world, method, metric):
    world = make_world(sentences=12, candidates=16, k=8)
    tuned = run(world, method=method, metric=metric, iterations=2)
    assert tuned.score == pytest.approx(sacre(world, tuned.point, metric))
    assert tuned.score > tuned.history[0].score + 0.02


def test_the_start_is_kept_if_all_else_decodes_worse(world):
    def decode(point):
        return world.decode(point if point is world.start else Point.of([-1, 0, 0, 0, 0, 1]))

    tuned = run(world, decode)
    assert tuned.point is world.start and tuned.score == tuned.history[0].score
    assert len(tuned.history) == 1 + 2 + 2  # the start, two long moves, and the patience


def test_it_stops_when_the_pool_stops_growing(make_world):
    assert len(run(make_world(candidates=15, k=15), trust=2).history) == 2


@pytest.mark.parametrize("method", METHODS)
def test_nothing_to_choose_between(make_world, method):
    world = make_world(sentences=3, candidates=1)
    assert run(world, method=method).point is world.start


@pytest.mark.parametrize("method", METHODS)
def test_a_start_of_zeros(world, method):
    tuned = run(world, start=Point.of([0, 0, 0, 0, 0, 1]), method=method)
    assert tuned.score > tuned.history[0].score + 0.1


def test_mert_refuses_sparse_features():
    with pytest.raises(ValidationError, match="cannot tune sparse"):
        TuneSettings(method="mert", sparse=True)


def test_the_pool_keeps_each_derivation_once(world):
    pool = Pool(world.references, make_metric("bleu", world.spell))
    lists = world.decode(world.start)
    pool.add([kbest.take(np.array([0, 1, 0])) for kbest in lists])
    assert pool.size == 2 * len(lists)
    pool.add([kbest.take(np.array([2, 1])) for kbest in lists])
    assert pool.size == 3 * len(lists)
    assert pool.lists[4].dense.tolist() == lists[4].dense[:3].tolist()
    pool.add([kbest._replace(dense=kbest.dense + 1) for kbest in lists])
    assert pool.size == 18 * len(lists)
    with pytest.raises(DsmtError, match="59 k-best lists but 60 references"):
        pool.add(lists[1:])
    with pytest.raises(DsmtError, match="not finite"):
        pool.add([kbest._replace(dense=kbest.dense * np.nan) for kbest in lists])


@pytest.mark.parametrize("method", ["pro", "mira", "risk"])
def test_sparse_weights_learn_which_words_are_wrong(world, make_world, method):
    dense, sparse = (run(world, method=method, sparse=sparse) for sparse in (False, True))
    unseen = make_world(seed=1)
    assert sacre(unseen, sparse.point) > sacre(unseen, dense.point) + 0.01
    assert len(dense.point.keys) == 0
    wrong, right = (sparse.point.sparse_weights(np.arange(*ids)) for ids in [(40, 50), (3, 40)])
    assert wrong.mean() < right.mean()


def test_sparse_weights_that_are_not_tuned_still_count(world):
    start = Point(world.start.dense, np.arange(40, 52), np.full(12, -1.0))
    tuned = run(world, start=start)
    assert tuned.point.values.tolist() == start.values.tolist()
    assert tuned.score > tuned.history[0].score


@pytest.mark.parametrize("criterion", CRITERIA)
def test_each_simplex_criterion_helps(world, criterion):
    tuned = run(world, method="simplex", simplex={"criterion": criterion}, iterations=3)
    assert tuned.score > tuned.history[0].score + 0.05
