"""What a learner sees of one training sentence."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from dsmt.core.ragged import Array, Ragged
from dsmt.features.weights import NAME, EdgeFeatures
from dsmt.metrics.bleu import bleu, bleu_statistics
from dsmt.metrics.chrf import chrf, chrf_statistics
from dsmt.search.forest import Search, Sentence
from dsmt.search.kbest import Derivations
from dsmt.search.kbest_features import SharedFeatures, shared_features
from dsmt.search.model import DecoderModels


class Example(NamedTuple):
    number: int  # the same in every epoch
    sentence: Sentence
    references: Ragged
    surrogates: Ragged | None = None  # reachable stand-ins for them, for the max-bleu target


class Sample(NamedTuple):
    """Derivations, reduced to what learning needs of them."""

    statistics: Array  # BLEU's, [derivation, statistic]
    yields: Ragged
    shared: SharedFeatures

    @classmethod
    def of(cls, search: Search, derivations: Derivations, references: Ragged) -> Sample:
        statistics = bleu_statistics(derivations.yields, references)
        return cls(statistics, derivations.yields, shared_features(search, derivations.edges))

    @classmethod
    def empty(cls) -> Sample:
        edges = EdgeFeatures(np.empty((0, 0)), Ragged.from_rows([], np.int64), np.empty(0, NAME))
        no_rows = Ragged.from_rows([])
        return cls(np.empty((0, 0)), no_rows, SharedFeatures(edges, no_rows, np.empty(0)))

    @classmethod
    def concatenate(cls, parts: Sequence[Sample]) -> Sample:
        if len(parts) == 1:
            return parts[0]
        statistics, yields, shared = zip(*parts)
        return cls(
            np.concatenate(statistics),
            Ragged.concatenate(yields),
            SharedFeatures.concatenate(shared),
        )

    @property
    def size(self) -> int:
        return len(self.statistics)

    def take(self, rows: Array) -> Sample:
        return Sample(self.statistics[rows], self.yields.take(rows), self.shared.take(rows))


@dataclass
class Candidates:
    """Translations of one sentence, as a target and an update rule see them."""

    models: DecoderModels
    example: Example
    sample: Sample
    scores: Array  # under the current weights
    weighted: bool = False  # whether a loss counts for less when its oracle is poor
    gains: Array = field(init=False)  # BLEU, in words: see `dsmt.metrics.gains`
    oracles: Array = field(init=False)  # the candidates to update towards, the best first

    @cached_property
    def translations(self) -> list[list[str]]:
        return self.models.spell(self.example.sentence, self.sample.yields)

    @cached_property
    def references(self) -> list[list[str]]:
        return self.models.spell(self.example.sentence, self.example.references)

    @cached_property
    def chrf(self) -> Array:
        """Each candidate's sentence chrF, from 0 to 1."""

        def words_of(ids: Array) -> list[str]:
            return self.models.spell(self.example.sentence, Ragged.from_matrix(ids[None]))[0]

        return chrf(chrf_statistics(self.sample.yields, self.example.references, words_of))

    @cached_property
    def rivals(self) -> Array:
        """The candidates to update away from, the model's best first."""
        return np.argsort(-self.scores, kind="stable")

    @property
    def target(self) -> int:
        return int(self.oracles[0])

    @property
    def best(self) -> int:
        return int(self.rivals[0])

    def losses(self, oracle: int) -> Array:
        """By how much each candidate is worse than an oracle (Arun and Koehn 2007)."""
        weight = bleu(self.sample.statistics[oracle]) if self.weighted else 1.0
        return weight * (self.gains[oracle] - self.gains)

    def towards(self, good: int, away: int) -> Array:
        """The coefficients of a step from one candidate to another."""
        coefficients = np.zeros(len(self.scores))
        coefficients[good] += 1
        coefficients[away] -= 1
        return coefficients

    def features(self, rows: Array | None = None) -> tuple[Array, Array]:
        """Matrices [candidate, feature]: of the dense features that are learnt, and of the sparse
        ones that fire. Asking for few `rows` is quicker."""
        shared = self.sample.shared if rows is None else self.sample.shared.take(rows)
        dense, keys = shared.dense, shared.edges.keys
        distinct, columns = np.unique(keys.values, return_inverse=True)
        cells = np.repeat(np.arange(keys.size) * len(distinct), keys.lengths) + columns
        by_edge = np.bincount(cells, minlength=keys.size * len(distinct))
        sparse = shared.total(by_edge.reshape(keys.size, len(distinct)))
        return dense[:, ~self.models.layout.frozen], sparse
