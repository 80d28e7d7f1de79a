"""From a training pair to the candidates that an update rule sees.

`propose` decodes, on any thread. `judge` then scores the result under the latest weights.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import reduce
from typing import NamedTuple, cast

import numpy as np

from dsmt.core.hashing import fingerprints
from dsmt.core.ragged import Array, Ragged
from dsmt.features.weights import Weights
from dsmt.learn.candidates import Candidates, Example, Sample
from dsmt.learn.method import Method
from dsmt.learn.prefixes import worst_violation
from dsmt.learn.settings import LearnSettings
from dsmt.metrics.bleu import bleu_statistics
from dsmt.metrics.gains import Gain
from dsmt.search.forest import NONE, Decoder, Search
from dsmt.search.inside_outside import edge_posteriors
from dsmt.search.kbest import k_best
from dsmt.search.kbest_features import SharedFeatures
from dsmt.search.lattice import Lattice
from dsmt.search.listing import Listing, SearchListing, search_each
from dsmt.search.model import DecoderModels

_LEAST_POSTERIOR = 1e-3  # of an edge whose features count in an expectation
_TIE_BREAK = 1e-6


class Proposal(NamedTuple):
    best: Array  # the BLEU statistics of the model's best translation
    sample: Sample | None  # None if there is nothing to learn
    truths: int = 0  # how many of the sample's last rows are given as right
    reachable: bool = False  # whether forced decoding found the reference


def propose(
    decoder: Decoder,
    examples: Sequence[Example],
    weights: Weights,
    method: Method,
    kept: Mapping[int, Sample] = frozendict(),
) -> list[Proposal]:
    """Decode some examples. `kept` holds candidates from earlier epochs, by example."""
    sentences, k = [example.sentence for example in examples], method.settings.kbest
    if method.target.on_prefixes or method.rule.on_forests:
        listings: Iterable[Listing] = search_each(decoder, sentences, weights, k)
    else:
        listings = decoder.lists(sentences, weights, k, features=True)
    return [
        _proposal(decoder, example, listing, weights, method, kept.get(example.number))
        for example, listing in zip(examples, listings)
    ]


def _proposal(
    decoder: Decoder,
    example: Example,
    listing: Listing,
    weights: Weights,
    method: Method,
    kept: Sample | None,
) -> Proposal:
    target, references, listed = method.target, example.references, listing.derivations
    statistics = bleu_statistics(listed.yields, references)
    wanted = getattr(example, target.forces).rows() if target.forces else ()
    searches = [decoder.search(example.sentence, weights, words) for words in wanted]
    forced = [each for each in searches if each.forest.goal != NONE]
    outcome = Proposal(statistics[0], None, reachable=bool(forced))
    if target.on_prefixes:
        lattices = cast(list[Lattice], [cast(SearchListing, listing).search, *searches])
        sample = worst_violation(lattices[0], lattices[1:], references)
        return outcome._replace(sample=sample, truths=1)
    if target.forces and not (forced or target.falls_back):
        return outcome
    free = Sample(statistics, listed.yields, cast(SharedFeatures, listing.features))
    if method.rule.on_forests:
        if not forced:  # sum the derivations of the list's oracle instead
            candidates = Candidates(decoder.models, example, free, listed.scores)
            candidates.gains = method.gains(candidates, Gain())
            oracle = listed.yields.row(int(method.merits(candidates).argmax()))
            forced = [decoder.search(example.sentence, weights, oracle)]
        if forced[0].forest.goal == NONE:
            return outcome
        search = cast(SearchListing, listing).search
        both = [_expectation(each, references) for each in (search, forced[0])]
        return outcome._replace(sample=Sample.concatenate(both), truths=1)
    truths = [_derivation(each, references, method.settings) for each in forced]
    sample = Sample.concatenate([free, *filter(None, [kept]), *truths])
    return outcome._replace(sample=sample, truths=len(truths))


def judge(
    models: DecoderModels,
    example: Example,
    proposal: Proposal,
    weights: Sequence[Weights],
    method: Method,
    bleu_gain: Gain,
) -> Candidates:
    """Score a proposal's sample by the sum of some `weights`, and choose its oracles."""
    sample, settings = proposal.sample, method.settings
    assert sample
    scores = sample.shared.total(reduce(np.add, map(sample.shared.edges.scores, weights)))
    candidates = Candidates(models, example, sample, scores, settings.loss == "weighted")
    first_truth = sample.size - proposal.truths
    if method.target.on_prefixes or method.rule.on_forests:  # these are only right or wrong
        candidates.gains = 1.0 * (np.arange(sample.size) >= first_truth)
    else:
        candidates.gains = method.gains(candidates, bleu_gain)
    first = first_truth if proposal.truths else 0
    merits = method.merits(candidates)
    candidates.oracles = first + _distinct_best(merits[first:], scores[first:], settings.oracles)
    return candidates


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
    best = k_best(search.forest, 1).yields
    shared = SharedFeatures(search.features(edges), uses, posteriors[edges])
    return Sample(bleu_statistics(best, references), best, shared)
