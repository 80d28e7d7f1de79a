"""Tree transduction: classifiers turn a source tree into a target tree (Wellington et al. 2006)."""

from collections.abc import Iterator, Sequence

from dsmt.features.templates import Template, compile_templates
from dsmt.features.weights import SparseVector
from dsmt.learn.settings import TransductionSettings
from dsmt.model.families.base import Family, Fit, TrainingData
from dsmt.search.forest import Decoder
from dsmt.search.model import DecoderModels, SearchSettings
from dsmt.search.transduction import TreeDecoder
lazy from dsmt.learn.transduction import TreePair, block_spans, fit_transducer
lazy from dsmt.model.recipe import Recipe

_ATOMS = {"link": {"source"}, "skip": {"skipped", "source", "jump"}}  # that classifiers can read


class TreeTransduction(Family):
    single_features = ("words", "transduction", "unknown_words")
    foreign_sites = ()
    scores_sparse_features = False
    beyond_moses = ("the tree transducer",)
    learns_from_trees = True

    @staticmethod
    def claims(recipe: Recipe) -> bool:
        return recipe.transduction is not None

    @property
    def settings(self) -> TransductionSettings:
        assert self.recipe.transduction
        return self.recipe.transduction

    def decoder(
        self, models: DecoderModels, search: SearchSettings, templates: Sequence[Template]
    ) -> Decoder:
        """The transducer keeps the recipe's templates, whichever others are asked for."""
        own, views = self.recipe.features.parsed_templates, self.recipe.views
        models = models._replace(templates=compile_templates(own, views))
        sparse = compile_templates([each for each in templates if each not in own], views)
        return TreeDecoder(models, search, sparse)

    def objections(self) -> Iterator[str]:
        recipe, templates = self.recipe, self.recipe.features.parsed_templates
        if not recipe.table.blocks or recipe.local or recipe.latent:
            yield "transduction needs table.blocks, and no local or latent model"
        if recipe.tune:
            yield "there is no transducer yet at the first tuning; use retune"
        if {template.site for template in templates} != _ATOMS.keys():
            yield "transduction needs templates of the sites link and skip, and of no other"
        for template in templates:
            if any(atom.name not in _ATOMS[template.site] for atom in template.atoms):
                yield f"'{template}' reads more than the source, as no classifier of a tree can"

    def objection_to_tuning(self, sparse: bool) -> str | None:
        return (
            "the templates are the transducer's, so nothing else may learn them" if sparse else None
        )

    def fit(self, data: TrainingData) -> Fit:
        models = data.decoder.models
        pairs = [
            TreePair(data.sentence(pair), data.target.row(pair), data.target_trees[pair], spans)
            for pair, spans in block_spans(data.source, data.target, data.links, data.pairs).items()
        ]
        transducer, record = fit_transducer(models, pairs, self.settings, data.jobs)
        dense = models.layout.vector({"transduction": 1.0, "unknown_words": 1.0})
        return Fit(dense, SparseVector.empty(), {"transduction": record}, transducer)
