"""Glossaries: source terms that must get a given translation.

>>> from dsmt.text.tokeniser import Tokeniser
>>> split = Tokeniser().split
>>> glossary = Glossary([("Bank", "bench"), ("rote Bank", "Red Bank"), ("DIE", "IED")], split)
>>> line = "die Rote Bank und die Bank"
>>> [token.text for token in glossary.apply(line, split(line))]
['die', 'Red Bank', 'und', 'die', 'bench']
"""

from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise

import regex

from dsmt.core.errors import DsmtError
from dsmt.text.capitals import fold
from dsmt.text.tokens import LINE_BREAKS, SUFFIX, Kind, Token

_Key = tuple[str, ...]
_PARTING = frozenset(LINE_BREAKS + "\t")


class Glossary:
    """Terms match whole tokens. Of terms that overlap, the longest is honoured.

    They match in any case, except that an acronym matches only in capitals: WHO is not "who".
    """

    def __init__(self, terms: Iterable[tuple[str, str]], split: Callable[[str], list[Token]]):
        self._terms: dict[_Key, dict[_Key, str]] = {}  # by folded tokens, then as they were written
        for source, target in terms:
            written, target = _texts(split(source)), " ".join(target.split())
            if bool(written) != bool(target):
                raise DsmtError(f"The glossary has only one side of the term '{source}{target}'.")
            spellings = self._terms.setdefault(tuple(map(fold, written)), {})
            if spellings.setdefault(written, target) != target:
                raise DsmtError(
                    f"The glossary translates '{source}' both as '{spellings[written]}' and as "
                    f"'{target}'. Keep one."
                )
        self._lengths = sorted({len(key) for key in self._terms if key}, reverse=True)

    def apply(self, line: str, tokens: list[Token]) -> list[Token]:
        """The line's tokens, with each term merged into one token whose text is its translation."""
        if not self._lengths:
            return tokens
        written = _texts(tokens)
        folded, taken, terms = tuple(map(fold, written)), set[int](), {}
        for length in self._lengths:
            for start in range(len(tokens) - length + 1):
                span = slice(start, start + length)
                if (
                    folded[span] in self._terms
                    and taken.isdisjoint(range(start, span.stop))
                    and _is_in_one_piece(line, tokens[span])
                    and (target := _translation(self._terms[folded[span]], written[span]))
                ):
                    terms[start] = _term(target, tokens[span])
                    taken.update(range(start, span.stop))
        kept = (place for place in range(len(tokens)) if place in terms or place not in taken)
        return [terms.get(place, tokens[place]) for place in kept]


def has_term(text: str, term: str) -> bool:
    """Whether a text has a term in any case, and not only as a part of a longer word."""
    return bool(regex.search(rf"(?i)(?<!\p{{LC}}){regex.escape(term)}(?!\p{{LC}})", text))


def _texts(tokens: Sequence[Token]) -> _Key:
    return tuple(token.text.removeprefix(SUFFIX) for token in tokens)


def _translation(spellings: dict[_Key, str], written: _Key) -> str | None:
    def fits(spelling: _Key) -> bool:
        """An acronym matches only capitals. Several words in capitals are a heading instead."""
        is_heading = sum(map(str.isupper, spelling)) > 1 and "".join(spelling).isupper()
        return is_heading or all(
            ours == theirs or not _is_acronym(ours) or theirs.isupper()
            for ours, theirs in zip(spelling, written)
        )

    return spellings.get(written) or next((spellings[s] for s in spellings if fits(s)), None)


def _is_acronym(word: str) -> bool:
    """Like "WHO" or "IoT", with no digit to tell it from an ordinary word."""
    is_mostly_capitals = 2 * sum(map(str.isupper, word)) > len(word)
    return is_mostly_capitals and word.isalpha()


def _is_in_one_piece(line: str, tokens: list[Token]) -> bool:
    return all(_PARTING.isdisjoint(line[a.stop : b.start]) for a, b in pairwise(tokens))


def _term(target: str, tokens: list[Token]) -> Token:
    accelerator = next((token.accelerator for token in tokens if token.accelerator), None)
    return Token(
        target,
        Kind.TERM,
        tokens[0].start,
        tokens[-1].stop,
        accelerator=accelerator and (0, accelerator[1]),
    )
