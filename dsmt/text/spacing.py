"""Tokens back to text: where the spaces go.

Unicode's categories give a first guess: no space after an opening bracket, none before a comma. The
corpus then corrects it, as in transformation-based learning (Brill 1995). Contexts are tried from
general to specific, and each keeps a rule only if that mends more gaps than it spoils. So French
gets its space before ``?``, and German closes a quotation with the mark that opens an English one.

>>> Spacing({}).spaces(["(", "yes", ",", "no", ")"])
[False, False, False, True, False]
"""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import regex

from dsmt.text.tokeniser import APOSTROPHES, UNSPACED, Tokens

# A token's shape is one of these, or else the token itself.
_WORD, _NUMBER, _CHARACTER, _PROCLITIC, _ENCLITIC = "Word", "Number", "Character", "Word'", "'Word"
_OPENS, _CLOSES = "Opens", "Closes"  # before a quotation mark that has a partner
_UNSPACED = regex.compile(f"(?V1){UNSPACED}")
_NO_SPACE_AFTER = regex.compile(rf"{_PROCLITIC}|{_OPENS}.|[\p{{Ps}}“‘«‹¿¡/$£¥]")
_NO_SPACE_BEFORE = regex.compile(
    rf"{_ENCLITIC}|{_CLOSES}.|[\p{{Pe}}\p{{Pf}}\p{{Terminal_Punctuation}}…%/']|\.+"
)
_LEAST_GAINS = (3, 3, 2, 2)  # the gaps that a rule must mend, for each of `_Gap.contexts`


class _Gap(NamedTuple):
    left: str  # in lower case, so that no word is taken for a shape
    left_shape: str
    right: str
    right_shape: str

    def contexts(self) -> tuple[str, ...]:
        return (
            _clinging(self.left_shape, self.right_shape) or f"{self.left_shape} {self.right_shape}",
            f"{self.left_shape} {self.right_shape}",
            f"={self.left} {self.right_shape}",
            f"{self.left_shape} ={self.right}",
        )


class Spacing(NamedTuple):
    rules: dict[str, bool]  # context: whether it has a space

    @classmethod
    def learn(cls, sentences: Iterable[Tokens]) -> "Spacing":
        seen = Counter(
            (gap, spaced)
            for sentence in sentences
            for gap, spaced in zip(_gaps(sentence.tokens), sentence.spaced[1:])
            if gap
        )
        spacing = cls({})
        for level, least_gain in enumerate(_LEAST_GAINS):
            gains: Counter[tuple[str, bool]] = Counter()
            for (gap, spaced), count in seen.items():
                guess = spacing._has_space(gap)
                gains[gap.contexts()[level], not guess] += -count if guess == spaced else count
            for (context, spaced), gain in gains.items():
                if gain >= max(least_gain, gains[context, not spaced]):
                    spacing.rules[context] = spaced
        return spacing

    def spaces(self, tokens: list[str]) -> list[bool]:
        """Whether a space goes before each token."""
        return [False, *(not gap or self._has_space(gap) for gap in _gaps(tokens))][: len(tokens)]

    def _has_space(self, gap: _Gap) -> bool:
        for context in reversed(gap.contexts()):
            if context in self.rules:
                return self.rules[context]
        return _first_guess(gap.left_shape, gap.right_shape)


def _gaps(tokens: list[str]) -> Iterator[_Gap | None]:
    """The gap between each two tokens; None between plain words, which a space always parts."""
    shapes = list(map(_shape, tokens))
    for quote in "\"'":
        places = [place for place, token in enumerate(tokens) if token == quote]
        for opening, closing in zip(places[::2], places[1::2]):
            shapes[opening], shapes[closing] = _OPENS + quote, _CLOSES + quote
    for (left, left_shape), (right, right_shape) in pairwise(zip(tokens, shapes)):
        plain = left_shape in (_WORD, _NUMBER) and right_shape in (_WORD, _NUMBER)
        yield None if plain else _Gap(left.lower(), left_shape, right.lower(), right_shape)


@lru_cache(1 << 16)
def _shape(token: str) -> str:
    if _UNSPACED.match(token):
        return _CHARACTER
    if not any(map(str.isalnum, token)):
        return token
    if token[-1] in APOSTROPHES:
        return _PROCLITIC
    if token[0] in APOSTROPHES:
        return _ENCLITIC
    return _NUMBER if token[0].isdigit() else _WORD


@lru_cache(1 << 12)
def _first_guess(left: str, right: str) -> bool:
    return not (_clinging(left, right) or (_is_wide(left) and _is_wide(right)))


@lru_cache(1 << 12)
def _clinging(left: str, right: str) -> str | None:
    """If one of two shapes usually takes no space on this side, that shape beside any other."""
    if _NO_SPACE_BEFORE.fullmatch(right):
        return f"Any {right}"
    return f"{left} Any" if _NO_SPACE_AFTER.fullmatch(left) else None


def _is_wide(shape: str) -> bool:
    """Whether it is a letter of an unspaced script, or the punctuation that goes with one."""
    is_punctuation = unicodedata.category(shape[0]).startswith("P")
    return shape == _CHARACTER or (
        is_punctuation and unicodedata.east_asian_width(shape[0]) in "WF"
    )
