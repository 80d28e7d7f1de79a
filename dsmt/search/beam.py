"""Phrase-based beam search (Koehn et al. 2003) with cube pruning (Huang and Chiang 2007).

There is a stack for each number of translated source words. A stack's nodes are grouped by
coverage and last position; a group and a span that it may translate next make a *cube*, with the
group's nodes down one side and the span's options down the other, both best first. To fill a
stack, the most promising cells of all its cubes are popped in turn, and only then scored in full.
Each pop is an edge of the lattice. Edges whose futures cannot differ recombine in one node.
"""

from typing import NamedTuple

import numpy as np

from dsmt.btu.table import ENTERING, LEAVING, Table
from dsmt.core.compile import inline, routine, wide
from dsmt.core.hashing import SEED, empty_table, find, mix
from dsmt.core.heap import HEAP, pop, push
from dsmt.core.ragged import Array, Record
from dsmt.core.rows import row_of
from dsmt.features.dense import Ledger
from dsmt.features.sites import Scene, has_site
from dsmt.features.templates import BOUNDARY, SKIP
from dsmt.features.weights import prefetch_weights, total_weight
from dsmt.lm.automaton import prefetch_arc, start_state
from dsmt.lm.ensemble import Ensemble
from dsmt.search.constraints import Constraints
from dsmt.search.context import fire_crossing, score_lms, shift_history
from dsmt.search.coverage import (
    Moves,
    cover,
    future_after,
    orientation_of,
    reordering_owed,
    skip_score,
)
from dsmt.search.extensions import first_fitting, may_end, may_translate
from dsmt.search.forest import EDGE, NONE
from dsmt.search.model import POPS_BETWEEN_INTERRUPTS
from dsmt.search.options import CLOSING, OPENING, Options, show_option
from dsmt.text.vocabulary import START

NODE = np.dtype(
    [
        ("score", np.float64),  # of its best derivation
        ("future", np.float64),  # the estimate for the untranslated words
        ("outlook", np.float64),  # the same, with the reordering still to be paid
        ("mask", np.int64),
        ("gap", np.int32),
        ("option", np.int32),  # the last option of one of its derivations
        ("produced", np.int32),  # in forced decoding, how much of the reference it has produced
        ("next", np.int32),  # the next best node of its group
    ]
)
_CELL = np.dtype(
    [
        ("move", np.float64),  # the score of jumping to the span
        ("future", np.float64),
        ("outlook", np.float64),
        ("mask", np.int64),
        ("gap", np.int32),
        ("node", np.int32),
        ("option", np.int32),
        ("leftmost", np.int32),  # whether the option is the cube's first
    ]
)
# A cell's estimate is given the whole threshold; once its score is exact, only this share.
SURVIVING = 0.8


class Stacks(NamedTuple):
    """The search graph. Stack ``c`` has the nodes ``first_node[c]:first_node[c + 1]``."""

    nodes: Array  # NODE
    contexts: Array  # int32 [node, LM states and target history]
    edges: Array  # EDGE, whose side is an option
    groups: Array  # int32: the best node of each group, stack by stack, best first
    first_node: Array
    first_edge: Array
    first_group: Array


class BeamProblem(NamedTuple):
    """All that stays fixed while one sentence is searched."""

    words: Array
    options: Options
    moves: Moves
    lms: Ensemble
    ledger: Ledger
    sparse: Array  # the hash table of sparse weights
    constraints: Constraints
    beam: int
    threshold: float


class _Agenda(NamedTuple):
    cells: Array
    heap: Array
    table: Array  # ENTRY: the signatures of one stack's nodes, then of its groups


def beam_search(problem: BeamProblem, table: Table, scene: Scene) -> Stacks:
    """Fill the stacks. One more stack than there are words holds the goal, if it was reached."""
    length, beam = len(problem.words), problem.beam
    room = (length + 1) * beam + 1
    stacks = Stacks(
        np.empty(room + 1, NODE),
        np.empty((room + 1, len(problem.lms.streams) + scene.templates.history), np.int32),
        np.empty(room, EDGE),
        np.empty(room, np.int32),
        *np.zeros((3, length + 3), np.int64),
    )
    spans = min(problem.options.best.shape[1], length) * min(problem.moves.limit + 1, length)
    cells = beam * (spans + 1)
    agenda = _Agenda(np.empty(cells, _CELL), np.empty(cells + 1, HEAP), empty_table(beam))
    stride = POPS_BETWEEN_INTERRUPTS // beam
    for first in range(0, length + 2, stride):
        _fill_stacks(problem, table, scene, stacks, agenda, first, min(first + stride, length + 2))
    return stacks


@routine
def _fill_stacks(
    problem: BeamProblem,
    table: Table,
    scene: Scene,
    stacks: Stacks,
    agenda: _Agenda,
    first: int,
    stop: int,
) -> None:
    for covered in range(first, stop):
        for boundaries in (stacks.first_node, stacks.first_edge):
            boundaries[covered + 1] = boundaries[covered]
        if covered == 0:
            _open(problem, stacks)
        else:
            size, floor = _seed(problem, scene, stacks, agenda, covered)
            _pop_cells(problem, table, scene, stacks, agenda, covered, size, floor)
        _group(problem, stacks, agenda, covered)


@inline
def _open(problem: BeamProblem, stacks: Stacks) -> None:
    """Make node 0, which has translated nothing."""
    node, edge, lms = stacks.nodes[0], stacks.edges[0], problem.lms
    node.score, node.mask, node.gap, node.option, node.produced = 0.0, 0, 0, OPENING, 0
    node.future = node.outlook = problem.moves.tails[0]
    edge.head, edge.left, edge.right, edge.side, edge.score = 0, NONE, NONE, OPENING, 0.0
    for cell in range(stacks.contexts.shape[1]):
        is_lm = cell < len(lms.streams)
        stacks.contexts[0, cell] = (
            start_state(lms.cells, lms.streams[cell].base) if is_lm else START
        )
    stacks.first_node[1] = stacks.first_edge[1] = 1


@inline
def _seed(
    problem: BeamProblem, scene: Scene, stacks: Stacks, agenda: _Agenda, covered: int
) -> tuple[int, float]:
    """Put the corner of each of a stack's cubes on the heap. Return its size and the threshold."""
    options, moves, length = problem.options, problem.moves, len(problem.words)
    constraints, size, floor = problem.constraints, 0, -np.inf
    if covered > length:
        return _seed_closing(problem, stacks, agenda), floor
    for span in range(1, min(options.best.shape[1] - 1, covered) + 1):
        groups = stacks.first_group[covered - span], stacks.first_group[covered - span + 1]
        for best in stacks.groups[groups[0] : groups[1]]:
            node = stacks.nodes[best]
            if node.score + node.outlook < floor:
                break
            previous = options.records[node.option].stop
            # A phrase that leaves a gap behind must end within the limit of that gap.
            last = max(node.gap, min(previous + moves.limit, node.gap + moves.limit - span))
            for start in range(node.gap, min(last, length - span) + 1):
                option = first_fitting(constraints, options, options.best[start, span], node)
                cell, stop = agenda.cells[size], start + span
                if option == NONE or not may_translate(
                    constraints, options, moves, node, start, stop
                ):
                    continue
                cell.node, cell.option, cell.leftmost = best, option, True
                cell.gap, cell.mask = cover(node, start, stop)
                cell.future = future_after(moves, node, start, stop)
                owed = reordering_owed(moves, cell.gap, cell.mask, covered, stop)
                cell.outlook = cell.future + owed
                cell.move = moves.jumps[previous, moves.limit + start - previous]
                if has_site(scene.templates, SKIP):
                    cell.move += skip_score(moves, node, start, stop)
                priority = _priority(problem, stacks, cell)
                if priority >= floor:
                    floor = max(floor, priority - problem.threshold)
                    size = push(agenda.heap, size, priority, size)
    return size, floor


@inline
def _seed_closing(problem: BeamProblem, stacks: Stacks, agenda: _Agenda) -> int:
    """Every complete node goes on to the end of the sentence."""
    length, moves, size = len(problem.words), problem.moves, 0
    for best in stacks.groups[stacks.first_group[length] : stacks.first_group[length + 1]]:
        node, cell = stacks.nodes[best], agenda.cells[size]
        if may_end(problem.constraints, node):
            previous = problem.options.records[node.option].stop
            cell.node, cell.option, cell.leftmost = best, CLOSING, True
            cell.gap, cell.mask, cell.future, cell.outlook = length, 0, 0.0, 0.0
            cell.move = moves.jumps[previous, moves.limit + length - previous]
            size = push(agenda.heap, size, node.score, size)
    return size


@inline
def _priority(problem: BeamProblem, stacks: Stacks, cell: Record) -> float:
    node, estimate = stacks.nodes[cell.node], problem.options.records[cell.option].estimate
    reordering = _reordering_score(problem.options, problem.moves.hierarchical, node, cell.option)
    return node.score + cell.move + reordering + estimate + cell.outlook


@inline
def _reordering_score(options: Options, hierarchical: bool, node: Record, option: int) -> float:
    if option == CLOSING:
        return 0.0
    way = orientation_of(hierarchical, node, options.records[node.option], options.records[option])
    scores = options.orientations
    return scores[option, ENTERING, way] + scores[node.option, LEAVING, way]


@inline
def _pop_cells(
    problem: BeamProblem,
    table: Table,
    scene: Scene,
    stacks: Stacks,
    agenda: _Agenda,
    covered: int,
    size: int,
    floor: float,
) -> None:
    """Turn the best cells into edges, each time putting its two neighbours on the heap."""
    cells, heap, used, best = agenda.cells, agenda.heap, size, -np.inf
    _clear(agenda.table)
    for _ in range(problem.beam):
        if size == 0 or heap[0].priority < floor:
            break
        number = heap[0].item
        cell, size = cells[number], pop(heap, size)
        node = stacks.nodes[cell.node]
        score = _score_cell(problem, table, scene, stacks, cell, stacks.first_node[covered + 1])
        merit = node.score + score + cell.outlook
        best = max(best, merit)
        floor = max(floor, best - problem.threshold)
        if merit >= best - SURVIVING * problem.threshold:
            _recombine(problem, stacks, agenda.table, cell, score, covered)
        if cell.leftmost and node.next != NONE:
            cells[used] = cells[number]
            cells[used].node = node.next
            priority = _priority(problem, stacks, cells[used])
            if priority >= floor:
                size, used = push(heap, size, priority, used), used + 1
        if cell.option != CLOSING:
            following = problem.options.records[cell.option].next
            cell.option = first_fitting(problem.constraints, problem.options, following, node)
            cell.leftmost = False
            if cell.option != NONE:
                priority = _priority(problem, stacks, cell)
                if priority >= floor:
                    size = push(heap, size, priority, number)


@inline
def _score_cell(
    problem: BeamProblem, table: Table, scene: Scene, stacks: Stacks, cell: Record, new: int
) -> float:
    """The exact score of a cell's edge. The context that it leaves is written for node `new`."""
    options, lms, sparse = problem.options, problem.lms, problem.sparse
    node, option, count = stacks.nodes[cell.node], wide(cell.option), len(lms.streams)
    before, after = stacks.contexts[cell.node], stacks.contexts[new]
    score = cell.move + options.records[option].score
    score += _reordering_score(options, problem.moves.hierarchical, node, cell.option)
    fired = 0
    first = options.sides.offsets[option] + 1
    for lm in range(count if first < options.sides.offsets[option + 1] else 0):
        prefetch_arc(lms.cells, lms.streams[lm].base, before[lm], options.walks[first, lm].token)
    if scene.templates.history or has_site(scene.templates, BOUNDARY):
        if has_site(scene.templates, BOUNDARY):
            show_option(scene, options, option, table, problem.words)
        fired = fire_crossing(scene, options, option, node, before[count:], 0)
        prefetch_weights(sparse, scene.keys, 0, fired)
        shift_history(after[count:], before[count:], row_of(options.sides, option)[1:])
    score += score_lms(problem.ledger, lms, options, option, before, after)
    return score + total_weight(sparse, scene.keys, 0, fired, 0)


@inline
def _recombine(
    problem: BeamProblem, stacks: Stacks, table: Array, cell: Record, score: float, covered: int
) -> None:
    """Add a cell's edge, and a node for it unless one with the same state exists."""
    options, new, tail = problem.options, stacks.first_node[covered + 1], stacks.nodes[cell.node]
    node, option = stacks.nodes[new], options.records[cell.option]
    node.score, node.future, node.outlook = -np.inf, cell.future, cell.outlook
    node.gap, node.mask, node.option = cell.gap, cell.mask, cell.option
    words = len(row_of(options.sides, cell.option)) - 1
    node.produced = tail.produced + words if problem.constraints.forced else 0
    signature = SEED  # all complete derivations end in one node
    if cell.option != CLOSING:
        signature = _group_signature(node, option.stop) + option.signature
        for value in stacks.contexts[new]:
            signature = mix(signature, value)
    entry = table[find(table, signature)]
    if entry.key == 0:
        entry.key, entry.value = signature, new
        stacks.first_node[covered + 1] += 1
    head, edge = stacks.nodes[entry.value], stacks.edges[stacks.first_edge[covered + 1]]
    head.score = max(head.score, tail.score + score)
    edge.head, edge.left, edge.right = entry.value, cell.node, NONE
    edge.side, edge.score = cell.option, score
    stacks.first_edge[covered + 1] += 1


@inline
def _group_signature(node: Record, stop: int) -> int:
    return mix(mix(SEED, node.mask), node.gap + (stop << 20) + (node.produced << 40))


@inline
def _group(problem: BeamProblem, stacks: Stacks, agenda: _Agenda, covered: int) -> None:
    """Sort a finished stack, and chain the nodes that share coverage and last position."""
    heap, table, size = agenda.heap, agenda.table, 0
    for number in range(stacks.first_node[covered], stacks.first_node[covered + 1]):
        size = push(heap, size, stacks.nodes[number].score + stacks.nodes[number].outlook, number)
    _clear(table)
    groups = stacks.first_group[covered]
    while size:
        number = heap[0].item
        node, size = stacks.nodes[number], pop(heap, size)
        signature = _group_signature(node, problem.options.records[node.option].stop)
        entry = table[find(table, signature)]
        if entry.key == 0:
            stacks.groups[groups] = number
            groups += 1
        else:
            stacks.nodes[entry.value].next = number
        entry.key, entry.value, node.next = signature, number, NONE
    stacks.first_group[covered + 1] = groups


@inline
def _clear(table: Array) -> None:
    for slot in range(len(table)):
        table[slot].key = table[slot].value = 0
