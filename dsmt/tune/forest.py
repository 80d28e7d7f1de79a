"""Forest reranking (Huang 2008): a perceptron over all of a forest's translations, not the k best.

Its features are not local to the decoder's edges: they are the n-grams of the output, up to four
words long, under each view. Splitting the forest by n-gram context makes them local, and gives the
forest's oracle too. Part of the sentences is held back to choose the epoch, which may be none.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dsmt.core.parallel import random_stream
from dsmt.core.ragged import Array, Ragged
from dsmt.features.weights import NAME, SparseVector
from dsmt.metrics.bleu import bleu, bleu_statistics
from dsmt.metrics.gains import sentence_gains
from dsmt.search.decision import linear_bleu
from dsmt.search.forest import Forest
from dsmt.search.kbest import Derivations, k_best
from dsmt.search.ngrams import NgramForest, ngram_keys, ngrams_of
from dsmt.search.reranking import expand, view_keys, with_ngram_scores
from dsmt.tune.settings import RerankSettings

_HELD_BACK = 4  # one sentence in so many
_ORACLE_LIST = 20


class _Lesson(NamedTuple):
    expanded: NgramForest
    columns: Array  # [view, n-gram]: its places in the weight vector
    references: Ragged

    def best(self, weights: Array) -> Derivations:
        return k_best(with_ngram_scores(self.expanded, weights[self.columns].sum(axis=0)), 1)

    def firings(self, edges: Array) -> Array:
        ngrams = self.expanded.ngrams
        return self.columns[:, ngrams.with_values(np.arange(len(ngrams.values))).take(edges).values]


def train_forest_reranker(
    forests: Sequence[Forest],
    references: Sequence[Ragged],
    nat: float,
    views: Array,
    settings: RerankSettings,
    seed: int,
) -> Array:
    """The hash table of averaged weights. It is empty unless both parts of the data gain by it."""
    expanded = [expand(forest, nat) for forest in forests]
    fired = [view_keys(each, views) for each in expanded]
    keys = np.unique(np.concatenate([each.ravel() for each in fired]))
    lessons = list(
        map(_Lesson, expanded, (np.searchsorted(keys, each) for each in fired), references)
    )
    held, taught = lessons[::_HELD_BACK], [x for at, x in enumerate(lessons) if at % _HELD_BACK]
    oracles = list(map(_oracle, taught))
    weights, lag, steps = np.zeros(len(keys)), np.zeros(len(keys)), 0
    averages = [weights.copy()]
    for epoch in range(settings.epochs if taught else 0):
        for number in random_stream(seed, "forest", epoch).permutation(len(taught)):
            lesson, (oracle, oracle_gain) = taught[number], oracles[number]
            best = lesson.best(weights)
            if sentence_gains(bleu_statistics(best.yields, lesson.references))[0] < oracle_gain:
                for edges, sign in ((oracle, 1), (best.edges.values, -1)):
                    np.add.at(weights, lesson.firings(edges), sign * settings.rate * nat)
                    np.add.at(lag, lesson.firings(edges), sign * settings.rate * nat * steps)
            steps += 1
        averages.append(weights - lag / steps)
    chosen = max(averages, key=lambda average: _quality(held, average))
    rows = np.flatnonzero(chosen * (_quality(lessons, chosen) > _quality(lessons, averages[0])))
    return SparseVector(keys[rows], chosen[rows].astype(np.float32), np.empty(0, NAME)).table()


def _oracle(lesson: _Lesson) -> tuple[Array, float]:
    """The edges and the gain of the forest's best translation, or very nearly."""
    wanted = np.concatenate([ngram_keys(ngrams_of(row)) for row in lesson.references.rows()])
    guided = linear_bleu(lesson.expanded, np.isin(lesson.expanded.keys, wanted))
    listed = k_best(guided, _ORACLE_LIST)
    gains = sentence_gains(bleu_statistics(listed.yields, lesson.references))
    return listed.edges.row(int(gains.argmax())), float(gains.max())


def _quality(lessons: Sequence[_Lesson], weights: Array) -> float:
    rows = [bleu_statistics(lesson.best(weights).yields, lesson.references) for lesson in lessons]
    return float(bleu(np.sum(rows, axis=(0, 1))))
