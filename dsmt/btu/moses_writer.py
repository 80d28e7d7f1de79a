"""Writing Moses' text tables, in the byte order (``LC_ALL=C sort``) that its tools expect."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dsmt.btu.moses_reader import NOT_A_WORD
from dsmt.btu.table import Table
from dsmt.core.compile import inline, routine
from dsmt.core.errors import DsmtError
from dsmt.core.files import PathLike, write_text
from dsmt.core.hashing import fingerprints
from dsmt.core.parallel import chunks, parallel_map
from dsmt.core.ragged import Array, Ragged, offsets_of
from dsmt.core.rows import row_of

_SPACE, _BAR, _NEWLINE, _DOT, _MINUS, _PLUS, _ZERO, _E = b" |\n.-+0e"
_DIGITS = 6  # significant ones, as Moses writes
_NUMBER_BYTES, _LINK_BYTES, _BAR_BYTES = 14, 8, 32  # the most that each takes on a line
_ROUNDING = 1 + 0.51 * 10.0**-_DIGITS  # lifts 9.999996 to the power of ten that it is written as
_CHUNK = 20_000  # lines


class _Lines(NamedTuple):
    """The fields of some lines."""

    sources: Ragged
    targets: Ragged
    scores: Array  # float64 [line, score]
    links: Ragged
    counts: Array  # float64 [line, 0 or 3]


def write_table(
    table: Table,
    source_words: Sequence[str],
    target_words: Sequence[str],
    folder: PathLike,
    with_counts: bool = False,
    jobs: int = 1,
) -> None:
    """Write ``phrase-table.gz`` and, if the table has orientations, ``reordering-table.gz``.

    `with_counts` fills the field c(t) c(s) c(s, t). The first two are sums over this table, so
    they are those of the corpus when no unit has been left out.
    """
    source_bytes = _spellings(source_words, table.sources.values)
    target_bytes = _spellings(target_words, table.targets.values)
    source_of = np.repeat(np.arange(table.sources.size), np.diff(table.first_unit))
    source_keys = _sort_keys(np.zeros(table.sources.size, np.int64), table.sources, source_words)
    order = np.argsort(_sort_keys(source_keys[source_of], table.targets, target_words))
    counts = _count_field(table, source_of) if with_counts else np.empty((len(order), 0))

    def write(name: str, logarithms: Array, in_full: bool) -> None:
        def text_of(chunk: range) -> Array:
            units = order[chunk.start : chunk.stop]
            scores = np.exp(logarithms.take(units, 0).reshape(len(units), -1), dtype=np.float64)
            sides = table.sources.take(source_of[units]), table.targets.take(units)
            lines = _Lines(*sides, scores, table.links.take(units), counts.take(units, 0))
            return _text(lines, source_bytes, target_bytes, in_full)

        with write_text(Path(folder) / name) as file:
            file.buffer.writelines(parallel_map(text_of, chunks(len(order), _CHUNK), jobs))

    write("phrase-table.gz", table.scores, True)
    if table.reordering.shape[2]:
        write("reordering-table.gz", table.reordering, False)


def _spellings(words: Sequence[str], used: Array) -> Ragged:
    """The bytes of each word, with a space after it."""
    if len(used) and used.min() < 0:
        raise DsmtError("Rules with gaps cannot be written as a Moses phrase table.")
    is_used = np.zeros(len(words), bool)
    is_used[used] = True
    for word in map(words.__getitem__, np.flatnonzero(is_used).tolist()):
        if not word or NOT_A_WORD.search(word) or any(space in word for space in " \t\n"):
            raise DsmtError(
                f"Moses' tables cannot hold the word {word!r}. "
                "Escape the text as Moses' tokeniser does: | as &#124;, [ as &#91; and ] as &#93;."
            )
    encoded = [f"{word} ".encode() for word in words]
    values = np.frombuffer(bytearray().join(encoded), np.uint8)
    return Ragged(values, offsets_of([len(word) for word in encoded]))


def _sort_keys(keys: Array, phrases: Ragged, words: Sequence[str]) -> Array:
    """Numbers that sort by `keys` first, and then as the text of ``phrase |||`` would."""
    spelt = [f"{word} " for word in (*words, "|||")]  # code points sort as their UTF-8 does
    ranks = np.argsort(sorted(range(len(spelt)), key=spelt.__getitem__))
    lengths = phrases.lengths
    for position in range(lengths.max(initial=0)):
        if keys.max() >= np.iinfo(np.int64).max // len(ranks):
            keys = np.unique(keys, return_inverse=True)[1]  # the same order in fewer bits
        word = phrases.values.take(phrases.offsets[:-1] + position, mode="clip")
        keys = keys * len(ranks) + ranks[np.where(position < lengths, word, len(words))]
    return keys


def _count_field(table: Table, source_of: Array) -> Array:
    target_of = np.unique(fingerprints(table.targets), return_inverse=True)[1]
    totals = [np.bincount(side, table.counts)[side] for side in (target_of, source_of)]
    return np.column_stack([*totals, table.counts]).astype(np.float64, copy=False)


def _text(lines: _Lines, source_bytes: Ragged, target_bytes: Ragged, in_full: bool) -> Array:
    room = (
        source_bytes.lengths[lines.sources.values].sum()
        + target_bytes.lengths[lines.targets.values].sum()
        + _NUMBER_BYTES * (lines.scores.size + lines.counts.size)
        + _LINK_BYTES * len(lines.links.values)
        + _BAR_BYTES * len(lines.scores)
    )
    text = np.empty(room, np.uint8)
    return text[: _put_lines(text, lines, source_bytes, target_bytes, in_full)]


# Each of the following writes at `end`, and returns where the text then ends.


@routine
def _put_lines(
    text: Array, lines: _Lines, source_bytes: Ragged, target_bytes: Ragged, in_full: bool
) -> int:
    end: int = np.int64(0)  # type: ignore[assignment]  # a literal would compile each helper twice
    for line in range(len(lines.scores)):
        end = _put_bars(text, _put_words(text, end, lines.sources, line, source_bytes))
        end = _put_bars(text, _put_words(text, end, lines.targets, line, target_bytes))
        for score in lines.scores[line]:
            end = _put_number(text, end, score)
        if in_full:
            end = _put_bars(text, _put_links(text, _put_bars(text, end), lines, line))
            for count in lines.counts[line]:
                end = _put_number(text, end, count)
            end = _put_bars(text, _put_bars(text, end))
        text[end - 1] = _NEWLINE
    return end


@inline
def _put_bars(text: Array, end: int) -> int:
    text[end] = text[end + 1] = text[end + 2] = _BAR
    text[end + 3] = _SPACE
    return end + 4


@inline
def _put_words(text: Array, end: int, phrases: Ragged, row: int, spellings: Ragged) -> int:
    for position in range(phrases.offsets[row], phrases.offsets[row + 1]):
        word = phrases.values[position]
        for byte in range(spellings.offsets[word], spellings.offsets[word + 1]):
            text[end] = spellings.values[byte]
            end += 1
    return end


@inline
def _put_links(text: Array, end: int, lines: _Lines, line: int) -> int:
    """Moses lists links by target position."""
    for target in range(len(row_of(lines.targets, line))):
        for link in row_of(lines.links, line):
            if link.target == target:
                end = _put_position(text, end, int(link.source), _MINUS)
                end = _put_position(text, end, int(link.target), _SPACE)
    return end


@inline
def _put_position(text: Array, end: int, position: int, separator: int) -> int:
    end = _put_digits(text, end, position, 1 + (position > 9) + (position > 99))
    text[end] = separator
    return end + 1


@inline
def _put_digits(text: Array, end: int, value: int, width: int) -> int:
    rest, ten = np.uint32(value), np.uint32(10)
    for place in range(end + width - 1, end - 1, -1):
        text[place] = _ZERO + rest % ten
        rest //= ten
    return end + width


_LEAST_POWER = -60
_POWERS = 10.0 ** np.arange(_LEAST_POWER, 61)


@inline
def _power(exponent: int) -> float:
    return _POWERS[exponent - _LEAST_POWER]


@routine
def _put_number(text: Array, end: int, value: float) -> int:
    """Write zero or a positive number of float32's range as C's ``%g`` does, and a space."""
    value = min(value, 1e39) if value > 1e-45 else 0.0
    exponent = int(np.floor(np.log10(value * _ROUNDING))) if value else 0
    digits = int(value * _power(_DIGITS - 1 - exponent) + 0.5)
    scientific = exponent < -4 or exponent >= _DIGITS
    decimals = _DIGITS - 1 if scientific else _DIGITS - 1 - exponent
    whole = int(digits / _power(decimals))
    end = _put_digits(text, end, whole, max(_DIGITS - decimals, 1))
    fraction = digits - whole * int(_power(decimals))
    if fraction:
        text[end] = _DOT
        end = _put_digits(text, end + 1, fraction, decimals)
        while text[end - 1] == _ZERO:
            end -= 1
    if scientific:
        text[end], text[end + 1] = _E, _MINUS if exponent < 0 else _PLUS
        end = _put_digits(text, end + 2, abs(exponent), 2)
    text[end] = _SPACE
    return end + 1
