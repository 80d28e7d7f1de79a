"""The training pipeline: count, tune on dev, learn on the bitext, tune again, and rerank.

Last, the model is given its memory, and tables and LMs that count the pairs held out for tuning.
"""

import platform
from dataclasses import replace
from functools import cached_property, partial
from importlib.metadata import version
from typing import Any

import numpy as np

from dsmt.core.checkpoint import Checkpoint
from dsmt.core.cluster import Cluster
from dsmt.core.packed import Packed
from dsmt.core.progress import log
from dsmt.core.ragged import Array
from dsmt.features.functions import phrase_feature
from dsmt.features.layout import Layout
from dsmt.features.templates import FeatureSettings
from dsmt.features.weights import SparseVector, Weights
from dsmt.learn.loop import Fold, Learnt, Progress, learn
from dsmt.learn.method import Method
from dsmt.learn.surrogates import GUIDE
from dsmt.model.encoding import Codec
from dsmt.model.families.base import TrainingData
from dsmt.model.model import (
    Bitext,
    Generative,
    Model,
    PackedBitext,
    Parts,
    Reranking,
    aligner_for,
    layout_of,
    make_decoder,
    packed_names,
    shortlist_for,
    values_for,
)
from dsmt.model.recipe import Recipe, load_recipe
from dsmt.model.scorers import scorer
from dsmt.model.sizing import values_at
from dsmt.model.values import spelt_values
from dsmt.model.witnesses import learn_witnesses
from dsmt.pipeline.calibration import calibrated
from dsmt.pipeline.corpus import FEWEST_SOURCES, checksum
from dsmt.pipeline.development import DevSet, Tuning
from dsmt.pipeline.estimation import Estimation, GenerativeStages
from dsmt.pipeline.examples import Examples, Surrogates, select_pairs
from dsmt.pipeline.reranking import learn_reranker
from dsmt.pipeline.scarcity import scarce_settings, unseen_rate
from dsmt.pipeline.stages import UNFINISHED, Stage
from dsmt.pipeline.syntax import TrainingTrees
from dsmt.pipeline.tuning import tune_weights
from dsmt.search.distortion import backward_share
from dsmt.search.forest import Decoder
from dsmt.text.unknown_words import Rarities, StandIns, learn_rarities

_SMALL_DEV, _CAUTIOUS = 30, 0.1  # so few sentences earn only one move, of this length
_MUCH_REORDERING = 0.2  # of links go backwards; French to English has 0.13, and Japanese 0.4


class Training:
    """Declares the stages that follow estimation. `overlap` selects the pairs to learn from."""

    def __init__(self, estimation: Estimation, overlap: list[str], cluster: Cluster | None) -> None:
        self.estimation, self.overlap, self.cluster = estimation, overlap, cluster
        self.workspace, self.seed, self.jobs = (
            estimation.workspace,
            estimation.seed,
            estimation.jobs,
        )
        self.requested = estimation.requested
        self.trees = TrainingTrees(estimation)  # first, as they may not fit the text
        self._by_size = _by_size(estimation)
        recipe = load_recipe(estimation.recipe, self._by_size)
        recipe = load_recipe(recipe, scarce_settings(self.requested, estimation.complete().target))
        recipe = _fitted(recipe, estimation)
        self.recipe = estimation.recipe = recipe
        stage, corpus, split = self.workspace.stage, estimation.corpus, estimation.split
        self.rarities = self._rarities(estimation.bitext)
        stand_ins = StandIns(corpus.source_language.vocabulary, self.rarities())
        languages = corpus.source_language, corpus.target_language
        self._spelt = spelt_values(languages, *estimation.bitext()[:3])
        parser = estimation.text.parsers.source if recipe.searches_trees else None
        values = values_for(recipe, *languages, self._spelt)
        self.codec = Codec(*languages, stand_ins, values, parser)
        self.dev = DevSet(self.codec, split.dev_sources, split.dev_references, self.jobs)
        self.complete = estimation.counting.complete()
        self.whole = estimation.counting.whole(self.dev.words if self._serves_only_dev else None)
        self.for_folds = self._fold_models()

        inputs = [self.whole, self.rarities, recipe.search, recipe.tune, recipe.start, self.seed]
        inputs += [
            recipe.keep_numbers,
            [phrase_feature[name] for name in recipe.features.functions],
        ]
        inputs += (
            [recipe.features, self.trees.checksum] if recipe.tune and recipe.tune.sparse else []
        )
        self.tuned = stage("tune", Tuning, inputs, self._tune)
        inputs = [self.tuned, self.for_folds, recipe.learn, checksum(overlap)]
        self.surrogates = stage("surrogates", Surrogates, inputs, self._surrogates)
        self.method = Method(recipe.learn)
        inputs += [
            recipe.features,
            self.method.plugins,
            recipe.family.settings,
            recipe.least_weight,
            self.trees.checksum if recipe.searches_trees else None,
        ]
        self.learnt = stage("learn", Learnt, inputs, self._learn)
        inputs = [self.learnt, recipe.retune, recipe.least_constellation]
        self.retuned = stage("retune", Tuning, inputs, self._retune)

    def run(self) -> Model:
        self.workspace.discard_others()
        folds = [models for models in self.for_folds if models is not self.whole]
        needed = [] if self.learnt.is_done else folds
        self.estimation.counting.compute([self.whole, self.complete, *needed])
        self.learnt()
        for models in folds:
            models.discard()
        model = self._model(self.tuned(), self.learnt(), self.retuned())
        if settings := self.recipe.rerank:
            train = partial(learn_reranker, model, self.dev, self.seed)
            inputs = [self.retuned, settings, [scorer[name] for name in settings.scorers]]
            inputs += [parser and parser.version for parser in model.parsers]
            reranking = self.workspace.stage("rerank", Reranking, inputs, train)()
            model = replace(model, parts=model.parts._replace(reranking=reranking))
        model = self._completed(self._calibrated(model))
        if self.recipe.trim_table and model.has_sparse:
            model = model.trimmed()
        return replace(model, record=model.record | self.workspace.costs())

    def _calibrated(self, model: Model) -> Model:
        """The model with its aligner, and a confidence that fits the dev set."""
        bitext, split = self.estimation.bitext(), self.estimation.split
        aligner = aligner_for(bitext, model.parts, self.recipe)
        parts = model.parts._replace(aligner=aligner, bitext=PackedBitext(*map(Packed, bitext)))
        if self.recipe.calibrate and split.dev_sources:
            log.info("Calibrating confidence")
            dev = split.dev_sources, split.dev_references
            weights = calibrated(replace(model, parts=parts), *dev, self.jobs)
            parts = parts._replace(calibration=weights)
        elif self.estimation.base:
            parts = parts._replace(calibration=self.estimation.base.parts.calibration)
        return replace(model, parts=parts)

    def _completed(self, model: Model) -> Model:
        """The model with its memory and every pair. It must not be scored on dev after this."""
        estimation, bitext = self.estimation, self.estimation.complete()
        parts = model.parts._replace(memory=estimation.memory(), bitext=PackedBitext.of(bitext))
        if self.recipe.keep_words and self.codec.values:
            vocabularies = parts.source.vocabulary, parts.target.vocabulary
            parts = parts._replace(witnesses=learn_witnesses(*bitext[:3], vocabularies))
        if estimation.complete is not estimation.bitext:
            generative = self.complete()
            parts = parts._replace(
                aligner=aligner_for(bitext, parts, self.recipe),
                generative=generative,
                shortlist=self._shortlist_of(generative),
                rarities=self._rarities(estimation.complete)(),
                spelt=spelt_values((parts.source, parts.target), *bitext[:3]),
            )
        return replace(model, parts=parts, record=model.record | {"pairs": bitext.source.size})

    def _rarities(self, bitext: Stage[Bitext]) -> Stage[Rarities]:
        corpus, wanted, relatives = (
            self.estimation.corpus,
            self.recipe.stand_ins,
            self.recipe.relatives,
        )
        vocabularies = corpus.source_language.vocabulary, corpus.target_language.vocabulary

        def rarities() -> Rarities:
            if not wanted:
                return Rarities.none()
            return learn_rarities(*bitext()[:3], vocabularies, relatives)

        return self.workspace.stage("rarities", Rarities, [bitext, wanted, relatives], rarities)

    @property
    def _serves_only_dev(self) -> bool:
        """Whether the table without the held-out pairs will translate nothing but the dev set."""
        recipe, estimation = self.recipe, self.estimation
        reads_all = recipe.family.fit or recipe.rerank or recipe.learn.folds == 1
        return estimation.complete is not estimation.bitext and not reads_all

    @cached_property
    def _layout(self) -> Layout:
        return layout_of(self.recipe, self.whole().table)

    @cached_property
    def _chosen(self) -> Array:
        """Which pairs may be learnt from."""
        (source, target, *_), language = self.estimation.bitext(), self.codec.source
        overlap = language.vocabulary.encode(map(language.words, self.overlap))
        return select_pairs(source, target, self.recipe.learn, overlap, self.seed)

    @cached_property
    def _rows(self) -> list[Array]:
        """Each fold's pairs to learn from."""
        folds = range(self.recipe.learn.folds)
        return [np.flatnonzero(self._chosen & (self.estimation.folds == fold)) for fold in folds]

    def _fold_models(self) -> list[GenerativeStages]:
        if not self.recipe.learn.epochs:
            return []
        if self.recipe.learn.folds == 1:
            return [self.whole]
        return [
            self.estimation.counting.without(fold, rows) for fold, rows in enumerate(self._rows)
        ]

    def _decoder(
        self, models: GenerativeStages, features: FeatureSettings | None = None, **search: Any
    ) -> Decoder:
        """A decoder whose shortlist is ranked by the first tuning's weights."""
        generative, settings = models(), self.recipe.search.model_copy(update=search)
        shortlist = shortlist_for(self.recipe, generative, self.tuned().dense, self.jobs)
        return make_decoder(
            self.recipe, generative, shortlist, self.codec.target, settings, features
        )

    def _folds(self, features: FeatureSettings | None = None) -> list[Fold]:
        return [
            Fold(rows, partial(self._decoder, models, features, beam=self.recipe.learn.beam))
            for rows, models in zip(self._rows, self.for_folds)
        ]

    def _tune(self) -> Tuning:
        recipe, generative, base = self.recipe, self.whole(), self.estimation.base
        if base:
            return Tuning(base.parts.weights.dense, base.sparse, {})
        layout = self._layout
        start = layout.flat_weights() if recipe.start == "flat" else layout.default_weights()
        if self.requested.tune and not recipe.tune and recipe.start == "moses":
            start[layout["words"]] /= 2  # the LMs of so little text charge less for a word
        untuned = Tuning(start, SparseVector.empty(), {})
        if recipe.tune is None:
            return untuned
        log.info("Tuning on %d dev sentences", len(self.dev.examples))
        return tune_weights(recipe, generative, self.dev, untuned, recipe.tune, self.seed)

    def _examples(self) -> Examples:
        source, target, links, _ = self.estimation.bitext()
        lending = links if self.recipe.learn.lend else None
        return Examples(self.codec, source, target, self.trees.source, lending)

    def _surrogates(self) -> Surrogates:
        log.info("Searching for the reachable translations nearest to the references")
        dense, oracles = self.tuned().dense, self.recipe.learn.oracles
        return self._examples().find_surrogates(self._folds(GUIDE), dense, oracles, self.jobs)

    def _training_data(self) -> TrainingData:
        bitext = self.estimation.bitext()
        return TrainingData(
            decoder=self._decoder(self.whole),
            source=bitext.source,
            target=bitext.target,
            links=bitext.links,
            sentence=self._examples().sentence,
            pairs=np.flatnonzero(self._chosen),
            dense=self.tuned().dense,
            jobs=self.jobs,
            target_trees=self.trees.target,
        )

    def _learn(self) -> Learnt:
        settings, (dense, sparse, _) = self.recipe.learn, self.tuned()
        if fit := self.recipe.family.fit:
            dense, sparse, record, transducer = fit(self._training_data())
            return Learnt(dense, sparse, len(sparse.keys), [], record, transducer)
        if not settings.epochs:
            return Learnt(dense, sparse, len(sparse.keys), [], {})
        examples = self._examples()
        if self.method.target.forces == "surrogates":
            examples.surrogates = self.surrogates()
        if not len(sparse.keys):
            dense = self._layout.rescaled(dense, settings.start_norm)
        log.info(
            "Learning from %s pairs in %d folds", f"{sum(map(len, self._rows)):,}", settings.folds
        )

        def evaluate(weights: Weights) -> dict[str, float]:  # its models are mapped only meanwhile
            return self.dev.scores(self._decoder(self.whole), weights)

        checkpoint = Checkpoint(self.workspace.folder / (UNFINISHED + self.learnt.key), Progress)
        learnt = learn(
            examples,
            self._folds(),
            (dense, sparse),
            self.method,
            self._layout.frozen,
            evaluate if self.dev.examples else None,
            self.seed,
            self.jobs,
            checkpoint,
            self.cluster,
        )
        checkpoint.discard()
        is_kept = np.abs(learnt.sparse.values) >= self.recipe.least_weight
        return learnt._replace(sparse=learnt.sparse.take(is_kept))

    @cached_property
    def _shortlist(self) -> Array:
        return self._shortlist_of(self.whole())

    def _shortlist_of(self, generative: Generative) -> Array:
        dense, sparse = self.tuned().dense, self.learnt().sparse
        return shortlist_for(self.recipe, generative, dense, self.jobs, sparse=sparse)

    def _retune(self) -> Tuning:
        recipe, learnt, continues = self.recipe, self.learnt(), self.estimation.base
        start, settings = Tuning(learnt.dense, learnt.sparse, {}), recipe.retune
        if continues and not learnt.epochs:  # the first tuning was the earlier model's
            settings = settings or recipe.tune
        if settings is None or not (recipe.learns or continues):
            return start
        log.info("Tuning with the learnt weights on %d dev sentences", len(self.dev.examples))
        return tune_weights(
            recipe,
            self.whole(),
            self.dev,
            start,
            settings,
            self.seed,
            self._shortlist,
            learnt.transducer,
        )

    def _model(self, tuned: Tuning, learnt: Learnt, retuned: Tuning) -> Model:
        recipe, estimation, (dense, sparse, _) = self.recipe, self.estimation, retuned
        parts = Parts(
            source=self.codec.source,
            target=self.codec.target,
            generative=self.whole(),
            shortlist=self._shortlist,
            weights=Weights(dense, sparse.table()),
            weight_names=packed_names(sparse),
            dense_names=self._layout.names,
            tags=estimation.text.tags,
            rarities=self.rarities(),
            spelt=self._spelt,
            syntax=self.trees.syntax(recipe),
            transducer=learnt.transducer,
        )
        record = {
            "versions": {"python": platform.python_version()}
            | {name: version(name) for name in ("dsmt", "numba", "numpy")},
            "seed": self.seed,
            "inputs": estimation.text.checksums,
            "dev_sentences": len(self.dev.examples),
            "by_size": self._by_size,
            "unseen_rate": unseen_rate(estimation.complete().target),
            "tune": tuned.summary,
            "epochs": learnt.epochs,
            "features_fired": learnt.features_fired,
            "retune": retuned.summary,
        } | learnt.record
        earlier = {"continues": estimation.base.record} if estimation.base else {}
        # What this text was too small for may be done in further training.
        stored = self.requested.model_copy(
            update={"search": recipe.search, "rerank": recipe.rerank}
        )
        return Model(stored, parts, record | earlier, parsers=estimation.text.parsers)


def _by_size(estimation: Estimation) -> dict[str, float]:
    """The values of the recipe's curves, now that the word alignment is known.

    Between languages that reorder much, long phrases and n-grams carry the word order, even if
    they were seen only once. So fewer are pruned, and the search is wider.
    """
    values = values_at(estimation.requested.by_size, estimation.size.words)
    reordering = max(backward_share(estimation.bitext().links) / _MUCH_REORDERING, 1)
    for key, value in values.items():
        if key in ("table.singleton_length", "search.beam", "search.threshold", "learn.beam"):
            values[key] = round(value * reordering)
        elif key.startswith("lms.") and key.endswith(".min_count"):
            values[key] = max(round(value / reordering), 1)
    return values


def _fitted(recipe: Recipe, estimation: Estimation) -> Recipe:
    """The recipe, with what depends on the corpus settled."""
    changes = recipe.family.derived_settings(estimation.bitext().links)
    sources, has_dev = estimation.split.distinct_sources, bool(estimation.split.dev_sources)
    needs_folds = recipe.learn.epochs and recipe.learn.folds > 1
    for name in ("tune", "retune") if len(estimation.split.dev_sources) < _SMALL_DEV else ():
        if settings := getattr(recipe, name):
            changes[f"{name}.trust"] = min(settings.trust, _CAUTIOUS)
            changes[f"{name}.iterations"] = min(settings.iterations, 1)
    if sources < FEWEST_SOURCES // (2 if has_dev else 1) and (needs_folds or recipe.needs_dev):
        log.warning(
            "Only %d distinct sources: too few for folds and tuning, so both are skipped.", sources
        )
        changes = {key: value for key, value in changes.items() if "tune" not in key}
        changes |= {"tune": None, "retune": None, "rerank": None}
        changes |= {"learn.epochs": 0} if needs_folds else {}
    return load_recipe(recipe, changes)
