"""Cutting a line into *segments*, which are translated one at a time.

A segment is a sentence, a cell between tabs, or the text between two block tags. What stands
between segments is copied. Within one, a line break or a lone tag is a *wall*, which no word may
cross, and a pair of inline tags is an *element*, which moves with its content.

>>> from dsmt.text.tokeniser import Tokeniser
>>> line = "<p>Stop! See <b>this</b>.</p>"
>>> segments, end = cut(line, Tokeniser().split(line), opens_sentence=str.istitle)
>>> [(each.before, each.text) for each in segments], end
([('<p>', 'Stop!'), (' ', 'See <b>this</b>.')], '</p>')
>>> segments[1].elements
[Element(start=1, stop=2, opening='<b>', closing='</b>')]
"""

import re
from collections.abc import Callable
from enum import IntEnum
from itertools import accumulate, pairwise
from typing import NamedTuple

import regex

from dsmt.text.capitals import has_case
from dsmt.text.tokens import INVISIBLE, LINE_BREAKS, MARKUP, Kind, Token, visible

# A longer segment is cut, if possible at punctuation, so that a search takes bounded memory.
LONG_SEGMENT, LONGEST_SEGMENT = 300, 400  # tokens
_HARD_SPACE = re.compile(rf"[\t{LINE_BREAKS}]|\s{{3}}")
_SOFT_BREAK = re.compile(r"(?:\r\n|[\n\r\x85\u2028]) *")  # where a paragraph was wrapped
_TERMINAL = regex.compile(r"\p{Sentence_Terminal}|\.{2,}|[…\u037e།]")
_WIDE = regex.compile(r"[\u3000-\u303f\uff00-\uff65]")
_CLOSING, _QUOTE = regex.compile(r"[\p{Pe}\p{Pf}]"), regex.compile(r"""["'\p{Pi}]""")
_IS_INVISIBLE = re.compile(f"[{INVISIBLE}]")
_LONGEST_TITLE = 3  # letters, as in "Mrs"


class _Join(IntEnum):
    OPEN, WALL, CUT = 0, 1, 2  # words may cross it; they may not; it ends a segment


class Element(NamedTuple):
    start: int  # it holds tokens[start:stop]
    stop: int
    opening: str
    closing: str


class Segment(NamedTuple):
    line: str
    before: str  # what stands between it and the last segment
    start: int  # it is line[start:stop]
    stop: int
    tokens: list[Token]  # without markup
    gaps: list[str]  # the text before each token, without the tags of elements
    walls: list[int]  # the tokens whose gaps are kept as they are
    elements: list[Element]  # inner ones first

    @property
    def text(self) -> str:
        return self.line[self.start : self.stop]


def cut(
    line: str, tokens: list[Token], opens_sentence: Callable[[str], bool], whole: bool = False
) -> tuple[list[Segment], str]:
    """The segments, and the text after the last. `whole` gives one, with walls in place of cuts.

    `opens_sentence` says whether a word has its capital only because it starts a sentence.
    """
    words = [token for token in tokens if token.kind not in MARKUP]
    if not words:
        return [], line
    gaps = _sentence_ends(line, words, opens_sentence)
    _part_at_layout(line, tokens, words, gaps, opens_sentence)
    gaps = [min(gap, _Join.WALL) for gap in gaps] if whole else _limit_length(words, gaps)
    elements, edges = _elements(line, tokens, words, gaps)
    bounds = [0, *(place for place in range(1, len(words)) if gaps[place] == _Join.CUT), len(words)]
    segment_of = list(accumulate(int(gap == _Join.CUT) for gap in gaps))
    held: list[list[Element]] = [[] for _ in bounds]
    for start, stop, *tags in elements:
        first = bounds[segment_of[start]]
        held[segment_of[start]].append(Element(start - first, stop - first, *tags))
    segments, done = [], 0
    for (first, last), own in zip(pairwise(bounds), held):
        start, stop = _with_invisibles(line, done, edges[first][1], edges[last][0])
        between = ["", *(line[slice(*edge)] for edge in edges[first + 1 : last])]
        walls = [place - first for place in range(first + 1, last) if gaps[place]]
        segments.append(
            Segment(line, line[done:start], start, stop, words[first:last], between, walls, own)
        )
        done = stop
    return segments, line[done:]


def cut_tokenized(line: str, tokens: list[Token], whole: bool = False) -> list[Segment]:
    """Tokenised text is one segment, unless it is very long."""
    size, segments = max(len(tokens), 1) if whole else LONGEST_SEGMENT, []
    for first in range(0, len(tokens), size):
        own, before = tokens[first : first + size], " " * bool(first)
        gaps = [" "] * len(own)
        segments.append(Segment(line, before, own[0].start, own[-1].stop, own, gaps, [], []))
    return segments


def _sentence_ends(
    line: str, words: list[Token], opens_sentence: Callable[[str], bool]
) -> list[_Join]:
    """The kind of gap before each word. A doubtful end of a sentence is at most a wall."""
    gaps, end = [_Join.OPEN] * (len(words) + 1), None
    spaced = [True, *(_has_space(line, *pair) for pair in pairwise(words)), True]
    for place, word in enumerate(words):
        if _TERMINAL.fullmatch(word.text):
            end = place if end is None else end
            continue
        if end is not None and not _closes(word.text, words[end].text, *spaced[place : place + 2]):
            following = next((w.text for w in words[place : place + 3] if w.text[0].isalnum()), "")
            is_sure = opens_sentence(following)
            if _WIDE.match(words[end].text) or is_sure:
                gaps[place] = _Join.CUT
            elif spaced[place] and not (end and _is_abbreviated(*words[end - 1 : end + 1])):
                gaps[place] = _Join.WALL if following[:1].islower() else _Join.CUT
            end = None
        elif place and words[place - 1].text.endswith(".") and opens_sentence(word.text):
            gaps[place] = _Join.CUT  # after "etc."
    gaps[0] = _Join.OPEN
    return gaps


def _closes(mark: str, terminal: str, space_before: bool, space_after: bool) -> bool:
    """Whether a quotation mark or bracket belongs to the sentence that has just ended."""
    if _CLOSING.fullmatch(mark):
        return space_after or not space_before
    return bool(_QUOTE.fullmatch(mark)) and not (space_before or _WIDE.match(terminal))


def _is_abbreviated(word: Token, stop: Token) -> bool:
    """As in "J. Smith", "Dr. Who" and "am 3. Mai"."""
    if stop.text != "." or word.stop != stop.start:
        return False
    if word.kind == Kind.NUMBER:
        return len(word.text) <= 2
    return word.kind == Kind.WORD and word.text.istitle() and len(word.text) <= _LONGEST_TITLE


def _has_space(line: str, left: Token, right: Token) -> bool:
    return any(map(str.isspace, line[left.stop : right.start]))


def _part_at_layout(
    line: str,
    tokens: list[Token],
    words: list[Token],
    gaps: list[_Join],
    opens_sentence: Callable[[str], bool],
) -> None:
    """Cut at block tags, tabs, columns of spaces, and line breaks that do not just wrap a text."""
    place = 0
    for left, right in pairwise(tokens):
        place += left.kind not in MARKUP
        if not 0 < place < len(words):
            continue
        space, last, word = visible(line[left.stop : right.start]), words[place - 1], words[place]
        is_column = len(space) > 1 and last.kind == Kind.CODE and last.text.startswith("-")
        if _SOFT_BREAK.fullmatch(space) and (last.text[-1].isalnum() or last.text == ","):
            goes_on = word.kind == Kind.WORD and not opens_sentence(word.text)
            gaps[place] = max(gaps[place], _Join.WALL if goes_on else _Join.CUT)
        elif Kind.BREAK in (left.kind, right.kind) or is_column or _HARD_SPACE.search(space):
            gaps[place] = _Join.CUT


def _limit_length(words: list[Token], gaps: list[_Join]) -> list[_Join]:
    length = 0
    for place, word in enumerate(words[:-1], 1):
        length += 1
        if length >= (LONGEST_SEGMENT if word.text[-1].isalnum() else LONG_SEGMENT):
            gaps[place] = _Join.CUT
        length *= gaps[place] != _Join.CUT
    return gaps


def _elements(
    line: str, tokens: list[Token], words: list[Token], gaps: list[_Join]
) -> tuple[list[Element], list[list[int]]]:
    """The pairs of tags that can move, and the span of each gap without their tags.

    A pair cannot move if it is empty, holds a wall, or ends within a word as in "<b>W</b>arn". Its
    tags, like lone ones, are then made walls.
    """
    edges = [[0, words[0].start], *([a.stop, b.start] for a, b in pairwise(words))]
    edges.append([words[-1].stop, len(line)])
    parted = [0, *accumulate(map(bool, gaps))]
    elements, opened = [], dict[int | None, tuple[int, int, int]]()

    def inside_word(place: int) -> bool:
        sides = words[max(place - 1, 0) : place + 1]
        return (
            len(sides) == 2
            and not _has_space(line, *sides)
            and has_case(sides[0].text[-1])
            and has_case(sides[1].text[0])
        )

    place = obstacles = 0  # the words so far, and the things that no element may hold
    for number, token in enumerate(tokens):
        last_stop = tokens[number - 1].stop if number else token.start
        obstacles += bool(_HARD_SPACE.search(line, last_stop, token.start))
        if token.kind not in MARKUP:
            place += 1
        elif token.partner is not None and token.partner > token.start:
            opened[token.start] = number, place, obstacles
        else:
            first, start, before = opened.get(token.partner, (number, place, -1))
            is_free = before == obstacles and not (inside_word(start) or inside_word(place))
            if is_free and start < place and parted[place] == parted[start + 1]:
                opening = line[tokens[first].start : tokens[first + 1].start]
                elements.append(Element(start, place, opening, line[last_stop : token.stop]))
                edges[start][1], edges[place][0] = tokens[first].start, token.stop
            else:
                obstacles += 1
                for wall in (start, place):
                    gaps[wall] = max(gaps[wall], _Join.WALL)
    return elements, edges


def _with_invisibles(line: str, least: int, start: int, stop: int) -> tuple[int, int]:
    """A span, with the invisible characters at its edges."""
    while start > least and _IS_INVISIBLE.match(line, start - 1):
        start -= 1
    while _IS_INVISIBLE.match(line, stop):
        stop += 1
    return start, stop
