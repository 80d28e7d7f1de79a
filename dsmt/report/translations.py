"""Translations that can account for their scores, and that draw themselves in a notebook."""

from collections import Counter
from difflib import SequenceMatcher
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from dsmt.core.errors import DsmtError
from dsmt.core.ragged import Ragged
from dsmt.features.weights import NAME, EdgeFeatures, weights_of
from dsmt.model import translation, translator
from dsmt.model.model import template_groups
from dsmt.report.dictionary import spell
from dsmt.report.layout import Block, direction_of, lay_out
from dsmt.report.pages import render
from dsmt.report.significance import sentence_scores
from dsmt.search.forest import Step

_NO_KEYS, _NO_NAMES = Ragged.from_rows([], np.int64), np.empty(0, NAME)


class Share(NamedTuple):
    """What a dense feature, or a group of sparse ones, adds to a score."""

    name: str
    value: float  # for a group, how many of its features fired
    weight: float | None  # a group has none
    score: float


class Derivation(translation.Translation):
    @property
    def phrases(self) -> list[tuple[str, str]]:
        """Each step's two sides, in the order of the translation. Gaps read X1 and X2."""
        source, tokens = self.source, self.tokens
        return [self._sides(step, source, tokens) for step in self.steps]

    def _sides(self, step: Step, words: list[str], tokens: list[str]) -> tuple[str, str]:
        model = self.model
        table = model.parts.generative.table
        if step.unit >= 0 and (table.targets.row(step.unit) < 0).any():
            source = table.source_of(step.unit)
            return spell(model, 0, table.sources, source), spell(model, 1, table.targets, step.unit)
        target = (tokens[place] for place in step.target)
        return " ".join(words[step.start : step.stop]), " ".join(target)

    @cached_property
    def shares(self) -> list[Share]:
        """They sum to the score."""
        model, fired = self.model, self._fired
        weights = model.parts.weights
        dense = zip(model.parts.dense_names, fired.dense.sum(0).tolist(), weights.dense.tolist())
        shares = [Share(name, value, weight, value * weight) for name, value, weight in dense]
        groups = template_groups(model.recipe)[fired.names["template"]]
        scores = weights_of(weights.sparse, fired.keys.values)
        for group, name in enumerate(model.recipe.features.groups):
            own = scores[groups == group]
            shares.append(Share(f"sparse.{name}", len(own), None, float(own.sum())))
        if model.recipe.search.chart.sum_derivations:
            rest = self.score - sum(share.score for share in shares)
            shares.append(Share("other_derivations", rest, 1.0, rest))
        return shares

    def firings(self, rival: "Derivation | None" = None) -> list[tuple[Any, float]]:
        """The name record of each sparse feature and what it adds to the score, largest first.

        With a `rival`, what it adds to the lead over that derivation.
        """
        counts: Counter[int] = Counter()
        names: dict[int, Any] = {}
        for derivation, count in ((self, counts.update), (rival, counts.subtract)):
            if derivation is not None:
                keys = derivation._fired.keys.values.tolist()
                count(keys)
                names.update(zip(keys, derivation._fired.names))
        weights = weights_of(self.model.parts.weights.sparse, np.array(list(counts), int))
        added = [
            (names[key], weight * counts[key]) for key, weight in zip(counts, weights.tolist())
        ]
        return sorted((each for each in added if each[1]), key=lambda each: -abs(each[1]))

    def compared_with(self, other: "Derivation") -> list[tuple[str, str]]:
        """Its tokens in stretches, each ``equal`` to those of `other` or not. A ``delete`` has the
        tokens that only `other` has there."""
        changes = SequenceMatcher(None, other.tokens, self.tokens, False).get_opcodes()
        return [
            (kind, " ".join(self.tokens[start:stop] or other.tokens[first:last]))
            for kind, first, last, start, stop in changes
        ]

    @property
    def blocks(self) -> list[Block]:
        return lay_out(self.source, self.tokens, self.steps)

    @property
    def direction(self) -> str:
        return direction_of(self.tokens)

    @cached_property
    def _fired(self) -> EdgeFeatures:
        parts = [
            EdgeFeatures(np.empty((0, len(self.model.parts.dense_names))), _NO_KEYS, _NO_NAMES)
        ]
        for piece in (piece for piece in self.pieces if piece.edges is not None):
            if not piece.decoded or piece.edges is None:
                raise DsmtError("This line is too long to account for. Translate a part of it.")
            parts.append(piece.decoded.search.features(piece.edges))
        dense, keys, names = zip(*parts)
        return EdgeFeatures(np.concatenate(dense), Ragged.concatenate(keys), np.concatenate(names))

    def _repr_html_(self) -> str:
        return render("notebook.html", derivation=self)


class KBestList(list[Any]):
    """The `Derivation`s of one sentence, best first."""

    def bleu(self, *references: str) -> list[float]:
        """The sentence BLEU of each, as sacrebleu smooths it."""
        tokenized = self[0].model.parts.target.tokenized
        scores = sentence_scores([each.text for each in self], [references] * len(self), tokenized)
        return [each.score for each in scores]

    def _repr_html_(self) -> str:
        return render("notebook.html", kbest=self)


class Translator(translator.Translator):
    """Loads a model once. Threads may share it."""

    _result = Derivation

    def kbest(self, line: str, k: int) -> KBestList:
        return KBestList(super().kbest(line, k))

    def derive(self, line: str, k: int) -> KBestList:
        return KBestList(super().derive(line, k))
