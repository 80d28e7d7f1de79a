"""A trained system in memory."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from dsmt.align.links import LINK
from dsmt.btu.table import Table
from dsmt.core.ragged import Array, Ragged
from dsmt.features.dense import margin_of
from dsmt.features.sites import constellations
from dsmt.features.templates import CONSTELLATIONS, FeatureSettings, compile_templates, keys_of
from dsmt.features.weights import SparseVector, Weights, weights_of
from dsmt.lm.ensemble import Ensemble
from dsmt.model.encoding import Codec
from dsmt.model.memory import Memory
from dsmt.model.recipe import Recipe
from dsmt.model.reranking import Ranking, Reranking, rerank
from dsmt.model.values import Values
from dsmt.search.chart.decoder import ChartDecoder
from dsmt.search.decision import DecisionSettings, decide
from dsmt.search.forest import Decoder, Search, Sentence
from dsmt.search.kbest import Derivations
from dsmt.search.local import LocalDecoder
from dsmt.search.model import Models, SearchSettings, rank_units
from dsmt.search.phrase_decoder import PhraseDecoder
from dsmt.text.language import Language
from dsmt.text.unknown_words import Rarities, StandIns
from dsmt.text.views import Views


class Bitext(NamedTuple):
    """The text that the generative models count."""

    source: Ragged = Ragged.from_rows([])
    target: Ragged = Ragged.from_rows([])
    links: Ragged = Ragged.from_rows([], LINK)
    monolingual: Ragged = Ragged.from_rows([])


class Generative(NamedTuple):
    """What is estimated by counting, from all the training text or from all but one fold."""

    table: Table
    lms: Ensemble
    views: Views


class Parts(NamedTuple):
    """What a model directory holds besides its recipe and its record."""

    source: Language
    target: Language
    generative: Generative
    shortlist: Array
    weights: Weights
    sparse_names: Array  # NAME of each row of the sparse weights
    dense_names: list[str]
    tags: list[dict[str, str]]  # each side's tag for each word, if tags were supplied
    rarities: Rarities = Rarities.none()
    reranking: Reranking = Reranking()
    bitext: Bitext = Bitext()  # for further training
    memory: Memory = Memory()


@dataclass(frozen=True)
class Model:
    recipe: Recipe
    parts: Parts
    record: dict[str, Any]  # how it was made: versions, seed, inputs, scores and times

    @property
    def sparse(self) -> SparseVector:
        return SparseVector.from_table(self.parts.weights.sparse, self.parts.sparse_names)

    @cached_property
    def nat(self) -> float:
        """The score of one nat of every probability; 1 if the model weighs none."""
        table, lms, _ = self.parts.generative
        nat = margin_of(1.0, self.parts.weights.dense, lms, table)
        return nat if nat < np.inf else 1.0

    @property
    def ranking(self) -> Ranking:
        assert self.recipe.rerank
        return Ranking(
            self.parts.weights, self.nat, self.parts.generative.views, self.recipe.rerank
        )

    def codec(self, guessing: bool = True) -> Codec:
        stand_ins = self._stand_ins if guessing else None
        return Codec(self.parts.source, self.parts.target, stand_ins, self._values)

    def decoder(self, search: SearchSettings | None = None) -> Decoder:
        return make_decoder(self.recipe, self.parts.generative, self.parts.shortlist, search)

    def choose(
        self, sentence: Sentence, search: Search, k: int, rule: DecisionSettings | None = None
    ) -> Derivations:
        """The `k` best translations of a search: by `rule`, or else in the model's own way."""
        if self.recipe.rerank and not rule:
            return rerank(self.parts.reranking, self.ranking, sentence, search, k)
        return decide(search.forest, rule or self.recipe.decision, self.nat, k)

    def with_weights(self, dense: Array, sparse: SparseVector) -> "Model":
        weights = Weights(dense, sparse.table())
        return replace(self, parts=self.parts._replace(weights=weights, sparse_names=sparse.names))

    @cached_property
    def _stand_ins(self) -> StandIns:
        return StandIns(self.parts.source.vocabulary, self.parts.rarities)

    @cached_property
    def _values(self) -> Values | None:
        return values_for(self.recipe, self.parts.source, self.parts.target, self.parts.bitext)


def values_for(recipe: Recipe, source: Language, target: Language, bitext: Bitext) -> Values | None:
    """Raw text always keeps its numbers and codes; tokenised text, if the recipe says so."""
    return (
        Values(source, target, bitext[:3]) if recipe.keep_numbers or not source.tokenized else None
    )


def make_decoder(
    recipe: Recipe,
    generative: Generative,
    shortlist: Array,
    search: SearchSettings | None = None,
    features: FeatureSettings | None = None,
) -> Decoder:
    """The recipe's decoder, or one with other `search` settings or other `features`."""
    table, lms, views = generative
    parsed = [template for template, _ in (features or recipe.features).parsed]
    templates = compile_templates(parsed, recipe.views)
    hierarchical = recipe.table.reordering == "hierarchical"
    models = Models(table, shortlist, lms, views, templates, hierarchical)
    if recipe.table.rules:
        return ChartDecoder(models, search or recipe.search, recipe.table.rules)
    if recipe.local:
        return LocalDecoder(models, search or recipe.search, parsed, recipe.views)
    return PhraseDecoder(models, search or recipe.search)


def shortlist_for(
    recipe: Recipe,
    generative: Generative,
    dense: Array,
    jobs: int,
    only: Array | None = None,
    sparse: SparseVector | None = None,
) -> Array:
    """A shortlist, fit for `only` some source sides if they are given.

    With learnt `sparse` weights, it lacks the longer units whose constellations weigh too little.
    """
    table, banned = generative.table, None
    if sparse and recipe.least_constellation is not None:
        keys = keys_of(CONSTELLATIONS, constellations(table)[:, None])
        is_long = np.repeat(table.sources.lengths > 1, np.diff(table.first_unit))
        banned = is_long & (weights_of(sparse.table(), keys) < recipe.least_constellation)
    return rank_units(*generative, dense, recipe.search, jobs, only, banned)


def template_groups(recipe: Recipe) -> Array:
    """The group of each template."""
    return np.array([group for _, group in recipe.features.parsed], np.int64)
