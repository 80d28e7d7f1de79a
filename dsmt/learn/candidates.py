"""What a learner sees of one training sentence."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from dsmt.core.ragged import Array, Ragged
from dsmt.features.weights import Weights
from dsmt.metrics.bleu import bleu_statistics
from dsmt.search.forest import Decoder, Sentence
from dsmt.search.kbest import k_best
from dsmt.search.kbest_features import SharedFeatures, shared_features


class Example(NamedTuple):
    number: int  # the same in every epoch
    sentence: Sentence
    references: Ragged


@dataclass
class Candidates:
    """Translations of one sentence. `scores` and `gains` are current when a rule sees them."""

    statistics: Array  # BLEU's, [candidate, statistic]
    shared: SharedFeatures
    scores: Array
    gains: Array = field(init=False)
    target: int = field(init=False)  # the candidate to update towards

    @cached_property
    def features(self) -> Any:
        """A SciPy matrix [candidate, feature]: dense features, then the sparse ones that fire."""
        from scipy.sparse import csr_array, hstack

        keys = self.shared.keys
        distinct, columns = np.unique(keys.values, return_inverse=True)
        shape = (keys.size, len(distinct))
        sparse = csr_array((np.ones(len(columns)), columns, keys.offsets), shape)
        return hstack([csr_array(self.shared.dense), sparse], format="csr")


def propose(decoder: Decoder, example: Example, weights: Weights, k: int) -> Candidates:
    search = decoder.search(example.sentence, weights)
    best = k_best(search.forest, k)
    statistics = bleu_statistics(best.yields, example.references)
    return Candidates(statistics, shared_features(search, best.edges), best.scores)
