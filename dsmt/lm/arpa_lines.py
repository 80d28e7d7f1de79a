"""The lines of an ARPA file as UTF-8 bytes: ``log10 probability, words, optional log10 back-off``.

A model has tens of millions of them, so they are parsed and printed by compiled code.
"""

import math
from typing import Any

import numpy as np

from dsmt.core.compile import inline, routine
from dsmt.core.hashing import fingerprint_of, lookup
from dsmt.core.ragged import Array, Ragged
from dsmt.core.scanning import next_field, parse_number
from dsmt.lm.trie import Ngrams

LN_10 = math.log(10)
LOG10_ZERO = -99.0  # how ARPA files spell the log of zero; "-inf" is read as this
LARGEST = 1e6  # the largest magnitude accepted
NUMBER_WIDTH = 20  # bytes that a printed number and its separator never exceed
SOUND, BAD_FIELDS, BAD_PROBABILITY, BAD_BACKOFF, BAD_WORD = range(5)

_DECIMALS = 7
_MINUS_INFINITY = tuple(b"-inf")
_TAB, _NEWLINE, _SPACE, _MINUS, _POINT, _ZERO = b"\t\n -.0"


@routine
def parse_lines(text: Array, ids: Array, ngrams: Ngrams) -> tuple[int, int]:
    """Parse one line for each row of `ngrams`. Return the first error's line and kind.

    `ids` is a table from the fingerprint of a word's bytes to its id.
    """
    stop: Any = np.int64(0)  # a literal would compile the helpers twice
    for line in range(len(ngrams.score)):
        start, stop = next_field(text, stop, len(text))
        score = _parse_logarithm(text, start, stop)
        if not -LARGEST <= score <= 0:
            return line, BAD_PROBABILITY
        for place in range(ngrams.words.shape[1]):
            start, stop = next_field(text, stop, len(text))
            if start == stop:
                return line, BAD_FIELDS
            ngrams.words[line, place] = lookup(ids, fingerprint_of(text, start, stop), -1)
            if ngrams.words[line, place] < 0:
                return line, BAD_WORD
        start, stop = next_field(text, stop, len(text))
        backoff = _parse_logarithm(text, start, stop) if start < stop else 0.0
        if not abs(backoff) <= LARGEST:
            return line, BAD_BACKOFF
        start, stop = next_field(text, stop, len(text))
        if start < stop:
            return line, BAD_FIELDS
        ngrams.score[line], ngrams.backoff[line] = score * LN_10, backoff * LN_10
        stop += 1
    return 0, SOUND


@inline
def _parse_logarithm(text: Array, start: int, stop: int) -> float:
    is_zero = stop - start == len(_MINUS_INFINITY)
    for place in range(len(_MINUS_INFINITY) if is_zero else 0):
        is_zero &= text[start + place] == _MINUS_INFINITY[place]
    return LOG10_ZERO if is_zero else parse_number(text, start, stop)


@routine
def print_lines(
    ngrams: Ngrams, spellings: Ragged, with_backoff: bool, text: Array
) -> tuple[int, int]:
    """Print the n-grams that are sure to fit in `text`. Return their number and their bytes."""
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
