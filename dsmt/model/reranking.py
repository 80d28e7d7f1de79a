"""Choosing among a search's translations: by a decision rule, or by the model's reranker."""

from collections.abc import Iterator, Sequence
from threading import Lock

import numpy as np

from dsmt.align.sentence_scores import ibm1_scores
from dsmt.core.ragged import Array
from dsmt.model.decoded import Decoded, Piece
from dsmt.model.encoding import Codec, Reading
from dsmt.model.model import Model
from dsmt.model.scorers import ParsedPair, scorer
from dsmt.search.decision import DecisionSettings, decide
from dsmt.search.forest import Decoder
from dsmt.search.kbest import Derivations, k_best
from dsmt.search.listing import SearchListing
from dsmt.search.reranking import rerank_forest
from dsmt.text.trees import Tree

_ONE_AT_A_TIME = Lock()  # a user's scorer need not be thread-safe


class Chooser:
    """A decision `rule` takes the place of the model's own, and of its reranker."""

    def __init__(self, model: Model, rule: DecisionSettings | None = None) -> None:
        self.model, self.rule = model, rule or model.recipe.decision
        self.reranking = None if rule else model.recipe.rerank
        self.scorers = [] if rule else [scorer[name] for name in model.recipe.scorers]

    def decode_all(
        self, decoder: Decoder, codec: Codec, readings: Sequence[Reading], k: int, features: bool
    ) -> Iterator[Decoded]:
        """As `decode`, but in batches where the choice needs no forest."""
        if self.reranking or self.rule.rule != "best":
            return (self.decode(decoder, codec, reading, k) for reading in readings)
        sentences = [reading.sentence for reading in readings]
        listings = decoder.lists(sentences, self.model.parts.weights, k, features)
        return (
            Decoded(self.model, decoder, codec, reading, listing.derivations, listing)
            for reading, listing in zip(readings, listings)
        )

    def decode(self, decoder: Decoder, codec: Codec, reading: Reading, k: int) -> Decoded:
        """Search, and choose the `k` best translations. The result still holds the search."""
        model, parts = self.model, self.model.parts
        search = decoder.search(reading.sentence, parts.weights)

        def found(best: Derivations, reranked: tuple[Array, Array] | None = None) -> Decoded:
            listing = SearchListing(search, best)
            return Decoded(model, decoder, codec, reading, best, listing, reranked)

        if not self.reranking:
            return found(decide(search.forest, self.rule, model.nat, k))
        if self.reranking.method == "forest":
            views, weights = parts.generative.views.target, parts.reranking.ngram_weights
            return found(rerank_forest(search.forest, model.nat, views, weights, k))
        listed = found(k_best(search.forest, max(k, self.reranking.kbest)))
        features, reranker = self.features(listed), parts.reranking.reranker
        rows = np.argsort(-reranker.scores(features), kind="stable")[:k]
        shares = features * reranker.weights + reranker.bonuses_of(features)
        return found(listed.derivations.take(rows), (features[rows], shares[rows]))

    def features(self, listed: Decoded) -> Array:
        """[translation, feature], in the order of `Model.reranker_names`."""
        parts, (scores, yields, _) = self.model.parts, listed.derivations
        dense, words = listed.features.dense, listed.reading.sentence.words
        columns = [dense, scores - dense @ parts.weights.dense]
        if self.reranking and self.reranking.ibm1:
            columns.append(ibm1_scores(parts.reranking.ibm1, words, yields))
        if self.scorers:
            source, pieces = listed.reading.segment.text, listed.pieces()
            texts, pairs = [piece.text for piece in pieces], self._parsed(listed.reading, pieces)
            with _ONE_AT_A_TIME:
                columns += [
                    each.of_trees(pairs, parts.syntax)
                    if each.trees
                    else each.numbers(len(texts), source, list(texts))
                    for each in self.scorers
                ]
        return np.column_stack(columns)

    def _parsed(self, reading: Reading, pieces: list[Piece]) -> list[ParsedPair]:
        """With the trees that the scorers read, if they read any."""
        sides = {side for each in self.scorers for side in each.trees}
        parsers, parts = self.model.checked_parsers, self.model.parts
        source = reading.tree(parsers.of("source"), parts.source) if "source" in sides else ()
        targets: list[Tree] = [()] * len(pieces)
        if "target" in sides:
            lines = parsers.of("target").lines([piece.text for piece in pieces], parts.target)
            targets = [
                line.over(piece.words, piece.wording.written.spans)
                for line, piece in zip(lines, pieces)
            ]
        return [
            ParsedPair(source, target, len(piece.words), [k for s in piece.steps for k in s.links])
            for piece, target in zip(pieces if sides else (), targets)
        ]
