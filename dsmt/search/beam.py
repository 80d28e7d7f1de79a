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
from dsmt.core.compile import inline, wide
from dsmt.core.hashing import SEED, empty_table, find, mix
from dsmt.core.heap import HEAP, pop, push
from dsmt.core.ragged import Array, Record
from dsmt.features.dense import Ledger
from dsmt.features.sites import Scene, has_site
from dsmt.features.templates import BOUNDARY, SKIP
from dsmt.features.weights import prefetch_weights, total_weight
from dsmt.lm.automaton import prefetch_arc, start_state
from dsmt.lm.ensemble import Ensemble
from dsmt.search.constraints import Constraints
from dsmt.search.context import fire_crossing, score_lms
from dsmt.search.coverage import cover, orientation_of
from dsmt.search.estimates import AFTER_JUMP, IN_ORDER
from dsmt.search.extensions import first_fitting, may_end, may_translate
from dsmt.search.forest import EDGE, NONE
from dsmt.search.future import Moves, detours_owed, future_after, skip_score
from dsmt.search.option_scores import show_option
from dsmt.search.options import CLOSING, OPENING, Options
from dsmt.search.prefix import progress_score
from dsmt.text.vocabulary import START

NODE = np.dtype(
    [
        ("score", np.float64),  # of its best derivation
        ("future", np.float64),  # the estimate for the untranslated words
        ("outlook", np.float64),  # the same, with the reordering still to be paid
        ("mask", np.int64),
        ("gap", np.int32),
        ("option", np.int32),  # the last option of one of its derivations
        ("produced", np.int32),  # how much of a reference or a prefix it has produced
        ("next", np.int32),  # the next best node of its group
    ]
)
_CELL = np.dtype(
    [
        ("move", np.float64),  # the score of jumping to the span
        ("turn", np.float64),  # of the orientation, and of any progress through a prefix
        ("priority", np.float64),
        ("future", np.float64),
        ("outlook", np.float64),
        ("mask", np.int64),
        ("gap", np.int32),
        ("node", np.int32),
        ("option", np.int32),
        ("topmost", np.int32),  # whether the node is the cube's first
    ]
)
# A cell's estimate is given the whole threshold; once its score is exact, only this share.
SURVIVING = 0.8
# A group's nodes often end alike, so the next is expected to repeat this share of a cell's error.
_RECURRING = 0.6
_MEMO = np.dtype([("key", np.int64), ("score", np.float64)])
_MEMO_SLOTS = 512


class Stacks(NamedTuple):
    """The search graph. Stack ``c`` has the nodes ``first_node[c]:first_node[c + 1]``."""

    nodes: Array  # NODE
    contexts: Array  # int32 [node, LM states and target history]
    edges: Array  # EDGE, whose side is an option
    groups: Array  # int32: the best node of each group, stack by stack, best first
    first_node: Array
    first_edge: Array
    first_group: Array

    @classmethod
    def empty(cls, length: int, beam: int, context: int) -> Stacks:
        """One more stack than there are words holds the goal, if it is reached."""
        room = (length + 1) * beam + 1
        return cls(
            nodes=np.empty(room + 1, NODE),
            contexts=np.empty((room + 1, context), np.int32),
            edges=np.empty(room, EDGE),
            groups=np.empty(room, np.int32),
            first_node=np.zeros(length + 3, np.int64),
            first_edge=np.zeros(length + 3, np.int64),
            first_group=np.zeros(length + 3, np.int64),
        )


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


class Agenda(NamedTuple):
    cells: Array
    heap: Array
    table: Array  # ENTRY: the signatures of one stack's nodes, then of its groups
    memo: Array  # recent sparse scores, by option and target history

    @classmethod
    def empty(cls, beam: int, spans: int) -> Agenda:
        """For nodes that may each go on to so many `spans`."""
        cells, memo = beam * (spans + 2), np.empty(_MEMO_SLOTS, _MEMO)
        return cls(np.empty(cells, _CELL), np.empty(cells + 1, HEAP), empty_table(beam), memo)


@inline
def fill_stack(
    problem: BeamProblem, table: Table, scene: Scene, stacks: Stacks, agenda: Agenda, covered: int
) -> None:
    for boundaries in (stacks.first_node, stacks.first_edge):
        boundaries[covered + 1] = boundaries[covered]
    if covered == 0:
        _open(problem, stacks)
        _clear(agenda.memo)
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
    problem: BeamProblem, scene: Scene, stacks: Stacks, agenda: Agenda, covered: int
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
                cell.node, cell.option, cell.topmost = best, option, True
                cell.gap, cell.mask = cover(node, start, stop)
                cell.future = future_after(moves, node, start, stop)
                cell.outlook = cell.future + detours_owed(moves, cell.gap, cell.mask, stop)
                cell.move = moves.jumps[previous, moves.limit + start - previous]
                if has_site(scene.templates, SKIP):
                    cell.move += skip_score(moves, node, start, stop)
                priority = _priority(problem, stacks, cell)
                if priority >= floor:
                    floor = max(floor, priority - problem.threshold)
                    size = push(agenda.heap, size, priority, size)
    return size, floor


@inline
def _seed_closing(problem: BeamProblem, stacks: Stacks, agenda: Agenda) -> int:
    """Every complete node goes on to the end of the sentence."""
    length, moves, size = len(problem.words), problem.moves, 0
    for best in stacks.groups[stacks.first_group[length] : stacks.first_group[length + 1]]:
        node, cell = stacks.nodes[best], agenda.cells[size]
        if may_end(problem.constraints, node):
            previous = problem.options.records[node.option].stop
            cell.node, cell.option, cell.topmost = best, CLOSING, True
            cell.gap, cell.mask, cell.future, cell.outlook = length, 0, 0.0, 0.0
            cell.move = moves.jumps[previous, moves.limit + length - previous]
            size = push(agenda.heap, size, _priority(problem, stacks, cell), size)
    return size


@inline
def _priority(problem: BeamProblem, stacks: Stacks, cell: Record) -> float:
    node, records = stacks.nodes[cell.node], problem.options.records
    option = records[cell.option]
    share = IN_ORDER if option.start == records[node.option].stop else AFTER_JUMP
    cell.turn = _reordering_score(problem.options, problem.moves.hierarchical, node, cell.option)
    if len(problem.constraints.prefix.words):
        words, is_last = wide(option.end - option.first), cell.option == CLOSING
        cell.turn += progress_score(problem.constraints.prefix, wide(node.produced), words, is_last)
    expected = cell.move + cell.turn + option.alone + share * option.gain
    cell.priority = node.score + expected + cell.outlook
    return cell.priority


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
    agenda: Agenda,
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
        score = _score_cell(problem, table, scene, stacks, agenda, cell, covered)
        merit = node.score + score + cell.outlook
        best = max(best, merit)
        floor = max(floor, best - problem.threshold)
        if merit >= best - SURVIVING * problem.threshold:
            _recombine(problem, stacks, agenda.table, cell, score, covered)
        if cell.topmost and cell.option != CLOSING:
            following = problem.options.records[cell.option].next
            cells[used] = cells[number]
            cells[used].option = first_fitting(
                problem.constraints, problem.options, following, node
            )
            if cells[used].option != NONE and _priority(problem, stacks, cells[used]) >= floor:
                size, used = push(heap, size, cells[used].priority, used), used + 1
        if node.next != NONE:
            cell.node, cell.topmost, error = node.next, False, merit - cell.priority
            priority = _priority(problem, stacks, cell) + _RECURRING * error
            if priority >= floor:
                size = push(heap, size, priority, number)


@inline
def _score_cell(
    problem: BeamProblem,
    table: Table,
    scene: Scene,
    stacks: Stacks,
    agenda: Agenda,
    cell: Record,
    covered: int,
) -> float:
    """The exact score of a cell's edge. The context that it leaves is written for the next node."""
    options, lms, option = problem.options, problem.lms, wide(cell.option)
    record, count = options.records[option], len(lms.streams)
    before, after = stacks.contexts[cell.node], stacks.contexts[stacks.first_node[covered + 1]]
    score = cell.move + cell.turn + record.score
    if not (scene.templates.history or has_site(scene.templates, BOUNDARY)):
        return score + score_lms(problem.ledger, lms, options, option, before, after)
    for lm in range(count if record.first < record.end else 0):
        token = wide(options.walks[record.first, lm].token)
        prefetch_arc(lms.cells, lms.streams[lm].base, wide(before[lm]), token)
    key = mix(SEED, option)
    for back in range(count, len(before)):
        key = mix(key, before[back])
    memo, fired = agenda.memo[key & (_MEMO_SLOTS - 1)], 0
    if memo.key != key or has_site(scene.templates, BOUNDARY):  # which reads the whole node
        if has_site(scene.templates, BOUNDARY):
            show_option(scene, options, option, table, problem.words)
        fired = fire_crossing(scene, options, option, stacks.nodes[cell.node], before[count:], 0)
        prefetch_weights(problem.sparse, scene.keys, 0, fired)
        memo.key, memo.score = key, 0.0
    for back in range(len(before) - count):
        own = record.end - 1 - back
        is_own = own >= record.first
        after[count + back] = (
            options.sides.values[own] if is_own else before[count + record.first - 1 - own]
        )
    score += score_lms(problem.ledger, lms, options, option, before, after)
    memo.score += total_weight(problem.sparse, scene.keys, 0, fired, 0)
    return score + memo.score


@inline
def _recombine(
    problem: BeamProblem, stacks: Stacks, table: Array, cell: Record, score: float, covered: int
) -> None:
    """Add a cell's edge, and a node for it unless one with the same state exists."""
    options, new, tail = problem.options, stacks.first_node[covered + 1], stacks.nodes[cell.node]
    node, option = stacks.nodes[new], options.records[cell.option]
    node.score, node.future, node.outlook = -np.inf, cell.future, cell.outlook
    node.gap, node.mask, node.option = cell.gap, cell.mask, cell.option
    words = option.end - option.first if cell.option != CLOSING else 0
    given = len(problem.constraints.reference) + len(problem.constraints.prefix.words)
    node.produced = min(tail.produced + words, given)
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
def _group(problem: BeamProblem, stacks: Stacks, agenda: Agenda, covered: int) -> None:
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
        table[slot].key = 0
