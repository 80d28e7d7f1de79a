"""Parsing lines of Moses' phrase table and reordering table, which look like these:

    das haus ||| the house ||| 0.8 0.3 0.7 0.4 ||| 0-0 1-1 ||| 10 12 8
    das haus ||| the house ||| 0.6 0.2 0.2 0.6 0.2 0.2

The word alignment and the counts (of the target, the source and the pair) are optional. A table has
millions of lines, so compiled code parses them as UTF-8 bytes.
"""

from typing import NamedTuple

import numpy as np

from dsmt.align.links import LINK, MAX_SENTENCE_LENGTH
from dsmt.core.compile import inline, routine, wide
from dsmt.core.hashing import fingerprint_of
from dsmt.core.ragged import Array, Ragged
from dsmt.core.scanning import NEWLINE, next_field, parse_digits, parse_number

SOUND, BAD_COLUMNS, TOO_LONG, BAD_NUMBER, BAD_SCORE_COUNT, BAD_LINK = range(6)
SOURCE, TARGET, SCORES, LINKS, COUNTS = range(5)  # the columns
WORD = np.dtype([("key", np.int64), ("start", np.int64), ("stop", np.int64)])

_BAR, _HYPHEN = b"|-"
_LARGEST = float(np.finfo(np.float32).max)


class Lines(NamedTuple):
    """Parsed lines, one to a row. A blank line gives a row without words."""

    sources: Ragged  # WORD
    targets: Ragged
    links: Ragged  # LINK, sorted and without repeats
    scores: Array  # [line, score]
    counts: Array  # [line, target or source or pair]
    columns: Array  # [column, start or stop], of the line last parsed

    @classmethod
    def empty(cls, text: Array, lines: int, scores: int) -> Lines:
        """Arrays large enough for any lines that `text` could hold."""
        sources, targets, links = (
            Ragged(np.empty(len(text) // 2 + 1, kind), np.zeros(lines + 1, np.int64))
            for kind in (WORD, WORD, LINK)
        )
        numbers = np.ones((lines, scores)), np.ones((lines, 3))
        return cls(sources, targets, links, *numbers, np.empty((COUNTS + 1, 2), np.int64))


@routine
def parse_lines(text: Array, lines: Lines) -> tuple[int, int, int]:
    """Fill `lines`. Return the first error's kind, line and column."""
    start, columns = wide(0), lines.columns
    for line in range(len(lines.scores)):
        found, start = _find_columns(text, start, columns)
        sources = _parse_words(text, columns[SOURCE], lines.sources, line)
        targets = _parse_words(text, columns[TARGET], lines.targets, line)
        is_blank = found == 1 and sources == 0
        if found <= SCORES and not is_blank:
            return BAD_COLUMNS, line, SOURCE
        if max(sources, targets) > MAX_SENTENCE_LENGTH:
            return TOO_LONG, line, SOURCE
        scores = _parse_numbers(text, columns[SCORES], lines.scores[line])
        if scores < 0:
            return BAD_NUMBER, line, SCORES
        if scores != lines.scores.shape[1] and not is_blank:
            return BAD_SCORE_COUNT, line, SCORES
        if _parse_numbers(text, columns[COUNTS], lines.counts[line]) < 0:
            return BAD_NUMBER, line, COUNTS
        if not _parse_links(text, columns[LINKS], lines.links, line, sources, targets):
            return BAD_LINK, line, LINKS
    return SOUND, 0, 0


@inline
def _find_columns(text: Array, at: int, columns: Array) -> tuple[int, int]:
    """Return how many columns the line has, and where the next starts. Missing ones are empty."""
    found, start = 0, at
    while True:
        ends = text[at] == NEWLINE
        if ends or (text[at] == _BAR and text[at + 1] == _BAR and text[at + 2] == _BAR):
            if found < len(columns):
                columns[found, 0], columns[found, 1] = start, at
            found, at, start = found + 1, at + (0 if ends else 2), at + 3
        if ends:
            for column in range(found, len(columns)):
                columns[column, 0] = columns[column, 1] = at
            return found, at + 1
        at += 1


@inline
def _parse_words(text: Array, column: Array, words: Ragged, line: int) -> int:
    place = words.offsets[line]
    start, stop = next_field(text, column[0], column[1])
    while start < stop:
        word = words.values[place]
        word.key, word.start, word.stop = fingerprint_of(text, start, stop), start, stop
        (start, stop), place = next_field(text, stop, column[1]), place + 1
    words.offsets[line + 1] = place
    return place - words.offsets[line]


@inline
def _parse_numbers(text: Array, column: Array, row: Array) -> int:
    """Store the numbers that fit in `row`. Return their count, or -1 if one is no probability."""
    count = 0
    start, stop = next_field(text, column[0], column[1])
    while start < stop:
        number = parse_number(text, start, stop)
        if not 0 <= number <= _LARGEST:
            return -1
        if count < len(row):
            row[count] = number
        (start, stop), count = next_field(text, stop, column[1]), count + 1
    return count


@inline
def _parse_links(
    text: Array, column: Array, links: Ragged, line: int, sources: int, targets: int
) -> bool:
    """Store a line's links. Return whether all are well formed and inside the phrase pair."""
    links.offsets[line + 1] = links.offsets[line]
    start, stop = next_field(text, column[0], column[1])
    while start < stop:
        source, digits, at = parse_digits(text, start, 0.0)
        if not digits or text[at] != _HYPHEN or source >= sources:
            return False
        target, digits, at = parse_digits(text, at + 1, 0.0)
        if not digits or at != stop or target >= targets:
            return False
        _insert(links, line, int(source), int(target))
        start, stop = next_field(text, stop, column[1])
    return True


@inline
def _insert(links: Ragged, line: int, source: int, target: int) -> None:
    """Insert a link into the last row, keeping it sorted and free of repeats."""
    values, first, place = links.values, links.offsets[line], links.offsets[line + 1]
    while place > first:
        before = wide(values[place - 1].source), wide(values[place - 1].target)
        if before == (source, target):
            return
        if before < (source, target):
            break
        place -= 1
    for later in range(links.offsets[line + 1], place, -1):
        values[later] = values[later - 1]
    values[place].source, values[place].target = source, target
    links.offsets[line + 1] += 1
