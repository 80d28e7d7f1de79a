"""Sharing the beam among cells by how promising they are.

Most spans are no part of any good parse. A first parse, which takes each match's best option and
scores nothing in context, gives every cell an inside and an outside score. The further their sum
falls short of the best parse, the smaller is the cell's beam.
"""

import numpy as np

from dsmt.btu.patterns import gap_span
from dsmt.core.compile import inline, routine
from dsmt.core.ragged import Array
from dsmt.search.chart.items import ChartProblem
from dsmt.search.chart.options import GLUE, applies
from dsmt.search.forest import NONE


def share_beam(problem: ChartProblem, patience: float) -> None:
    """Divide each cell's beam by e for every `patience` by which it falls short."""
    beams = problem.beams
    inside, outside = np.full(beams.shape, -np.inf), np.full(beams.shape, -np.inf)
    _share(problem, inside, outside, patience)
    if len(problem.constraints.places):  # the best parse may be out of order; single words are not
        beams[:, 1] = np.maximum(beams[:, 1], 1)


@routine
def _share(problem: ChartProblem, inside: Array, outside: Array, patience: float) -> None:
    beams = problem.beams
    length, span = len(beams) - 2, beams.shape[1] - 1
    _fill_inside(inside, problem, length, span)
    _fill_outside(outside, inside, problem, length, span)
    for stop in range(1, length + 1):
        for width in range(1, min(span, stop) + 1):
            shortfall = inside[length, 0] - inside[stop, width] - outside[stop, width]
            beams[stop, width] = int(beams[stop, width] * np.exp(-shortfall / patience) + 0.5)


@inline
def _fill_inside(inside: Array, problem: ChartProblem, length: int, span: int) -> None:
    options, guess = problem.options, problem.guess
    first_at, glue = options.matches.first_at, options.records[GLUE].score + guess
    inside[0, 0] = 0.0
    for stop in range(1, length + 1):
        for width in range(1, min(span, stop) + 1):
            start, best = stop - width, -np.inf
            for match in range(first_at[start], first_at[stop]):
                best = max(best, _score_over(inside, problem, match, start, stop))
            inside[stop, width] = best
            inside[stop, 0] = max(inside[stop, 0], inside[start, 0] + glue + best)


@inline
def _fill_outside(
    outside: Array, inside: Array, problem: ChartProblem, length: int, span: int
) -> None:
    options, guess = problem.options, problem.guess
    matches, glue = options.matches, options.records[GLUE].score + guess
    outside[length, 0] = 0.0
    for stop in range(length, 0, -1):
        for width in range(min(span, stop), 0, -1):
            start, glued = stop - width, outside[stop, 0] + glue
            outside[start, 0] = max(outside[start, 0], glued + inside[stop, width])
            around = outside[stop, width] = max(outside[stop, width], glued + inside[start, 0])
            for match in range(matches.first_at[start], matches.first_at[stop]):
                through = around + _score_over(inside, problem, match, start, stop)
                for gap in range(matches.patterns[match].gaps if through > -np.inf else 0):
                    left, right = gap_span(matches.patterns[match], gap, start, stop)
                    cell = right, right - left
                    outside[cell] = max(outside[cell], through - inside[cell])


@inline
def _score_over(inside: Array, problem: ChartProblem, match: int, start: int, stop: int) -> float:
    """The best score of a span's parses with `match` at the top."""
    options, guess = problem.options, problem.guess
    pattern, option = options.matches.patterns[match], options.matches.best[match]
    if option == NONE or not applies(problem.constraints, pattern, start, stop):
        return -np.inf
    score = options.records[option].score + guess * (options.records[option].size - 1)
    for gap in range(pattern.gaps):
        left, right = gap_span(pattern, gap, start, stop)
        score += inside[right, right - left]
    return score
