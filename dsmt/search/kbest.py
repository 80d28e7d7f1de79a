"""The k best derivations of a forest, found lazily (Huang and Chiang 2005, algorithm 3).

Each node keeps a list of its best derivations so far, and a heap of candidates for the next. When
a candidate is taken, its neighbours join the heap: the same edge with the next derivation of one
tail. To get distinct translations, a node drops any derivation whose yield it has had before.
"""

from typing import NamedTuple

import numpy as np

from dsmt.core.compile import inline, routine, wide
from dsmt.core.hashing import SEED, capacity_for, find, mix
from dsmt.core.ragged import Array, Ragged
from dsmt.core.room import with_room
from dsmt.search.forest import LEFT, NONE, Forest
from dsmt.search.yields import YIELD, append_word, append_yield, clear

_UNASKED = -2
# Derivation number n, for n below the number of nodes, is the best derivation of node n.
_DERIVATION = np.dtype(
    [
        ("score", np.float64),
        *YIELD.descr,
        ("words", np.int32),
        ("edges", np.int32),
        ("edge", np.int32),
        ("left", np.int32),  # the tails' derivations
        ("right", np.int32),
        ("next", np.int32),  # the next best derivation of the same node
        ("first_child", np.int32),  # while it is a candidate: its children in a skew heap
        ("second_child", np.int32),
    ]
)
_NODE = np.dtype(
    [
        ("incoming", np.int32),  # an edge not yet made a candidate; the rest follow in `siblings`
        ("heap", np.int32),
        ("last", np.int32),  # the last derivation on its list
        ("taken", np.int32),  # a derivation whose neighbours are yet to become candidates
    ]
)
_SEEN = np.dtype([("key", np.int64)])


class Derivations(NamedTuple):
    """Best first."""

    scores: Array
    yields: Ragged  # int32 target words
    edges: Ragged  # int32 edges, each before those of its tails

    def take(self, rows: Array) -> Derivations:
        return Derivations(self.scores[rows], self.yields.take(rows), self.edges.take(rows))


class KBestChart(NamedTuple):
    derivations: Array
    nodes: Array
    siblings: Array  # int32: the next edge with the same head
    seen: Array  # the (node, yield) pairs so far
    stack: Array  # int32 nodes that wait for their next derivation
    places: Array  # int32, for spelling derivations out
    candidates: int  # how many there is room for, beyond each node's best

    @classmethod
    def empty(cls, nodes: int, edges: int, k: int, uses: int, scale: int) -> KBestChart:
        """For a forest of up to that size, and `k` derivations that have `uses` edges in all."""
        room = scale * (48 * k + 256) if k > 1 else 0
        return cls(
            derivations=np.empty(nodes + room, _DERIVATION),
            nodes=np.empty(nodes, _NODE),
            siblings=np.empty(edges, np.int32),
            seen=np.empty(capacity_for(room and room + nodes), _SEEN),
            stack=np.empty(nodes + 1, np.int32),
            places=np.empty(uses, np.int32),
            candidates=room,
        )


def k_best(forest: Forest, k: int, distinct: bool = True, goal: int | None = None) -> Derivations:
    """The `k` best derivations of the goal or another node; fewer if there are fewer."""

    def attempt(scale: int) -> Derivations | None:
        room = scale * (32 * k + 256)
        yields, edges = (Ragged(np.empty(room, np.int32), np.empty(k + 1, np.int64)) for _ in "12")
        best = Derivations(np.empty(k), yields, edges)
        chart = KBestChart.empty(forest.nodes, len(forest.edges), k, room, scale)
        found = find_best(forest, chart, forest.goal if goal is None else goal, distinct, best)
        if found == NONE:
            return None
        return Derivations(best.scores[:found], _first(yields, found), _first(edges, found))

    return with_room(attempt)


def _first(rows: Ragged, count: int) -> Ragged:
    return Ragged(rows.values[: rows.offsets[count]], rows.offsets[: count + 1])


@routine
def find_best(
    forest: Forest, chart: KBestChart, goal: int, distinct: bool, best: Derivations
) -> int:
    """Fill `best` and return how many derivations it has, or NONE if room ran out."""
    best.yields.offsets[0] = best.edges.offsets[0] = 0
    if goal == NONE:
        return 0
    _viterbi(forest, chart)
    seen = chart.seen[: capacity_for(chart.candidates + forest.nodes)]
    for slot in range(len(seen)):
        seen[slot].key = 0
    chart = KBestChart(chart.derivations, chart.nodes, chart.siblings, seen, *chart[4:])
    used, derivation = forest.nodes, goal
    for rank in range(len(best.scores)):
        if rank > 0:
            used = _extend(forest, chart, goal, distinct, used)
            if used == NONE:
                return NONE
            derivation = chart.derivations[derivation].next
            if derivation == NONE:
                return rank
        if not _write_out(forest, chart, derivation, best, rank):
            return NONE
    return len(best.scores)


@inline
def _viterbi(forest: Forest, chart: KBestChart) -> None:
    for number in range(forest.nodes):
        node = chart.nodes[number]
        node.incoming, node.heap, node.last, node.taken = NONE, NONE, number, number
    for number in range(len(forest.edges)):
        edge = forest.edges[number]
        head = chart.nodes[edge.head]
        score = _score(chart.derivations, edge.score, edge.left, edge.right)
        if head.incoming == NONE or score > chart.derivations[edge.head].score:
            _derive(forest, chart.derivations, edge.head, number, edge.left, edge.right)
        chart.siblings[number], head.incoming = head.incoming, number


@inline
def _extend(forest: Forest, chart: KBestChart, goal: int, distinct: bool, used: int) -> int:
    """Find the goal's next derivation. Return the number of records used, or NONE if too many."""
    derivations = chart.derivations
    chart.stack[0], depth = goal, 1
    while depth > 0:
        number = chart.stack[depth - 1]
        node = chart.nodes[number]
        if node.taken != NONE:
            waits_for = _tail_to_extend(forest, derivations, node.taken)
            if waits_for != NONE:
                chart.stack[depth] = waits_for
                depth += 1
                continue
            used = _add_candidates(forest, chart, number, used)
            if used == NONE:
                return NONE
        taken = node.heap
        if taken == NONE:
            derivations[node.last].next = NONE
            depth -= 1
            continue
        node.taken = taken
        children = derivations[taken].first_child, derivations[taken].second_child
        node.heap = _merge(derivations, children[0], children[1])
        if _is_new(chart, number, taken) or not distinct:
            derivations[node.last].next, node.last = taken, taken
            depth -= 1
    return used


@inline
def _tail_to_extend(forest: Forest, derivations: Array, taken: int) -> int:
    """A tail whose next derivation a neighbour of `taken` needs, if that is not yet known."""
    derivation = derivations[taken]
    edge = forest.edges[derivation.edge]
    if edge.right != NONE and derivations[derivation.right].next == _UNASKED:
        return edge.right
    if edge.left != NONE and derivations[derivation.left].next == _UNASKED:
        return edge.left
    return NONE


@inline
def _add_candidates(forest: Forest, chart: KBestChart, number: int, used: int) -> int:
    """Add the neighbours of the derivation last taken and, the first time, the other edges."""
    derivations, node = chart.derivations, chart.nodes[number]
    taken = derivations[node.taken]
    if node.taken == number:
        _is_new(chart, number, node.taken)
    node.taken = NONE
    while node.incoming != NONE:
        other = node.incoming
        if other != taken.edge:
            edge = forest.edges[other]
            used = _add_candidate(forest, chart, other, edge.left, edge.right, used)
        node.incoming = chart.siblings[other]
    # Stepping on the left only while the right is at its best reaches each pair once.
    if taken.right != NONE:
        right = derivations[taken.right].next
        if right != NONE:
            used = _add_candidate(forest, chart, taken.edge, taken.left, right, used)
    if taken.left != NONE and taken.right < forest.nodes:
        left = derivations[taken.left].next
        if left != NONE:
            used = _add_candidate(forest, chart, taken.edge, left, taken.right, used)
    return used


@inline
def _add_candidate(
    forest: Forest, chart: KBestChart, edge: int, left: int, right: int, used: int
) -> int:
    if used == NONE or used == forest.nodes + chart.candidates:
        return NONE
    _derive(forest, chart.derivations, used, edge, left, right)
    node = chart.nodes[forest.edges[edge].head]
    node.heap = _merge(chart.derivations, node.heap, used)
    return used + 1


@inline
def _score(derivations: Array, score: float, left: int, right: int) -> float:
    if left != NONE:
        score += derivations[left].score
    if right != NONE:
        score += derivations[right].score
    return score


@inline
def _derive(
    forest: Forest, derivations: Array, slot: int, edge: int, left: int, right: int
) -> None:
    """Record in `slot` the derivation by `edge` from the tails' derivations `left` and `right`."""
    new, side = derivations[slot], forest.edges[edge].side
    new.score = _score(derivations, forest.edges[edge].score, left, right)
    new.edge, new.left, new.right = edge, left, right
    new.next, new.first_child, new.second_child = _UNASKED, NONE, NONE
    new.words, new.edges = 0, 1
    clear(new)
    for position in range(forest.sides.offsets[side], forest.sides.offsets[side + 1]):
        symbol = forest.sides.values[position]
        if symbol >= 0:
            append_word(new, symbol)
            new.words += 1
        else:
            tail = derivations[left if symbol == LEFT else right]
            append_yield(new, tail)
            new.words += tail.words
            new.edges += tail.edges


@inline
def _is_new(chart: KBestChart, node: int, derivation: int) -> bool:
    """Whether the node has not had this yield before. From now on it has."""
    key = mix(mix(SEED, node), wide(chart.derivations[derivation].hash))
    entry = chart.seen[find(chart.seen, key)]
    new = entry.key == 0
    entry.key = key
    return new


@inline
def _merge(derivations: Array, one: int, other: int) -> int:
    """Merge two skew heaps and return the root."""
    if one == NONE or other == NONE:
        return max(one, other)
    if derivations[one].score < derivations[other].score:
        one, other = other, one
    root = one
    while other != NONE:
        parent = derivations[one]
        one, parent.second_child = parent.second_child, parent.first_child
        if one == NONE or derivations[one].score < derivations[other].score:
            one, other = other, one
        parent.first_child = one
    return root


@inline
def _write_out(forest: Forest, chart: KBestChart, top: int, best: Derivations, rank: int) -> bool:
    """Spell out a derivation, top down. False if it does not fit.

    A part waits in the cell of `edges` where its edge belongs; the same cell of `places` says
    where its first word belongs.
    """
    derivations, places, (scores, yields, edges) = chart.derivations, chart.places, best
    first, scores[rank] = edges.offsets[rank], derivations[top].score
    edges.offsets[rank + 1] = stop = first + derivations[top].edges
    yields.offsets[rank + 1] = yields.offsets[rank] + derivations[top].words
    if stop > min(len(edges.values), len(places)) or yields.offsets[rank + 1] > len(yields.values):
        return False
    edges.values[first], places[first] = top, yields.offsets[rank]
    for cell in range(first, stop):
        derivation = derivations[edges.values[cell]]
        edges.values[cell] = derivation.edge
        side, place, free = forest.edges[derivation.edge].side, places[cell], cell + 1
        for position in range(forest.sides.offsets[side], forest.sides.offsets[side + 1]):
            symbol = forest.sides.values[position]
            if symbol >= 0:
                yields.values[place] = symbol
                place += 1
            else:
                tail = derivation.left if symbol == LEFT else derivation.right
                edges.values[free], places[free] = tail, place
                free += derivations[tail].edges
                place += derivations[tail].words
    return True
