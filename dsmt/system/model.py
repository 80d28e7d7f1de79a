"""A trained system in memory."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from dsmt.btu.table import Table
from dsmt.core.ragged import Array
from dsmt.features.templates import compile_templates
from dsmt.features.weights import SparseVector, Weights
from dsmt.lm.ensemble import Ensemble
from dsmt.search.forest import Decoder
from dsmt.search.model import Models, SearchSettings, rank_units
from dsmt.search.phrase_decoder import PhraseDecoder
from dsmt.system.recipe import Recipe
from dsmt.text.language import Language
from dsmt.text.views import Views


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


@dataclass(frozen=True)
class Model:
    recipe: Recipe
    parts: Parts
    record: dict[str, Any]  # how it was made: versions, seed, inputs, scores and times

    @property
    def sparse(self) -> SparseVector:
        return SparseVector.from_table(self.parts.weights.sparse, self.parts.sparse_names)

    def decoder(self, search: SearchSettings | None = None) -> Decoder:
        return make_decoder(self.recipe, self.parts.generative, self.parts.shortlist, search)

    def with_weights(self, dense: Array, sparse: SparseVector) -> "Model":
        weights = Weights(dense, sparse.table())
        return replace(self, parts=self.parts._replace(weights=weights, sparse_names=sparse.names))


def make_decoder(
    recipe: Recipe, generative: Generative, shortlist: Array, search: SearchSettings | None = None
) -> Decoder:
    table, lms, views = generative
    templates = compile_templates(
        [template for template, _ in recipe.features.parsed], recipe.views
    )
    hierarchical = recipe.table.reordering == "hierarchical"
    models = Models(table, shortlist, lms, views, templates, hierarchical)
    return PhraseDecoder(models, search or recipe.search)


def shortlist_for(recipe: Recipe, generative: Generative, dense: Array, jobs: int) -> Array:
    return rank_units(*generative, dense, recipe.search, jobs)


def template_groups(recipe: Recipe) -> Array:
    """The group of each template."""
    return np.array([group for _, group in recipe.features.parsed], np.int64)
