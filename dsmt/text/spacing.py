"""Detokenisation: which space goes between two tokens, if any.

Unicode's categories give a first guess: no space after an opening bracket, none before a comma. The
corpus then corrects it, as in transformation-based learning (Brill 1995). Contexts are tried from
general to specific, and a rule is kept only if it fixes more errors than it causes. So French gets
its no-break space before ``?``, and German closes a quotation with English's opening mark.

>>> Spacing({}).spaces(["(", "yes", ",", "no", ")"])
['', '', '', ' ', '']
"""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise, repeat
from typing import NamedTuple

import regex

from dsmt.text.literals import LABELS, NUMBER_LABELS
from dsmt.text.tokens import APOSTROPHES, CLAUSE_SPACE, SUFFIX, UNSPACED

SPACES = ("", " ", "\u00a0", "\u202f", "\u2009")  # those that can be learnt
# A token's shape is one of these, or else the token itself.
WORD, NUMBER, _CHARACTER, _PROCLITIC, _ENCLITIC = "Word", "Number", "Character", "Word'", "'Word"
_SUFFIX = "Suffix"
_OPENS, _CLOSES = "Opens", "Closes"  # before a quotation mark that has a partner
_UNSPACED = regex.compile(f"(?V1){UNSPACED}")
_NO_SPACE_AFTER = regex.compile(rf"{_PROCLITIC}|{_OPENS}.|[\p{{Ps}}“‘«‹¿¡/$£¥་]")
_NO_SPACE_BEFORE = regex.compile(
    rf"{_ENCLITIC}|{_SUFFIX}|{_CLOSES}.|[\p{{Pe}}\p{{Pf}}\p{{Terminal_Punctuation}}…%/'™®་]|\.+"
)
_LEAST_GAINS = (3, 3, 2, 2)  # the errors that a rule must fix, for each of `_Gap.contexts`


class _Gap(NamedTuple):
    left: str  # in lower case, so that no word is taken for a shape
    left_shape: str
    right: str
    right_shape: str

    @classmethod
    def of(cls, left: str, left_shape: str, right: str, right_shape: str) -> _Gap:
        """On the left of a gap, a suffix behaves like any word."""
        left_shape = WORD if left_shape == _SUFFIX else left_shape
        return cls(left.lower(), left_shape, right.lower(), right_shape)

    def contexts(self) -> tuple[str, ...]:
        return (
            _clinging(self.left_shape, self.right_shape) or f"{self.left_shape} {self.right_shape}",
            f"{self.left_shape} {self.right_shape}",
            f"={self.left} {self.right_shape}",
            f"{self.left_shape} ={self.right}",
        )


@dataclass(eq=False)
class Spacing:
    rules: dict[str, str]  # context: its space

    @classmethod
    def learn(cls, sentences: Iterable[tuple[list[str], list[str]]]) -> Spacing:
        """From the words of some sentences, and the space before each word."""
        seen = Counter(
            (gap, space)
            for words, spaces in sentences
            for gap, space in zip(_gaps(words), spaces[1:])
            if _is_telling(gap, space)
        )
        spacing = cls({})
        for level, least_gain in enumerate(_LEAST_GAINS):
            have, right = Counter[tuple[str, str]](), Counter[str]()
            for (gap, space), count in seen.items():
                context = gap.contexts()[level]
                have[context, space] += count
                right[context] += count * (spacing.space(gap) == space)
            for (context, space), count in reversed(have.most_common()):
                if count - right[context] >= least_gain:
                    spacing.rules[context] = space
        return spacing

    def spaces(self, words: list[str]) -> list[str]:
        """The space before each word."""
        own = shapes(words)
        found = map(_space_between, repeat(self), words, own, words[1:], own[1:])
        return ["", *found][: len(words)]

    def space(self, gap: _Gap) -> str:
        for context in reversed(gap.contexts()):
            if context in self.rules:
                return self.rules[context]
        return _first_guess(gap.left_shape, gap.right_shape)


def shapes(words: list[str]) -> list[str]:
    found = list(map(_shape, words))
    for quote in filter(words.__contains__, "\"'"):
        places = [place for place, word in enumerate(words) if word == quote]
        for opening, closing in zip(places[::2], places[1::2]):
            found[opening], found[closing] = _OPENS + quote, _CLOSES + quote
    return found


def is_wide(character: str) -> bool:
    """Whether it is a letter of an unspaced script, or the punctuation that goes with one."""
    is_punctuation = unicodedata.category(character).startswith("P")
    return bool(_UNSPACED.match(character)) or (
        is_punctuation and unicodedata.east_asian_width(character) in "WF"
    )


@lru_cache(1 << 16)
def _space_between(
    spacing: Spacing, left: str, left_shape: str, right: str, right_shape: str
) -> str:
    return spacing.space(_Gap.of(left, left_shape, right, right_shape))


def _gaps(words: list[str]) -> Iterator[_Gap]:
    for (left, left_shape), (right, right_shape) in pairwise(zip(words, shapes(words))):
        yield _Gap.of(left, left_shape, right, right_shape)


def _is_telling(gap: _Gap, space: str) -> bool:
    """Whether to learn from a gap. Two words that touch, as in ``file%s``, are an exception."""
    is_plain = gap.left_shape in (WORD, NUMBER) and gap.right_shape == WORD
    return space in SPACES and not (is_plain and not space) and CLAUSE_SPACE not in gap


@lru_cache(1 << 16)
def _shape(word: str) -> str:
    if word in LABELS:
        return NUMBER if word in NUMBER_LABELS else WORD
    if _UNSPACED.match(word):
        return _CHARACTER
    if not any(map(str.isalnum, word)):
        return word
    if word[0] == SUFFIX:
        return _SUFFIX
    if word[-1] in APOSTROPHES:
        return _PROCLITIC
    if word[0] in APOSTROPHES:
        return _ENCLITIC
    return NUMBER if word[0].isdigit() else WORD


@lru_cache(1 << 12)
def _first_guess(left: str, right: str) -> str:
    are_wide = all(shape == _CHARACTER or is_wide(shape[0]) for shape in (left, right))
    return "" if are_wide or _clinging(left, right) else " "


@lru_cache(1 << 12)
def _clinging(left: str, right: str) -> str | None:
    """The context "Any X" or "X Any" if the shape X usually takes no space on that side."""
    if _NO_SPACE_BEFORE.fullmatch(right):
        return f"Any {right}"
    return f"{left} Any" if _NO_SPACE_AFTER.fullmatch(left) else None
