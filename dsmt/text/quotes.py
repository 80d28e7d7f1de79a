"""Quotation marks that match.

A corpus mixes styles, and the two marks of a quotation are translated in phrases far apart, so a
decoder may open with one style and close with another.

>>> matched(['"', "oui", "»"], source=['"', "yes", '"'], usual="«»")
['«', 'oui', '»']
"""

from collections import Counter
from collections.abc import Iterable
from itertools import cycle

PLAIN = '""'
_MARKS = frozenset('"“”„«»')
_UNMISTAKABLE = frozenset([PLAIN, "“”", "„“", "«»"])  # opening mark, closing mark


def usual_quotes(sentences: Iterable[list[str]]) -> str:
    """The opening and the closing mark of most sentences that hold one quotation."""
    styles = Counter(marks for marks in map(_marks, sentences) if len(marks) == 2)
    return max(styles, key=styles.__getitem__, default=PLAIN)


def matched(tokens: list[str], source: list[str], usual: str) -> list[str]:
    """`tokens` with the `usual` marks, if theirs do not pair up although the source's do."""
    marks = _marks(tokens)
    if len(marks) % 2 or _pair_up(marks, usual) or not _pair_up(_marks(source)):
        return tokens
    fresh = cycle(usual)
    return [next(fresh) if token in _MARKS else token for token in tokens]


def _marks(tokens: list[str]) -> str:
    return "".join(filter(_MARKS.__contains__, tokens))


def _pair_up(marks: str, also: str = PLAIN) -> bool:
    styles = _UNMISTAKABLE | {also}
    unclosed: list[str] = []
    for mark in marks:
        if unclosed and unclosed[-1] + mark in styles:
            unclosed.pop()
        else:
            unclosed.append(mark)
    return not unclosed
