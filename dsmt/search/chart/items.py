"""The chart's items, and what joining them under an option adds to their scores.

The runs of the options and the nodes of the chart are all *pieces* of a translation, numbered in
that order. A piece is known by its fragment for each LM, its border and its yield.
"""

from typing import NamedTuple

import numpy as np

from dsmt.core.compile import inline, wide
from dsmt.core.ragged import Array
from dsmt.features.dense import Ledger, score_lm
from dsmt.features.sites import Scene
from dsmt.lm.automaton import MAX_ORDER
from dsmt.lm.ensemble import Ensemble
from dsmt.search.chart.fragments import FRAGMENT, STEP, Walks, append_fragment
from dsmt.search.chart.options import FIRST_OPTION, Options
from dsmt.search.chart.sparse import BORDER, append_border, fire_child, reads_children
from dsmt.search.constraints import Constraints
from dsmt.search.forest import EDGE, LEFT, NONE
from dsmt.search.yields import YIELD, append_yield

NODE = np.dtype(
    [
        ("score", np.float64),  # what it is ranked by: `best`, or the log sum of its derivations
        ("best", np.float64),  # the score of its best derivation
        ("start", np.int32),  # the source words that it covers
        ("stop", np.int32),
        ("match", np.int32),  # at the top of one of its derivations
        ("next", np.int32),  # the next best node of its cell
        ("slot", np.int32),  # where the agenda's table has its signature
    ],
    align=True,
)
_SIZES = np.dtype([("nodes", np.int64), ("edges", np.int64)])
_FIRST_ROOM = 80_000  # edges; a longer search makes more room as it goes


class ChartProblem(NamedTuple):
    """All that stays fixed while one sentence is searched."""

    words: Array
    options: Options
    lms: Ensemble
    scene: Scene
    ledger: Ledger
    sparse: Array  # the hash table of sparse weights
    constraints: Constraints
    reference: Array  # the parts of the reference that derivations must yield, or NO_REFERENCE
    gap_scores: Array  # float64 [stop, width, orientation]; empty if no template reads gaps
    beams: Array  # int64 [stop, width]: each cell's share of the beam
    beam: int
    margin: float
    guess: float  # what joining two pieces is expected to add to their scores
    sums: bool  # whether nodes add up the derivations of one yield


class Chart(NamedTuple):
    nodes: Array  # NODE
    edges: Array  # EDGE, whose side is an option
    sizes: Array  # _SIZES [1]: how many of each are in use
    cells: Array  # int32 [stop, width]: each cell's best node; width 0 stands for the prefix
    fragments: Array  # FRAGMENT [piece, LM]
    walks: Walks
    borders: Array  # BORDER [piece]
    yields: Array  # YIELD [piece]


def empty_chart(problem: ChartProblem) -> Chart:
    options, lms, beam = problem.options, len(problem.lms.streams), problem.beam
    room = min(problem.beams.size * beam, _FIRST_ROOM) + beam + 1
    pieces, steps = len(options.runs) + room, len(options.sides.values) + room
    yields = np.empty(pieces, YIELD)
    yields[: len(options.runs)] = options.yields[: len(options.runs)]
    return Chart(
        nodes=np.empty(room, NODE),
        edges=np.empty(room, EDGE),
        sizes=np.zeros(1, _SIZES),
        cells=np.empty(problem.beams.shape, np.int32),
        fragments=np.empty((pieces, lms), FRAGMENT),
        walks=Walks(np.empty(lms * (steps + MAX_ORDER * (beam + 1)), STEP), np.zeros(1, np.int64)),
        borders=np.empty(pieces if problem.scene.templates.history else 0, BORDER),
        yields=yields,
    )


@inline
def has_room(problem: ChartProblem, chart: Chart) -> bool:
    """Whether another cell is sure to fit, with a piece to spare."""
    most_steps = len(problem.lms.streams) * MAX_ORDER * (problem.beam + 1)
    fits = chart.sizes[0].edges + problem.beam < len(chart.edges)
    return fits and chart.walks.used[0] + most_steps <= len(chart.walks.steps)


def with_more_room(chart: Chart) -> Chart:
    def doubled(array: Array) -> Array:
        larger = np.empty((2 * len(array), *array.shape[1:]), array.dtype)
        larger[: len(array)].view(np.uint8)[:] = array.view(np.uint8)  # records copy slowly
        return larger

    return chart._replace(
        nodes=doubled(chart.nodes),
        edges=doubled(chart.edges),
        fragments=doubled(chart.fragments),
        walks=Walks(doubled(chart.walks.steps), chart.walks.used),
        borders=doubled(chart.borders),
        yields=doubled(chart.yields),
    )


@inline
def spare_piece(problem: ChartProblem, chart: Chart) -> int:
    """That of the next node. Pieces are joined in it, before the node is known to be new."""
    return len(problem.options.runs) + chart.sizes[0].nodes


@inline
def _piece(problem: ChartProblem, option: int, place: int, left: int, right: int) -> int:
    piece = wide(problem.options.records[option].pieces[place])
    if piece >= 0:
        return piece
    return len(problem.options.runs) + (left if piece == LEFT else right)


@inline
def join_yields(problem: ChartProblem, chart: Chart, option: int, left: int, right: int) -> None:
    spare = spare_piece(problem, chart)
    chart.yields[spare] = chart.yields[_piece(problem, option, 0, left, right)]
    for place in range(1, problem.options.records[option].size):
        append_yield(chart.yields[spare], chart.yields[_piece(problem, option, place, left, right)])


@inline
def join_fragments(
    ledger: Ledger, problem: ChartProblem, chart: Chart, option: int, left: int, right: int
) -> float:
    """The LM features of an edge: by how much joining its pieces changes their log probability."""
    lms, spare, score = problem.lms, spare_piece(problem, chart), 0.0
    for lm in range(len(lms.streams)):
        chart.fragments[spare, lm] = chart.fragments[_piece(problem, option, 0, left, right), lm]
        fragment, base, change = chart.fragments[spare, lm], lms.streams[lm].base, 0.0
        for place in range(1, problem.options.records[option].size):
            other = chart.fragments[_piece(problem, option, place, left, right), lm]
            change += append_fragment(fragment, other, chart.walks, lms.cells, base)
        score += score_lm(ledger, lm, change)
    return score


@inline
def fire_joins(
    problem: ChartProblem,
    chart: Chart,
    scene: Scene,
    option: int,
    left: int,
    right: int,
    count: int,
) -> int:
    """Join the borders, and fire the templates that read both an option and its gaps' nodes."""
    record, spare = problem.options.records[option], spare_piece(problem, chart)
    if scene.templates.history:
        chart.borders[spare] = chart.borders[_piece(problem, option, 0, left, right)]
        for place in range(1, record.size):
            other = chart.borders[_piece(problem, option, place, left, right)]
            count = append_border(chart.borders[spare], other, scene, count)
    if reads_children(scene.templates) and option >= FIRST_OPTION:
        patterns = problem.options.matches.patterns
        for tail in (left, right):
            if tail != NONE:
                child = patterns[chart.nodes[tail].match]
                count = fire_child(scene, patterns[record.match], child, count)
    return count
