"""Hard constraints: which derivations a decoder may build, whatever the weights.

literal     A number or code must come out exactly once, and none may be invented. Each has a
            *value*, and a unit is usable only if its links pair up equal values on its two sides.
order       Some words, such as unnumbered printf arguments, keep their order.
wall        All that stands before it is translated before all that stands after it.
zone        Its words are translated together, with no other word among them.
element     A zone that no unit reaches into or out of, so that tags can be put around its words.
reference   The translation must be this one (forced decoding).
prefix      The translation must begin with these words: see `prefix`.

Word-by-word translation in the source's order meets all but the last two, so a search never fails.
This module says which units are usable; `extensions` says in which order a beam may take them.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from dsmt.core.compile import inline, wide
from dsmt.core.ragged import Array
from dsmt.search.prefix import Prefix

NOWHERE = -1  # no position or zone
ORDINARY = 0  # the value of a word that is no literal
PLACE = np.dtype(
    [
        ("value", np.int64),
        ("rank", np.int32),  # how many ordered words stand before it
        ("after", np.int32),  # a position that must be translated first
        ("wall", np.int32),  # the last wall at or before it
        ("zone", np.int32),  # the innermost that holds it
        ("element", np.int32),  # likewise
        ("ordered", np.bool_),
        ("bare", np.bool_),  # whether its unit must have as many target words as source words
    ],
    align=True,
)
ZONE = np.dtype([("start", np.int32), ("stop", np.int32), ("parent", np.int32)])
Span = tuple[int, int]  # start and stop


class Constraints(NamedTuple):
    """Those of one sentence. An empty array constrains nothing."""

    target_values: Array = np.empty(0, np.int64)  # the value of each target word
    spelt_values: Array = np.empty(0, np.int64)  # that of each which may spell a number out
    places: Array = np.empty(0, PLACE)  # for each source word, and one for the end
    zones: Array = np.empty(0, ZONE)
    reference: Array = np.empty(0, np.int32)  # read only if `forced`
    forced: bool = False
    prefix: Prefix = Prefix()

    def towards(self, reference: Array | None) -> Constraints:
        return self if reference is None else self._replace(reference=reference, forced=True)


def constrain(
    vocabulary: Constraints,
    values: Sequence[int] | Array,
    *,
    ordered: Sequence[int] = (),
    bare: Sequence[int] = (),
    walls: Sequence[int] = (),
    zones: Iterable[Span] = (),
    elements: Iterable[Span] = (),
) -> Constraints:
    """The constraints of a `vocabulary`, with those of a sentence whose words have these `values`.

    Positions are sorted. Zones and elements must nest, and hold no wall.
    """
    strict = set(elements)
    spans = sorted({*zones, *strict}, key=lambda span: (span[0], -span[1]))  # outer before inner
    if not (any(values) or ordered or bare or walls or spans):
        return vocabulary
    places, nest = np.zeros(len(values) + 1, PLACE), np.empty(len(spans), ZONE)
    places["value"][:-1] = values
    places["ordered"][list(ordered)] = places["bare"][list(bare)] = True
    places["rank"] = np.searchsorted(ordered, np.arange(len(places)))
    places["wall"][list(walls)] = walls
    places["wall"] = np.maximum.accumulate(places["wall"])
    places["zone"] = places["element"] = NOWHERE
    previous = np.array([NOWHERE, *ordered])[places["rank"]]
    places["after"] = np.where(places["ordered"], previous, NOWHERE)
    for number, (start, stop) in enumerate(spans):
        nest[number], inside = (start, stop, places["zone"][start]), places[start:stop]
        inside["zone"] = number
        if (start, stop) in strict:
            inside["element"] = number
        if inside["ordered"].any():  # a zone may be begun only when it can be finished
            inside["after"] = np.maximum(inside["after"], previous[start])
    return vocabulary._replace(places=places, zones=nest)


@inline
def keeps_literals(
    constraints: Constraints, start: int, words: int, target: Array, links: Array
) -> bool:
    """Whether a unit's links pair each literal of one side with its equal on the other.

    Bit ``i`` of `words` is set if the unit translates position ``start + i``; links count likewise.
    """
    places, values, unpaired = constraints.places, constraints.target_values, 0
    if len(values) == 0:
        return True
    size, is_bare, offset = 0, False, 0
    while len(places) and words >> offset:
        if words >> offset & 1:
            size, is_bare = size + 1, is_bare or places[start + offset].bare
            unpaired |= wide(places[start + offset].value != ORDINARY) << offset
        offset += 1
    literals = unpaired
    for position in range(len(target)):
        if target[position] < 0 or values[target[position]] == ORDINARY:
            continue
        partner = 0
        for link in range(len(links)):
            if links[link].target == position and literals >> wide(links[link].source) & 1:
                if partner or places[start + links[link].source].value != values[target[position]]:
                    return False
                partner = 1 << wide(links[link].source)
        if not partner & unpaired:
            return False
        unpaired ^= partner
    for link in range(len(links) if unpaired and len(constraints.spelt_values) else 0):
        source, word = wide(links[link].source), target[links[link].target]
        if constraints.spelt_values[word] == places[start + source].value:
            unpaired &= ~(1 << source)
    return unpaired == 0 and not (is_bare and size != len(target))


@inline
def keeps_order(
    constraints: Constraints, start: int, target: Array, links: Array, first: Span, second: Span
) -> bool:
    """Whether a unit leaves the ordered words in order. Its gaps, if it has any, cover the spans
    `first` and `second`, which are in order within."""
    places, rank = constraints.places, 0
    if len(places) == 0 or places[len(places) - 1].rank < 2:
        return True
    for position in range(len(target)):
        if target[position] < 0:
            left, right = first if target[position] == -1 else second
            if places[left].rank < places[right].rank:
                if places[left].rank < rank:
                    return False
                rank = wide(places[right].rank) - 1
        for link in range(len(links)):
            place = places[start + links[link].source]
            if links[link].target == position and place.ordered:
                if place.rank < rank:
                    return False
                rank = wide(place.rank)
    return True


@inline
def may_span(constraints: Constraints, span: Span, start: int, words: int) -> bool:
    """Whether one unit may cover a `span`, gaps included. `start` and `words` are as above."""
    places, zones, (left, right) = constraints.places, constraints.zones, span
    if len(places) == 0:
        return True
    if places[right - 1].wall > left:
        return False
    for end in (left, right - 1):
        number = wide(places[end].zone)
        while number != NOWHERE:
            zone = zones[number]
            if zone.start < left < zone.stop < right or left < zone.start < right < zone.stop:
                return False
            number = wide(zone.parent)
    for offset in range(right - start):
        element = places[start + offset].element
        is_own = words >> offset & 1 and element != NOWHERE
        if is_own and (zones[element].start > left or zones[element].stop < right):
            return False
    return True
