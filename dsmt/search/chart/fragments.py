"""Scoring words whose left context is not yet known.

A fragment is some target words, walked through an LM from the empty context. Words put before it
change only the first few steps: once the state has forgotten the first word, the rest of the walk
is the same in any context. So a fragment keeps those steps and its last state, and fragments that
agree in both are interchangeable (Heafield et al. 2011).
"""

from typing import NamedTuple

import numpy as np

from dsmt.core.compile import inline, wide
from dsmt.core.hashing import SEED, mix
from dsmt.core.ragged import Array, Record
from dsmt.lm.automaton import EMPTY, advance

FRAGMENT = np.dtype(
    [
        ("signature", np.int64),  # of the tokens that left context could score differently
        ("first", np.int32),  # its steps are steps[first:stop]
        ("stop", np.int32),
        ("state", np.int32),
        ("is_open", np.int32),  # whether the state still holds every token
    ]
)
STEP = np.dtype([("token", np.int32), ("state", np.int32), ("score", np.float64)])


class Walks(NamedTuple):
    """The steps of all fragments, which share them where they can."""

    steps: Array  # STEP
    used: Array  # int64 [1]


@inline
def begin(fragment: Record, state: int, is_open: bool) -> None:
    """Make a fragment of no words."""
    fragment.signature, fragment.first, fragment.stop = SEED, 0, 0
    fragment.state, fragment.is_open = state, is_open


@inline
def append_token(fragment: Record, token: int, walks: Walks, cells: Array, base: int) -> float:
    """Add a token to a fragment and return its log probability."""
    before = wide(fragment.state)
    score, state = advance(cells, base, before, token)
    fragment.state = state
    if fragment.is_open:
        step = _new_step(fragment, walks)
        step.token, step.state, step.score = token, state, score
        fragment.is_open = _depth(cells, base, state) == fragment.stop - fragment.first
        if fragment.is_open or not _backs_off(cells, base, before, token, score):
            fragment.signature = mix(fragment.signature, token)
    return score


@inline
def append_fragment(
    fragment: Record, other: Record, walks: Walks, cells: Array, base: int
) -> float:
    """Add `other` to a fragment. Return by how much its log probability changes there."""
    change, settled = 0.0, not other.is_open
    for position in range(other.first, other.stop):
        step = walks.steps[position]
        change += append_token(fragment, wide(step.token), walks, cells, base) - step.score
        if fragment.state == step.state:  # the context has ceased to matter
            settled = True
            break
    if settled:
        fragment.state, fragment.is_open = other.state, False
    return change


@inline
def signature_of(fragment: Record) -> int:
    return mix(fragment.signature, wide(fragment.state) << 32 | fragment.is_open << 31)


@inline
def _new_step(fragment: Record, walks: Walks) -> Record:
    """One more step for a fragment, whose others are first copied to the end of those in use."""
    used = walks.used[0]
    if fragment.stop != used:
        first = used
        for position in range(fragment.first, fragment.stop):
            walks.steps[used] = walks.steps[position]
            used += 1
        fragment.first = first
    fragment.stop = walks.used[0] = used + 1
    return walks.steps[used]


@inline
def _depth(cells: Array, base: int, state: int) -> int:
    """How many tokens a state remembers."""
    depth = 0
    while state != EMPTY:
        state, depth = wide(cells[base + state].next), depth + 1
    return depth


@inline
def _backs_off(cells: Array, base: int, state: int, token: int, score: float) -> bool:
    """Whether `score` came by backing off from `state`.

    Then no longer context has seen the token either: one only adds back-off weights, which are
    the same for all such tokens.
    """
    if state == EMPTY:
        return False
    header = cells[base + state]
    shorter, _ = advance(cells, base, wide(header.next), token)
    return abs(header.score + shorter - score) < 1e-9
