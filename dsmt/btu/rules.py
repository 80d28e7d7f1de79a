"""Hierarchical rules (Chiang 2007): phrase pairs with up to two smaller pairs cut out of them.

Each pair that is cut out leaves a gap (a non-terminal) on both sides. Gaps are numbered from left
to right on the source side, where they may not be adjacent. A rule is counted once for each place
where it occurs, however many choices of its outer gaps produce it.

>>> from dsmt.btu.phrases import extract_phrases
>>> source, target = Ragged.from_rows([[3, 4]]), Ragged.from_rows([[6, 5]])
>>> links = Ragged.from_rows([[(0, 1), (1, 0)]], LINK)
>>> settings = TableSettings(rules=RuleSettings(min_count=1))
>>> table = extract_phrases(source, target, links, np.array([0]), settings).table()
>>> sorted((s.tolist(), t.tolist()) for s, t in zip(table.sources.rows(), table.targets.rows()))
[([-1, 4], [6, -1]), ([3], [5]), ([3, -1], [-1, 5]), ([3, 4], [6, 5]), ([4], [6])]
"""

import numpy as np

from dsmt.align.links import LINK, MAX_SENTENCE_LENGTH
from dsmt.btu.alignment import Alignment, is_linked, load_links
from dsmt.btu.extraction import PhraseExtractor
from dsmt.btu.instances import Bitext, Units, instance_type
from dsmt.btu.patterns import Shape, pattern_keys, shape_of
from dsmt.btu.settings import RuleSettings, TableSettings
from dsmt.btu.table import FIRST_GAP, SECOND_GAP
from dsmt.core.compile import inline, routine, wide
from dsmt.core.hashing import SEED, capacity_for, empty_table, find, fingerprint_of, mix
from dsmt.core.ragged import Array, Ragged, Record, offsets_of
from dsmt.core.rows import row_of

# One side of a rule in its sentence: a span, and the spans of the first and second gap.
_EDGES = ("start", "stop", "first_start", "first_stop", "second_start", "second_stop")
_SIDE = np.dtype([(edge, np.uint8) for edge in _EDGES])
_ORIGIN = np.dtype([("pair", np.int32), ("source", _SIDE), ("target", _SIDE)], align=True)
_NOWHERE = MAX_SENTENCE_LENGTH  # the start and stop of an absent gap
_NONE = -1
_INSTANCES_PER_BOX = 12  # a first guess at the buffer's size


class RuleExtractor:
    """The `Extractor` of rules. Those without gaps are ordinary phrase pairs."""

    instance = instance_type(_ORIGIN)

    def __init__(self, bitext: Bitext, settings: TableSettings, rules: RuleSettings) -> None:
        self.bitext, self._shape = bitext, shape_of(rules)
        self._phrases = PhraseExtractor(bitext, settings)

    def instances(self, pairs: range) -> Array:
        boxes, room = self._phrases.instances(pairs), 1024
        symbols, holes = np.empty(MAX_SENTENCE_LENGTH, np.int32), np.empty(len(boxes), np.int64)
        while True:
            found = np.zeros(_INSTANCES_PER_BOX * len(boxes) + room, self.instance)
            scratch = Alignment.empty(), holes, symbols, empty_table(len(found))
            count = _find_rules(found, boxes, self.bitext, self._shape, *scratch)
            if count != _NONE:
                return found[:count]
            room = 2 * len(found)

    def spell(self, origins: Array) -> Units:
        origins, sides = np.ascontiguousarray(origins), []
        for side in (origins["source"], origins["target"]):
            lengths = side["stop"].astype(np.int64) - side["start"]
            for gap in ("first", "second"):
                lengths -= (side[f"{gap}_stop"] - side[f"{gap}_start"]).clip(1) - 1
            offsets = offsets_of(lengths)
            sides.append(Ragged(np.empty(offsets[-1], np.int32), offsets))
        most_links = self.bitext.links.lengths[origins["pair"]].sum()
        links = Ragged(np.empty(most_links, LINK), np.zeros(len(origins) + 1, np.int64))
        _copy_rules(Units(sides[0], sides[1], links), origins, self.bitext)
        return Units(sides[0], sides[1], links.with_values(links.values[: links.offsets[-1]]))

    def source_sides(self, sentences: Ragged) -> Array:
        return pattern_keys(sentences, self._shape)


@routine
def _find_rules(
    found: Array,
    boxes: Array,
    bitext: Bitext,
    shape: Shape,
    alignment: Alignment,
    holes: Array,
    symbols: Array,
    seen: Array,
) -> int:
    """Return how many rules the phrase pairs `boxes` give, or _NONE if `found` is too short."""
    count = stop = 0
    while stop < len(boxes):
        start, pair, kept, hole_count = stop, boxes[stop].origin.pair, count, 0
        source, target = row_of(bitext.source, pair), row_of(bitext.target, pair)
        load_links(alignment, row_of(bitext.links, pair), len(source), len(target))
        while stop < len(boxes) and boxes[stop].origin.pair == pair:
            holes[hole_count] = stop
            hole_count += _is_tight(boxes[stop], alignment)
            stop += 1
        for box in range(start, stop):
            count = _cut(found, count, boxes, box, holes[:hole_count], alignment, shape)
        if count > len(found):
            return _NONE
        table = seen[: capacity_for(count - kept)]
        count = kept + _keep_distinct(found[kept:count], source, target, symbols, table)
        for rule in found[kept:count]:
            rule.origin.pair, rule.fold = pair, bitext.folds[pair]
            for link in row_of(bitext.links, pair):
                across, down = _places(rule.origin, link)
                if across != _NONE:
                    rule.alignment += mix(SEED, across * 256 + down)
    return count


@inline
def _is_tight(phrase: Record, alignment: Alignment) -> bool:
    """Whether all four edge words of a phrase pair are aligned. Only such pairs become gaps."""
    box, of_source, of_target = phrase.origin, alignment.of_source, alignment.of_target
    return (
        not phrase.reserve
        and is_linked(of_source[box.source_start])
        and is_linked(of_source[box.source_stop - 1])
        and is_linked(of_target[box.target_start])
        and is_linked(of_target[box.target_stop - 1])
    )


@inline
def _cut(
    found: Array,
    count: int,
    boxes: Array,
    box: int,
    holes: Array,
    alignment: Alignment,
    shape: Shape,
) -> int:
    """Add the rules of one phrase pair. `holes` are in the order of their first source words."""
    outer = boxes[box].origin
    words, links = _source_size(outer, alignment)
    if words <= shape.max_symbols:
        count = _add_rule(found, count, boxes, box, _NONE, _NONE)
    if shape.max_gaps == 0 or (shape.tight and not _is_tight(boxes[box], alignment)):
        return count
    for place in range(len(holes)):
        first = boxes[holes[place]].origin
        if first.source_start < outer.source_start or first.source_stop > outer.source_stop:
            continue
        cut_words, cut_links = _source_size(first, alignment)
        if _is_allowed(words - cut_words, 1, links - cut_links, shape):
            count = _add_rule(found, count, boxes, box, holes[place], _NONE)
        for other in holes[place + 1 : len(holes) if shape.max_gaps > 1 else 0]:
            second = boxes[other].origin
            if second.source_start >= min(outer.source_stop, first.source_stop + shape.max_symbols):
                break
            if first.source_stop < second.source_start and second.source_stop <= outer.source_stop:
                more_words, more_links = _source_size(second, alignment)
                left = words - cut_words - more_words
                if _is_allowed(left, 2, links - cut_links - more_links, shape):
                    count = _add_rule(found, count, boxes, box, holes[place], other)
    return count


@inline
def _source_size(box: Record, alignment: Alignment) -> tuple[int, int]:
    """The number of a box's source words, and of its links."""
    start, stop = wide(box.source_start), wide(box.source_stop)
    return stop - start, alignment.first_link[stop] - alignment.first_link[start]


@inline
def _is_allowed(words: int, gaps: int, links: int, shape: Shape) -> bool:
    return words > 0 and words + gaps <= shape.max_symbols and links >= shape.min_links


@inline
def _add_rule(found: Array, count: int, boxes: Array, box: int, first: int, second: int) -> int:
    if count < len(found):
        rule, outer = found[count], boxes[box].origin
        rule.reserve, rule.prunable, rule.alignment = boxes[box].reserve, first != _NONE, 0
        source, target = rule.origin.source, rule.origin.target
        source.start, source.stop, target.start, target.stop = _corners(outer)
        source.first_start = source.first_stop = source.second_start = source.second_stop = _NOWHERE
        target.first_start = target.first_stop = target.second_start = target.second_stop = _NOWHERE
        if first != _NONE:
            gap = _corners(boxes[first].origin)
            source.first_start, source.first_stop, target.first_start, target.first_stop = gap
        if second != _NONE:
            gap = _corners(boxes[second].origin)
            source.second_start, source.second_stop, target.second_start, target.second_stop = gap
    return count + 1


@inline
def _corners(box: Record) -> tuple[int, int, int, int]:
    return box.source_start, box.source_stop, box.target_start, box.target_stop


@inline
def _keep_distinct(rules: Array, source: Array, target: Array, symbols: Array, seen: Array) -> int:
    """Fingerprint a sentence pair's rules and drop duplicates in place. Return how many remain."""
    for slot in range(len(seen)):
        seen[slot].key = 0
    kept = 0
    for position in range(len(rules)):
        rule, side = rules[position], rules[position].origin.source
        rule.source = fingerprint_of(symbols, 0, _spell(symbols, side, source))
        rule.target = fingerprint_of(symbols, 0, _spell(symbols, rule.origin.target, target))
        first_word = side.first_stop if side.first_start == side.start else side.start
        key = mix(mix(rule.source, (wide(first_word) + 1) << 32), rule.target)  # not a word id
        entry = seen[find(seen, key)]
        if entry.key == 0:
            entry.key, rules[kept] = key, rule
            kept += 1
    return kept


@inline
def _spell(symbols: Array, side: Record, words: Array) -> int:
    """Write one side's words and gaps, and return how many there are."""
    position, count = wide(side.start), 0
    while position < side.stop:
        if position == side.first_start:
            symbols[count], position = FIRST_GAP, wide(side.first_stop)
        elif position == side.second_start:
            symbols[count], position = SECOND_GAP, wide(side.second_stop)
        else:
            symbols[count], position = words[position], position + 1
        count += 1
    return count


@inline
def _places(origin: Record, link: Record) -> tuple[int, int]:
    """The positions in a rule of a link's two words, or _NONE twice if the rule lacks them."""
    across, down = _place(origin.source, link.source), _place(origin.target, link.target)
    return (across, down) if across != _NONE and down != _NONE else (_NONE, _NONE)


@inline
def _place(side: Record, word: int) -> int:
    if not side.start <= word < side.stop:
        return _NONE
    place = wide(word) - side.start
    for start, stop in ((side.first_start, side.first_stop), (side.second_start, side.second_stop)):
        if start <= word < stop:
            return _NONE
        if stop <= word:
            place -= wide(stop) - start - 1
    return place


@routine
def _copy_rules(units: Units, origins: Array, bitext: Bitext) -> None:
    size = 0
    for unit in range(len(origins)):
        origin = origins[unit]
        _spell(row_of(units.sources, unit), origin.source, row_of(bitext.source, origin.pair))
        _spell(row_of(units.targets, unit), origin.target, row_of(bitext.target, origin.pair))
        for link in row_of(bitext.links, origin.pair):
            across, down = _places(origin, link)
            if across != _NONE:
                copy = units.links.values[size]
                copy.source, copy.target = across, down
                size += 1
        units.links.offsets[unit + 1] = size
