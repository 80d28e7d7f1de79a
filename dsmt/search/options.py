"""Translation options: the units that match a sentence, copied out of the table."""

from typing import NamedTuple

import numpy as np

from dsmt.align.links import LINK
from dsmt.btu.table import ORIENTATIONS, Table, find_source, prefetch_source, prefetch_unit
from dsmt.core.compile import inline, portable, routine, wide
from dsmt.core.hashing import SEED, mix
from dsmt.core.ragged import Array, Ragged
from dsmt.core.rows import row_of
from dsmt.features.dense import COPIED, NO_UNIT
from dsmt.features.layout import Layout
from dsmt.search.constraints import Constraints, keeps_literals, keeps_order, may_span
from dsmt.search.forest import LEFT, NONE
from dsmt.search.model import shortlisted
from dsmt.search.prefix import IMPROVISED, LONGEST_IMPROVISED, Prefix
from dsmt.text.vocabulary import END

# Every sentence has two options that cover nothing: one opens each derivation and one closes it.
OPENING, CLOSING, FIRST_OPTION = 0, 1, 2

OPTION = np.dtype(
    [
        ("score", np.float64),  # all that is known out of context, but for the LMs
        ("alone", np.float64),  # the same with the LMs, from the empty context
        ("gain", np.float64),  # what a likely context adds to that: see `estimates`
        ("estimate", np.float64),  # what it is expected to score, with its orientations
        ("improvised", np.float64),  # an improvisation's own score
        ("signature", np.int64),  # equal if two options score what follows them alike
        ("unit", np.int32),
        ("start", np.int32),  # it covers source[start:stop]
        ("stop", np.int32),
        ("first", np.int32),  # the LMs and templates read sides.values[first:end]
        ("end", np.int32),
        ("next", np.int32),  # the next best option of the same span
    ]
)
# One token of a walk, the state after it, and the log probability of the tokens that follow.
STEP = np.dtype([("token", np.int32), ("state", np.int32), ("rest", np.float64)])


class Options(NamedTuple):
    records: Array  # OPTION
    sides: Ragged  # int32: LEFT, for what came before, then the target words
    origins: Array  # int32 for each symbol of the sides: the source position that it translates
    links: Ragged  # LINK
    walks: Array  # STEP [symbol, LM]
    orientations: Array  # float64 [option, ENTERING or LEAVING, orientation]: weighted scores
    best: Array  # int32 [start, length]: the best option of each span
    precedents: Array  # float64 [option, feature], with no columns if the model has none
    plugins: Array  # float64 [option, function]: the user's features

    @classmethod
    def empty(cls, room: int, length: int, longest: int, layout: Layout) -> Options:
        """For `room` options of up to `longest` words, in a sentence of up to `length`."""
        symbols, groups = 4 * room, ("lm", "precedent", "plugin")
        lms, precedents, functions = (len(layout.groups[each] or ()) for each in groups)
        return cls(
            records=np.empty(room, OPTION),
            sides=Ragged(np.empty(symbols, np.int32), np.empty(room + 1, np.int64)),
            origins=np.empty(symbols, np.int32),
            links=Ragged(np.empty(symbols, LINK), np.empty(room + 1, np.int64)),
            walks=np.empty((symbols, lms), STEP),
            orientations=np.empty((room, 2, len(ORIENTATIONS))),
            best=np.empty((length, longest + 1), np.int32),
            precedents=np.empty((room, precedents)),
            plugins=np.empty((room, functions)),
        )


@portable
def in_use(options: Options, count: int, length: int) -> Options:
    """The first `count` options, for a sentence of `length` words."""
    sides, links = options.sides, options.links
    return Options(
        options.records[:count],
        Ragged(sides.values[: sides.offsets[count]], sides.offsets[: count + 1]),
        options.origins,
        Ragged(links.values, links.offsets[: count + 1]),
        options.walks,
        options.orientations,
        options.best[:length],
        options.precedents,
        options.plugins,
    )


@routine
def find_options(
    options: Options,
    table: Table,
    shortlist: Array,
    words: Array,
    copies: Array,
    constraints: Constraints,
) -> int:
    """List each span's usable units, copies of the words that have none, and any improvisations.

    Return how many options there are, or NONE if they do not fit.
    """
    matches, no_links, option = options.best, table.links.values[:0], FIRST_OPTION
    if not _match(options, table, shortlist, words, len(constraints.prefix.improvisations)):
        return NONE
    _add_ends(options, len(words))
    improvised = 0
    for start in range(len(words)):
        for length in range(1, min(matches.shape[1] - 1, len(words) - start) + 1):
            first, stop = shortlisted(table, shortlist, wide(matches[start, length]))
            span, own, before = (start, start + length), (1 << length) - 1, option
            for place in range(first, stop if may_span(constraints, span, start, own) else 0):
                unit = wide(shortlist[place])
                target, links = row_of(table.targets, unit), row_of(table.links, unit)
                if keeps_literals(constraints, start, own, target, links) and keeps_order(
                    constraints, start, target, links, span, span
                ):
                    _add(options, option, unit, start, start + length, target, links)
                    option += 1
            if length == 1:
                if option == before:
                    _add(
                        options,
                        option,
                        wide(COPIED),
                        start,
                        start + 1,
                        copies[start:][:1],
                        no_links,
                    )
                    _link(options, option, 0)
                    option += 1
                added = _improvise(options, option, constraints.prefix, improvised, start)
                option, improvised = option + added, improvised + added
    return option


@inline
def _improvise(options: Options, option: int, prefix: Prefix, first: int, start: int) -> int:
    """Add the improvisations of the word at `start`, from the `first` on, and count them."""
    given, count = prefix.improvisations[first:], 0
    while count < len(given) and given[count].source == start:
        each, place = given[count], option + count
        words, no_links = each.words[: each.size], options.links.values[:0]
        _add(options, place, wide(IMPROVISED), start, start + 1, words, no_links)
        if each.size:
            _link(options, place, wide(each.link))
        options.records[place].improvised = each.score
        count += 1
    return count


@inline
def _link(options: Options, option: int, target: int) -> None:
    """Link the one source word of the option that was added last."""
    link = options.links.values[options.links.offsets[option]]
    link.source, link.target = 0, target
    options.links.offsets[option + 1] += 1


@inline
def _match(options: Options, table: Table, shortlist: Array, words: Array, more: int) -> bool:
    """Put each span's source side in `best`. Say whether their units, and `more`, have room."""
    matches, count = options.best, FIRST_OPTION + more
    symbols, links = 2 + more * (1 + LONGEST_IMPROVISED), more
    for fetched in (False, True):
        for start in range(len(words)):
            key = SEED
            for length in range(1, min(matches.shape[1] - 1, len(words) - start) + 1):
                key = mix(key, words[start + length - 1])
                if fetched:
                    matches[start, length] = find_source(table.index, key)
                else:
                    prefetch_source(table.index, key)
    for start in range(len(words)):
        count, symbols, links = count + 1, symbols + 2, links + 1  # for a copy
        for length in range(1, min(matches.shape[1] - 1, len(words) - start) + 1):
            first, stop = shortlisted(table, shortlist, wide(matches[start, length]))
            for place in range(first, stop):
                unit = wide(shortlist[place])
                prefetch_unit(table, unit)
                symbols += 1 + table.targets.offsets[unit + 1] - table.targets.offsets[unit]
                links += table.links.offsets[unit + 1] - table.links.offsets[unit]
            count += stop - first
    return count <= len(options.records) and max(symbols, links) <= len(options.origins)


@inline
def _add_ends(options: Options, length: int) -> None:
    """The sentence's end is scored as a word but is no part of a yield, so it lies in no row."""
    sides, opening, closing = options.sides, options.records[OPENING], options.records[CLOSING]
    opening.unit, opening.start, opening.stop, opening.first, opening.end = NO_UNIT, -1, 0, 0, 0
    closing.unit, closing.start, closing.stop = NO_UNIT, length, length
    closing.first, closing.end, options.origins[0] = 0, 1, length
    sides.values[0], sides.values[1] = END, LEFT
    sides.offsets[OPENING], sides.offsets[CLOSING], sides.offsets[FIRST_OPTION] = 1, 1, 2
    for option in range(FIRST_OPTION + 1):
        options.links.offsets[option] = 0


@inline
def _add(
    options: Options, option: int, unit: int, start: int, stop: int, target: Array, links: Array
) -> None:
    record = options.records[option]
    first, first_link = options.sides.offsets[option] + 1, options.links.offsets[option]
    record.unit, record.start, record.stop, record.improvised = unit, start, stop, 0.0
    record.first, record.end = first, first + len(target)
    options.sides.offsets[option + 1] = record.end
    options.links.offsets[option + 1] = first_link + len(links)
    options.sides.values[first - 1] = LEFT
    for position in range(len(target)):
        options.sides.values[first + position] = target[position]
        options.origins[first + position] = NONE
    for link in range(len(links) - 1, -1, -1):
        options.links.values[first_link + link] = links[link]
        options.origins[first + links[link].target] = start + links[link].source
    # A word without a link belongs with the next word that has one, or else with the unit's end.
    origin = stop - 1
    for symbol in range(first + len(target) - 1, first - 1, -1):
        origin = origin if options.origins[symbol] == NONE else options.origins[symbol]
        options.origins[symbol] = origin
