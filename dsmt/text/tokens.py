"""Tokens, each with its kind (word, number, code, term or markup) and its span in the line."""

import unicodedata
from enum import IntEnum, auto
from typing import NamedTuple

import regex

# A letter of a script that is written without spaces between words.
UNSPACED = r"[[\p{scx=Han}\p{scx=Hira}\p{scx=Kana}\p{Line_Break=SA}]&&[\p{L}\p{Nl}]]"
# Soft hyphens, direction marks and the like. Joiners are part of a word's spelling, and stay.
INVISIBLE = "\u00ad\u061c\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff"
APOSTROPHES = "'’"
LINE_BREAKS = "\n\r\v\f\x85\u2028\u2029"
SUFFIX = "\u2060"  # begins a word that is joined to a number or code: the "st" of "21st"
CLAUSE_SPACE = "⟨space⟩"  # the word for a space between two letters of an unspaced script

_INVISIBLE = regex.compile(f"[{INVISIBLE}]+")
_MANY_MARKS = regex.compile(r"(\p{M}{30})")


class Kind(IntEnum):
    WORD = auto()  # punctuation too
    NUMBER = auto()
    CODE = auto()  # a placeholder, an address, a name with digits: what must come out unchanged
    TERM = auto()  # of a glossary; its text is its translation
    TAG = auto()  # inline markup
    BREAK = auto()  # markup that separates two texts, such as <p> or a bullet


LITERALS, MARKUP = (Kind.NUMBER, Kind.CODE), (Kind.TAG, Kind.BREAK)


class Token(NamedTuple):
    text: str  # a word's is normalised; any other is as it was written
    kind: Kind
    start: int  # it was read from line[start:stop]
    stop: int
    partner: int | None = None  # where the other tag of its pair starts
    accelerator: tuple[int, str] | None = None  # of "E&xit": (1, "&")

    @property
    def is_lexical(self) -> bool:
        """Whether it is a word with letters, or a term."""
        return self.kind == Kind.TERM or (
            self.kind == Kind.WORD and any(map(str.isalpha, self.text))
        )


def composed(text: str) -> str:
    """The text in NFC. Long runs of marks are cut first, as sorting them takes quadratic time."""
    if text.isascii():
        return text
    return "".join(unicodedata.normalize("NFC", part) for part in _MANY_MARKS.split(text))


def visible(text: str) -> str:
    return text if text.isascii() else _INVISIBLE.sub("", text)
