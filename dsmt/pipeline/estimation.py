"""The stages that count: word links, views, and the tables and LMs of the whole text or a fold."""

import hashlib
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from itertools import compress
from typing import NamedTuple

import numpy as np

from dsmt.align.aligner import align
from dsmt.align.pharaoh import read_links
from dsmt.btu.estimation import UnitCounts
from dsmt.btu.phrases import extract_phrases
from dsmt.btu.table import Table
from dsmt.core.errors import DsmtError
from dsmt.core.hashing import fingerprints
from dsmt.core.parallel import parallel_map
from dsmt.core.progress import log
from dsmt.core.ragged import Array, Ragged, offsets_of
from dsmt.lm.ensemble import NO_VIEW, Ensemble, assemble, corpus_tokens, streams_of
from dsmt.lm.kneser_ney import estimate
from dsmt.model.memory import Memory, remember
from dsmt.model.model import Bitext, Generative, Model
from dsmt.model.recipe import Recipe, sized
from dsmt.pipeline.corpus import (
    Corpus,
    Split,
    TrainingText,
    assign_folds,
    encode_corpus,
    split_corpus,
)
from dsmt.pipeline.room import Size
from dsmt.pipeline.scarcity import needed_lms
from dsmt.pipeline.stages import Stage, Workspace
from dsmt.search.similar import Precedents
from dsmt.text.views import Views, plugin_views, view_table

_FOR_TUNING = -2  # the fold of the pairs that only the finished model counts


class Estimation:
    """Declares the stages; each runs when it is first called. `base` is a model to go on from."""

    def __init__(
        self,
        text: TrainingText,
        recipe: Recipe,
        workspace: Workspace,
        seed: int,
        jobs: int,
        base: Model | None = None,
    ) -> None:
        self.text, self.requested, self.workspace = text, recipe, workspace
        self.seed, self.jobs, self.base = seed, jobs, base
        stage, sums = workspace.stage, text.checksums
        inputs = [sums["pairs"], sums["monolingual"], text.tokenized, recipe.cleaning]
        corpus = stage("text", Corpus, [*inputs, base and base.record], self._corpus)
        self.corpus = corpus()
        if not base:
            self.requested = needed_lms(recipe, self.corpus.target)
        self.recipe = recipe = sized(self.requested, self.size.words)
        held_out = recipe.held_out if recipe.needs_dev else 0
        inputs = [corpus, sums["dev"], None if text.dev_sources else [held_out, seed]]
        split = stage(
            "split", Split, inputs, partial(split_corpus, text, self.corpus, held_out, seed)
        )
        self.split = split()
        self.links = self._links_stage(corpus)
        self.bitext = stage("bitext", Bitext, [split, self.links], partial(self._bitext, False))
        self.complete = self.bitext  # the text of the finished model
        if recipe.every_pair and not self._is_trained_on.all():
            self.complete = stage("complete", Bitext, [self.bitext], partial(self._bitext, True))
        inputs = [split, self.complete is self.bitext, recipe.views, text.tags]
        inputs += plugin_views(recipe.word_views)
        self.views = stage("views", Views, inputs, self._views)
        self.counting = Counting(self)

    @cached_property
    def size(self) -> Size:
        corpus = self.corpus
        words = (len(corpus.source.values) + len(corpus.target.values)) // 2
        return Size(words, len(corpus.monolingual.values))

    def memory(self) -> Memory:
        """Any earlier model's, and every pair that the finished model has not held out."""
        if not self.recipe.memory:
            return Memory()
        lengths, kept = (
            np.zeros(len(self.text.pairs), np.int64),
            np.ones(len(self.text.pairs), bool),
        )
        lengths[self.corpus.usable] = self.links().lengths
        if not self.recipe.every_pair:
            kept[self.corpus.usable] = self._is_trained_on[-self.corpus.source.size :]
        links = Ragged(self.links().values, offsets_of(lengths)).take(kept)
        old = self.base.parts.memory if self.base else Memory()
        readings = np.zeros(len(kept), np.int64)
        readings[self.corpus.usable] = fingerprints(self.corpus.source)
        pairs = list(compress(self.text.pairs, kept))
        return remember(old, pairs, links, readings[kept], self.corpus.source_language)

    @cached_property
    def folds(self) -> Array:
        count = self.recipe.learn.folds if self.recipe.learn.epochs else 1
        return assign_folds(self.bitext().source, count, self.seed)

    @cached_property
    def complete_folds(self) -> Array:
        """The fold of each pair of the `complete` text."""
        if self.complete is self.bitext:
            return self.folds
        folds = np.full(len(self._is_trained_on), _FOR_TUNING, np.int32)
        folds[self._is_trained_on] = self.folds
        return folds

    @cached_property
    def _is_trained_on(self) -> Array:
        """For every pair, whether it is in `bitext` rather than held out for tuning."""
        return np.isin(np.arange(self.corpus.source.size), self.split.training)

    def _corpus(self) -> Corpus:
        return encode_corpus(self.text, self.requested.cleaning)

    def _align(self) -> Ragged:
        return align_corpus(self.corpus, self.recipe, self.jobs)

    def _links_stage(self, corpus: Stage[Corpus]) -> Stage[Ragged]:
        if self.text.alignments is None:
            return self.workspace.stage("align", Ragged, [corpus, self.recipe.align], self._align)
        lengths = self.corpus.lengths
        links = read_links(self.text.alignments, lengths[0], lengths[1], self.text.encoding)
        _check_tokenisation(self.text, self.corpus, links)
        digest = self.text.checksums["alignments"] = _digest(links)
        return self.workspace.stage(
            "align",
            Ragged,
            [corpus, digest],
            lambda: self.corpus.linked(links.take(self.corpus.usable)),
        )

    def _bitext(self, complete: bool) -> Bitext:
        corpus = self.corpus
        rows = np.arange(corpus.source.size) if complete else self.split.training
        monolingual = corpus.monolingual.take(self.split.monolingual)
        return Bitext(
            corpus.source.take(rows), corpus.target.take(rows), self.links().take(rows), monolingual
        )

    def _views(self) -> Views:
        bitext, languages = (
            self.complete(),
            (self.corpus.source_language, self.corpus.target_language),
        )
        texts = bitext.source, Ragged.concatenate([bitext.target, bitext.monolingual])

        # A view of the tree has a column too, which each sentence's annotations stand in for.
        names = self.recipe.word_views + ["word"] * len(self.recipe.features.tree_views)

        def side(which: int) -> Array:
            vocabulary = languages[which].vocabulary
            return view_table(names, vocabulary, texts[which], self.text.tags[which])

        return Views(*parallel_map(side, range(2), self.jobs))


class Counting:
    """Tables and LMs. The complete text is counted once, and each model leaves some folds out."""

    def __init__(self, estimation: Estimation) -> None:
        self.estimation, self.bitext, self.views = estimation, estimation.complete, estimation.views
        self.workspace, self.jobs = estimation.workspace, estimation.jobs

    @property
    def recipe(self) -> Recipe:
        return self.estimation.recipe

    def complete(self) -> GenerativeStages:
        """The finished model's."""
        return self.whole() if self.bitext is self.estimation.bitext else self._models([])

    def whole(self, only: Ragged | None = None) -> GenerativeStages:
        """Models that have not seen the dev set. Their table may cover `only` some sentences."""
        return self._models([_FOR_TUNING], None if only is None else lambda: only)

    def without(self, fold: int, rows: Array) -> GenerativeStages:
        """Nor have these seen `fold`. Their table covers only the pairs `rows`."""
        return self._models([_FOR_TUNING, fold], lambda: self.estimation.bitext().source.take(rows))

    def compute(self, models: Sequence[GenerativeStages]) -> None:
        """The tables first: their instances take much disk, and go before the LMs come."""
        for each in models:
            each.table()
        vars(self).pop("_counts", None)
        for each in models:
            each.lms()
        vars(self).pop("_tokens", None)

    def _models(
        self, held_out: list[int], only: Callable[[], Ragged] | None = None
    ) -> GenerativeStages:
        recipe, stage = self.recipe, self.workspace.stage
        folding = [recipe.learn.folds, self.estimation.seed] if len(held_out) > 1 else None
        text, digest = [self.bitext, held_out, folding], only and _digest(only())

        def table() -> Table:
            return self._counts.table(held_out, only() if only else None)

        lms = partial(self._lms, held_out)
        return GenerativeStages(
            stage("table", Table, [text, recipe.table, digest], table),
            stage("lms", Ensemble, [text, self.views, list(recipe.lms.values())], lms),
            self.views,
            stage(
                "precedents",
                Precedents,
                [text, recipe.features.precedents],
                partial(self._precedents, held_out),
            ),
        )

    @cached_property
    def _counts(self) -> UnitCounts:
        (source, target, links, _), folds = self.bitext(), self.estimation.complete_folds
        log.info("Extracting phrases")
        scratch = self.workspace.scratch("counts")
        return extract_phrases(source, target, links, folds, self.recipe.table, self.jobs, scratch)

    @cached_property
    def _tokens(self) -> tuple[Array, list[Ragged], Array]:
        streams = streams_of(list(self.recipe.lms.values()), self.recipe.views)
        return streams, *corpus_tokens(streams, self.views(), *self.bitext()[:3])

    def _precedents(self, held_out: list[int]) -> Precedents:
        if not self.recipe.features.precedents:
            return Precedents()
        source, target, *_ = self.bitext()
        return Precedents.of(source, target, ~np.isin(self.estimation.complete_folds, held_out))

    def _lms(self, held_out: list[int]) -> Ensemble:
        streams, tokens, bilingual = self._tokens
        extra, views = self.bitext().monolingual, self.views()
        is_counted = ~np.isin(self.estimation.complete_folds, held_out)

        def automaton(lm: int) -> Array:
            stream, settings = streams[lm], list(self.recipe.lms.values())[lm]
            text = _masked(tokens[lm], is_counted)
            if stream["source_view"] == NO_VIEW and extra.size:
                more = extra.with_values(views.target[extra.values, stream["target_view"]])
                text = Ragged.concatenate([text, more])
            return estimate(text, settings.order, settings.min_count, settings.prune_from)

        automata = list(parallel_map(automaton, range(len(streams)), self.jobs))
        return assemble(automata, streams, bilingual)


def _digest(rows: Ragged) -> str:
    return hashlib.sha256(rows.values.tobytes() + rows.offsets.tobytes()).hexdigest()


def _masked(rows: Ragged, mask: Array) -> Ragged:
    """``rows.take(mask)``, without an index for each value."""
    return Ragged(rows.values[np.repeat(mask, rows.lengths)], offsets_of(rows.lengths[mask]))


class GenerativeStages(NamedTuple):
    table: Stage[Table]
    lms: Stage[Ensemble]
    views: Stage[Views]
    precedents: Stage[Precedents]

    def __call__(self) -> Generative:
        return Generative(self.table(), self.lms(), self.views(), self.precedents())

    def discard(self) -> None:
        self.table.discard()
        self.lms.discard()
        self.precedents.discard()


def align_corpus(corpus: Corpus, recipe: Recipe, jobs: int) -> Ragged:
    log.info("Aligning %s sentence pairs", f"{corpus.source.size:,}")
    vocabularies = corpus.source_language.vocabulary, corpus.target_language.vocabulary
    links = align(corpus.source, corpus.target, *vocabularies, recipe.align, jobs)
    return corpus.linked(links)


def _check_tokenisation(text: TrainingText, corpus: Corpus, links: Ragged) -> None:
    """Links that count the words between spaces do not fit text that we have split further."""
    if text.tokenized:
        return
    spaced = np.array([[len(line.split()) for line in pair] for pair in text.pairs]).T
    reach = np.repeat(spaced, links.lengths, axis=1)
    fit_spaces = (links.values["source"] < reach[0]).all() and (
        links.values["target"] < reach[1]
    ).all()
    if fit_spaces and (spaced != corpus.lengths).any():
        raise DsmtError(
            f"{text.alignments} seems to count the words between spaces, but raw text is split "
            "further. Add --tokenized, or make the links with dsmt align."
        )
