"""Targets: what to update towards, when the reference may be out of the decoder's reach.

``local``          the entry of the k-best list with the most BLEU (Liang et al. 2006)
``hope``           the entry with the most score plus BLEU (Chiang et al. 2008)
``bold``           a derivation of the reference; a pair without one is skipped (Liang et al. 2006)
``hybrid``         bold where the reference is reachable, and local elsewhere
``max-bleu``       the best that a search guided by BLEU finds, once (Tillmann and Zhang 2006)
``max-violation``  the prefix of the reference that the beam treats worst (Yu et al. 2013)

`propose` decodes, on any thread. `judge` then weighs the result under the latest weights.
"""

from typing import NamedTuple

import numpy as np

from dsmt.core.hashing import fingerprints
from dsmt.core.ragged import Array, Ragged
from dsmt.features.weights import Weights
from dsmt.learn.candidates import Candidates, Example, Sample
from dsmt.learn.prefixes import worst_violation
from dsmt.learn.settings import LearnSettings
from dsmt.metrics.bleu import bleu_statistics
from dsmt.metrics.gains import Gain, sentence_gains
from dsmt.search.forest import NONE, Decoder, Search
from dsmt.search.inside_outside import edge_posteriors
from dsmt.search.kbest import k_best
from dsmt.search.kbest_features import SharedFeatures

_LEAST_POSTERIOR = 1e-3  # of an edge whose features count in an expectation
_TIE_BREAK = 1e-6


class Proposal(NamedTuple):
    best: Array  # the BLEU statistics of the model's best translation
    sample: Sample | None  # None if there is nothing to learn
    truths: int = 0  # how many of the sample's last rows are given as right
    reachable: bool = False  # whether forced decoding found the reference


def propose(
    decoder: Decoder,
    example: Example,
    weights: Weights,
    settings: LearnSettings,
    kept: Sample | None = None,
) -> Proposal:
    """Decode an example. `kept` holds candidates from earlier epochs."""
    search, references = decoder.search(example.sentence, weights), example.references
    listed = k_best(search.forest, settings.kbest)
    if settings.target == "max-violation":
        best = bleu_statistics(listed.yields, references)[0]
        forced = [decoder.search(example.sentence, weights, row) for row in references.rows()]
        sample = worst_violation(search, forced, references)
        return Proposal(best, sample, 1, any(each.forest.goal != NONE for each in forced))

    wanted = {"bold": references, "hybrid": references, "max-bleu": example.surrogates}
    forced = _forced(decoder, example, weights, wanted.get(settings.target))
    reachable = bool(forced) and settings.target != "max-bleu"
    if not forced and settings.target in ("bold", "max-bleu"):
        return Proposal(bleu_statistics(listed.yields, references)[0], None)
    if settings.rule == "likelihood":
        statistics = bleu_statistics(listed.yields, references)
        if not forced:  # sum the derivations of the list's best entry instead
            merits = sentence_gains(statistics) + (settings.target == "hope") * listed.scores
            forced = _forced(
                decoder, example, weights, listed.yields.take(merits.argmax(0, keepdims=True))
            )
        both = [_expectation(each, references) for each in (search, *forced[:1])]
        return Proposal(statistics[0], Sample.concatenate(both) if forced else None, 1, reachable)
    truths = [_derivation(each, references, settings) for each in forced]
    sample = Sample.concatenate(
        [Sample.of(search, listed, references), *filter(None, [kept]), *truths]
    )
    return Proposal(sample.statistics[0], sample, len(truths), reachable)


def judge(
    sample: Sample, truths: int, weights: Weights, gain: Gain, number: int, settings: LearnSettings
) -> Candidates:
    """Score a proposal's sample, and choose its oracles."""
    scores = sample.shared.total(sample.shared.edges.scores(weights))
    first_truth = sample.size - truths
    if settings.target == "max-violation" or settings.rule == "likelihood":
        gains = 1.0 * (np.arange(sample.size) >= first_truth)  # these are only right or wrong
    else:
        gains = gain(sample.statistics, number)
    merits = gains + scores if settings.target == "hope" else gains
    eligible = first_truth if truths else 0
    oracles = eligible + _distinct_best(merits[eligible:], scores[eligible:], settings.oracles)
    rivals = np.argsort(-scores, kind="stable")
    return Candidates(sample, scores, gains, oracles, rivals, settings.loss == "weighted")


def worth_keeping(
    candidates: Candidates, kept: Sample | None, truths: int, settings: LearnSettings
) -> Sample:
    """What a sentence's next visit should see again: the oracles, or all the bests so far."""
    sample, rows = candidates.sample, []
    if "oracles" in settings.keep:
        rows += candidates.oracles.tolist()
    if "bests" in settings.keep:
        stop = sample.size - truths
        rows += [*range(stop - (kept.size if kept else 0), stop), 0]
    keys = sample.shared.keys
    identities = fingerprints(keys)[rows] + np.round(1e6 * candidates.scores[rows]).astype(np.int64)
    return sample.take(np.array(rows)[np.sort(np.unique(identities, return_index=True)[1])])


def _distinct_best(merits: Array, scores: Array, count: int) -> Array:
    """The best `count`. Of equals, the one that the model prefers needs the least change."""
    order = np.lexsort((-scores, -merits))
    if count > 1:  # a kept oracle may have been found again
        order = order[np.append(True, np.abs(np.diff(scores[order])) > 1e-9)]
    return order[:count]


def _forced(
    decoder: Decoder, example: Example, weights: Weights, wanted: Ragged | None
) -> list[Search]:
    searches = (
        decoder.search(example.sentence, weights, words)
        for words in (wanted.rows() if wanted else ())
    )
    return [search for search in searches if search.forest.goal != NONE]


def _derivation(forced: Search, references: Ragged, settings: LearnSettings) -> Sample:
    forest = forced.forest
    if settings.derivation == "most-units":
        forest = forest.rescored(1 + _TIE_BREAK * forest.edges["score"])
    return Sample.of(forced, k_best(forest, 1), references)


def _expectation(search: Search, references: Ragged) -> Sample:
    """The mean of a forest's derivations, as one candidate."""
    posteriors = edge_posteriors(search.forest)
    edges = np.flatnonzero(posteriors >= _LEAST_POSTERIOR)
    uses = Ragged.from_matrix(np.arange(len(edges), dtype=np.int32)[None])
    statistics = bleu_statistics(k_best(search.forest, 1).yields, references)
    return Sample(statistics, SharedFeatures(search.features(edges), uses, posteriors[edges]))
