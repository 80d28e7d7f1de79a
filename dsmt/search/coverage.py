"""Which source words are translated, what moving among them scores, and what the rest may score.

Coverage is the first untranslated position, the *gap*, and a bit mask relative to it. The
distortion limit keeps all covered words beyond the gap within one machine word, so sentences may
have any length.
"""

from typing import NamedTuple

import numpy as np

from dsmt.btu.table import ENTERING, JUMP_LEFT, JUMP_RIGHT, LEAVING, MONOTONE, SWAP
from dsmt.core.compile import inline, routine
from dsmt.core.machine import leading_zeros, trailing_zeros
from dsmt.core.ragged import Array, Record
from dsmt.features.dense import Ledger, score_distortion
from dsmt.features.sites import Scene, fire_move, fire_skip, has_site
from dsmt.features.templates import SKIP
from dsmt.features.weights import prefetch_weights, total_weight
from dsmt.search.forest import NONE
from dsmt.search.options import Options

# Returning to a gap costs in orientation scores. Only this share of that is charged early, since a
# better option may avoid it.
_RETURN = 0.3


class Moves(NamedTuple):
    """One sentence's scores that depend on source positions alone."""

    limit: int
    hierarchical: bool
    swaps_only: bool
    distortion: float  # the weight of one word jumped
    jumps: Array  # [previous stop, limit + jump]
    skips: Array  # [skipped, d]: the score of translating the next d - 1 words ahead of it
    holes: Array  # [start, length]: the best that a hole of up to `limit` words may score
    tails: Array  # [start]: the same for the rest of the sentence
    returns: Array  # [gap]: what the orientations may lose by coming back to it
    early_end: float  # what the LMs may lose if the last word is not translated last


def score_moves(
    options: Options,
    scene: Scene,
    ledger: Ledger,
    sparse: Array,
    limit: int,
    hierarchical: bool,
    swaps_only: bool,
    early_end: float,
) -> Moves:
    length = len(options.best)
    moves = Moves(
        limit,
        hierarchical,
        swaps_only,
        -float(ledger.weights[ledger.slots.distortion]),
        np.empty((length + 1, 2 * limit + 1)),
        np.empty((length, limit + 1)),
        np.empty((length + 1, limit + 1)),
        np.empty(length + 1),
        np.empty(length),
        early_end,
    )
    _score_moves(moves, options, scene, ledger, sparse)
    return moves


@routine
def _score_moves(
    moves: Moves, options: Options, scene: Scene, ledger: Ledger, sparse: Array
) -> None:
    length, limit, keys = len(options.best), moves.limit, scene.keys
    for stop in range(length + 1):
        for start in range(max(0, stop - limit), min(length, stop + limit) + 1):
            count = fire_move(scene, stop, start, 0)
            prefetch_weights(sparse, keys, 0, count)
            score = total_weight(sparse, keys, 0, count, 0)
            score += score_distortion(ledger, stop, start, length)
            moves.jumps[stop, limit + start - stop] = score
    for skipped in range(length if has_site(scene.templates, SKIP) else 0):
        total = 0.0
        for distance in range(1, min(limit, length - skipped) + 1):
            moves.skips[skipped, distance] = total
            if skipped + distance < length:
                count = fire_skip(scene, skipped, skipped + distance, 0)
                prefetch_weights(sparse, keys, 0, count)
                total += total_weight(sparse, keys, 0, count, 0)
    _estimate_future(moves, options.records, options.best)
    for gap in range(length):
        ways = options.orientations[options.best[gap, 1]]
        back = max(ways[ENTERING, SWAP], ways[ENTERING, JUMP_LEFT]) + ways[LEAVING, JUMP_RIGHT]
        moves.returns[gap] = _RETURN * (back - ways[ENTERING, MONOTONE] - ways[LEAVING, MONOTONE])


@inline
def _estimate_future(moves: Moves, records: Array, best: Array) -> None:
    """The best segmentation of every span that can be left untranslated (Koehn 2004)."""
    length = len(best)
    for start in range(length, -1, -1):
        moves.tails[start] = 0.0 if start == length else -np.inf
        for size in range(moves.limit + 1):
            moves.holes[start, size] = 0.0 if size == 0 else -np.inf
        for first in range(1, min(best.shape[1] - 1, length - start) + 1):
            if best[start, first] == NONE:
                continue
            score = records[best[start, first]].estimate
            moves.tails[start] = max(moves.tails[start], score + moves.tails[start + first])
            for size in range(first, moves.limit + 1):
                rest = moves.holes[start + first, size - first]
                moves.holes[start, size] = max(moves.holes[start, size], score + rest)


@inline
def bits(first: int, stop: int) -> int:
    return (1 << stop) - (1 << first)


@inline
def is_covered(node: Record, position: int) -> bool:
    offset = position - node.gap
    return offset < 0 or (offset < 63 and node.mask >> offset & 1 == 1)


@inline
def cover(node: Record, start: int, stop: int) -> tuple[int, int]:
    """The gap and mask after translating ``[start, stop)`` as well."""
    mask = node.mask | bits(start - node.gap, stop - node.gap)
    closed = trailing_zeros(~mask)
    return node.gap + closed, mask >> closed


@inline
def future_after(moves: Moves, node: Record, start: int, stop: int) -> float:
    """The node's future score once ``[start, stop)`` is cut out of the hole that it lies in."""
    before, after = node.mask & bits(0, start - node.gap), node.mask >> (stop - node.gap)
    opens = node.gap + 64 - leading_zeros(before)
    future = node.future + moves.holes[opens, start - opens]
    if after == 0:
        return future - moves.tails[opens] + moves.tails[stop]
    closes = stop + trailing_zeros(after)
    return future - moves.holes[opens, closes - opens] + moves.holes[stop, closes - stop]


@inline
def reordering_owed(moves: Moves, gap: int, mask: int, covered: int, stop: int) -> float:
    """What is still to pay: back to the gap, then over what is covered (Moore and Quirk 2007)."""
    if mask == 0:
        return moves.distortion * abs(stop - gap) if gap < len(moves.returns) else 0.0
    left = len(moves.returns) - gap
    at_the_end = leading_zeros(~(mask << (64 - left))) if left < 64 else 0
    distance = abs(stop - gap) + covered - gap - at_the_end
    return moves.distortion * distance + moves.returns[gap] + moves.early_end * (at_the_end > 0)


@inline
def skip_score(moves: Moves, node: Record, start: int, stop: int) -> float:
    score = 0.0
    for skipped in range(node.gap, start):
        if not is_covered(node, skipped):
            score += moves.skips[skipped, stop - skipped] - moves.skips[skipped, start - skipped]
    return score


@inline
def orientation_of(hierarchical: bool, node: Record, previous: Record, option: Record) -> int:
    """How `option` lies to the `previous` one, or to the block that it ends.

    Galley and Manning's (2008) block is approximated by the covered words (Cherry et al. 2012).
    """
    if option.start >= previous.stop:
        between = bits(max(previous.stop - node.gap, 0), option.start - node.gap)
        touches = node.mask & between == between if hierarchical else option.start == previous.stop
        return MONOTONE if touches else JUMP_RIGHT
    between = bits(option.stop - node.gap, previous.stop - node.gap)
    touches = node.mask & between == between if hierarchical else option.stop == previous.start
    return SWAP if touches else JUMP_LEFT
