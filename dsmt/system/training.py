"""The training pipeline: count, tune on dev, learn on the bitext, and tune again."""

import platform
from functools import partial
from importlib.metadata import version
from typing import Any

import numpy as np

from dsmt.core.progress import log
from dsmt.core.ragged import Array, Ragged
from dsmt.features.dense import default_weights, dense_names
from dsmt.features.templates import FeatureSettings
from dsmt.features.weights import SparseVector, Weights
from dsmt.learn.candidates import Example
from dsmt.learn.loop import Fold, Learnt, learn
from dsmt.search.distortion import derive_distortion_limit
from dsmt.search.forest import Decoder, Sentence
from dsmt.system.corpus import FEWEST_SOURCES, TrainingText
from dsmt.system.development import DevSet, Tuning, scaled
from dsmt.system.encoding import Codec
from dsmt.system.estimation import Estimation, GenerativeStages
from dsmt.system.model import Model, Parts, make_decoder, shortlist_for, template_groups
from dsmt.system.recipe import Recipe, load_recipe
from dsmt.system.stages import Workspace


class Training:
    def __init__(
        self, text: TrainingText, recipe: Recipe, workspace: Workspace, seed: int, jobs: int
    ) -> None:
        self.text, self.workspace, self.seed, self.jobs = text, workspace, seed, jobs
        self.estimation = estimation = Estimation(text, recipe, workspace, seed, jobs)
        self.recipe = estimation.recipe = _fitted(recipe, estimation)
        corpus, split = estimation.corpus, estimation.split
        self.codec = Codec(corpus.source_language, corpus.target_language)
        self.dev = DevSet(self.codec, split.dev_sources, split.dev_references, jobs)
        self.whole = estimation.generative("whole")
        self.for_dev = estimation.generative("dev", only=self.dev.words)
        self.for_folds = self._fold_models()

    def run(self) -> Model:
        recipe, stage = self.recipe, self.workspace.stage
        for models in (self.for_dev, *self.for_folds, self.whole):
            models()
        self.estimation.release()
        searching = [self.for_dev, recipe.search, self.seed]
        tuned = stage("tune", Tuning, [*searching, recipe.tune], self._tune)
        inputs = [tuned, self.for_folds, recipe.features, recipe.learn]
        learnt = stage("learn", Learnt, inputs, lambda: self._learn(tuned().dense))
        retuned = stage(
            "retune", Tuning, [learnt, recipe.retune], lambda: self._retune(tuned().dense, learnt())
        )
        return self._model(tuned(), learnt(), retuned())

    def _fold_models(self) -> list[GenerativeStages]:
        settings, estimation = self.recipe.learn, self.estimation
        if not settings.epochs:
            return []
        if settings.folds == 1:
            return [self.whole]
        source = estimation.bitext().source
        return [
            estimation.generative("fold", fold, source.take(estimation.folds == fold))
            for fold in range(settings.folds)
        ]

    def _decoder(self, models: GenerativeStages, ranking: Array, **search: Any) -> Decoder:
        """A decoder whose shortlist is ranked by the dense weights `ranking`."""
        generative = models()
        shortlist = shortlist_for(self.recipe, generative, ranking, self.jobs)
        return make_decoder(
            self.recipe, generative, shortlist, self.recipe.search.model_copy(update=search)
        )

    def _tune(self) -> Tuning:
        table = self.for_dev.table()
        start = default_weights(
            len(self.recipe.lms), table.scores.shape[1], table.reordering.shape[2]
        )
        if self.recipe.tune is None:
            return Tuning(start, np.empty(0), {})
        log.info(
            "Tuning %d dense weights on %d dev sentences", len(start) - 1, len(self.dev.examples)
        )
        plain = self.recipe.model_copy(update={"features": FeatureSettings()})
        generative = self.for_dev()

        def decoder_for(dense: Array) -> Decoder:
            return make_decoder(
                plain, generative, shortlist_for(plain, generative, dense, self.jobs)
            )

        no_groups = template_groups(plain)
        return self.dev.tune(
            decoder_for, start, SparseVector.empty(), no_groups, self.recipe.tune, self.seed
        )

    def _learn(self, dense: Array) -> Learnt:
        settings = self.recipe.learn
        if not settings.epochs:
            return Learnt(dense, SparseVector.empty(), 0, [])
        source, target, *_ = self.estimation.bitext()
        log.info("Learning from %s pairs in %d folds", f"{source.size:,}", settings.folds)
        copies = self.codec.target_ids(self.codec.source.vocabulary.words)

        def example(number: int) -> Example:
            words, reference = source.row(number), target.row(number)
            references = Ragged(reference, np.array([0, len(reference)]))
            return Example(number, Sentence(words, copies[words]), references)

        folds = [
            Fold(
                np.flatnonzero(self.estimation.folds == fold),
                partial(self._decoder, models, dense, beam=settings.beam),
            )
            for fold, models in enumerate(self.for_folds)
        ]
        evaluate = partial(self.dev.statistics, self._decoder(self.for_dev, dense))
        return learn(
            example,
            folds,
            dense,
            settings,
            evaluate if self.dev.examples else None,
            self.seed,
            self.jobs,
        )

    def _retune(self, ranking: Array, learnt: Learnt) -> Tuning:
        groups = template_groups(self.recipe)
        if self.recipe.retune is None or not learnt.epochs:
            return Tuning(learnt.dense, np.ones(len(self.recipe.features.groups)), {})
        log.info("Tuning again, with a scale for each group of templates")
        decoder = self._decoder(self.for_dev, ranking)
        return self.dev.tune(
            lambda _: decoder, learnt.dense, learnt.sparse, groups, self.recipe.retune, self.seed
        )

    def _model(self, tuned: Tuning, learnt: Learnt, retuned: Tuning) -> Model:
        recipe, generative = self.recipe, self.whole()
        sparse = scaled(learnt.sparse, template_groups(recipe), retuned.scales)
        names = dense_names(
            list(recipe.lms), recipe.table.score_names, generative.table.reordering.shape[2]
        )
        parts = Parts(
            *(self.codec.source, self.codec.target, generative),
            shortlist_for(recipe, generative, tuned.dense, self.jobs),
            *(Weights(retuned.dense, sparse.table()), sparse.names, names, self.text.tags),
        )
        record = {
            "versions": {"python": platform.python_version()}
            | {name: version(name) for name in ("dsmt", "numba", "numpy")},
            "seed": self.seed,
            "inputs": self.text.checksums,
            "pairs": len(self.estimation.split.training),
            "dev_sentences": len(self.dev.examples),
            "tune": tuned.summary,
            "epochs": learnt.epochs,
            "features_fired": learnt.features_fired,
            "retune": retuned.summary,
        }
        return Model(recipe, parts, record)


def _fitted(recipe: Recipe, estimation: Estimation) -> Recipe:
    """The recipe, with what depends on the corpus settled."""
    changes: dict[str, Any] = {}
    if recipe.search.distortion_limit is None:
        changes["search.distortion_limit"] = limit = derive_distortion_limit(
            estimation.bitext().links
        )
        log.info("The word links suggest a distortion limit of %d.", limit)
    if not estimation.split.dev_sources or estimation.split.distinct_sources < FEWEST_SOURCES // 2:
        needs_folds = recipe.learn.epochs and recipe.learn.folds > 1
        too_few = estimation.split.distinct_sources < FEWEST_SOURCES
        if too_few and (needs_folds or recipe.tune or recipe.retune):
            log.warning(
                "Only %d distinct sources: too few for folds and tuning, so both are skipped.",
                estimation.split.distinct_sources,
            )
            changes |= {"tune": None, "retune": None} | ({"learn.epochs": 0} if needs_folds else {})
    return load_recipe(recipe, changes)
