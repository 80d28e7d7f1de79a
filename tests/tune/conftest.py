import numpy as np
import pytest

from dsmt.core.ragged import Ragged
from dsmt.metrics.additive import make_metric
from dsmt.tune.pool import KBest, Point, Pool
from dsmt.tune.problem import pose


class World:
    """A decoder over a fixed set of damaged copies of each reference.

    Dense features: two noisy signs of the damage, one that misleads, one of pure noise, the word
    penalty, and an unknown-word penalty. Sparse features: the words; wrong ones have their own ids.
    """

    start = Point.of([0.2, 0.2, 0.2, 0.2, -0.2, 1.0])
    frozen = np.array([False] * 5 + [True])

    def __init__(self, sentences=60, candidates=80, k=15, seed=0):
        random = np.random.default_rng(seed)
        self.k, self.decoded, self.references, self.spaces = k, [], [], []
        for _ in range(sentences):
            reference = random.integers(3, 40, random.integers(8, 16))
            self.references.append(Ragged.from_rows([reference]))
            yields, dense = zip(*(self.damage(reference, random) for _ in range(candidates)))
            words = Ragged.from_rows(yields)
            self.spaces.append(KBest(words, np.array(dense), Ragged.from_rows(yields, np.int64)))

    @staticmethod
    def damage(reference, random):
        words = np.append(reference, [50, 51][: random.integers(3)])
        words = np.where(random.random(len(words)) < 0.25, random.integers(40, 50), words)
        words = words[: len(words) - random.integers(4)]
        wrong, noise = np.sum(words >= 40), random.standard_normal(4)
        signs = [noise[0] - wrong, 10 * (2 * noise[1] - wrong), wrong + 2 * noise[2], 3 * noise[3]]
        return words, [*signs, -len(words), -100.0 * (random.random() < 0.05)]

    def decode(self, point):
        self.decoded.append(point)
        word_weights = np.zeros(60)
        word_weights[point.keys] = point.values
        lists = []
        for space in self.spaces:
            sparse = np.add.reduceat(word_weights[space.sparse.values], space.sparse.offsets[:-1])
            scores = space.dense @ point.dense + sparse
            lists.append(space.take(np.argsort(-scores, kind="stable")[: self.k]))
        return lists

    @staticmethod
    def spell(ids):
        return " ".join(f"w{word}" for word in ids)

    def problem(self, metric="bleu", sparse=False):
        pool = Pool(self.references, make_metric(metric, self.spell))
        pool.add(self.decode(self.start))
        return pose(pool, self.start, self.start, self.frozen, sparse)[0]


@pytest.fixture(scope="session")
def make_world():
    return World


@pytest.fixture(scope="session")
def world():
    return World()
