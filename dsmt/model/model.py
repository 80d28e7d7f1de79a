"""A trained system in memory."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from dsmt.align.links import LINK
from dsmt.align.sentence_scores import Ibm1
from dsmt.align.stored import Aligner, StoredAligner, estimate_aligner
from dsmt.btu.table import Table
from dsmt.core.packed import Packed
from dsmt.core.ragged import Array, Ragged
from dsmt.features.functions import phrase_feature
from dsmt.features.layout import Layout
from dsmt.features.sites import constellations
from dsmt.features.templates import CONSTELLATIONS, FeatureSettings, compile_templates, keys_of
from dsmt.features.tree_views import annotations
from dsmt.features.weights import SparseVector, Weights, weights_of
from dsmt.formats.parsers import Parsers
from dsmt.lm.ensemble import NO_VIEW, Ensemble, automaton_of
from dsmt.model.encoding import Codec
from dsmt.model.memory import Entries, Hit, Memory, recall
from dsmt.model.recipe import Recipe
from dsmt.model.scorers import Syntax
from dsmt.model.values import NONE_SPELT, Values
from dsmt.model.witnesses import lost_words
from dsmt.search.forest import NONE, Decoder, Sentence
from dsmt.search.model import DecoderModels, SearchSettings, rank_units
from dsmt.search.reranking import Reranker
from dsmt.search.similar import Precedents, SentenceIndex
from dsmt.search.tree_decisions import Transducer
from dsmt.text.language import Language
from dsmt.text.unknown_words import Rarities, StandIns
from dsmt.text.views import Views

_NOTHING = np.empty(0)


class Bitext(NamedTuple):
    """The text that the generative models count."""

    source: Ragged = Ragged.from_rows([])
    target: Ragged = Ragged.from_rows([])
    links: Ragged = Ragged.from_rows([], LINK)
    monolingual: Ragged = Ragged.from_rows([])

    def take(self, rows: Array) -> Bitext:
        return Bitext(self.source.take(rows), self.target.take(rows), self.links.take(rows))


class PackedBitext(NamedTuple):
    source: Packed
    target: Packed
    links: Packed
    monolingual: Packed

    @classmethod
    def of(cls, bitext: Bitext) -> PackedBitext:
        return cls(*map(Packed.of, bitext))


class Generative(NamedTuple):
    """What is estimated by counting, from all the training text or from all but one fold."""

    table: Table
    lms: Ensemble
    views: Views
    precedents: Precedents = Precedents()


class Reranking(NamedTuple):
    """A reranker of lists with its lexicon, or else the weights of a forest reranker."""

    reranker: Reranker = Reranker(_NOTHING, _NOTHING, _NOTHING)
    ibm1: Ibm1 = Ibm1(*[_NOTHING] * len(Ibm1._fields))
    ngram_weights: Array = _NOTHING


class Parts(NamedTuple):
    """What a model directory holds besides its recipe and its record."""

    source: Language
    target: Language
    generative: Generative
    shortlist: Array
    weights: Weights
    weight_names: Packed  # the NAME of each sparse weight
    dense_names: list[str]  # the layout's, or those that an imported system had
    tags: list[dict[str, str]]  # each side's tag for each word, if tags were supplied
    rarities: Rarities = Rarities.none()
    reranking: Reranking = Reranking()
    spelt: Array = NONE_SPELT  # see `spelt_values`
    bitext: PackedBitext = PackedBitext.of(Bitext())  # for further training
    memory: Memory = Memory()
    aligner: StoredAligner = StoredAligner()
    calibration: Array = _NOTHING  # see `model.confidence`
    witnesses: Ragged = Ragged.from_rows([])  # see `model.witnesses`
    syntax: Syntax | None = None
    transducer: Transducer | None = None


class WordLm(NamedTuple):
    name: str  # of its dense feature
    cells: Array


@dataclass(frozen=True)
class Model:
    recipe: Recipe
    parts: Parts
    record: dict[str, Any]  # how it was made: versions, seed, inputs, scores and times
    checksum: str = ""  # of the files that it was loaded from
    is_learning: bool = False  # whether its sparse weights may change in place
    parsers: Parsers = Parsers()  # noqa: RUF009 (given by whoever opens it, and never stored)

    @property
    def sparse(self) -> SparseVector:
        return SparseVector.from_table(self.parts.weights.sparse, self._weight_names)

    @property
    def has_sparse(self) -> bool:
        return self.parts.weight_names.size > 0

    @cached_property
    def bitext(self) -> Bitext:
        return Bitext(*(rows.unpacked() for rows in self.parts.bitext))

    @cached_property
    def layout(self) -> Layout:
        return layout_of(self.recipe, self.parts.generative.table)

    @cached_property
    def nat(self) -> float:
        """The score of one nat of every probability; 1 if the model weighs none."""
        nat = self.layout.margin(1.0, self.parts.weights.dense)
        return nat if nat < np.inf else 1.0

    @cached_property
    def word_lm(self) -> WordLm | None:
        """The first of its LMs that is over plain words."""
        lms = self.parts.generative.lms
        plain = np.flatnonzero(
            (lms.streams["target_view"] == 0) & (lms.streams["source_view"] == NO_VIEW)
        )
        names = self.layout.names[self.layout["lm"]]
        return next((WordLm(names[lm], automaton_of(lms, lm)) for lm in plain.tolist()), None)

    @cached_property
    def aligner(self) -> Aligner | None:
        """None if it has no text. A model of format 1 has text, but stored no aligner."""
        stored = self.parts.aligner
        stored = stored if len(stored.totals) else aligner_for(self.bitext, self.parts, self.recipe)
        return Aligner(stored, self.recipe.align) if len(stored.totals) else None

    @cached_property
    def checked_parsers(self) -> Parsers:
        """Its parsers, held to the tag sets of its training trees."""
        tags = self.parts.syntax.tags if self.parts.syntax else [[], []]
        return Parsers(*(each and each.expecting(own) for each, own in zip(self.parsers, tags)))

    @cached_property
    def witnesses(self) -> Mapping[int, Collection[int]]:
        rows = self.parts.witnesses
        return {n: frozenset(rows.row(n).tolist()) for n in np.flatnonzero(rows.lengths).tolist()}

    def lost_words(self, source: Array, target: Array) -> set[int]:
        """Those of a sentence that translators never leave out, but that a translation has."""
        return lost_words(self.witnesses, source.tolist(), target.tolist())

    @cached_property
    def index(self) -> SentenceIndex:
        """Of the sources of its `bitext`. Its precedents have one, unless they lack some pairs."""
        stored = self.parts.generative.precedents.index
        is_whole = stored.sentences.size == self.parts.bitext.source.size
        return stored if is_whole else SentenceIndex.of(self.bitext.source)

    @property
    def memories(self) -> list[tuple[Entries, Callable[[], SentenceIndex]]]:
        """Its stored translations, the latest first, each with the index that finds them."""
        return [(self.parts.memory, lambda: self.index)]

    def recalled(self, text: str, is_part: bool) -> Hit | None:
        memories = [memory for memory, _ in self.memories]
        return recall(memories, text, self.parts.source, self.parts.target, is_part)

    def neighbours(self, words: Array, count: int) -> tuple[Array, Bitext]:
        """The pairs of its text whose sources are nearest, after their similarities."""
        rows, similarities = self.index.nearest(words, count)
        return similarities, self.bitext.take(rows)

    def focused(self, decoder: Decoder, sentences: Sequence[Sentence]) -> tuple[Model, Decoder]:
        """The model and the decoder to translate some sentences with: see `adapt.adapted`."""
        return self, decoder

    @property
    def reranker_names(self) -> list[str]:
        """The features of a reranker of lists."""
        own = ["sparse"]
        if self.recipe.rerank and self.recipe.rerank.ibm1:
            own += ["ibm1.p(target|source)", "ibm1.p(source|target)"]
        return [*self.parts.dense_names, *own, *(f"scorer.{name}" for name in self.recipe.scorers)]

    def codec(self, guessing: bool = True) -> Codec:
        stand_ins = self._stand_ins if guessing else None
        parser = self.checked_parsers.of("source") if self._searches_trees else None
        return Codec(self.parts.source, self.parts.target, stand_ins, self.values, parser)

    def decoder(
        self, search: SearchSettings | None = None, features: FeatureSettings | None = None
    ) -> Decoder:
        parts, recipe = self.parts, self.recipe
        return make_decoder(
            recipe,
            parts.generative,
            parts.shortlist,
            parts.target,
            search,
            features,
            parts.transducer,
        )

    def with_weights(self, dense: Array, sparse: SparseVector) -> Model:
        weights, names = Weights(dense, sparse.table()), packed_names(sparse)
        return replace(self, parts=self.parts._replace(weights=weights, weight_names=names))

    def trimmed(self) -> Model:
        """The model without the units that are not shortlisted. It translates just the same.

        Those of single words stay, as the model's dictionary.
        """
        generative, shortlist = self.parts.generative, self.parts.shortlist
        table, is_listed = generative.table, shortlist != NONE
        is_kept = np.repeat(table.sources.lengths == 1, np.diff(table.first_unit))
        has_place = is_kept | is_listed  # a side's shortlist fills the first of its places
        is_kept[shortlist[is_listed]] = True
        numbers = np.cumsum(is_kept, dtype=np.int32) - 1
        parts = self.parts._replace(
            generative=generative._replace(table=table.take(np.flatnonzero(is_kept))),
            shortlist=np.where(is_listed, numbers[shortlist], NONE)[has_place],
        )
        return replace(self, parts=parts)

    @cached_property
    def _searches_trees(self) -> bool:
        return self.recipe.searches_trees

    @cached_property
    def _weight_names(self) -> Array:
        return self.parts.weight_names.unpacked().values

    @cached_property
    def _stand_ins(self) -> StandIns:
        return StandIns(self.parts.source.vocabulary, self.parts.rarities)

    @cached_property
    def values(self) -> Values | None:
        return values_for(self.recipe, self.parts.source, self.parts.target, self.parts.spelt)


def aligner_for(bitext: Bitext, parts: Parts, recipe: Recipe) -> StoredAligner:
    words = parts.source.vocabulary.words, parts.target.vocabulary.words
    return estimate_aligner(*bitext[:3], words, recipe.align)


def packed_names(sparse: SparseVector) -> Packed:
    return Packed.of(Ragged.from_matrix(sparse.names[:, None]))


def values_for(recipe: Recipe, source: Language, target: Language, spelt: Array) -> Values | None:
    """Raw text always keeps its numbers and codes; tokenised text, if the recipe says so."""
    return Values(source, target, spelt) if recipe.keep_numbers or not source.tokenized else None


def layout_of(recipe: Recipe, table: Table) -> Layout:
    singles, scores = recipe.family.single_features, recipe.table.score_names
    lms, features = list(recipe.lms), recipe.features
    return Layout.of(singles, table, scores, lms, features.functions, features.precedents)


def make_decoder(
    recipe: Recipe,
    generative: Generative,
    shortlist: Array,
    target: Language,
    search: SearchSettings | None = None,
    features: FeatureSettings | None = None,
    transducer: Transducer | None = None,
) -> Decoder:
    """The recipe's decoder, or one with other `search` settings or other templates."""
    templates = (features or recipe.features).parsed_templates
    models = DecoderModels(
        table=generative.table,
        shortlist=shortlist,
        lms=generative.lms,
        views=generative.views,
        templates=compile_templates(templates, recipe.views),
        hierarchical=recipe.table.reordering == "hierarchical",
        layout=layout_of(recipe, generative.table),
        precedents=(generative.precedents, Precedents()),
        functions=[phrase_feature[name] for name in recipe.features.functions],
        target_words=target.vocabulary.words,
        transducer=transducer,
    )
    if tree_views := recipe.features.tree_views:
        models = models._replace(annotations=partial(annotations, tree_views))
    return recipe.family.decoder(models, search or recipe.search, templates)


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
    layout = layout_of(recipe, table)
    return rank_units(
        table, generative.lms, generative.views, layout, dense, recipe.search, jobs, only, banned
    )
