"""A hierarchical model with one weight for each rule and no LM (Blunsom, Cohn and Osborne 2008)."""

from collections.abc import Iterator
from typing import Literal

import numpy as np

from dsmt.core.hashing import fingerprints
from dsmt.core.progress import log
from dsmt.features.templates import keys_of, parse_template
from dsmt.features.weights import NAME, SparseVector
from dsmt.learn.settings import LikelihoodSettings
from dsmt.model.families.base import Fit, TrainingData
from dsmt.model.families.hierarchical import Hierarchical
lazy from dsmt.learn.latent import Objective, parse_pairs
lazy from dsmt.learn.likelihood import maximise
lazy from dsmt.model.recipe import Recipe

RULE_TEMPLATE = parse_template("phrase: source_phrase target_phrase")


class LatentSettings(LikelihoodSettings):
    # Learn from all the derivations of a reference, or only from the one with the most rules.
    derivations: Literal["all", "most-rules"] = "all"


class Latent(Hierarchical):
    @staticmethod
    def claims(recipe: Recipe) -> bool:
        return recipe.latent is not None

    @property
    def settings(self) -> LatentSettings:
        assert self.recipe.latent
        return self.recipe.latent

    def objections(self) -> Iterator[str]:
        recipe = self.recipe
        if not recipe.table.rules or recipe.local:
            yield "latent needs table.rules, and no local model"
        yield from super().objections()
        if recipe.lms or recipe.features.parsed_templates != [RULE_TEMPLATE]:
            yield f"latent learns the one template '{RULE_TEMPLATE}', with no LM"

    def objection_to_tuning(self, sparse: bool) -> str:
        return "latent goes with no tuning, learning or reranking"

    def fit(self, data: TrainingData) -> Fit:
        """Of the dense weights, only the glue's is learnt; unknown words keep their penalty."""
        settings, models, table = self.settings, data.decoder.models, data.decoder.models.table
        batches = parse_pairs(
            data.decoder,
            lambda pair: (data.sentence(pair), data.target.row(pair)),
            data.pairs,
            settings.derivations == "most-rules",
            data.jobs,
        )
        reached = sum(batch.pairs for batch in batches)
        log.info("The grammar yields %s of %s references.", f"{reached:,}", f"{len(data.pairs):,}")
        objective = Objective(batches, table.first_unit, settings.variance, data.jobs)
        glue, of_rules = np.split(maximise(objective, settings.iterations), [1])

        sources = np.repeat(fingerprints(table.sources), np.diff(table.first_unit))
        sides = np.column_stack([sources, fingerprints(table.targets)])
        names = np.zeros(len(sides), NAME)
        names["atoms"][:, :2] = sides.astype(np.int32)
        sparse = SparseVector(keys_of(RULE_TEMPLATE, sides), of_rules.astype(np.float32), names)
        return Fit(
            dense=models.layout.vector({"unknown_words": 1.0, "glue": -glue}),
            sparse=sparse.take(np.flatnonzero(sparse.values)),
            record={"reachable": reached / len(data.pairs)},
        )
