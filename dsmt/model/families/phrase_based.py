"""Phrase-based models (Koehn, Och and Marcu 2003), searched with a beam from left to right."""

from collections.abc import Iterator, Sequence
from typing import Any

from dsmt.core.progress import log
from dsmt.core.ragged import Ragged
from dsmt.features.templates import Template
from dsmt.model.families.base import Family
from dsmt.search.distortion import derive_distortion_limit
from dsmt.search.forest import Decoder
from dsmt.search.model import DecoderModels, SearchSettings
from dsmt.search.phrase_decoder import PhraseDecoder
lazy from dsmt.model.recipe import Recipe


class PhraseBased(Family):
    single_features: tuple[str, ...] = ("words", "phrases", "distortion", "unknown_words")
    foreign_sites: tuple[str, ...] = ("gap", "child", "nested")
    has_stacks = True

    @staticmethod
    def claims(recipe: Recipe) -> bool:
        return True

    def decoder(
        self, models: DecoderModels, search: SearchSettings, templates: Sequence[Template]
    ) -> Decoder:
        return PhraseDecoder(models, search)

    def objections(self) -> Iterator[str]:
        yield from super().objections()
        if self.recipe.search.chart.sum_derivations:
            yield "search.chart.sum_derivations needs table.rules"

    def derived_settings(self, links: Ragged) -> dict[str, Any]:
        if self.recipe.search.distortion_limit is not None:
            return {}
        limit = derive_distortion_limit(links)
        log.info("The word links suggest a distortion limit of %d.", limit)
        return {"search.distortion_limit": limit}
