"""Decision rules: which translation of a forest to give.

``best``         the best derivation
``sum``          the most probable string, summed over its derivations among the best few
``mbr``          minimum Bayes risk: the entry of the k-best list with the greatest expected BLEU
                 against the others (Kumar and Byrne 2004)
``lattice-mbr``  the same over the whole forest. A linear BLEU finds candidates (Tromble et al.
                 2008), and BLEU against the expected n-gram counts chooses (DeNero et al. 2009)
"""

from typing import Literal

import numpy as np
from pydantic import Field

from dsmt.core.hashing import fingerprints
from dsmt.core.ragged import Array, Ragged
from dsmt.core.settings import Settings
from dsmt.metrics.bleu import (
    HYPOTHESIS_LENGTH,
    MATCHES,
    ORDER,
    REFERENCE_LENGTH,
    STATISTICS,
    TOTALS,
    bleu_statistics,
)
from dsmt.metrics.gains import sentence_gains
from dsmt.search.forest import Forest
from dsmt.search.inside_outside import edge_posteriors
from dsmt.search.kbest import Derivations, k_best
from dsmt.search.ngrams import NgramForest, ngram_orders, with_ngrams

DecisionRule = Literal["best", "sum", "mbr", "lattice-mbr"]
LEAST_POSTERIOR = 1e-3  # of an edge whose n-grams count
# What a typical system gets right of its words, bigrams and so on. They set the slopes of BLEU.
_PRECISIONS = 0.75 * 0.68 ** np.arange(ORDER)
_WORD_COST = 0.8  # below 1, since a longer output also eases the brevity penalty


class DecisionSettings(Settings):
    rule: DecisionRule = "best"
    kbest: int = Field(100, ge=1, le=10_000)  # the candidates compared
    # Probability is exp(score) to this power, with scores in nats of every probability.
    sharpness: float = Field(1.5, gt=0)


def decide(forest: Forest, settings: DecisionSettings, nat: float, k: int = 1) -> Derivations:
    """The `k` translations that the rule likes best. A `nat` is worth that much score."""
    if settings.rule == "best":
        return k_best(forest, k)
    rule = {"sum": _summed, "mbr": _least_risk, "lattice-mbr": _least_risk_in_forest}[settings.rule]
    candidates, merits = rule(forest, max(settings.kbest, k), settings.sharpness / nat)
    order = np.argsort(-merits, kind="stable")[:k]
    return candidates.take(order[merits[order] > -np.inf])


def probabilities(scores: Array) -> Array:
    weights = np.exp(scores - scores.max())
    return weights / weights.sum()


def linear_bleu(expanded: NgramForest, matches: Array) -> Forest:
    """The forest, scored by BLEU to first order. `matches` is each n-gram's chance of matching."""
    orders = ngram_orders(expanded.ngrams.values)
    gains = matches / (ORDER * _PRECISIONS[orders - 1]) - _WORD_COST * (orders == 1)
    return expanded.forest.rescored(expanded.edge_totals(gains))


def original(derivations: Derivations, expanded: NgramForest, forest: Forest) -> Derivations:
    """Derivations of a split forest, as derivations of the `forest` that it was made from."""
    edges = derivations.edges.with_values(expanded.origins[derivations.edges.values])
    scores = np.add.reduceat(forest.edges["score"][edges.values], edges.offsets[:-1])
    return Derivations(scores, derivations.yields, edges)


def _summed(forest: Forest, k: int, sharpness: float) -> tuple[Derivations, Array]:
    best = k_best(forest, k, distinct=False)
    _, firsts, strings = np.unique(
        fingerprints(best.yields), return_index=True, return_inverse=True
    )
    merits = np.full(len(strings), -np.inf)
    merits[firsts] = np.bincount(strings, probabilities(sharpness * best.scores))
    return best, merits


def _least_risk(forest: Forest, k: int, sharpness: float) -> tuple[Derivations, Array]:
    best, merits = k_best(forest, k), 0.0
    for row, probability in zip(best.yields.rows(), probabilities(sharpness * best.scores)):
        statistics = bleu_statistics(best.yields, Ragged.from_matrix(row[None]))
        merits += probability * sentence_gains(statistics) / max(len(row), 1)
    return best, np.asarray(merits)


def _least_risk_in_forest(forest: Forest, k: int, sharpness: float) -> tuple[Derivations, Array]:
    expanded = with_ngrams(forest, sharpness, LEAST_POSTERIOR)
    ngrams = expanded.ngrams
    _, firsts, kinds = np.unique(expanded.keys, return_index=True, return_inverse=True)
    posteriors = np.repeat(edge_posteriors(expanded.forest, sharpness), ngrams.lengths)
    expected, orders = np.bincount(kinds, posteriors), ngram_orders(ngrams.values[firsts])
    best = k_best(linear_bleu(expanded, np.minimum(expected, 1)[kinds]), k)

    # Clip each candidate's count of each n-gram by the expected count.
    used = ngrams.with_values(kinds).take(best.edges.values)
    owners = np.repeat(np.arange(best.yields.size), np.diff(used.offsets[best.edges.offsets]))
    pairs, counts = np.unique(owners * len(expected) + used.values, return_counts=True)
    owners, kinds = np.divmod(pairs, max(len(expected), 1))
    statistics = np.zeros((best.yields.size, STATISTICS))
    for columns, amounts in (MATCHES, np.minimum(counts, expected[kinds])), (TOTALS, counts):
        cells = np.bincount(owners * ORDER + orders[kinds] - 1, amounts, ORDER * len(statistics))
        statistics[:, columns] = cells.reshape(-1, ORDER)
    statistics[:, HYPOTHESIS_LENGTH] = best.yields.lengths
    statistics[:, REFERENCE_LENGTH] = expected[orders == 1].sum()
    return original(best, expanded, forest), sentence_gains(statistics)
