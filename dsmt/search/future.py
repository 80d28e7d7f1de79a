"""What a sentence's source positions score: the moves between them, and the future cost.

The future cost of a hypothesis assumes that it is completed in the plainest way. Each stretch of
untranslated words gets its best segmentation (Koehn 2004), with every option in the orientation
that suits it best. To that is added a *detour* for each jump that is then needed: back to the first
gap, and over each translated stretch (Moore and Quirk 2007). A detour counts the distortion, the
orientations and the sparse features of the jump.
"""

from typing import NamedTuple

import numpy as np

from dsmt.btu.table import ENTERING, JUMP_LEFT, JUMP_RIGHT, LEAVING, MONOTONE, ORIENTATIONS, SWAP
from dsmt.core.compile import inline
from dsmt.core.machine import leading_zeros, trailing_zeros
from dsmt.core.ragged import Array, Record
from dsmt.features.dense import Ledger, score_distortion
from dsmt.features.sites import Scene, fire_move, fire_skip, templates_at
from dsmt.features.templates import MOVE, SKIP
from dsmt.features.weights import prefetch_weights, total_weight
from dsmt.search.coverage import bits, is_covered
from dsmt.search.forest import NONE
from dsmt.search.options import FIRST_OPTION, Options

_WAYS = len(ORIENTATIONS)
# An option may be chosen for its orientation. This share of what it loses otherwise is charged.
_REGRET = 0.5
# A jump that is worth making usually finds a better context, so its orientations count for less.
_TURN = 0.6


class Moves(NamedTuple):
    limit: int
    hierarchical: bool
    swaps_only: bool
    jumps: Array  # [previous stop, limit + jump]
    detours: Array  # the same: what a jump is expected to score, less what no jump would
    skips: Array  # [skipped, d]: the score of translating the next d - 1 words ahead of it
    holes: Array  # [start, length]: the best that a hole of up to `limit` words may score
    heads: Array  # [stop]: the same for the sentence up to there
    tails: Array  # [start]: and for the rest of it
    turns: Array  # [position, ENTERING or LEAVING, orientation]: its score there, less the best's

    @classmethod
    def empty(cls, length: int, limit: int, hierarchical: bool, swaps_only: bool) -> Moves:
        """With room for a sentence of up to `length` words."""
        return cls(
            limit=limit,
            hierarchical=hierarchical,
            swaps_only=swaps_only,
            jumps=np.empty((length + 1, 2 * limit + 1)),
            detours=np.empty((length + 1, 2 * limit + 1)),
            skips=np.empty((length + 1, limit + 1)),
            holes=np.empty((length + 1, limit + 1)),
            heads=np.empty(length + 1),
            tails=np.empty(length + 1),
            turns=np.empty((length + 1, 2, _WAYS)),
        )


@inline
def score_moves(moves: Moves, length: int, scene: Scene, ledger: Ledger, sparse: Array) -> None:
    """Fill in the jumps and the skips. The weights of a whole row are fetched together."""
    limit, keys = moves.limit, scene.keys
    of_jump, of_skip = templates_at(scene.templates, MOVE), templates_at(scene.templates, SKIP)
    for stop in range(length + 1):
        first, last, count = max(0, stop - limit), min(length, stop + limit), 0
        for start in range(first, last + 1 if of_jump else first):
            count = fire_move(scene, stop, start, count)
        for position in range(stop + 1, min(last + 1, length) if of_skip else 0):
            count = fire_skip(scene, stop, position, count)
        prefetch_weights(sparse, keys, 0, count)
        read, skipped = 0, 0.0
        for start in range(first, last + 1):
            score = score_distortion(ledger, stop, start, length)
            score += total_weight(sparse, keys, read, read + of_jump, 0)
            moves.jumps[stop, limit + start - stop], read = score, read + of_jump
        for distance in range(1, last - stop + 1):
            moves.skips[stop, distance] = skipped
            skipped += total_weight(sparse, keys, read, min(read + of_skip, count), 0)
            read += of_skip


@inline
def estimate_future(moves: Moves, options: Options, early_end: float) -> None:
    """`early_end` is what the LMs may lose if the last word is not translated last."""
    _segment(moves, options)
    _estimate_turns(moves, options)
    length, limit, turns = len(options.best), moves.limit, moves.turns
    for start in range(length + 1):
        onwards, back = moves.jumps[start, limit], -np.inf
        for stop in range(max(0, start - limit), start):
            score = moves.jumps[stop, limit + start - stop] - onwards
            if start == length:
                score += early_end
            elif not moves.hierarchical:
                turn = turns[stop, LEAVING, JUMP_RIGHT] + turns[start, ENTERING, JUMP_RIGHT]
                score += _TURN * turn
            moves.detours[stop, limit + start - stop] = score
        moves.detours[start, limit] = 0.0
        for stop in range(min(length, start + limit), start, -1):  # it may also return later
            turn = max(
                turns[stop, LEAVING, SWAP] + turns[start, ENTERING, SWAP],
                turns[stop, LEAVING, JUMP_LEFT] + turns[start, ENTERING, JUMP_LEFT],
            )
            back = max(back, moves.jumps[stop, limit + start - stop] - onwards + _TURN * turn)
            moves.detours[stop, limit + start - stop] = back


@inline
def best_way(orientations: Array, option: int, direction: int) -> float:
    best = orientations[option, direction, MONOTONE]
    for way in range(1, _WAYS):
        best = max(best, orientations[option, direction, way])
    return best


@inline
def _segment(moves: Moves, options: Options) -> None:
    """The best segmentation of every span that can be left untranslated."""
    best, length = options.best, len(options.best)
    for start in range(length, -1, -1):
        widest = min(moves.limit, length - start)
        moves.tails[start] = 0.0 if start == length else -np.inf
        moves.heads[start] = 0.0 if start == 0 else -np.inf
        for size in range(widest + 1):
            moves.holes[start, size] = 0.0 if size == 0 else -np.inf
        for first in range(1, min(best.shape[1] - 1, length - start) + 1):
            if best[start, first] == NONE:
                continue
            score = options.records[best[start, first]].estimate
            moves.tails[start] = max(moves.tails[start], score + moves.tails[start + first])
            for size in range(first, widest + 1):
                rest = moves.holes[start + first, size - first]
                moves.holes[start, size] = max(moves.holes[start, size], score + rest)
    for option in range(FIRST_OPTION, len(options.records)):
        record = options.records[option]
        score = moves.heads[record.start] + record.estimate
        moves.heads[record.stop] = max(moves.heads[record.stop], score)


@inline
def _estimate_turns(moves: Moves, options: Options) -> None:
    """At each position, the best that any option there can do for each orientation."""
    heads, tails, turns = moves.heads, moves.tails, moves.turns
    for position in range(len(options.best) + 1):
        for way in range(_WAYS):
            turns[position, ENTERING, way] = turns[position, LEAVING, way] = -np.inf
    for option in range(FIRST_OPTION, len(options.records)):
        record, ways = options.records[option], options.orientations
        through = heads[record.start] + record.estimate + tails[record.stop]
        for direction, at in ((ENTERING, record.start), (LEAVING, record.stop)):
            base = _REGRET * (through - heads[at] - tails[at]) - best_way(ways, option, direction)
            for way in range(1, _WAYS):
                score = base + ways[option, direction, way]
                turns[at, direction, way] = max(turns[at, direction, way], score)


@inline
def future_after(moves: Moves, node: Record, start: int, stop: int) -> float:
    """The score of the node's holes and tail, once ``[start, stop)`` is cut out of one."""
    before, after = node.mask & bits(0, start - node.gap), node.mask >> (stop - node.gap)
    opens = node.gap + 64 - leading_zeros(before)
    future = node.future + moves.holes[opens, start - opens]
    if after == 0:
        return future - moves.tails[opens] + moves.tails[stop]
    closes = stop + trailing_zeros(after)
    return future - moves.holes[opens, closes - opens] + moves.holes[stop, closes - stop]


@inline
def detours_owed(moves: Moves, gap: int, mask: int, stop: int) -> float:
    """From `stop` to the gap, and then over each translated stretch."""
    owed, position = moves.detours[stop, moves.limit + gap - stop], gap
    while mask:
        hole = trailing_zeros(mask)
        stretch = trailing_zeros(~(mask >> hole))
        owed += moves.detours[position + hole, moves.limit + stretch]
        position, mask = position + hole + stretch, mask >> hole >> stretch
    return owed


@inline
def skip_score(moves: Moves, node: Record, start: int, stop: int) -> float:
    score = 0.0
    for skipped in range(node.gap, start):
        if not is_covered(node, skipped):
            score += moves.skips[skipped, stop - skipped] - moves.skips[skipped, start - skipped]
    return score
