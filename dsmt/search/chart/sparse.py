"""The sites of sparse templates in a parse.

A rule fires the sites of a unit as a phrase pair does; ``first`` and ``last`` are its outermost
words. What depends on its gaps' contents fires on each edge: target n-grams across the joins of
its pieces, ``gap`` for the span that a gap covers, ``child`` and ``nested`` for the rule inside.
"""

import numpy as np

from dsmt.btu.patterns import gap_bits
from dsmt.btu.table import JUMP_LEFT, JUMP_RIGHT, MONOTONE, ORIENTATIONS, SWAP, Table
from dsmt.core.compile import inline, routine, wide
from dsmt.core.hashing import mix
from dsmt.core.ragged import Array, Record
from dsmt.core.rows import row_of
from dsmt.features.sites import (
    Scene,
    anchor_source,
    binned,
    fire,
    fire_gapped_unit,
    fire_word,
    has_site,
    show_statistics,
    show_target_word,
    show_unit,
)
from dsmt.features.templates import (
    CHILD,
    FIRST,
    GAP,
    LAST,
    MAX_OFFSET,
    NESTED,
    PARENT,
    PARENT_PHRASE,
    SOURCE,
    SOURCE_LENGTH,
    SOURCE_PHRASE,
    WORD,
    Templates,
)
from dsmt.features.weights import prefetch_weights, total_weight
from dsmt.search.chart.options import CLOSING, END_RUN, FIRST_OPTION, START_RUN, Options
from dsmt.search.forest import NONE
from dsmt.text.vocabulary import END, START

# The words at both ends of a piece: as many as any template reads back, if it has so many.
BORDER = np.dtype(
    [
        ("size", np.int32),
        ("first", np.int32, MAX_OFFSET),
        ("origins", np.int32, MAX_OFFSET),  # the source positions that the first words translate
        ("last", np.int32, MAX_OFFSET),  # the very last comes first
    ]
)
_ORIENTATIONS = len(ORIENTATIONS)


def joins_read_source(templates: Templates) -> bool:
    """Whether any template that reads back across a join also reads the source."""
    rows = templates.rows[templates.first_of_site[WORD] : templates.first_of_site[WORD + 1]]
    crossing = rows[rows["history"] > 0]
    return any(SOURCE in templates.atoms["anchor"][row["first"] : row["stop"]] for row in crossing)


@routine
def score_sparse(options: Options, table: Table, words: Array, scene: Scene, sparse: Array) -> None:
    """Add to each option's score the weights that it has in any context."""
    for option in range(CLOSING, len(options.records)):
        count = fire_option(scene, options, option, table, words, 0)
        prefetch_weights(sparse, scene.keys, 0, count)
        record = options.records[option]
        record.score += total_weight(sparse, scene.keys, 0, count, 0)
        if has_site(scene.templates, GAP) and option >= FIRST_OPTION:
            for gap in range(options.matches.patterns[record.match].gaps):
                record.orientations[gap] = _orientation(options, option, gap)


@inline
def fire_option(
    scene: Scene, options: Options, option: int, table: Table, words: Array, count: int
) -> int:
    """Fire the features that an option has in any context."""
    if option == CLOSING:
        show_target_word(scene, 0, END)
        return fire_word(scene, 0, len(words), 0, 0, count)
    if option < FIRST_OPTION:
        return count
    record, target = options.records[option], row_of(options.sides, option)
    pattern, row = options.matches.patterns[record.match], options.matches.sources[record.match]
    start, stop, links = wide(pattern.start), wide(pattern.stop), row_of(options.links, option)
    source = words[start:stop] if row == NONE else row_of(table.sources, row)
    show_unit(
        scene, source, start, target, links if row == NONE else row_of(table.links, record.unit)
    )
    show_statistics(scene, table, record.unit)
    anchor_source(scene, LAST, stop - 1)
    run_start = target_gaps = 0
    for position in range(len(target)):
        if target[position] < 0:
            run_start, target_gaps = position + 1, target_gaps | 1 << position
        elif has_site(scene.templates, WORD):
            origin = _origin(options, option, position)
            count = fire_word(scene, position, origin, 0, position - run_start, count)
    return fire_gapped_unit(
        scene, start, stop, links, len(words), gap_bits(pattern), target_gaps, count
    )


@inline
def _origin(options: Options, option: int, position: int) -> int:
    """Where a target word is linked, or else the next linked word, or the rule's last word."""
    pattern = options.matches.patterns[options.records[option].match]
    origin, nearest = wide(pattern.stop - 1), len(options.sides.values)
    for link in row_of(options.links, option):
        if position <= link.target < nearest:
            origin, nearest = pattern.start + wide(link.source), wide(link.target)
    return origin


@inline
def _orientation(options: Options, option: int, gap: int) -> int:
    """Whether a gap moves left past a linked word or the other gap, or right, or both (a swap)."""
    pattern, target = (
        options.matches.patterns[options.records[option].match],
        row_of(options.sides, option),
    )
    place, other = 0, NONE
    for position in range(len(target)):
        if target[position] == -1 - gap:
            place = position
        elif target[position] < 0:
            other = position
    leftwards, rightwards = gap == 1 and other > place, gap == 0 and 0 <= other < place
    for link in row_of(options.links, option):
        precedes = pattern.start + link.source < (
            pattern.second_start if gap else pattern.first_start
        )
        leftwards |= precedes and link.target > place
        rightwards |= not precedes and link.target < place
    if leftwards:
        return SWAP if rightwards else JUMP_LEFT
    return JUMP_RIGHT if rightwards else MONOTONE


@routine
def set_borders(borders: Array, options: Options, history: int, length: int, origins: bool) -> None:
    """Find each run's border. Unless `origins` are wanted, they are all 0."""
    start, end = borders[START_RUN], borders[END_RUN]
    start.size, end.size = history, 1
    end.first[0], end.origins[0], end.last[0] = END, length, END
    for place in range(history):
        start.first[place], start.origins[place], start.last[place] = START, 0, START
    for number in range(END_RUN + 1, len(options.runs)):
        run, border = options.runs[number], borders[number]
        target, border.size = row_of(options.sides, run.option), min(run.stop - run.first, history)
        for place in range(border.size):
            border.first[place] = target[run.first + place]
            border.last[place] = target[run.stop - 1 - place]
            border.origins[place] = (
                _origin(options, run.option, run.first + place) if origins else 0
            )


@inline
def append_border(border: Record, other: Record, scene: Scene, count: int) -> int:
    """Add a piece to another, and fire the templates that only now have enough words to read."""
    size, history = wide(border.size), scene.templates.history
    for back in range(size):
        show_target_word(scene, -1 - back, wide(border.last[back]))
    for place in range(other.size):
        show_target_word(scene, place, wide(other.first[place]))
        count = fire_word(scene, place, wide(other.origins[place]), place + 1, place + size, count)
    border.size = min(size + other.size, history)
    for place in range(size, border.size):
        border.first[place] = other.first[place - size]
        border.origins[place] = other.origins[place - size]
    for back in range(border.size - 1, -1, -1):
        border.last[back] = (
            other.last[back] if back < other.size else border.last[back - other.size]
        )
    return count


@inline
def mix_border(signature: int, border: Record) -> int:
    for place in range(border.size):
        signature = mix(signature, wide(border.first[place]) << 32 | border.last[place])
        signature += border.origins[place]
    return signature


@inline
def show_gap(scene: Scene, start: int, stop: int) -> None:
    anchor_source(scene, FIRST, start)
    anchor_source(scene, LAST, stop - 1)
    scene.values[SOURCE_LENGTH] = binned(stop - start)


@routine
def score_gaps(scores: Array, scene: Scene, sparse: Array) -> None:
    """Fill `scores` [stop, width, orientation] with what each span weighs as a gap."""
    for stop in range(1, len(scores) - 1):
        for width in range(1, min(scores.shape[1] - 1, stop) + 1):
            show_gap(scene, stop - width, stop)
            count = fire(scene, GAP, 0)
            for way in range(_ORIENTATIONS):
                scores[stop, width, way] = total_weight(sparse, scene.keys, 0, count, way)


@inline
def reads_children(templates: Templates) -> bool:
    return has_site(templates, CHILD) or has_site(templates, NESTED)


@inline
def fire_child(scene: Scene, parent: Record, child: Record, count: int) -> int:
    """Fire the sites of one pattern directly inside another (Watanabe et al. 2007)."""
    scene.values[PARENT_PHRASE], scene.values[SOURCE_PHRASE] = parent.key, child.key
    count = fire(scene, CHILD, count)
    parent_gaps, child_gaps = gap_bits(parent), gap_bits(child)
    for outer in range(parent.stop - parent.start if has_site(scene.templates, NESTED) else 0):
        if not parent_gaps >> outer & 1:
            anchor_source(scene, PARENT, parent.start + outer)
            for inner in range(child.stop - child.start):
                if not child_gaps >> inner & 1:
                    anchor_source(scene, SOURCE, child.start + inner)
                    count = fire(scene, NESTED, count)
    return count
