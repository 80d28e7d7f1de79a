"""The stages that count: word links, views, and the tables and LMs of the whole text or a fold."""

import hashlib
from collections.abc import Callable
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
from dsmt.core.parallel import parallel_map
from dsmt.core.progress import log
from dsmt.core.ragged import Array, Ragged, offsets_of
from dsmt.lm.ensemble import NO_VIEW, Ensemble, assemble, corpus_tokens, streams_of
from dsmt.lm.kneser_ney import estimate
from dsmt.model.memory import Memory, remember
from dsmt.model.model import Bitext, Generative, Model
from dsmt.model.recipe import Recipe
from dsmt.pipeline.corpus import (
    Corpus,
    Split,
    TrainingText,
    assign_folds,
    encode_corpus,
    split_corpus,
)
from dsmt.pipeline.stages import Stage, Workspace
from dsmt.text.views import Views, plugin_views, view_table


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
        self.text, self.recipe, self.workspace = text, recipe, workspace
        self.seed, self.jobs, self.base = seed, jobs, base
        stage, sums = workspace.stage, text.checksums
        inputs = [sums["pairs"], sums["monolingual"], text.tokenized, recipe.cleaning]
        corpus = stage("text", Corpus, [*inputs, base and base.record], self._corpus)
        self.corpus = corpus()
        held_out = recipe.held_out if recipe.needs_dev else 0
        inputs = [corpus, sums["dev"], None if text.dev_sources else [held_out, seed]]
        split = stage(
            "split", Split, inputs, partial(split_corpus, text, self.corpus, held_out, seed)
        )
        self.split = split()
        self.links = self._links_stage(corpus)
        self.bitext = stage("bitext", Bitext, [split, self.links], partial(self._bitext, False))
        self.complete = self.bitext  # the text of the finished model
        if recipe.every_pair and self._holds_pairs_out():
            self.complete = stage("complete", Bitext, [self.bitext], partial(self._bitext, True))
        inputs = [split, self.complete is self.bitext, recipe.views, text.tags]
        inputs += plugin_views(recipe.views)
        self.views = stage("views", Views, inputs, self._views)
        self.counting = Counting(self, self.bitext, lambda: self.folds)

    def final_models(self) -> "GenerativeStages":
        """Those of the `complete` text."""
        one_fold = partial(np.zeros, self.complete().source.size, np.int32)
        return Counting(self, self.complete, one_fold).models()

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
            kept[self.corpus.usable] = np.isin(
                np.arange(self.corpus.source.size), self.split.training
            )
        links = Ragged(self.links().values, offsets_of(lengths)).take(kept)
        old = self.base.parts.memory if self.base else Memory()
        return remember(
            old, list(compress(self.text.pairs, kept)), links, self.corpus.source_language
        )

    @cached_property
    def folds(self) -> Array:
        count = self.recipe.learn.folds if self.recipe.learn.epochs else 1
        return assign_folds(self.bitext().source, count, self.seed)

    def _holds_pairs_out(self) -> bool:
        pairs = self.corpus.source.size + (self.base.parts.bitext.source.size if self.base else 0)
        return bool(self.bitext().source.size < pairs)

    def _corpus(self) -> Corpus:
        return encode_corpus(self.text, self.recipe.cleaning)

    def _align(self) -> Ragged:
        return align_corpus(self.corpus, self.recipe, self.jobs)

    def _links_stage(self, corpus: Stage[Corpus]) -> Stage[Ragged]:
        if self.text.alignments is None:
            return self.workspace.stage("align", Ragged, [corpus, self.recipe.align], self._align)
        lengths = self.corpus.lengths
        links = read_links(self.text.alignments, lengths[0], lengths[1], self.text.encoding)
        _check_tokenisation(self.text, self.corpus, links)
        digest = hashlib.sha256(links.values.tobytes() + links.offsets.tobytes()).hexdigest()
        self.text.checksums["alignments"] = digest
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

        def side(which: int) -> Array:
            vocabulary = languages[which].vocabulary
            return view_table(self.recipe.views, vocabulary, texts[which], self.text.tags[which])

        return Views(*parallel_map(side, range(2), self.jobs))


class Counting:
    """The tables and LMs of one `bitext`, whose pairs are dealt into `folds`."""

    def __init__(
        self, estimation: Estimation, bitext: Stage[Bitext], folds: Callable[[], Array]
    ) -> None:
        self.estimation, self.bitext, self.folds = estimation, bitext, folds
        self.workspace, self.views, self.jobs = (
            estimation.workspace,
            estimation.views,
            estimation.jobs,
        )

    @property
    def recipe(self) -> Recipe:
        return self.estimation.recipe

    def models(self, fold: int | None = None, rows: Array | None = None) -> "GenerativeStages":
        """Models that have not seen `fold`, with a table that covers only the pairs `rows`."""
        recipe, stage, folding = self.recipe, self.workspace.stage, None
        if rows is not None:
            digest = hashlib.sha256(rows.data).hexdigest()
            folding = [fold, recipe.learn.folds, self.estimation.seed, digest]

        def table() -> Table:
            return self._counts.table(
                fold, None if rows is None else self.bitext().source.take(rows)
            )

        inputs = [self.bitext, self.views, list(recipe.lms.values()), folding and folding[:-1]]
        return GenerativeStages(
            stage("table", Table, [self.bitext, recipe.table, folding], table),
            stage("lms", Ensemble, inputs, partial(self._lms, fold)),
            self.views,
        )

    def release(self) -> None:
        """Free the counts, once every table and LM is on disk."""
        vars(self).pop("_counts", None)
        vars(self).pop("_tokens", None)

    @cached_property
    def _counts(self) -> UnitCounts:
        source, target, links, _ = self.bitext()
        log.info("Extracting phrases")
        scratch = self.workspace.scratch("counts")
        return extract_phrases(
            source, target, links, self.folds(), self.recipe.table, self.jobs, scratch
        )

    @cached_property
    def _tokens(self) -> tuple[Array, list[Ragged], Array]:
        streams = streams_of(list(self.recipe.lms.values()), self.recipe.views)
        return streams, *corpus_tokens(streams, self.views(), *self.bitext()[:3])

    def _lms(self, fold: int | None) -> Ensemble:
        streams, tokens, bilingual = self._tokens
        extra, views, rows = self.bitext().monolingual, self.views(), self.folds() != fold
        settings = list(self.recipe.lms.values())

        def automaton(lm: int) -> Array:
            text = [tokens[lm].take(rows)]
            if streams[lm]["source_view"] == NO_VIEW:
                text.append(
                    extra.with_values(views.target[extra.values, streams[lm]["target_view"]])
                )
            return estimate(Ragged.concatenate(text), settings[lm].order, settings[lm].min_count)

        return assemble(
            list(parallel_map(automaton, range(len(streams)), self.jobs)), streams, bilingual
        )


class GenerativeStages(NamedTuple):
    table: Stage[Table]
    lms: Stage[Ensemble]
    views: Stage[Views]

    def __call__(self) -> Generative:
        return Generative(self.table(), self.lms(), self.views())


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
