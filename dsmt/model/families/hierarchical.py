"""Hierarchical models (Chiang 2007): rules with gaps, searched by chart parsing."""

from collections.abc import Iterator, Sequence

from dsmt.btu.patterns import pattern_keys, shape_of
from dsmt.core.ragged import Array, Ragged
from dsmt.features.templates import Template
from dsmt.model.families.base import Family
from dsmt.search.chart.decoder import ChartDecoder
from dsmt.search.forest import Decoder
from dsmt.search.model import DecoderModels, SearchSettings
lazy from dsmt.model.recipe import Recipe


class Hierarchical(Family):
    single_features = ("words", "phrases", "glue", "unknown_words")
    foreign_sites = ("enter", "leave", "jump", "skip", "boundary")

    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe)
        self.sums_derivations = recipe.search.chart.sum_derivations

    @staticmethod
    def claims(recipe: Recipe) -> bool:
        return recipe.table.rules is not None

    def decoder(
        self, models: DecoderModels, search: SearchSettings, templates: Sequence[Template]
    ) -> Decoder:
        assert self.recipe.table.rules
        return ChartDecoder(models, search, self.recipe.table.rules)

    def completer(self, models: DecoderModels, search: SearchSettings) -> Decoder:
        """A chart does not build from left to right, so the rules without gaps go in order."""
        return super().completer(models, search.model_copy(update={"distortion_limit": 0}))

    def source_sides(self, sentences: Ragged, longest: int) -> Array:
        assert self.recipe.table.rules
        return pattern_keys(sentences, shape_of(self.recipe.table.rules))

    def objections(self) -> Iterator[str]:
        yield from super().objections()
        if self.recipe.features.precedents:
            yield "features.precedents is for phrase pairs, not rules"
        if self.recipe.search.swaps_only:
            yield "swaps_only needs stacks, which a chart lacks"
        if self.recipe.search.distortion_limit is not None:
            yield "rules reorder without jumps; limit them by table.rules.max_span"

    def objection_to_tuning(self, sparse: bool) -> str | None:
        if self.sums_derivations:
            return "sum_derivations goes with no tuning, learning or reranking"
        return super().objection_to_tuning(sparse)
