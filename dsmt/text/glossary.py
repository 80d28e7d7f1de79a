"""Terms that must be translated one way.

>>> glossary = Glossary([("Bank", "bench"), ("rote Bank", "Red Bank")], str.split)
>>> list(glossary.find(["die", "Rote", "Bank", "und", "die", "Bank"]))
[(range(1, 3), 'Red Bank'), (range(5, 6), 'bench')]
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence

from dsmt.core.errors import DsmtError

_Key = tuple[str, ...]
# A word that no text holds: it has a private-use character in it.
_PLACEHOLDER = re.compile("([xX])\ue000(\\d+)[xX](\\.?)")


class Glossary:
    """Terms match whole tokens, in any case. Of terms that overlap, the longest is honoured."""

    def __init__(self, terms: Iterable[tuple[str, str]], split: Callable[[str], list[str]]) -> None:
        self._terms: dict[_Key, dict[_Key, str]] = {}  # by folded tokens, then as they were written
        for source, target in terms:
            tokens, target = tuple(split(source)), " ".join(target.split())
            if bool(tokens) != bool(target):
                raise DsmtError(f"The glossary has only one side of the term '{source}{target}'.")
            spellings = self._terms.setdefault(_folded(tokens), {})
            if spellings.setdefault(tokens, target) != target:
                raise DsmtError(
                    f"The glossary translates '{source}' both as '{spellings[tokens]}' and as "
                    f"'{target}'. Keep one."
                )
        self._lengths = sorted({len(key) for key in self._terms if key}, reverse=True)

    def __len__(self) -> int:
        return len(self._terms)

    def find(self, tokens: Sequence[str]) -> Iterator[tuple[range, str]]:
        """The span and the translation of each term, from left to right."""
        folded, taken, found = _folded(tokens), set[int](), {}
        for length in self._lengths:
            for start in range(len(tokens) - length + 1):
                span = range(start, start + length)
                if (spellings := self._terms.get(folded[start : span.stop])) and taken.isdisjoint(
                    span
                ):
                    exact = spellings.get(tuple(tokens[start : span.stop]))
                    found[start] = span, exact or next(iter(spellings.values()))
                    taken.update(span)
        return (found[start] for start in sorted(found))


def placeholder(number: int) -> str:
    """An ordinary word to stand for a term while the text around it is cased and spaced."""
    return f"x\ue000{number}x"


def fill_in(text: str, terms: dict[int, str]) -> str:
    """Put the terms in their places. One in lower case takes a sentence's capital."""

    def term(match: re.Match[str]) -> str:
        written = terms.get(int(match[2]), match[0])
        if match[1].isupper() and written.islower():
            written = written[0].upper() + written[1:]
        return written + ("" if written.endswith(".") else match[3])

    return _PLACEHOLDER.sub(term, text) if terms else text


def _folded(tokens: Sequence[str]) -> _Key:
    return tuple(token.casefold().replace("’", "'") for token in tokens)
