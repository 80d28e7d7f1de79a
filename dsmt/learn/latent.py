"""A global conditional log-linear model with latent derivations (Blunsom, Cohn and Osborne 2008).

Every rule has one weight, and a derivation's probability is exp(the sum of its rules' weights) / Z.
Training maximises the log probability of the references, summed over their derivations, under a
Gaussian prior. The gradient is E[rules | source, reference] - E[rules | source] - w / variance.

Forests do not depend on the weights, so each pair is parsed once. The forest of all a source's
translations has one edge for each source side where it applies, scored by the log sum of that
side's rules: Z is exact over the whole grammar, at the cost of a monolingual parse.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from dsmt.core.errors import DsmtError
from dsmt.core.parallel import chunks, parallel_map
from dsmt.core.progress import progress
from dsmt.core.ragged import Array, Ragged, offsets_of
from dsmt.features.templates import compile_templates
from dsmt.features.weights import dense_only
from dsmt.learn.likelihood import Posterior
from dsmt.search.chart.decoder import ChartDecoder, Parse
from dsmt.search.chart.options import GLUE_UNIT
from dsmt.search.forest import EDGE, NONE, Forest, Sentence
from dsmt.search.inside_outside import edge_posteriors, inside_scores
from dsmt.search.kbest import k_best
from dsmt.search.model import SearchSettings

_PAIRS_PER_BATCH = 200
_BEAM = 5000  # more than a cell of either forest has edges, but for freak sentences
_NO_SIDES = Ragged(np.empty(0, np.int32), np.zeros(1, np.int64))
# An edge's `side` says what it weighs: nothing, the glue's weight, or that of a unit or its side.
_WEIGHTLESS, _GLUE, _FIRST_UNIT = range(3)


class ForestBatch(NamedTuple):
    """Some pairs whose references can be reached. Each forest is the product of theirs."""

    references: Forest  # whose edges are units
    translations: Forest  # whose edges are source sides, each named by its first unit
    pairs: int


class Objective(Posterior):
    """A function of the weights of the glue rule and then of each unit."""

    def __init__(
        self, batches: Sequence[ForestBatch], first_unit: Array, variance: float, jobs: int
    ) -> None:
        if not any(batch.pairs for batch in batches):
            raise DsmtError("The grammar yields none of the references: there is nothing to learn.")
        self.batches, self.variance, self.jobs = batches, variance, jobs
        # The weightless edges and the glue rule are each a side of their own.
        self._firsts = np.concatenate([[_WEIGHTLESS, _GLUE], _FIRST_UNIT + first_unit[:-1]])
        self._sizes = np.diff(self._firsts, append=_FIRST_UNIT + first_unit[-1])
        self.size = int(self._sizes.sum()) - 1

    def expectations(self, weights: Array) -> tuple[float, Array, Array]:
        of_units, of_sides = np.append(0.0, weights), np.empty(self.size + 1)
        totals = of_sides[self._firsts] = np.logaddexp.reduceat(of_units, self._firsts)
        numerator, observed = self._sums([batch.references for batch in self.batches], of_units)
        denominator, sides = self._sums([batch.translations for batch in self.batches], of_sides)
        shares = np.exp(of_units - np.repeat(totals, self._sizes))
        expected = shares * np.repeat(sides[self._firsts], self._sizes)
        return numerator - denominator, observed[1:], expected[1:]

    def _sums(self, forests: list[Forest], scores: Array) -> tuple[float, Array]:
        def inside_outside(forest: Forest) -> tuple[float, Array]:
            forest.edges["score"] = scores[forest.edges["side"]]
            inside = inside_scores(forest)
            return inside[forest.goal], edge_posteriors(forest, inside=inside)

        total, counts = 0.0, np.zeros(len(scores))
        for forest, sums in zip(forests, parallel_map(inside_outside, forests, self.jobs)):
            total += sums[0]
            np.add.at(counts, forest.edges["side"], sums[1])
        return total, counts


def parse_pairs(
    decoder: ChartDecoder,
    pair: Callable[[int], tuple[Sentence, Array]],
    numbers: Array,
    most_rules: bool,
    jobs: int,
) -> list[ForestBatch]:
    """The forests of the pairs `numbers`, under the whole of the decoder's grammar.

    With `most_rules`, a reference keeps only its derivation that has the most rules.
    """
    table, lms = decoder.models.table, decoder.models.lms
    every_unit, first_units = np.arange(len(table.counts), dtype=np.int32), table.first_unit[:-1]
    one_for_each_side = np.full_like(every_unit, NONE)
    one_for_each_side[first_units] = first_units
    models = decoder.models._replace(
        lms=lms._replace(streams=lms.streams[:0]), templates=compile_templates([], [])
    )
    forced, free = (
        ChartDecoder(models._replace(shortlist=units), SearchSettings(beam=_BEAM), decoder.rules)
        for units in (every_unit, one_for_each_side)
    )
    weights = dense_only(np.zeros(len(models.layout)))

    def batch(chunk: range) -> ForestBatch:
        references, translations = [], []
        for sentence, reference in map(pair, numbers[chunk.start : chunk.stop].tolist()):
            parse = forced.search(sentence, weights, reference)
            if parse.forest.goal != NONE:
                references.append(_packed(parse, most_rules))
                translations.append(_packed(free.search(sentence, weights), False))
        return ForestBatch(_trimmed(_product(references)), _product(translations), len(references))

    parts = chunks(len(numbers), _PAIRS_PER_BATCH)
    return list(progress(parallel_map(batch, parts, jobs), "Parsing", len(parts)))


def _packed(parse: Parse, most_rules: bool) -> Forest:
    """A parse's forest, with sides that name weights; or just its derivation of the most rules."""
    forest, units = parse.forest, parse.units
    is_rule = units >= 0
    kept = np.arange(len(units))
    if most_rules:
        kept = np.sort(k_best(forest.rescored(is_rule), 1).edges.values)
    edges = forest.edges.take(kept)
    others = np.where(units == GLUE_UNIT, _GLUE, _WEIGHTLESS)
    edges["side"] = np.where(is_rule, _FIRST_UNIT + units, others)[kept]
    return Forest(edges, _NO_SIDES, forest.nodes, forest.goal)


def _product(forests: Sequence[Forest]) -> Forest:
    """The forest in which a derivation is one derivation from each of `forests`."""
    firsts = offsets_of([forest.nodes for forest in forests])
    chain = np.zeros(len(forests) + 1, EDGE)  # each link joins one more goal to those before
    chain["head"] = firsts[-1] + np.arange(len(chain))
    chain["left"] = [NONE, *chain["head"][:-1]]
    chain["right"] = [NONE, *(first + forest.goal for first, forest in zip(firsts, forests))]
    edges = np.concatenate([*(forest.edges for forest in forests), chain])
    shifts = np.repeat([*firsts[:-1], 0], [*(len(forest.edges) for forest in forests), len(chain)])
    for end in ("head", "left", "right"):
        edges[end] += np.where(edges[end] == NONE, 0, shifts)
    return Forest(edges, _NO_SIDES, int(chain["head"][-1]) + 1, int(chain["head"][-1]))


def _trimmed(forest: Forest) -> Forest:
    """Without the edges that lead to no goal: most of a forced parse."""
    return forest._replace(edges=forest.edges[edge_posteriors(forest, sharpness=0) > 0])
