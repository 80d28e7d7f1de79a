"""Patterns: the sequences of a sentence's words and gaps that could be a rule's source side.

A pattern fixes the positions of its words. A gap at either end has no fixed outer edge, so that one
table look-up serves every span that the rule may cover (Lopez 2007).
"""

from typing import NamedTuple

import numpy as np

from dsmt.btu.settings import RuleSettings
from dsmt.btu.table import FIRST_GAP
from dsmt.core.compile import inline, routine
from dsmt.core.hashing import SEED, mix
from dsmt.core.ragged import Array, Ragged, Record
from dsmt.core.rows import row_of

OPEN = -1  # the outer edge of a gap at either end of a pattern
PATTERN = np.dtype(
    [
        ("key", np.int64),  # the fingerprint of its symbols
        ("start", np.int32),  # from its first word to its last
        ("stop", np.int32),
        ("first_start", np.int32),  # the spans of its gaps, if it has any
        ("first_stop", np.int32),
        ("second_start", np.int32),
        ("second_stop", np.int32),
        ("symbols", np.int16),
        ("gaps", np.int16),
        ("opens_left", np.bool_),
        ("opens_right", np.bool_),
    ],
    align=True,
)


class Shape(NamedTuple):
    """The `RuleSettings` that kernels read."""

    max_symbols: int
    max_gaps: int
    max_span: int
    min_links: int
    tight: bool


def shape_of(settings: RuleSettings) -> Shape:
    return Shape(*(getattr(settings, field) for field in Shape._fields))


def pattern_buffer(shape: Shape, length: int) -> Array:
    """Room for the patterns that begin at one word of a sentence of `length` words."""
    symbols, span = shape.max_symbols, min(shape.max_span, length)
    two_inner_gaps = (max(symbols - 4, 0) + 1) ** 3 * span**2 // 6
    return np.empty(4 * symbols + 2 * symbols**2 * span + two_inner_gaps, PATTERN)


def word_positions(pattern: tuple[int, ...]) -> list[int]:
    """Where the words of a `PATTERN`, given as a tuple, stand. For Python only."""
    _, start, stop, first_start, first_stop, second_start, second_stop, _, gaps, *_ = pattern
    spans = [range(first_start, first_stop), range(second_start, second_stop)][:gaps]
    return [place for place in range(start, stop) if not any(place in span for span in spans)]


def pattern_keys(sentences: Ragged, shape: Shape) -> Array:
    """The fingerprints of all the sentences' patterns."""
    patterns = pattern_buffer(shape, int(sentences.lengths.max(initial=0)))
    keys = np.empty(_list_keys(np.empty(0, np.int64), patterns, sentences, shape), np.int64)
    _list_keys(keys, patterns, sentences, shape)
    return keys


@routine
def patterns_from(patterns: Array, words: Array, start: int, shape: Shape) -> int:
    """List the patterns whose first word is at `start`, and return how many there are.

    The list is also the agenda: each pattern is extended by a word, a gap, or a gap and a word.
    """
    bare = patterns[0]
    bare.key, bare.start, bare.symbols, bare.gaps = SEED, start, 0, 0
    bare.opens_left = bare.opens_right = False
    count, done = 1, 0
    if start > 0 and shape.max_span > 1 and _has_room(bare, 1, shape):
        _add_gap(patterns, count, bare, OPEN, start).opens_left = True
        count += 1
    for pattern in patterns[:count]:
        _add_word(pattern, words, start)
    while done < count:
        pattern = patterns[done]
        done += 1
        reach = min(start - pattern.opens_left + shape.max_span, len(words))
        if pattern.opens_right or pattern.stop >= reach or pattern.symbols == shape.max_symbols:
            continue
        patterns[count] = pattern
        _add_word(patterns[count], words, pattern.stop)
        count += 1
        if _has_room(pattern, 0, shape):
            _add_gap(patterns, count, pattern, pattern.stop, OPEN).opens_right = True
            count += 1
        for position in range(pattern.stop + 1, reach if _has_room(pattern, 1, shape) else 0):
            _add_word(_add_gap(patterns, count, pattern, pattern.stop, position), words, position)
            count += 1
    return count


@inline
def covers(pattern: Record, start: int, stop: int) -> bool:
    """Whether a pattern can stretch over exactly the words ``start:stop``."""
    on_left = start < pattern.start if pattern.opens_left else start == pattern.start
    return on_left & (stop > pattern.stop if pattern.opens_right else stop == pattern.stop)


@inline
def gap_span(pattern: Record, gap: int, start: int, stop: int) -> tuple[int, int]:
    """The words in gap 0 or 1 of a pattern that covers ``start:stop``."""
    left = pattern.second_start if gap else pattern.first_start
    right = pattern.second_stop if gap else pattern.first_stop
    return start if left == OPEN else left, stop if right == OPEN else right


@inline
def position_of(pattern: Record, symbol: int) -> int:
    """The sentence position of the word that is the pattern's symbol number `symbol`."""
    position = pattern.start + symbol - pattern.opens_left
    for gap in range(pattern.opens_left, pattern.gaps):
        start, stop = gap_span(pattern, gap, 0, 0)
        if position > start:
            position += stop - start - 1
    return position


@inline
def gap_bits(pattern: Record) -> int:
    """The words in a pattern's inner gaps, as a bit set in which bit 0 is its first word."""
    bits = 0
    for gap in range(pattern.opens_left, pattern.gaps - pattern.opens_right):
        start, stop = gap_span(pattern, gap, 0, 0)
        bits |= (1 << stop - pattern.start) - (1 << start - pattern.start)
    return bits


@inline
def word_bits(pattern: Record) -> int:
    """The pattern's own words, as a bit set in which bit 0 is its first word."""
    return ((1 << pattern.stop - pattern.start) - 1) & ~gap_bits(pattern)


@inline
def _has_room(pattern: Record, words: int, shape: Shape) -> bool:
    """Whether a gap and then `words` words may be added."""
    return pattern.gaps < shape.max_gaps and pattern.symbols + 1 + words <= shape.max_symbols


@inline
def _add_word(pattern: Record, words: Array, position: int) -> None:
    pattern.key, pattern.stop = mix(pattern.key, words[position]), position + 1
    pattern.symbols += 1


@inline
def _add_gap(patterns: Array, slot: int, shorter: Record, start: int, stop: int) -> Record:
    patterns[slot] = shorter
    pattern = patterns[slot]
    if pattern.gaps == 0:
        pattern.first_start, pattern.first_stop = start, stop
    else:
        pattern.second_start, pattern.second_stop = start, stop
    pattern.key = mix(pattern.key, FIRST_GAP - pattern.gaps)
    pattern.symbols += 1
    pattern.gaps += 1
    return pattern


@routine
def _list_keys(keys: Array, patterns: Array, sentences: Ragged, shape: Shape) -> int:
    """Count the patterns, and keep their keys if they fit."""
    count = 0
    for sentence in range(len(sentences.offsets) - 1):
        words = row_of(sentences, sentence)
        for start in range(len(words)):
            for pattern in patterns[: patterns_from(patterns, words, start, shape)]:
                if count < len(keys):
                    keys[count] = pattern.key
                count += 1
    return count
