"""K-best lists, and the pool that merges them over decoder runs (Och 2003).

Weights fitted to one run's lists may favour bad translations that those lists lack. Keeping the
candidates of every run stops the optimiser from making the same mistake again.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dsmt.core.errors import DsmtError
from dsmt.core.hashing import fingerprints
from dsmt.core.ragged import Array, Ragged
from dsmt.metrics.additive import Metric


class KBest(NamedTuple):
    """The candidate translations of one sentence, best first."""

    yields: Ragged  # int32 word ids
    dense: Array  # float64 [k, D]
    sparse: Ragged  # int64 feature keys, one for each firing; empty rows if they are not tuned
    amounts: Array | None = None  # float64, what each firing is worth; None if 1, as in a decoder

    @classmethod
    def of(cls, yields: Ragged, dense: Array) -> KBest:
        """A list with no sparse features."""
        return cls(yields, dense, Ragged(np.empty(0, np.int64), np.zeros(len(dense) + 1, np.int64)))

    @property
    def size(self) -> int:
        return len(self.dense)

    @property
    def firings(self) -> Ragged:
        """The value of each firing in `sparse`."""
        amounts = np.ones(len(self.sparse.values)) if self.amounts is None else self.amounts
        return self.sparse.with_values(amounts)

    def take(self, rows: Array) -> KBest:
        amounts = None if self.amounts is None else self.firings.take(rows).values
        return KBest(self.yields.take(rows), self.dense[rows], self.sparse.take(rows), amounts)

    @classmethod
    def concatenate(cls, parts: Sequence[KBest]) -> KBest:
        ones = all(part.amounts is None for part in parts)
        return cls(
            Ragged.concatenate([part.yields for part in parts]),
            np.concatenate([part.dense for part in parts]),
            Ragged.concatenate([part.sparse for part in parts]),
            None if ones else np.concatenate([part.firings.values for part in parts]),
        )


class Point(NamedTuple):
    """A weight vector."""

    dense: Array  # float64 [D]
    keys: Array  # int64, distinct: the sparse features that have a weight
    values: Array  # float64, their weights

    @classmethod
    def of(cls, dense: Array) -> Point:
        """A point with no sparse weights."""
        return cls(np.array(dense, np.float64), np.empty(0, np.int64), np.empty(0))

    def sparse_weights(self, keys: Array) -> Array:
        """The weight of each of some distinct keys."""
        weights = np.zeros(len(keys))
        _, asked, held = np.intersect1d(keys, self.keys, assume_unique=True, return_indices=True)
        weights[asked] = self.values[held]
        return weights


class Pool:
    """The distinct candidates of each sentence so far, with their statistics under a metric.

    Two derivations of one string are both kept if their features differ.
    """

    def __init__(self, references: Sequence[Ragged], metric: Metric) -> None:
        if not references or any(sentence.size == 0 for sentence in references):
            raise DsmtError("Tuning needs at least one sentence, and a reference for each.")
        self.references, self.metric = references, metric
        self.lists: dict[int, KBest] = {}
        self.statistics: dict[int, Array] = {}  # [k, :] for each list
        self._seen: list[set[int]] = [set() for _ in references]

    @property
    def size(self) -> int:
        return sum(map(len, self._seen))

    def add(self, lists: Sequence[KBest]) -> None:
        """Merge in one list for each sentence."""
        if len(lists) != len(self.references):
            raise DsmtError(
                f"There are {len(lists)} k-best lists but {len(self.references)} references."
            )
        for sentence, kbest in enumerate(lists):
            if kbest.size == 0 or not np.isfinite(kbest.dense).all():
                raise DsmtError(
                    f"Sentence {sentence + 1} has no translation, or a feature that is not finite."
                )
            self._merge(sentence, kbest)

    def _merge(self, sentence: int, kbest: KBest) -> None:
        seen, rows = self._seen[sentence], []
        for row, identity in enumerate(_identities(kbest).tolist()):
            if identity not in seen:
                seen.add(identity)
                rows.append(row)
        if not rows:
            return
        new = kbest.take(np.array(rows))
        statistics = self.metric.statistics(new.yields, self.references[sentence])
        if sentence in self.lists:
            new = KBest.concatenate([self.lists[sentence], new])
            statistics = np.concatenate([self.statistics[sentence], statistics])
        self.lists[sentence], self.statistics[sentence] = new, statistics


def _identities(kbest: KBest) -> Array:
    """A fingerprint of each candidate's words and features."""
    # Rounding to single precision makes sums that were taken in another order equal.
    bits = np.ascontiguousarray(kbest.dense, np.float32).view(np.int32)
    dense = Ragged.from_matrix(bits)
    sparse = Ragged(kbest.sparse.values.view(np.int32), 2 * kbest.sparse.offsets)
    return fingerprints(kbest.yields) + 3 * fingerprints(dense) + 5 * fingerprints(sparse)
