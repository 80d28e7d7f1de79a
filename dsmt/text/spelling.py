"""How words are written into Moses' tables and ARPA files."""

from dsmt.text.escaping import escape, unescape
from dsmt.text.language import Language
from dsmt.text.vocabulary import RESERVED


def spellings(language: Language) -> list[str]:
    """Each id's spelling. Tokenised text is often escaped already, so it is copied verbatim."""
    words = language.vocabulary.words
    return words if language.tokenized else [*RESERVED, *map(escape, words[len(RESERVED) :])]


def to_moses(language: Language, line: str) -> str:
    tokens = language.split(line)
    return " ".join(tokens if language.tokenized else map(escape, tokens))


def from_moses(language: Language, line: str) -> str:
    return language.join(line.split() if language.tokenized else list(map(unescape, line.split())))
