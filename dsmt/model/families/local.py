"""A local model of each source word's block and jump (Ittycheriah and Roukos 2007)."""

from collections.abc import Iterator, Sequence
from functools import partial

from dsmt.features.templates import Template
from dsmt.learn.settings import LikelihoodSettings
from dsmt.model.families.base import Fit, TrainingData
from dsmt.model.families.phrase_based import PhraseBased
from dsmt.search.forest import Decoder
from dsmt.search.local import LocalDecoder
from dsmt.search.model import DecoderModels, SearchSettings
lazy from dsmt.learn.local import fit_local, read_choices
lazy from dsmt.model.recipe import Recipe


class Local(PhraseBased):
    # Every derivation has one block for each source word, so there is no feature that counts them.
    single_features = ("words", "local", "distortion", "unknown_words")
    foreign_sites = (*PhraseBased.foreign_sites, "enter", "leave", "skip")
    has_stacks = False  # the stacks hold other scores than the model's
    scores_sparse_features = False
    beyond_moses = ("the local model of blocks and jumps",)

    @staticmethod
    def claims(recipe: Recipe) -> bool:
        return recipe.local is not None

    @property
    def settings(self) -> LikelihoodSettings:
        assert self.recipe.local
        return self.recipe.local

    def decoder(
        self, models: DecoderModels, search: SearchSettings, templates: Sequence[Template]
    ) -> Decoder:
        return LocalDecoder(models, search, templates, self.recipe.views)

    def objections(self) -> Iterator[str]:
        if not self.recipe.table.blocks:
            yield "local needs table.blocks"
        yield from super().objections()

    def objection_to_tuning(self, sparse: bool) -> str | None:
        if sparse:
            return "the sparse weights are the local model's, so nothing else may learn them"
        return None

    def fit(self, data: TrainingData) -> Fit:
        answers = partial(
            read_choices, data.decoder, data.sentence, data.source, data.target, data.links
        )
        return Fit(data.dense, fit_local(answers, data.pairs, self.settings, data.jobs), {})
