"""A back-off n-gram model as an automaton: a state and a word in, a score and a state out.

A state stands for the shortest context that can affect later scores, so that hypotheses recombine
as early as possible (Heafield 2011). A model is one array of `CELL`. A state is the offset of a
header cell, followed by a hash table of that state's arcs, so a failed look-up and its back-off
usually read one cache line. Offsets are relative to the model's first cell, so models can be
concatenated.

            key                         score               next
    header  cells in the table          log back-off        the state to back off to
    arc     2 * (word + 1) + PASSED     log probability     the state after the word

The hash tables are half full, with linear probing. `PASSED` marks a cell that an insertion probed
past, so most misses end at the first probe (Amble and Knuth 1974). The table of `EMPTY` is indexed
directly by word. That state never backs off, so its header's `next` holds the state after ``<s>``.
"""

from typing import Any

import numpy as np

from dsmt.core.compile import inline, wide
from dsmt.core.machine import prefetch
from dsmt.core.ragged import Array
from dsmt.text.vocabulary import UNKNOWN

CELL = np.dtype([("key", np.uint32), ("score", np.float32), ("next", np.int32)])
EMPTY = 0  # the state of the empty context
PASSED = 1
MAX_ORDER = 32

_GOLDEN_RATIO = 0x9E3779B1  # of 2 ** 32


@inline
def start_state(cells: Array, base: int) -> int:
    """The state after ``<s>`` of the model that begins at ``cells[base]``."""
    return wide(cells[base].next)


@inline
def advance(cells: Array, base: int, state: int, word: int) -> tuple[float, int]:
    """The natural log probability of `word` in `state`, and the state after it.

    Any non-negative id that the model lacks counts as `UNKNOWN`.
    """
    # Unsigned indices skip Numba's test for negative ones.
    token, context, backoff = wide(word), wide(state), 0.0
    while True:
        while context != EMPTY:
            header = cells[np.uint64(base + context)]
            slot = home_slot(token, header.key)
            while True:
                arc = cells[np.uint64(base + context + 1 + slot)]
                if word_of(arc.key) == token:
                    return backoff + arc.score, wide(arc.next)
                if not arc.key & PASSED:
                    break
                slot = slot + 1 if slot + 1 < header.key else 0
            backoff += header.score
            context = wide(header.next)
        arc = cells[
            np.uint64(base + 1 + (token if token < cells[np.uint64(base)].key else UNKNOWN))
        ]
        if word_of(arc.key) == token:
            return backoff + arc.score, wide(arc.next)
        # Longer n-grams may end in <unk> too, so start again.
        token, context, backoff = wide(UNKNOWN), wide(state), 0.0


@inline
def prefetch_arc(cells: Array, base: int, state: int, word: int) -> None:
    """Prefetch the cell that `advance` will read first, so that several cache misses overlap."""
    header = cells[np.uint64(base + state)]
    prefetch(cells, base + state + 1 + home_slot(wide(word), header.key))
    prefetch(cells, base + header.next)


@inline
def home_slot(word: Any, size: int) -> int:
    """Where the search for `word` begins in a table of `size` cells."""
    return (((word * _GOLDEN_RATIO) & 0xFFFFFFFF) * wide(size)) >> 32


@inline
def word_of(key: int) -> int:
    """The word of an arc; -1 for a free cell."""
    return (wide(key) >> 1) - 1


def known_words(cells: Array) -> Array:
    """The sorted ids of the model's words, including the reserved ones."""
    keys = cells["key"][1 : 1 + cells["key"][EMPTY]]
    return np.flatnonzero(keys)
