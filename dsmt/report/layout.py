"""Where words, boxes and links go in the picture of a derivation. Lengths are in ems.

The source stands above the translation. The picture is cut into blocks wherever no link crosses,
so that a long sentence wraps like text.
"""

import unicodedata
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from dsmt.search.forest import Step

_PADDING, _GAP = 0.3, 0.3  # around a word, and between boxes


class Box(NamedTuple):
    """Adjacent words of one step."""

    step: int
    left: float
    width: float
    words: list[tuple[str, float]]  # each with its centre


class Block(NamedTuple):
    width: float
    source: list[Box]
    target: list[Box]
    links: list[tuple[int, float, float]]  # the step, and the centres of the two words


class _Run(NamedTuple):
    step: int
    positions: list[int]


def text_width(text: str) -> float:
    """A generous guess, since only the viewer knows its fonts."""

    def width(character: str) -> float:
        if unicodedata.category(character) in ("Mn", "Me", "Cf"):
            return 0.0
        if unicodedata.east_asian_width(character) in "WF" or character in "MWmw@%":
            return 1.0
        return 0.35 if character in "fijlrt.,:;!'|" else 0.62 if character.islower() else 0.72

    return sum(map(width, text))


def direction_of(words: Sequence[str]) -> str:
    kinds = [unicodedata.bidirectional(character) for word in words for character in word]
    return "rtl" if kinds.count("R") + kinds.count("AL") > kinds.count("L") else "ltr"


def lay_out(source: Sequence[str], target: Sequence[str], steps: Sequence[Step]) -> list[Block]:
    """Both rows run in the translation's direction, so that links cross only where words move."""
    owners = [[0] * len(source), [0] * len(target)]
    # Where rules nest, a source word belongs to the innermost.
    for number, step in sorted(enumerate(steps), key=lambda each: each[1].start - each[1].stop):
        owners[0][step.start : step.stop] = [number] * (step.stop - step.start)
        for position in step.target:
            owners[1][position] = number
    above, below = (
        [_Run(step, list(run)) for step, run in groupby(range(len(side)), side.__getitem__)]
        for side in owners
    )
    way, blocks = -1 if direction_of(target) == "rtl" else 1, []
    for upper, lower in _cut(above, below):
        width = max(_width(source, upper), _width(target, lower))
        top, starts = _place(source, upper, width, way)
        bottom, ends = _place(target, lower, width, way)
        shown = dict.fromkeys(run.step for run in upper)
        links = [(step, starts[i], ends[j]) for step in shown for i, j in steps[step].links]
        blocks.append(Block(width, top, bottom, links))
    return blocks


def _cut(above: list[_Run], below: list[_Run]) -> Iterator[tuple[list[_Run], list[_Run]]]:
    """The shortest stretches of both rows that hold all the runs of their steps."""
    ends = [{run.step: end for end, run in enumerate(row, 1)} for row in (above, below)]
    i = j = 0
    while i < len(above) or j < len(below):
        stops, wanted = (i, j), (i + 1, j) if i < len(above) else (i, j + 1)
        while stops != wanted:
            stops = wanted
            steps = [run.step for run in above[i : stops[0]] + below[j : stops[1]]]
            wanted = (
                max(i, *(ends[0].get(step, 0) for step in steps)),
                max(j, *(ends[1].get(step, 0) for step in steps)),
            )
        yield above[i : stops[0]], below[j : stops[1]]
        i, j = stops


def _width(words: Sequence[str], runs: list[_Run]) -> float:
    return sum(_GAP + sum(_room(words[place]) for place in run.positions) for run in runs)


def _room(word: str) -> float:
    return text_width(word) + 2 * _PADDING


def _place(
    words: Sequence[str], runs: list[_Run], width: float, way: int
) -> tuple[list[Box], dict[int, float]]:
    """A row of boxes stretched to `width`, and the centre of each word. `way` -1 mirrors it."""
    slack = (width - _width(words, runs)) / max(sum(len(run.positions) for run in runs), 1)
    boxes, centres, x = [], {}, _GAP / 2
    for run in runs[::way]:
        left = x
        for place in run.positions[::way]:
            room = _room(words[place]) + slack
            centres[place], x = x + room / 2, x + room
        boxes.append(Box(run.step, left, x - left, [(words[p], centres[p]) for p in run.positions]))
        x += _GAP
    return boxes, centres
