"""The lines of an ARPA file as UTF-8 bytes: ``log10 probability, words, optional log10 back-off``.

A model has tens of millions of them, so they are parsed and printed by compiled code.
"""

import math
from typing import Any

import numpy as np

from dsmt.core.compile import inline, routine
from dsmt.core.hashing import fingerprint_of, lookup
from dsmt.core.ragged import Array, Ragged
from dsmt.lm.trie import Ngrams

LN_10 = math.log(10)
LOG10_ZERO = -99.0  # how ARPA files spell the log of zero; "-inf" is read as this
LARGEST = 1e6  # magnitude of a number that is accepted
NUMBER_WIDTH = 20  # bytes that a printed number and its separator never exceed
SOUND, BAD_FIELDS, BAD_PROBABILITY, BAD_BACKOFF, BAD_WORD = range(5)

_DECIMALS = 7
_TAB, _NEWLINE, _RETURN, _SPACE, _PLUS, _MINUS, _POINT, _ZERO, _NINE = b"\t\n\r +-.09"
_E, _CAPITAL_E, _I, _N, _F = b"eEinf"


@routine
def parse_lines(text: Array, ids: Array, ngrams: Ngrams) -> tuple[int, int]:
    """Fill `ngrams` from as many lines, each ended by a newline. Return a line and its fault.

    `ids` is a table from the fingerprint of a word's bytes to its id.
    """
    stop: Any = np.int64(0)  # a literal would compile the helpers twice
    for line in range(len(ngrams.score)):
        start, stop = _next_field(text, stop)
        score = _parse_number(text, start, stop)
        if not -LARGEST <= score <= 0:
            return line, BAD_PROBABILITY
        for place in range(ngrams.words.shape[1]):
            start, stop = _next_field(text, stop)
            if start == stop:
                return line, BAD_FIELDS
            ngrams.words[line, place] = lookup(ids, fingerprint_of(text, start, stop), -1)
            if ngrams.words[line, place] < 0:
                return line, BAD_WORD
        start, stop = _next_field(text, stop)
        backoff = _parse_number(text, start, stop) if start < stop else 0.0
        if not abs(backoff) <= LARGEST:
            return line, BAD_BACKOFF
        start, stop = _next_field(text, stop)
        if start < stop:
            return line, BAD_FIELDS
        ngrams.score[line], ngrams.backoff[line] = score * LN_10, backoff * LN_10
        stop += 1
    return 0, SOUND


@inline
def _next_field(text: Array, start: int) -> tuple[int, int]:
    """The bounds of the next field, which is empty at the end of the line."""
    while _is_blank(text[start]):
        start += 1
    stop = start
    while text[stop] > _SPACE or not (_is_blank(text[stop]) or text[stop] == _NEWLINE):
        stop += 1
    return start, stop


@inline
def _is_blank(byte: int) -> bool:
    return (byte == _SPACE) | (byte == _TAB) | (byte == _RETURN)


@inline
def _parse_number(text: Array, start: int, stop: int) -> float:
    """The value of a decimal such as -1.5 or 2e-05, or NaN if the field is anything else."""
    sign, at = _parse_sign(text, start)
    if sign < 0 and stop - at == 3 and text[at] == _I and text[at + 1] == _N and text[at + 2] == _F:
        return LOG10_ZERO
    value, digits, at = _parse_digits(text, at, 0.0)
    decimals = 0
    if text[at] == _POINT:
        value, decimals, at = _parse_digits(text, at + 1, value)
    if digits + decimals == 0:
        return math.nan
    value /= 10.0**decimals
    if text[at] == _E or text[at] == _CAPITAL_E:
        direction, at = _parse_sign(text, at + 1)
        exponent, digits, at = _parse_digits(text, at, 0.0)
        value = value * 10.0 ** (direction * exponent) if digits else math.nan
    return sign * value if at == stop else math.nan


@inline
def _parse_sign(text: Array, at: int) -> tuple[float, int]:
    if text[at] == _MINUS:
        return -1.0, at + 1
    return 1.0, at + (text[at] == _PLUS)


@inline
def _parse_digits(text: Array, start: int, value: float) -> tuple[float, int, int]:
    """`value` with the digits at `start` appended, how many they are, and where they end."""
    at = start
    while _ZERO <= text[at] <= _NINE:
        value = 10 * value + (text[at] - _ZERO)
        at += 1
    return value, at - start, at


@routine
def print_lines(
    ngrams: Ngrams, spellings: Ragged, with_backoff: bool, text: Array
) -> tuple[int, int]:
    """Print as many n-grams as surely fit in `text`. Return how many, and the bytes they took."""
    at: Any = np.int64(0)
    order = ngrams.words.shape[1]
    for line in range(len(ngrams.score)):
        width = 2 * NUMBER_WIDTH + order
        for place in range(order):
            word = ngrams.words[line, place]
            width += spellings.offsets[word + 1] - spellings.offsets[word]
        if at + width > len(text):
            return line, at
        at = _print_number(ngrams.score[line] / LN_10, text, at)
        for place in range(order):
            word = ngrams.words[line, place]
            at = _put(_SPACE if place else _TAB, text, at)
            for byte in range(spellings.offsets[word], spellings.offsets[word + 1]):
                at = _put(spellings.values[np.uint64(byte)], text, at)
        if with_backoff:
            at = _print_number(ngrams.backoff[line] / LN_10, text, _put(_TAB, text, at))
        at = _put(_NEWLINE, text, at)
    return len(ngrams.score), at


@inline
def _print_number(value: float, text: Array, at: int) -> int:
    scaled = int(abs(value) * 10**_DECIMALS + 0.5)
    if scaled == 0:
        return _put(_ZERO, text, at)
    if value < 0:
        at = _put(_MINUS, text, at)
    point, limit = at + 1, 10 ** (_DECIMALS + 1)
    while scaled >= limit:
        point, limit = point + 1, 10 * limit
    for place in range(point + _DECIMALS, at - 1, -1):
        if place == point:
            _put(_POINT, text, place)
        else:
            _put(_ZERO + scaled % 10, text, place)
            scaled //= 10
    return point + _DECIMALS + 1


@inline
def _put(byte: int, text: Array, at: int) -> int:
    text[np.uint64(at)] = byte
    return at + 1
