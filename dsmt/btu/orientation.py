"""Lexicalised reordering: a phrase pair's orientation to the previous and the next phrase.

Word-based orientation (Koehn et al. 2005) looks for links at the corners of the phrase pair's box.
Hierarchical orientation (Galley and Manning 2008) also counts a move as monotone or a swap if it
only passes over words that are already translated. It is computed here as the decoder computes it,
and unaligned words are no obstacle.
"""

from dsmt.btu.alignment import NO_START, NO_STOP, Alignment, all_within, is_linked, set_span
from dsmt.btu.table import JUMP_LEFT, JUMP_RIGHT, MONOTONE, SWAP
from dsmt.core.compile import inline, routine
from dsmt.core.ragged import Array, Record

_JUMP = JUMP_LEFT  # with three orientations, left and right jumps share this one


@routine
def set_word_orientations(
    instance: Record, alignment: Alignment, links: Array, source_length: int, target_length: int
) -> None:
    box = instance.origin
    left, right, above, below = (
        box.source_start - 1,
        box.source_stop,
        box.target_start - 1,
        box.target_stop,
    )
    top_left = bottom_left = top_right = bottom_right = False
    first, last = max(left, 0), min(right + 1, source_length)
    for link in links[alignment.first_link[first] : alignment.first_link[last]]:
        top_left |= link.source == left and link.target == above
        top_right |= link.source == right and link.target == above
        bottom_left |= link.source == left and link.target == below
        bottom_right |= link.source == right and link.target == below
    # The two sentences' starts count as aligned to each other, and so do their ends.
    top_left |= left < 0 and above < 0
    bottom_right |= right == source_length and below == target_length
    instance.entering = _by_corners(top_left, top_right)
    instance.leaving = _by_corners(bottom_right, bottom_left)


@inline
def _by_corners(straight: bool, crossed: bool) -> int:
    if straight == crossed:
        return _JUMP
    return MONOTONE if straight else SWAP


@routine
def find_neighbours(
    alignment: Alignment, source_length: int, target_length: int, max_length: int
) -> None:
    """For each position between target words, find the source spans translated before and after.

    Everything before the position is already covered, so the last aligned word is enough. The span
    after it is the longest phrase that starts there or, if none does, the next aligned word.
    """
    before, after, of_target = alignment.before, alignment.after, alignment.of_target
    set_span(before[0], -1, 0)
    for word in range(target_length):
        span = of_target[word] if is_linked(of_target[word]) else before[word]
        set_span(before[word + 1], span.start, span.stop)
    set_span(after[target_length], source_length, source_length + 1)
    for word in range(target_length - 1, -1, -1):
        span = of_target[word] if is_linked(of_target[word]) else after[word + 1]
        set_span(after[word], span.start, span.stop)
        start, stop = NO_START, NO_STOP
        for last in range(word, min(word + max_length, target_length)):
            start, stop = min(start, of_target[last].start), max(stop, of_target[last].stop)
            fits = start < stop and stop - start <= max_length
            if fits and all_within(alignment.of_source, start, stop, word, last + 1):
                set_span(after[word], start, stop)


@routine
def set_hierarchical_orientations(instance: Record, alignment: Alignment) -> None:
    box = instance.origin
    start, stop = int(box.source_start), int(box.source_stop)
    before, after = alignment.before[box.target_start], alignment.after[box.target_stop]
    instance.entering = _step(alignment, before.start, before.stop, start, stop, box.target_start)
    instance.leaving = _step(alignment, start, stop, after.start, after.stop, box.target_stop)


@inline
def _step(
    alignment: Alignment, last_start: int, last_stop: int, start: int, stop: int, written: int
) -> int:
    """The orientation of a step between source spans, taken after `written` target words."""
    if start >= last_stop:
        covered = all_within(alignment.of_source, last_stop, start, 0, written)
        return MONOTONE if covered else JUMP_RIGHT
    covered = stop <= last_start and all_within(alignment.of_source, stop, last_start, 0, written)
    return SWAP if covered else JUMP_LEFT
