"""Fitting the local model of `dsmt.search.local` (Ittycheriah and Roukos 2007).

Its choices are read off the word links, so training never decodes. The model has a weight for each
feature that fires on a right alternative. Its likelihood is concave, so L-BFGS finds the optimum
that the paper's iterative scaling does.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
lazy from scipy.sparse import csr_array

from dsmt.btu.blocks import cut_blocks
from dsmt.core.parallel import chunks, parallel_map
from dsmt.core.progress import progress
from dsmt.core.ragged import Array, Ragged, log_sums, offsets_of
from dsmt.features.weights import EdgeFeatures, SparseVector, dense_only, rows_of
from dsmt.learn.likelihood import Posterior, maximise
from dsmt.learn.settings import LikelihoodSettings
from dsmt.search.beam import NODE, BeamProblem
from dsmt.search.forest import NONE, Sentence
from dsmt.search.local import Choices, LocalDecoder, Situations, options_by_position
from dsmt.search.model import MAX_DISTORTION
from dsmt.search.options import OPENING
from dsmt.search.phrase_decoder import PhraseDecoder
from dsmt.text.vocabulary import START

_PAIRS_PER_BATCH = 1000


class Answered(NamedTuple):
    """Choices, and which of their alternatives are right. A choice may have none that is."""

    choices: Choices
    is_right: Array


class ChoiceBatch(NamedTuple):
    """Choices that each have a right alternative."""

    counts: Any  # sparse [alternative, feature]
    priors: Ragged  # for each choice, its alternatives' log p0
    is_right: Array


class LocalPosterior(Posterior):
    def __init__(self, batches: Sequence[ChoiceBatch], variance: float, jobs: int) -> None:
        self.batches, self.variance, self.jobs = batches, variance, jobs
        self.size = batches[0].counts.shape[1]
        self._observed = sum(batch.counts.T @ batch.is_right for batch in batches)

    def expectations(self, weights: Array) -> tuple[float, Array, Array]:
        def softmax(batch: ChoiceBatch) -> tuple[float, Array]:
            scores = batch.priors.values + batch.counts @ weights
            scores -= np.repeat(log_sums(batch.priors.with_values(scores)), batch.priors.lengths)
            return scores[batch.is_right].sum(), batch.counts.T @ np.exp(scores)

        likelihood, expected = 0.0, np.zeros(self.size)
        for part, counts in parallel_map(softmax, self.batches, self.jobs):
            likelihood += part
            expected += counts
        return likelihood, np.asarray(self._observed), expected


def fit_local(
    answers: Callable[[Array], Iterator[Answered]],
    numbers: Array,
    settings: LikelihoodSettings,
    jobs: int,
) -> SparseVector:
    """Learn from the pairs `numbers`, whose choices `answers` gives."""
    parts = [numbers[part.start : part.stop] for part in chunks(len(numbers), _PAIRS_PER_BATCH)]

    def over_parts(task: Callable[[Iterator[Answered]], Any], name: str) -> list[Any]:
        results = parallel_map(lambda part: task(answers(part)), parts, jobs)
        return list(progress(results, name, len(parts)))

    features = _distinct(over_parts(_right_features, "Naming features"))
    if not len(features.keys):
        return features
    batches = over_parts(partial(batch_of, features.table(), len(features.keys)), "Reading choices")
    weights = maximise(LocalPosterior(batches, settings.variance, jobs), settings.iterations)
    return features._replace(values=weights.astype(np.float32)).take(np.flatnonzero(weights))


def read_choices(
    decoder: LocalDecoder,
    sentence: Callable[[int], Sentence],
    source: Ragged,
    target: Ragged,
    links: Ragged,
    pairs: Array,
) -> Iterator[Answered]:
    """The choices that the links of some pairs make."""
    boxes = cut_blocks(source, target, links, pairs)
    weights = dense_only(np.zeros(len(decoder.models.layout)))
    history = decoder.models.templates.history
    # Only the options of its search are needed.
    greedy = PhraseDecoder(decoder.models, decoder.beam.settings.model_copy(update={"beam": 1}))
    for blocks in np.split(boxes, np.flatnonzero(np.diff(boxes["pair"], prepend=-1)))[1:]:
        given, translation = sentence(blocks[0]["pair"]), target.row(blocks[0]["pair"])
        free = Sentence(given.words, np.zeros_like(given.words), tree=given.tree)
        lattice = greedy.search(free, weights)
        problem = lattice.problem
        situations, options = _derivation(problem, blocks, translation.tolist(), history)
        stops = problem.options.records["stop"][situations.nodes["option"]]
        for choices, right in zip(decoder.choices(lattice, situations), (stops, options)):
            alternatives = choices.alternatives
            yield Answered(choices, alternatives.values == np.repeat(right, alternatives.lengths))


def batch_of(table: Array, size: int, answers: Iterator[Answered]) -> ChoiceBatch:
    """`table` holds the `size` features of the model."""
    columns, priors, is_right = (
        [Ragged.from_rows([])],
        [Ragged.from_rows([], float)],
        [np.empty(0, bool)],
    )
    for (alternatives, features, prior), right in answers:
        rows = rows_of(table, features.keys.values)
        columns.append(Ragged(rows[rows >= 0], offsets_of(rows >= 0)[features.keys.offsets]))
        priors.append(alternatives.with_values(prior))
        is_right.append(right)
    firings, choices = Ragged.concatenate(columns), Ragged.concatenate(priors)
    rights = np.concatenate(is_right)
    answerable = np.diff(offsets_of(rights)[choices.offsets]) > 0
    kept = np.repeat(answerable, choices.lengths)
    firings = firings.take(kept)
    cells = np.ones(len(firings.values)), firings.values, firings.offsets.astype(np.int32)
    return ChoiceBatch(
        csr_array(cells, (firings.size, size)), choices.take(answerable), rights[kept]
    )


def _derivation(
    problem: BeamProblem, blocks: Array, translation: list[int], history: int
) -> tuple[Situations, Array]:
    """The situations that `blocks` lead through, and the option taken in each, if there is one."""
    sides, (firsts, counts) = problem.options.sides, options_by_position(problem.options)
    spans = blocks[["source_start", "target_start", "target_stop"]].tolist()
    states, taken, covered, previous = [], [], 0, OPENING
    for position, start, stop in spans:
        states.append((*_coverage(covered), previous))
        covered, previous = covered | 1 << position, firsts[position]
        options = range(previous, previous + counts[position])
        fitting = (o for o in options if sides.row(o)[1:].tolist() == translation[start:stop])
        taken.append(next(fitting, NONE))
    nodes = np.zeros(len(spans) + 1, NODE)
    nodes["gap"], nodes["mask"], nodes["option"] = zip(*states, (len(spans), 0, previous))
    produced = np.append(blocks["target_start"], len(translation))
    padded = np.array([START] * history + translation, np.int32)
    histories = padded[produced[:, None] + np.arange(history)[::-1]]
    positions = np.append(blocks["source_start"], len(spans))
    return Situations(nodes, np.ascontiguousarray(histories), positions), np.append(taken, NONE)


def _coverage(covered: int) -> tuple[int, int]:
    """The first gap of a bit set, and the mask beyond it."""
    gap = (~covered & covered + 1).bit_length() - 1
    return gap, covered >> gap & (1 << MAX_DISTORTION) - 1


def _right_features(answers: Iterator[Answered]) -> SparseVector:
    def named(features: EdgeFeatures) -> SparseVector:
        keys = features.keys.values
        return SparseVector(keys, np.zeros(len(keys), np.float32), features.names)

    return _distinct([named(each.features.take(np.flatnonzero(right))) for each, right in answers])


def _distinct(parts: list[SparseVector]) -> SparseVector:
    joined = SparseVector(*map(np.concatenate, zip(SparseVector.empty(), *parts)))
    return joined.take(np.unique(joined.keys, return_index=True)[1])
