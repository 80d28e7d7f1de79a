"""The pool as an optimisation problem: flat arrays of standardised features.

Only differences between the candidates of one sentence matter, so each dense feature is centred
within its list and divided by its standard deviation. The current dense weights are then scaled to
length 1. A step of 0.1 thus means the same for any feature, and one set of defaults serves all.
"""

from typing import Any, NamedTuple

import numpy as np
lazy from scipy.sparse import csr_array

from dsmt.core.compile import routine
from dsmt.core.ragged import Array, Ragged, log_sums, offsets_of
from dsmt.tune.pool import Point, Pool

BACKGROUND = 10  # sentences of context in which a candidate's gain is measured


class Problem(NamedTuple):
    """Sentence ``s`` has the candidates ``offsets[s]:offsets[s + 1]``. Weights are one vector:
    dense, then sparse."""

    pool: Pool
    offsets: Array
    dense: Array  # [dense feature, candidate]
    sparse: Any  # scipy.sparse.csr_array [candidate, sparse feature]
    fixed: Array  # [candidate]: the score from weights that are not tuned
    statistics: Array  # [candidate, :]
    lengths: Array  # [candidate], in words
    current: Array  # the weights to improve on
    start: Array  # the weights that tuning began with

    @property
    def sentences(self) -> int:
        return len(self.offsets) - 1

    @property
    def words(self) -> float:
        """The mean length of a reference."""
        return max(1.0, float(np.mean([each.lengths.mean() for each in self.pool.references])))

    def scores(self, weights: Array) -> Array:
        dense, sparse = np.split(weights, [len(self.dense)])
        # einsum, unlike BLAS, sums in one order however many threads there are.
        scores = np.einsum("f,fc->c", dense, self.dense) + self.fixed
        return scores + self.sparse @ sparse if len(sparse) else scores

    def feature_sum(self, coefficients: Array) -> Array:
        """The sum of the candidates' feature vectors, each times its coefficient."""
        dense = np.einsum("fc,c->f", self.dense, coefficients)
        return np.concatenate([dense, coefficients @ self.sparse])

    def best(self, scores: Array) -> Array:
        """The first highest-scoring candidate of each sentence."""
        best = np.empty(self.sentences, np.int64)
        _fill_best(best, scores, self.offsets)
        return best

    def quality(self, weights: Array) -> float:
        """The corpus score of the candidates that `weights` prefers."""
        chosen = self.statistics[self.best(self.scores(weights))]
        return float(self.pool.metric.score(chosen.sum(axis=0)))

    def gains(self) -> Array:
        """Each candidate's gain, in words: the score of a background of a few average sentences of
        the current output plus the candidate, times their length (after Chiang et al. 2008)."""
        background = BACKGROUND * self.statistics[self.best(self.scores(self.current))].mean(axis=0)
        return (BACKGROUND + 1) * self.words * self.pool.metric.score(background + self.statistics)

    def log_posterior(self, scores: Array) -> Array:
        """The log softmax within each list."""
        return scores - self.spread_lists(log_sums(Ragged(scores, self.offsets)))

    def sum_lists(self, values: Array) -> Array:
        """[..., candidate] to [..., sentence]."""
        return np.add.reduceat(values, self.offsets[:-1], axis=-1)

    def spread_lists(self, values: Array) -> Array:
        """[..., sentence] to [..., candidate]."""
        return np.repeat(values, np.diff(self.offsets), axis=-1)

    def unit(self, weights: Array) -> Array:
        """The weights, scaled so that their dense part has length 1. The ranking is unchanged."""
        return weights / (np.linalg.norm(weights[: len(self.dense)]) or 1.0)


class Scaling(NamedTuple):
    """Converts between the decoder's weights and the problem's standardised ones."""

    tuned: Array  # bool [D]: not frozen, and different for some two candidates of a sentence
    spreads: Array  # of the tuned dense features
    keys: Array  # the sparse features, sorted
    size: float  # the length of the current weights, before they were scaled to 1

    def weights(self, point: Point) -> Array:
        sparse = point.sparse_weights(self.keys)
        return np.concatenate([point.dense[self.tuned] * self.spreads, sparse]) / self.size

    def point(self, weights: Array, like: Point) -> Point:
        """`like` with the tuned weights replaced, at the same L1 norm of the dense ones."""
        tuned, sparse = np.split(weights, [len(self.spreads)])
        tuned = tuned / self.spreads
        scale = (np.abs(like.dense[self.tuned]).sum() or 1.0) / (np.abs(tuned).sum() or 1.0)
        dense = like.dense.copy()
        dense[self.tuned] = scale * tuned
        kept = ~np.isin(like.keys, self.keys)
        keys = np.concatenate([like.keys[kept], self.keys[sparse != 0]])
        return Point(dense, keys, np.concatenate([like.values[kept], scale * sparse[sparse != 0]]))


def pose(
    pool: Pool, current: Point, start: Point, frozen: Array, sparse: bool
) -> tuple[Problem, Scaling]:
    """Set up the problem of improving on `current`. Sparse weights are tuned only if `sparse`."""
    lists = list(pool.lists.values())
    offsets = offsets_of([kbest.size for kbest in lists])
    dense, spreads = _centred(pool, offsets)
    tuned = ~frozen & (spreads > 0)
    keys, matrix = _sparse(pool) if sparse else (start.keys[:0], csr_array((offsets[-1], 0)))
    size = float(np.linalg.norm((current.dense * spreads)[tuned])) or 1.0
    scaling = Scaling(tuned, spreads[tuned], keys, size)
    fixed = np.einsum("f,fc->c", current.dense[~tuned] / size, dense[~tuned])
    if not sparse and len(current.keys):
        firing, values = _sparse(pool)
        fixed += values @ current.sparse_weights(firing) / size
    dense = dense[tuned]
    dense /= scaling.spreads[:, None]
    statistics = np.concatenate(list(pool.statistics.values()))
    lengths = np.concatenate([kbest.yields.lengths for kbest in lists])
    weights = scaling.weights(current), scaling.weights(start)
    return Problem(pool, offsets, dense, matrix, fixed, statistics, lengths, *weights), scaling


def _centred(pool: Pool, offsets: Array) -> tuple[Array, Array]:
    """The dense features centred in each list, and their deviations over the lists where they vary.

    Counting all lists would give a rare feature a tiny deviation, and so a huge weight.
    """
    dense = np.empty((pool.lists[0].dense.shape[1], offsets[-1]))
    variances = np.empty((len(pool.lists), len(dense)))
    for sentence, kbest in pool.lists.items():
        block = dense[:, offsets[sentence] : offsets[sentence + 1]]
        block[:] = kbest.dense.T
        block -= block.mean(axis=1, keepdims=True)
        variances[sentence] = np.einsum("fc,fc->f", block, block) / kbest.size
    varies = variances > 1e-10  # more than rounding error
    return dense, np.sqrt((variances * varies).sum(axis=0) / np.maximum(varies.sum(axis=0), 1))


def _sparse(pool: Pool) -> tuple[Array, Any]:
    """The keys that fire, and the matrix of their values."""
    lists = pool.lists.values()
    keys = np.unique(np.concatenate([np.unique(kbest.sparse.values) for kbest in lists]))
    columns = np.concatenate([np.searchsorted(keys, kbest.sparse.values) for kbest in lists])
    values = np.concatenate([kbest.firings.values for kbest in lists])
    offsets = offsets_of(np.concatenate([kbest.sparse.lengths for kbest in lists]))
    return keys, csr_array((values, columns, offsets), shape=(len(offsets) - 1, len(keys)))


@routine
def _fill_best(best: Array, scores: Array, offsets: Array) -> None:
    for sentence in range(len(best)):
        winner = offsets[sentence]
        for candidate in range(winner + 1, offsets[sentence + 1]):
            if scores[candidate] > scores[winner]:
                winner = candidate
        best[sentence] = winner
