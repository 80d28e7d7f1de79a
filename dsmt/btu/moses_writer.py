"""Writing Moses' text tables, in the byte order (``LC_ALL=C sort``) that its tools expect."""

from collections.abc import Sequence
from contextlib import ExitStack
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
_DIGITS = 6  # significant digits, as in Moses
_NUMBER_BYTES, _LINK_BYTES, _BAR_BYTES = 14, 8, 32  # the most that each takes on a line
_CHUNK = 4000  # lines
_TRIPLES = np.frombuffer("".join(f"{number:03}" for number in range(1000)).encode(), np.uint8)


class _Numbers(NamedTuple):
    """Numbers in scientific notation: d.ddddd times a power of ten."""

    digits: Array  # int32 [line, column]
    exponents: Array


class _Lines(NamedTuple):
    """The fields of some lines."""

    sources: Ragged
    targets: Ragged
    links: Ragged
    scores: _Numbers
    reordering: _Numbers
    counts: _Numbers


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

    def texts_of(chunk: range) -> tuple[Array, Array]:
        units = order[chunk.start : chunk.stop]
        logarithms = table.log_probabilities(units)
        numbers = *(np.exp(array, dtype=np.float64) for array in logarithms), counts.take(units, 0)
        sides = table.sources.take(source_of[units]), table.targets.take(units)
        lines = _Lines(*sides, table.links.take(units), *map(_scientific, numbers))
        return _texts(lines, source_bytes, target_bytes)

    names = ["phrase-table.gz", *(["reordering-table.gz"] if table.reordering.shape[2] else [])]
    with ExitStack() as stack:
        files = [stack.enter_context(write_text(Path(folder) / name)) for name in names]
        for texts in parallel_map(texts_of, chunks(len(order), _CHUNK), jobs):
            for file, text in zip(files, texts):
                file.buffer.write(text.data)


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
            keys = np.unique(keys, return_inverse=True)[1]  # ranks keep the order in fewer bits
        word = phrases.values.take(phrases.offsets[:-1] + position, mode="clip")
        keys = keys * len(ranks) + ranks[np.where(position < lengths, word, len(words))]
    return keys


def _count_field(table: Table, source_of: Array) -> Array:
    target_of = np.unique(fingerprints(table.targets), return_inverse=True)[1]
    totals = [np.bincount(side, table.counts)[side] for side in (target_of, source_of)]
    return np.column_stack([*totals, table.counts]).astype(np.float64, copy=False)


def _scientific(values: Array) -> _Numbers:
    values = values.reshape(len(values), -1).clip(0, 1e99)
    # The factor gives 9.999996 the exponent of 10, to which it will be rounded.
    exponents = np.floor(np.log10(np.where(values > 1e-99, values, 1) * (1 + 0.5 / 10**_DIGITS)))
    digits = np.rint(values * np.exp((_DIGITS - 1 - exponents) * np.log(10)))
    return _Numbers(digits.astype(np.int32), exponents.astype(np.int32))


def _texts(lines: _Lines, source_bytes: Ragged, target_bytes: Ragged) -> tuple[Array, Array]:
    numbers = lines.scores, lines.reordering, lines.counts
    room = _NUMBER_BYTES * sum(field.digits.size for field in numbers)
    room += _LINK_BYTES * len(lines.links.values) + _BAR_BYTES * lines.sources.size
    for side, spellings in (lines.sources, source_bytes), (lines.targets, target_bytes):
        room += (spellings.offsets[side.values + 1] - spellings.offsets[side.values]).sum()
    phrases, reordering = np.empty((2, room), np.uint8)
    ends = _put_lines(phrases, reordering, 0, 0, lines, source_bytes, target_bytes)
    return phrases[: ends[0]], reordering[: ends[1]]


# Each function below writes at offset `end`, and returns the new end of the text.


@routine
def _put_lines(
    text: Array,
    reordering: Array,
    end: int,
    reordering_end: int,
    lines: _Lines,
    source_bytes: Ragged,
    target_bytes: Ragged,
) -> tuple[int, int]:
    for line in range(len(lines.scores.digits)):
        start = end
        end = _put_bars(text, _put_words(text, end, row_of(lines.sources, line), source_bytes))
        end = _put_bars(text, _put_words(text, end, row_of(lines.targets, line), target_bytes))
        reordering_end = _put_bytes(reordering, reordering_end, text, start, end)
        reordering_end = _put_numbers(reordering, reordering_end, lines.reordering, line)
        end = _put_bars(text, _put_numbers(text, end, lines.scores, line))
        end = _put_bars(text, _put_links(text, end, lines, line))
        end = _put_bars(text, _put_bars(text, _put_numbers(text, end, lines.counts, line)))
        text[end - 1] = reordering[reordering_end - 1] = _NEWLINE
    return end, reordering_end


@inline
def _put(text: Array, end: int, byte: int) -> int:
    text[np.uint64(end)] = byte  # an unsigned index skips Numba's test for negative ones
    return end + 1


@inline
def _put_bytes(text: Array, end: int, origin: Array, start: int, stop: int) -> int:
    for position in range(start, stop):
        end = _put(text, end, origin[np.uint64(position)])
    return end


@inline
def _put_bars(text: Array, end: int) -> int:
    for _ in range(3):
        end = _put(text, end, _BAR)
    return _put(text, end, _SPACE)


@inline
def _put_words(text: Array, end: int, words: Array, spellings: Ragged) -> int:
    for word in words:
        start, stop = spellings.offsets[word], spellings.offsets[word + 1]
        end = _put_bytes(text, end, spellings.values, start, stop)
    return end


@inline
def _put_links(text: Array, end: int, lines: _Lines, line: int) -> int:
    """Moses lists links by target position."""
    for target in range(len(row_of(lines.targets, line))):
        for link in row_of(lines.links, line):
            if link.target == target:
                end = _put(text, _put_integer(text, end, int(link.source), 1), _MINUS)
                end = _put(text, _put_integer(text, end, int(link.target), 1), _SPACE)
    return end


@inline
def _put_integer(text: Array, end: int, value: int, least_digits: int) -> int:
    """A number below 1,000."""
    digits = max(1 + (value > 9) + (value > 99), least_digits)
    return _put_bytes(text, end, _TRIPLES, 3 * value + 3 - digits, 3 * value + 3)


@inline
def _put_numbers(text: Array, end: int, numbers: _Numbers, line: int) -> int:
    """As C's ``%g`` writes them, each with a space after it."""
    for column in range(numbers.digits.shape[1]):
        digits, exponent = numbers.digits[line, column], numbers.exponents[line, column]
        scientific = exponent < -4 or exponent >= _DIGITS
        whole = 1 if scientific else exponent + 1  # how many digits stand before the point
        if whole <= 0:
            end = _put(text, _put(text, end, _ZERO), _DOT)
            for _ in range(-whole):
                end = _put(text, end, _ZERO)
        end = _put_digits(text, end, digits, whole)
        if scientific:
            end = _put(text, _put(text, end, _E), _MINUS if exponent < 0 else _PLUS)
            end = _put_integer(text, end, abs(exponent), 2)
        end = _put(text, end, _SPACE)
    return end


@inline
def _put_digits(text: Array, end: int, digits: int, whole: int) -> int:
    """Write the digits with a decimal point after `whole` of them, and no trailing zeros."""
    kept = end
    for place in range(_DIGITS):
        triple = digits // 1000 if place < 3 else digits % 1000
        digit = _TRIPLES[np.uint64(3 * triple + place % 3)]
        end = _put(text, end, digit)
        kept = end if (place < whole) | (digit != _ZERO) else kept
        _put(text, end, _DOT)
        end += place + 1 == whole
    return kept
