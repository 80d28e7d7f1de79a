"""Choosing among a search's translations: by a decision rule, or by the model's reranker."""

from dataclasses import replace
from functools import partial
from threading import Lock

import numpy as np

from dsmt.align.sentence_scores import ibm1_scores
from dsmt.core.plugins import Plugin, Registry
from dsmt.core.ragged import Array
from dsmt.model.decoded import Decoded
from dsmt.model.encoding import Codec, Reading
from dsmt.model.model import Model
from dsmt.search.decision import DecisionSettings, decide
from dsmt.search.forest import Decoder
from dsmt.search.kbest import k_best
from dsmt.search.reranking import rerank_forest

scorer = Registry("scorer", Plugin)
_ONE_AT_A_TIME = Lock()  # a user's scorer need not be thread-safe


class Chooser:
    """A decision `rule` takes the place of the model's own, and of its reranker."""

    def __init__(self, model: Model, rule: DecisionSettings | None = None) -> None:
        self.model, self.rule = model, rule or model.recipe.decision
        self.reranking = None if rule else model.recipe.rerank
        self.scorers = [] if rule else [scorer[name] for name in model.recipe.scorers]

    def decode(self, decoder: Decoder, codec: Codec, reading: Reading, k: int) -> Decoded:
        """Search, and choose the `k` best translations. The result still holds the search."""
        model, parts = self.model, self.model.parts
        search = decoder.search(reading.sentence, parts.weights)
        found = partial(Decoded, model, decoder, codec, reading, kept=search)
        if not self.reranking:
            return found(decide(search.forest, self.rule, model.nat, k))
        if self.reranking.method == "forest":
            views, weights = parts.generative.views.target, parts.reranking.ngram_weights
            return found(rerank_forest(search.forest, model.nat, views, weights, k))
        listed = found(k_best(search.forest, max(k, self.reranking.kbest)))
        features, reranker = self.features(listed), parts.reranking.reranker
        rows = np.argsort(-reranker.scores(features), kind="stable")[:k]
        shares = features * reranker.weights + reranker.bonuses_of(features)
        reranked = features[rows], shares[rows]
        return replace(listed, derivations=listed.derivations.take(rows), reranked=reranked)

    def features(self, listed: Decoded) -> Array:
        """[translation, feature], in the order of `Model.reranker_names`."""
        parts, (scores, yields, _) = self.model.parts, listed.derivations
        dense, words = listed.features.dense, listed.reading.sentence.words
        columns = [dense, scores - dense @ parts.weights.dense]
        columns.append(ibm1_scores(parts.reranking.ibm1, words, yields))
        if self.scorers:
            source = listed.reading.segment.text
            texts = [piece.written.text for piece in listed.pieces("copy")]
            with _ONE_AT_A_TIME:
                columns += [each.numbers(len(texts), source, list(texts)) for each in self.scorers]
        return np.column_stack(columns)
