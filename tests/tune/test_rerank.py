import numpy as np
import pytest

from dsmt.core.errors import DsmtError
from dsmt.core.store import load, save
from dsmt.metrics.additive import make_metric
from dsmt.metrics.bleu import bleu
from dsmt.tune.pool import Pool
from dsmt.tune.rerank import Reranker, RerankSettings, pair_weights, train_reranker

METHODS = ["splitting", "ordinal"]


def pool_of(world):
    pool = Pool(world.references, make_metric("bleu", world.spell))
    pool.add(world.decode(world.start))
    return pool


def train(world, extra=None, **settings):
    pool = pool_of(world)
    added = (0, 0)
    if extra:
        for sentence, kbest in pool.lists.items():
            pool.lists[sentence] = kbest._replace(
                dense=np.column_stack([kbest.dense, extra(pool, sentence)])
            )
        added = (0, pool.lists[0].dense.shape[1] - len(world.frozen))
    weights, frozen = np.pad(world.start.dense, added), np.pad(world.frozen, added)
    return train_reranker(pool, weights, RerankSettings(**settings), frozen=frozen)


def quality(world, scores, extra=None):
    pool, total = pool_of(world), 0
    for sentence, kbest in pool.lists.items():
        dense = np.column_stack([kbest.dense, extra(pool, sentence)]) if extra else kbest.dense
        total += pool.statistics[sentence][np.argmax(scores(dense))]
    return bleu(total)


def truth(pool, sentence):
    return bleu(pool.statistics[sentence])[:, None]


def test_the_pairs_of_each_method():
    gains = np.array([3, 6, 5, 1, 4, 2.0])  # ranks 4, 1, 2, 6, 3, 5
    split = pair_weights(gains, RerankSettings(method="splitting", share=0.34))
    assert np.argwhere(split).tolist() == [[1, 3], [1, 5], [2, 3], [2, 5]]
    ordinal = pair_weights(gains, RerankSettings(gap=3))
    assert np.argwhere(ordinal).tolist() == [[1, 0], [1, 3], [1, 5], [2, 3], [2, 5], [4, 3]]
    assert ordinal[2, 5] == pytest.approx(1 / 2 - 1 / 5)
    assert not pair_weights(np.ones(6), RerankSettings()).any()


@pytest.mark.parametrize("method", METHODS)
def test_separable_pairs_are_separated(world, make_world, method):
    settings = {"method": method, "rate": 0.1, "epochs": 20}
    reranker, unseen = train(world, truth, **settings), pool_of(make_world(seed=1))
    wrong, wrong_before = [], []
    for sentence, kbest in unseen.lists.items():
        gains = truth(unseen, sentence)
        scores = reranker.scores(np.column_stack([kbest.dense, gains]))
        better, worse = np.nonzero(pair_weights(gains[:, 0], RerankSettings(**settings)))
        wrong += list(scores[better] <= scores[worse])
        wrong_before += list(better > worse)
    assert np.mean(wrong) < 0.03 and np.mean(wrong_before) > 0.25
    assert reranker.weights[5] == 1


@pytest.mark.parametrize("method", METHODS)
def test_bins_learn_what_a_line_cannot(world, make_world, method):
    def either_sign(pool, sentence):
        gains = truth(pool, sentence)
        return np.maximum(gains - gains[0], 0) * (-1) ** sentence

    unseen = make_world(seed=1)
    linear, binned = (train(world, either_sign, method=method, bins=bins) for bins in (1, 8))
    scores = [quality(unseen, each.scores, either_sign) for each in (linear, binned)]
    assert scores[1] > scores[0] + 0.005


def test_a_reranker_is_stored_as_arrays(world, tmp_path):
    reranker, dense = train(world), world.spaces[0].dense
    save(reranker, tmp_path, "reranker")
    loaded = load(Reranker, tmp_path, "reranker")
    assert loaded.scores(dense).tolist() == reranker.scores(dense).tolist()
    assert quality(world, loaded.scores) > quality(world, lambda d: d @ world.start.dense) + 0.05
    with pytest.raises(DsmtError, match="needs 6 features"):
        loaded.scores(dense[:, :4])


def test_the_decoders_ranking_is_kept_if_there_is_nothing_to_learn(make_world):
    world = make_world(sentences=3, candidates=1)
    assert train(world).weights.tolist() == world.start.dense.tolist()
