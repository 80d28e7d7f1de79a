"""CKY parsing with cube pruning (Chiang 2007).

The chart has a cell for each span that a rule may cover, and one for each prefix of the sentence,
which the glue rule extends from left to right. So time grows linearly with the sentence.

A match that covers a cell's span makes a *cube*: its options along one side and the nodes of its
gaps' cells along the others, all best first. The most promising corners of a cell's cubes are
popped in turn, and only then scored in full. Each pop is an edge of the forest. Edges that no
context can tell apart recombine in one node.
"""

from typing import NamedTuple

import numpy as np

from dsmt.btu.patterns import gap_span
from dsmt.core.compile import inline, routine, wide
from dsmt.core.hashing import SEED, empty_table, find, mix
from dsmt.core.heap import HEAP, pop, push
from dsmt.core.ragged import Array, Record
from dsmt.core.rows import row_of
from dsmt.features.weights import prefetch_weights, total_weight
from dsmt.search.chart.fragments import signature_of
from dsmt.search.chart.items import (
    Chart,
    ChartProblem,
    fire_joins,
    has_room,
    join_fragments,
    join_yields,
    spare_piece,
    with_more_room,
)
from dsmt.search.chart.options import CLOSING, FIRST_OPTION, GLUE, OPENING, applies
from dsmt.search.chart.sparse import mix_border, reads_children
from dsmt.search.constraints import keeps_order
from dsmt.search.forest import NONE
from dsmt.search.model import POPS_BETWEEN_INTERRUPTS
from dsmt.search.yields import ANYWHERE, AT_START, WHOLE, fits

_CORNER = np.dtype(
    [
        ("score", np.float64),  # of its edge, as far as that is known before the pieces are joined
        ("option", np.int32),
        ("left", np.int32),
        ("right", np.int32),
        ("axis", np.int32),  # the last along which it has moved from its cube's best corner
    ]
)
_RIGHT_AXIS, _LEFT_AXIS, _OPTION_AXIS = range(3)
_FIRST_AXIS = _RIGHT_AXIS


class _Agenda(NamedTuple):
    corners: Array
    heap: Array
    table: Array  # ENTRY: the signatures of one cell's nodes


def parse(problem: ChartProblem, chart: Chart) -> Chart:
    """Fill the cells of a chart whose runs are scored. The goal's is one past the last word."""
    room = len(problem.options.matches.patterns) + chart.cells.shape[1] + 3 * problem.beam
    agenda = _Agenda(np.empty(room, _CORNER), np.empty(room + 1, HEAP), empty_table(problem.beam))
    done, stride = 0, POPS_BETWEEN_INTERRUPTS // problem.beam
    while done < chart.cells.size:
        asked = min(done + stride, chart.cells.size)
        done = _fill_cells(problem, chart, agenda, done, asked)
        if done < asked:
            chart = with_more_room(chart)
    return chart


@routine
def _fill_cells(problem: ChartProblem, chart: Chart, agenda: _Agenda, first: int, last: int) -> int:
    """Fill the cells ``first:last``, or as many as are sure to fit. Return the next to fill.

    They are counted by where they stop, then from narrow to wide, and the prefix comes last.
    """
    widths = chart.cells.shape[1]
    for cell in range(first, last):
        if not has_room(problem, chart):
            return cell
        stop, width, first_node = cell // widths, (cell + 1) % widths, chart.sizes[0].nodes
        size, start, beam = 0, stop - width if width else 0, problem.beams[stop, width]
        if width == 0:
            size = _seed_glue(problem, chart, agenda, stop)
        elif start >= 0 and stop <= len(problem.words) and beam > 0:
            size = _seed_rules(problem, chart, agenda, start, stop)
        _pop_corners(problem, chart, agenda, start, stop, size, beam)
        chart.cells[stop, width] = _rank(chart, agenda, first_node)
    return last


@inline
def _seed_rules(problem: ChartProblem, chart: Chart, agenda: _Agenda, start: int, stop: int) -> int:
    """Put the best corner of each of a span's cubes on the heap, and return its size."""
    matches, size = problem.options.matches, 0
    for match in range(matches.first_at[start], matches.first_at[stop]):
        pattern, option = matches.patterns[match], wide(matches.best[match])
        if option != NONE and applies(problem.constraints, pattern, start, stop):
            left = _best_in_gap(chart, pattern, 0, start, stop)
            right = _best_in_gap(chart, pattern, 1, start, stop)
            if (left != NONE) + (right != NONE) == pattern.gaps:
                size = _offer(problem, chart, agenda, size, size, option, left, right, _FIRST_AXIS)
    return size


@inline
def _best_in_gap(chart: Chart, pattern: Record, gap: int, start: int, stop: int) -> int:
    if gap >= pattern.gaps:
        return NONE
    left, right = gap_span(pattern, gap, start, stop)
    return wide(chart.cells[right, right - left])


@inline
def _seed_glue(problem: ChartProblem, chart: Chart, agenda: _Agenda, stop: int) -> int:
    """Likewise for the prefix that ends at `stop`."""
    if stop == 0:
        return _offer(problem, chart, agenda, 0, 0, OPENING, NONE, NONE, _FIRST_AXIS)
    size, is_goal = 0, stop > len(problem.words)
    for width in range(1, 2 if is_goal else min(chart.cells.shape[1], stop + 1)):
        left = wide(chart.cells[stop - width, 0])
        right = NONE if is_goal else wide(chart.cells[stop, width])
        if left != NONE and (is_goal or right != NONE):
            option = CLOSING if is_goal else GLUE
            size = _offer(problem, chart, agenda, size, size, option, left, right, _FIRST_AXIS)
    return size


@inline
def _offer(
    problem: ChartProblem,
    chart: Chart,
    agenda: _Agenda,
    size: int,
    slot: int,
    option: int,
    left: int,
    right: int,
    axis: int,
) -> int:
    """Put a corner on the heap, and return the heap's new size."""
    corner, record = agenda.corners[slot], problem.options.records[option]
    corner.option, corner.left, corner.right, corner.axis = option, left, right, axis
    score, outlook = record.score, problem.guess * (record.size - 1)
    for gap, tail in ((0, left), (1, right)):
        if tail != NONE:
            node = chart.nodes[tail]
            outlook += node.score
            if len(problem.gap_scores) and option >= FIRST_OPTION:
                way = record.orientations[gap]
                score += problem.gap_scores[node.stop, node.stop - node.start, way]
    corner.score = score
    return push(agenda.heap, size, score + outlook, slot)


@inline
def _pop_corners(
    problem: ChartProblem,
    chart: Chart,
    agenda: _Agenda,
    start: int,
    stop: int,
    size: int,
    beam: int,
) -> None:
    records, slot, floor = problem.options.records, size, -np.inf
    for _ in range(beam):
        if size == 0 or agenda.heap[0].priority < floor:
            break
        corner = agenda.corners[agenda.heap[0].item]
        option, left, right = wide(corner.option), wide(corner.left), wide(corner.right)
        size = pop(agenda.heap, size)
        if _is_in_order(problem, option, start, stop) and _fits_reference(
            problem, chart, option, left, right
        ):
            joining, signature = _join(problem, chart, option, left, right)
            corner.score += joining
            score = _add_edge(problem, chart, agenda, corner, signature, start, stop)
            floor = max(floor, score - problem.margin)
        # Never moving back along an earlier axis reaches each corner once.
        for axis in range(corner.axis, _OPTION_AXIS + 1):
            rule = wide(records[option].next) if axis == _OPTION_AXIS else option
            first = _next_node(chart, left) if axis == _LEFT_AXIS else left
            second = _next_node(chart, right) if axis == _RIGHT_AXIS else right
            if (second, first, rule)[axis] != NONE:
                size = _offer(problem, chart, agenda, size, slot, rule, first, second, axis)
                slot += 1


@inline
def _next_node(chart: Chart, node: int) -> int:
    return NONE if node == NONE else wide(chart.nodes[node].next)


@inline
def _is_in_order(problem: ChartProblem, option: int, start: int, stop: int) -> bool:
    """Whether an option that covers ``start:stop`` keeps the order of the words that must."""
    options = problem.options
    if option < FIRST_OPTION or len(problem.constraints.places) == 0:
        return True
    pattern = options.matches.patterns[options.records[option].match]
    first, second = gap_span(pattern, 0, start, stop), gap_span(pattern, 1, start, stop)
    target, links = row_of(options.sides, option), row_of(options.links, option)
    return keeps_order(problem.constraints, wide(pattern.start), target, links, first, second)


@inline
def _fits_reference(
    problem: ChartProblem, chart: Chart, option: int, left: int, right: int
) -> bool:
    """Whether a corner's yield is part of the reference, if there is one."""
    if not _tracks_yields(problem):
        return True
    join_yields(problem, chart, option, left, right)
    where = ANYWHERE if option >= FIRST_OPTION else WHOLE if option == CLOSING else AT_START
    return fits(problem.reference, chart.yields[spare_piece(problem, chart)], where)


@inline
def _tracks_yields(problem: ChartProblem) -> bool:
    return problem.sums or len(problem.reference) > 0


@inline
def _join(
    problem: ChartProblem, chart: Chart, option: int, left: int, right: int
) -> tuple[float, int]:
    """What joining a corner's pieces adds to its score, and all that a parent can see of it."""
    spare, scene = spare_piece(problem, chart), problem.scene
    count = fire_joins(problem, chart, scene, option, left, right, 0)
    prefetch_weights(problem.sparse, scene.keys, 0, count)
    score, signature = join_fragments(problem.ledger, problem, chart, option, left, right), SEED
    for lm in range(len(problem.lms.streams)):
        signature = mix(signature, signature_of(chart.fragments[spare, lm]))
    score += total_weight(problem.sparse, scene.keys, 0, count, 0)
    if scene.templates.history:
        signature = mix_border(signature, chart.borders[spare])
    if reads_children(scene.templates):
        signature = mix(signature, problem.options.records[option].match)
    if _tracks_yields(problem):
        signature = mix(signature, wide(chart.yields[spare].hash))
    return score, SEED if option == CLOSING else signature


@inline
def _add_edge(
    problem: ChartProblem,
    chart: Chart,
    agenda: _Agenda,
    corner: Record,
    signature: int,
    start: int,
    stop: int,
) -> float:
    """Add a corner's edge, and its head if that is new. Return its score with its tails'."""
    sizes, slot = chart.sizes[0], find(agenda.table, signature)
    entry, edge = agenda.table[slot], chart.edges[sizes.edges]
    sizes.edges += 1
    edge.side, edge.left, edge.right = corner.option, corner.left, corner.right
    score = best = edge.score = corner.score
    for tail in (corner.left, corner.right):
        if tail != NONE:
            score, best = score + chart.nodes[tail].score, best + chart.nodes[tail].best
    if corner.option == CLOSING:  # so that a yield's best derivation scores the sum of them all
        edge.score += score - best
    if entry.key == 0:
        entry.key, entry.value = signature, sizes.nodes
        node = chart.nodes[sizes.nodes]
        node.score, node.best, node.start, node.stop = score, best, start, stop
        node.match, node.slot = problem.options.records[corner.option].match, slot
        sizes.nodes += 1
    else:
        node = chart.nodes[entry.value]
        node.best = max(node.best, best)
        node.score = np.logaddexp(node.score, score) if problem.sums else node.best
    edge.head = entry.value
    return score


@inline
def _rank(chart: Chart, agenda: _Agenda, first: int) -> int:
    """Chain the nodes from `first` on, and return the best. Their signatures are forgotten."""
    size, best = 0, NONE
    for number in range(first, chart.sizes[0].nodes):
        agenda.table[chart.nodes[number].slot].key = 0
        size = push(agenda.heap, size, -chart.nodes[number].score, number)
    while size:  # the worst comes first, and ends the chain
        number = agenda.heap[0].item
        chart.nodes[number].next, best = best, number
        size = pop(agenda.heap, size)
    return best
