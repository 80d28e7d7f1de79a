"""Telling yields apart without spelling them out, and knowing which a reference contains.

A yield's hash is a polynomial in its words, so that of two yields joined follows from theirs.
"""

import numpy as np

from dsmt.core.compile import inline, routine, wide
from dsmt.core.hashing import SEED, empty_table, find, mix
from dsmt.core.ragged import Array, Record

YIELD = np.dtype([("hash", np.uint64), ("power", np.uint64)])  # power: _BASE to the length
ANYWHERE, AT_START, WHOLE = range(3)  # where in a reference a yield must stand

_BASE = np.uint64(0x9FB21C651E98DF25)
_PART = np.dtype([("key", np.int64)])
NO_REFERENCE = np.empty(0, _PART)


@inline
def clear(words: Record) -> None:
    words.hash, words.power = 0, 1


@inline
def append_word(words: Record, word: int) -> None:
    words.hash = words.hash * _BASE + np.uint64(mix(SEED, word))
    words.power *= _BASE


@inline
def append_yield(words: Record, other: Record) -> None:
    words.hash = words.hash * other.power + other.hash
    words.power *= other.power


@inline
def fits(parts: Array, words: Record, where: int) -> bool:
    """Whether a yield is among a reference's `parts`. Everything fits `NO_REFERENCE`."""
    return len(parts) == 0 or parts[find(parts, _key(words, where))].key != 0


def parts_of(reference: Array, longest: int) -> Array:
    """The set of a reference's prefixes, and of its substrings of up to `longest` words."""
    length = len(reference)
    parts = empty_table((length + 1) * (min(longest, length) + 1) + 1, _PART)
    _add_parts(parts, np.require(reference, np.int32, ["C", "W"]), longest, np.empty(1, YIELD))
    return parts


@routine
def _add_parts(parts: Array, reference: Array, longest: int, scratch: Array) -> None:
    words = scratch[0]
    for start in range(len(reference)):
        clear(words)
        for word in reference[start : start + longest]:
            append_word(words, word)
            _add(parts, words, ANYWHERE)
    clear(words)
    _add(parts, words, AT_START)
    for word in reference:
        append_word(words, word)
        _add(parts, words, AT_START)
    _add(parts, words, WHOLE)


@inline
def _add(parts: Array, words: Record, where: int) -> None:
    parts[find(parts, _key(words, where))].key = _key(words, where)


@inline
def _key(words: Record, where: int) -> int:
    return mix(SEED + where, wide(words.hash))
