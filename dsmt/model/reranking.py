"""A model's reranker: what is stored of it, how it is trained, and how it chooses."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dsmt.align.sentence_scores import Ibm1, ibm1_scores, train_ibm1
from dsmt.btu.table import Table
from dsmt.core.parallel import parallel_map
from dsmt.core.ragged import Array, Ragged, offsets_of
from dsmt.features.dense import frozen_features
from dsmt.features.weights import Weights
from dsmt.learn.candidates import Example
from dsmt.metrics.additive import make_metric
from dsmt.search.forest import Decoder, Search, Sentence
from dsmt.search.kbest import Derivations, k_best
from dsmt.search.kbest_features import shared_features
from dsmt.text.views import Views
from dsmt.tune.forest import rerank_forest, train_forest_reranker
from dsmt.tune.pool import KBest, Pool
from dsmt.tune.rerank import Reranker, RerankSettings, train_reranker

_NOTHING = np.empty(0)
_MOST_UNITS = 300_000  # that IBM Model 1 is trained on


class Reranking(NamedTuple):
    """A reranker of lists with its lexicon, or else the weights of a forest reranker."""

    reranker: Reranker = Reranker(_NOTHING, _NOTHING, _NOTHING)
    ibm1: Ibm1 = Ibm1(*[_NOTHING] * len(Ibm1._fields))
    ngram_weights: Array = _NOTHING


class Ranking(NamedTuple):
    """What reranking needs of a system."""

    weights: Weights
    nat: float  # the score of one nat of every probability
    views: Views
    settings: RerankSettings


def rerank(
    reranking: Reranking, system: Ranking, sentence: Sentence, search: Search, k: int
) -> Derivations:
    if system.settings.method == "forest":
        views, weights = system.views.target, reranking.ngram_weights
        return rerank_forest(search.forest, system.nat, views, weights, k)
    listed = k_best(search.forest, max(k, system.settings.kbest))
    features = _features(reranking.ibm1, system.weights, sentence, search, listed)
    return listed.take(np.argsort(-reranking.reranker.scores(features), kind="stable")[:k])


def train_reranking(
    system: Ranking, decoder: Decoder, table: Table, dev: Sequence[Example], seed: int, jobs: int
) -> Reranking:
    weights, settings = system.weights, system.settings
    references = [example.references for example in dev]
    if settings.method == "forest":
        forests = list(
            parallel_map(lambda e: decoder.search(e.sentence, weights).forest, dev, jobs)
        )
        views = system.views.target
        learnt = train_forest_reranker(forests, references, system.nat, views, settings, seed)
        return Reranking(ngram_weights=learnt)
    ibm1 = _lexicon(table, system.views, jobs)

    def candidates(example: Example) -> KBest:
        search = decoder.search(example.sentence, weights)
        listed = k_best(search.forest, settings.kbest)
        return KBest.of(listed.yields, _features(ibm1, weights, example.sentence, search, listed))

    pool = Pool(references, make_metric("bleu", str))
    pool.add(list(parallel_map(candidates, dev, jobs)))
    start = np.concatenate([weights.dense, [1.0, 0.0, 0.0]])
    reranker = train_reranker(pool, start, settings, frozen=frozen_features(len(start)), seed=seed)
    return Reranking(reranker, ibm1)


def _features(
    ibm1: Ibm1, weights: Weights, sentence: Sentence, search: Search, listed: Derivations
) -> Array:
    """The dense features, the sparse score, and IBM Model 1's score in each direction."""
    dense = shared_features(search, listed.edges).dense
    sparse = listed.scores - dense @ weights.dense
    return np.column_stack([dense, sparse, ibm1_scores(ibm1, sentence.words, listed.yields)])


def _lexicon(table: Table, views: Views, jobs: int) -> Ibm1:
    """IBM Model 1 of the table's commonest units, so that a model needs no text to get one."""
    units = np.argsort(-table.counts, kind="stable")[:_MOST_UNITS]
    sources = table.sources.take(table.source_of(units))
    sides = _without_gaps(sources), _without_gaps(table.targets.take(units))
    return train_ibm1(*sides, len(views.source), len(views.target), jobs)


def _without_gaps(sides: Ragged) -> Ragged:
    is_word = sides.values >= 0
    return Ragged(sides.values[is_word], offsets_of(is_word)[sides.offsets])
