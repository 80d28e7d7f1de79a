"""A trie of n-grams: the form in which estimated and ARPA models are turned into automata.

Level n holds the n-grams, grouped by context (all words but the last) in the order of level n - 1.
Level 0 is the empty context alone, and is not stored. Level 1 has one entry for every word id.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from dsmt.core.compile import routine
from dsmt.core.errors import DsmtError
from dsmt.core.ragged import Array, ranges
from dsmt.lm.automaton import CELL, EMPTY, PASSED, home_slot
from dsmt.text.vocabulary import START

ABSENT = -1  # the word of a unigram entry that the model lacks
MAX_CELLS = np.iinfo(np.int32).max


class Level(NamedTuple):
    # For each context, that is, each entry of the level below:
    fanout: Array  # int32: how many n-grams extend it
    backoff: Array  # float32: natural log
    # For each n-gram:
    word: Array  # int32: its last word
    suffix: Array  # int32: the entry below that is the n-gram without its first word
    score: Array  # float32: natural log probability


class Ngrams(NamedTuple):
    """The n-grams of one order, as an ARPA file lists them."""

    words: Array  # int32 [n-grams, n]
    score: Array  # float32: natural log probability
    backoff: Array  # float32: natural log


def build_automaton(levels: list[Level]) -> Array:
    """The cells of a model. Empties `levels` as it goes, to free their memory."""
    free = 1 + len(levels[0].word)
    size = free + sum(map(_cells_needed, levels[1:]))
    if size > MAX_CELLS:
        raise DsmtError("A language model can hold a billion n-grams. Lower its order or prune it.")
    cells = np.zeros(size, CELL)
    context_states = np.array([EMPTY], np.int32)
    for order in range(1, len(levels) + 1):
        level = levels.pop(0)
        # An n-gram leads to its suffix's state, unless it needs a state of its own as a context.
        states = context_states[level.suffix]
        if levels:
            free = _open_states(cells, free, levels[0], states)
        if order == 1:
            cells[EMPTY] = len(level.word), 0, states[START]
            table = cells[1 : 1 + len(level.word)]
            table["key"], table["score"], table["next"] = 2 * (level.word + 1), level.score, states
        else:
            _add_arcs(cells, context_states, level, states)
        context_states = states
    return cells


def _cells_needed(level: Level) -> int:
    """Two for each arc, and two for each context that has a back-off but no arcs."""
    return 2 * (len(level.word) + int(np.count_nonzero((level.fanout == 0) & (level.backoff != 0))))


@routine
def _open_states(cells: Array, free: int, level: Level, states: Array) -> int:
    """Give each context that needs a state a header, from cell `free` on; record it in `states`."""
    for context in range(len(states)):
        if level.fanout[context] > 0 or level.backoff[context] != 0:
            header = cells[free]
            header.key = max(2 * level.fanout[context] - 1, 1)
            header.score = level.backoff[context]
            header.next = states[context]
            states[context] = free
            free += 1 + header.key
    return free


@routine
def _add_arcs(cells: Array, context_states: Array, level: Level, states: Array) -> None:
    first = 0
    for context in range(len(context_states)):
        table, size = context_states[context] + 1, 2 * level.fanout[context] - 1
        for ngram in range(first, first + level.fanout[context]):
            slot = home_slot(np.int64(level.word[ngram]), size)
            while cells[table + slot].key != 0:
                cells[table + slot].key |= PASSED
                slot = slot + 1 if slot + 1 < size else 0
            arc = cells[table + slot]
            arc.key = 2 * (level.word[ngram] + 1)
            arc.score = level.score[ngram]
            arc.next = states[ngram]
        first += level.fanout[context]


def ngrams_of(cells: Array) -> Iterator[Ngrams]:
    """The n-grams of a model, order by order, found by a breadth-first walk."""
    states, contexts = np.array([EMPTY]), np.empty((1, 0), np.int32)
    while len(states):
        sizes = cells["key"][states].astype(np.int64)
        slots = ranges(states + 1, sizes)
        taken = cells["key"][slots] != 0
        arcs = cells.take(slots[taken])
        words = np.empty((len(arcs), contexts.shape[1] + 1), np.int32)
        words[:, :-1] = contexts.repeat(np.add.reduceat(taken, np.cumsum(sizes) - sizes), axis=0)
        words[:, -1] = (arcs["key"] >> 1) - 1
        # States are laid out by length, so an arc that leads past these tables is a longer context.
        is_context = arcs["next"] > slots.max()
        yield Ngrams(words, arcs["score"].copy(), cells["score"][arcs["next"]] * is_context)
        states, contexts = arcs["next"][is_context], words[is_context]
