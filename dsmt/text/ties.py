"""*Ties*: tokens that touch in the source and must stay adjacent, as in ``€5`` or ``f(x)``.

The punctuation of a sentence is not tied, since "the black dog." is "le chien noir."
"""

from collections.abc import Container
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

import regex

from dsmt.text.capitals import has_case
from dsmt.text.segments import Segment
from dsmt.text.tokens import CLAUSE_SPACE, LITERALS, UNSPACED, Kind, Token, visible

_PUNCTUATION = regex.compile(r"""[\p{Pi}\p{Pf}\p{Ps}\p{Pe}\p{Pd}\p{Term}"'`¿¡…]+""")
_ENCLOSING = regex.compile(r"""[\p{Pi}\p{Pf}\p{Ps}"'`][\p{Pi}\p{Pf}\p{Pe}"']""")
# Never tied: unspaced letters and their punctuation, clitics, and dashes and dots between clauses.
_LOOSE = regex.compile(
    rf"(?V1){UNSPACED}|[\u3000-\u303f\uff01-\uff65་፡]|{CLAUSE_SPACE}|['’]\w|.*\w['’]$|[—–…]|--|\.\."
)


_BRACKETS = dict(zip("([（【", ")]）】"))
_COMPARISONS = frozenset("<>≤≥≈~")
_MINUS = regex.compile(r"[-−]\p{Sc}")


class Tie(NamedTuple):
    start: int
    stop: int
    is_rigid: bool  # whether its signs are copied, and all its tokens keep their order


def ties(segment: Segment, unknown: Container[int] = ()) -> list[Tie]:
    """The runs of tied tokens. None holds a wall or an element's tag.

    An `unknown` token after a number may be its unit, and is tied to it.
    """
    tokens, found = segment.tokens, list[Tie]()
    if {token.kind for token in tokens} <= {Kind.WORD} and all(
        gap == " " or (_PUNCTUATION.fullmatch(token.text) and after == " ")
        for token, gap, after in zip(tokens[1:], segment.gaps[1:], [*segment.gaps[2:], " "])
    ):
        return found  # as in most sentences
    apart = {*segment.walls, *(edge for element in segment.elements for edge in element[:2])}
    is_loose = [token.kind == Kind.WORD and _is_loose(token.text) for token in tokens]

    def touches(place: int) -> bool:
        if place in apart or is_loose[place - 1] or is_loose[place]:
            return False
        left, is_number = tokens[place - 1], tokens[place].kind == Kind.NUMBER
        qualifies = left.kind == Kind.NUMBER or left.text in _COMPARISONS  # "555 1234", "> 65"
        is_unit = left.kind == Kind.NUMBER and place in unknown
        return is_unit or (is_number and qualifies) or not visible(segment.gaps[place])

    for is_tied, run in groupby(range(1, len(tokens)), touches):
        places = list(run)
        core = [
            place
            for place in range(places[0] - 1, places[-1] + 1)
            if is_tied and not _PUNCTUATION.fullmatch(tokens[place].text)
        ]
        if not core:
            continue
        start, stop = core[0], core[-1] + 1
        is_enclosed = places[0] <= start and stop <= places[-1] and tokens[start].kind in LITERALS
        if is_enclosed and _ENCLOSING.fullmatch(tokens[start - 1].text + tokens[stop].text):
            start, stop = start - 1, stop + 1
        elif places[0] <= start and _MINUS.fullmatch(tokens[start - 1].text + tokens[start].text):
            start -= 1
        if stop - start > 1:
            found.append(Tie(start, stop, _is_rigid(tokens[start:stop])))
    return found


def bracketed(segment: Segment, tied: list[Tie]) -> list[tuple[int, int]]:
    """Each pair of brackets with what it holds, unless that would cross a wall, a tag or a tie."""
    spans = [tie[:2] for tie in tied] + [element[:2] for element in segment.elements]
    unclosed, found = [], []
    for place, token in enumerate(segment.tokens):
        if token.text in _BRACKETS:
            unclosed.append((_BRACKETS[token.text], place))
        elif unclosed and token.text == unclosed[-1][0]:
            start, stop = unclosed.pop()[1], place + 1
            own = (start, stop), (start + 1, stop - 1)
            crosses = any(a < i < b < j or i < a < j < b for a, b in spans for i, j in own)
            if stop - start > 2 and not (
                crosses or any(start < wall < stop for wall in segment.walls)
            ):
                found.append((start, stop))
    return found


def _is_rigid(tokens: list[Token]) -> bool:
    """Whether to keep the order. A corpus can teach "20 $" for "$20", but not "$10-$20"."""
    literals = sum(token.kind in LITERALS for token in tokens)
    words = [token.text for token in tokens if token.kind == Kind.WORD]
    return literals > 1 or (
        literals == 1 and any(w in _COMPARISONS or w in "-−" or has_case(w[0]) for w in words)
    )


@lru_cache(1 << 16)
def _is_loose(word: str) -> bool:
    return bool(_LOOSE.match(word))
