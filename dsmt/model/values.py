"""The values of words, by which a search keeps numbers and codes (see `search.constraints`).

Raw text has labels in the place of its numbers and codes, and each label is a value of its own. In
tokenised text a number is an ordinary word, whose value is that of its digits. If the translators
of such a text spell most numbers out, as "three" for "３", a word that only ever spells one may
stand for it.
"""

import re
from collections import Counter
from functools import cached_property, lru_cache
from hashlib import blake2b

import numpy as np

from dsmt.core.growing import appended
from dsmt.core.ragged import Array, Ragged
from dsmt.search.constraints import ORDINARY, Constraints
from dsmt.text import numbers
from dsmt.text.language import Language
from dsmt.text.literals import LABELS, UNNUMBERED_LABELS
from dsmt.text.tokens import LITERALS, MARKUP, Kind, Token
from dsmt.text.vocabulary import RESERVED

NONE_SPELT = np.empty(0, np.int64)
# One more or one fewer of these would change an amount, or break a format string or markup.
_UNITS = frozenset("%‰$¢£¥€₹₽₩₺₪₫฿₴₦<>≤≥")
_SIGNS = _UNITS | frozenset("{}\\&")
_SUFFIXED_NUMBER = re.compile(r"([-+−]?\d(?:\W?\d)*)\D*")  # "21st" may become "21e"
_FEWEST_NUMBERS = 200  # that can show that translators spell them out
_FEWEST_LINKS, _ONE_MEANING = 2, 0.8  # of a word's links to numbers go to the one that it spells


class Values:
    """The value of each word of two languages, and the `spelt_values` of the target's."""

    def __init__(self, source: Language, target: Language, spelt: Array) -> None:
        self._source, self._target, self._spelt = source, target, spelt

    def with_words(self, target: Language) -> Values:
        """The values for a `target` whose vocabulary has grown."""
        known = self.plain.target_values
        more = _values(target, len(known))
        spelt = appended(self._spelt, np.full(len(more) * bool(len(self._spelt)), ORDINARY))
        grown = Values(self._source, target, spelt)
        grown.plain = Constraints(appended(known, more), spelt)
        return grown

    @cached_property
    def source(self) -> Array:
        return _values(self._source)

    @cached_property
    def source_is_ordered(self) -> Array:
        return np.array([word in UNNUMBERED_LABELS for word in self._source.vocabulary.words])

    @cached_property
    def plain(self) -> Constraints:
        """What holds of the target's words in any sentence."""
        return Constraints(_values(self._target), self._spelt)

    @cached_property
    def with_signs(self) -> Constraints:
        """What holds in a line that has amounts, placeholders or markup."""
        values, ids = self.plain.target_values.copy(), self._target.vocabulary.ids
        for sign in filter(ids.__contains__, _SIGNS):
            values[ids[sign]] = value_of(sign, Kind.WORD, True)
        return self.plain._replace(target_values=values)


def has_signs(tokens: list[Token]) -> bool:
    """Whether a line of raw text is one that must keep its signs."""
    return any(token.kind in (Kind.CODE, *MARKUP) or token.text in _UNITS for token in tokens)


def value_of(word: str, kind: Kind, keeps_signs: bool = False) -> int:
    is_kept = kind in LITERALS or (keeps_signs and kind == Kind.WORD and word in _SIGNS)
    return _value(word) if is_kept else ORDINARY


def digest(text: str) -> int:
    """A 64-bit fingerprint."""
    hashed = blake2b(text.encode(errors="surrogatepass"), digest_size=8)
    return int.from_bytes(hashed.digest(), "little", signed=True)


@lru_cache(1 << 12)
def _value(word: str) -> int:
    number = _SUFFIXED_NUMBER.fullmatch(word)
    return digest(numbers.value_of(number[1]) if number else word) | 1


def spelt_values(
    languages: tuple[Language, Language], source: Ragged, target: Ragged, links: Ragged
) -> Array:
    """The number that each target word spells; empty if translators mostly keep the digits."""
    if not languages[0].tokenized:
        return NONE_SPELT
    source_values, target_values = map(_values, languages)
    given = np.count_nonzero((source_values != ORDINARY)[source.values])
    if given < _FEWEST_NUMBERS or given < 2 * np.count_nonzero(target_values[target.values]):
        return NONE_SPELT
    pairs = np.repeat(np.arange(links.size), links.lengths)
    values = source_values[source.values[source.offsets[pairs] + links.values["source"]]]
    words = target.values[target.offsets[pairs] + links.values["target"]][values != ORDINARY]
    spelt, totals = np.full(len(target_values), ORDINARY), np.bincount(words)
    for (word, value), count in Counter(zip(words, values[values != ORDINARY])).items():
        if count >= max(_FEWEST_LINKS, _ONE_MEANING * totals[word]):
            spelt[word] = value
    return spelt


def _values(language: Language, first: int = 0) -> Array:
    """The value of each word from the `first` id on."""

    def is_literal(word: str) -> bool:
        if language.has_labels:
            return word in LABELS
        return not word.isalpha() and bool(language.literals(word))

    words = language.vocabulary.words[max(first, len(RESERVED)) :]
    values = [_value(word) if is_literal(word) else ORDINARY for word in words]
    return np.array([*[ORDINARY] * (len(RESERVED) - first), *values], np.int64)
