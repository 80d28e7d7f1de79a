"""Sharded training and translation, on a real Dask scheduler with two workers on loopback."""

import threading

import numpy as np
import pytest

import dsmt
from dsmt.core.cluster import Cluster
from dsmt.corpora.toy import toy_corpus
from dsmt.features.weights import NAME, SparseVector
from dsmt.learn.parameters import State
from dsmt.learn.shards import mix
from tests.dask_cluster import dask_cluster

PAIRS = toy_corpus(400, seed=1)
SOURCES = [source for source, _ in PAIRS[:150]]
SETTINGS = {"learn": {"epochs": 2, "folds": 2, "round": 50}, "tune": False, "retune": False}


@pytest.fixture
def cluster(tmp_path):
    with dask_cluster(tmp_path, workers=2) as started:
        yield started.address, started.workers


def test_a_cluster_that_loses_a_worker_learns_what_threads_do(cluster, tmp_path, monkeypatch):
    address, workers = cluster
    options = {"work": tmp_path / "work", "jobs": 2}
    local = dsmt.train(
        PAIRS, output=tmp_path / "local", settings=SETTINGS | {"learn.shards": 2}, **options
    )
    assert dsmt.translate(local, SOURCES, scheduler=address) == dsmt.translate(local, SOURCES)

    rounds, run_round = [], Cluster.map

    def watched(self, *arguments):
        if len(rounds) == 5:
            threading.Timer(0.05, workers[0].kill).start()
        results = run_round(self, *arguments)
        rounds.append({future.key for future in self._sent.values()})
        return results

    monkeypatch.setattr(Cluster, "map", watched)
    remote = dsmt.train(PAIRS, output=tmp_path / "remote", settings=SETTINGS, scheduler=address)
    assert workers[0].poll() is not None
    assert len(rounds) > 6 and len(set().union(*rounds[:5])) == 2  # a fold's models travel once
    assert remote.model.record["epochs"] == local.model.record["epochs"]
    assert (remote.model.sparse.values == local.model.sparse.values).all()
    first, second = local.model.record["epochs"]
    assert second["train_bleu"] > first["train_bleu"] + 2


def test_mixing_averages_over_the_shards_that_changed_a_weight():
    def state(dense, weights):
        keys, values = np.array(list(weights)), np.array(list(weights.values()), np.float32)
        return State.start(np.array([dense]), SparseVector(keys, values, np.zeros(len(keys), NAME)))

    start, ends = state(0.0, {1: 1, 2: 2}), [state(1.0, {2: 4, 3: -5}), state(2.0, {2: 2, 4: 1.2})]
    for most, expected in (0, {1: 1, 2: 3, 3: -5, 4: 1.2}), (3, {1: 1, 2: 3, 3: -5}):
        mixed = mix(start, ends, most)
        assert dict(zip(mixed.sparse.keys.tolist(), mixed.sparse.values)) == pytest.approx(expected)
        assert mixed.dense.tolist() == [1.5]
