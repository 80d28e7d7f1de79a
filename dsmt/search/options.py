"""Translation options: the units that match a sentence, scored out of context.

Everything local is folded into an option before the search starts, sparse features included. Each
option also keeps a walk through every LM from the empty context. In context, an LM need only be
asked until its state meets that walk, which is mostly after a word or two.
"""

from typing import NamedTuple

import numpy as np

from dsmt.align.links import LINK
from dsmt.btu.table import (
    ENTERING,
    LEAVING,
    ORIENTATIONS,
    Table,
    find_source,
    orientation_score,
    prefetch_unit,
)
from dsmt.core.compile import inline, routine, wide
from dsmt.core.hashing import SEED, mix
from dsmt.core.machine import float_bits
from dsmt.core.ragged import Array, Ragged, Record
from dsmt.core.rows import row_of
from dsmt.features.dense import (
    COPIED,
    NO_UNIT,
    Ledger,
    score_lm,
    score_orientation,
    score_plugins,
    score_unit,
)
from dsmt.features.sites import (
    Scene,
    fire,
    fire_unit,
    fire_words,
    has_site,
    show_statistics,
    show_unit,
)
from dsmt.features.templates import ENTER, LEAVE
from dsmt.features.weights import Weights, prefetch_weights, total_weight
from dsmt.lm.automaton import EMPTY, advance, prefetch_arc
from dsmt.lm.ensemble import Ensemble, token_of
from dsmt.search.constraints import Constraints, keeps_literals, keeps_order, may_span
from dsmt.search.forest import LEFT, NONE, Sentence
from dsmt.search.model import MAX_DISTORTION, DecoderModels, shortlisted
from dsmt.text.views import Views
from dsmt.text.vocabulary import END

# Every sentence has two options that cover nothing: one opens each derivation and one closes it.
OPENING, CLOSING, FIRST_OPTION = 0, 1, 2
_ORIENTATIONS = len(ORIENTATIONS)

OPTION = np.dtype(
    [
        ("score", np.float64),  # all that is known out of context, but for the LMs
        ("estimate", np.float64),  # the score plus the LMs' guess
        ("signature", np.int64),  # equal if two options score what follows them alike
        ("unit", np.int32),
        ("start", np.int32),
        ("stop", np.int32),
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
    plugins: Array = np.empty((0, 0))  # float64 [option, function]: the user's features


def find_options(models: DecoderModels, sentence: Sentence) -> Options:
    """The unscored options: each span's usable units, and copies of the words that have none."""
    table, length = models.table, len(sentence.words)
    longest = min(max(table.longest_source, 1), MAX_DISTORTION)
    matches = np.empty((length, longest + 1), np.int64)
    count, symbols, links = _match(matches, table, models.shortlist, sentence.words)
    options = Options(
        np.empty(count, OPTION),
        Ragged(np.empty(symbols, np.int32), np.empty(count + 1, np.int64)),
        np.empty(symbols, np.int32),
        Ragged(np.empty(links, LINK), np.empty(count + 1, np.int64)),
        np.empty((symbols, len(models.lms.streams)), STEP),
        np.empty((count, 2, _ORIENTATIONS)),
        np.empty(matches.shape, np.int32),
    )
    count = _place(options, matches, table, models.shortlist, sentence.copies, sentence.constraints)
    sides = options.sides
    options = options._replace(
        records=options.records[:count],
        sides=Ragged(sides.values[: sides.offsets[count]], sides.offsets[: count + 1]),
        links=Ragged(options.links.values, options.links.offsets[: count + 1]),
    )
    if not models.functions:
        return options
    spans, tokens = options.records[FIRST_OPTION:], list(sentence.tokens)
    sources = map(tokens.__getitem__, map(slice, spans["start"].tolist(), spans["stop"].tolist()))
    return options._replace(plugins=models.plugin_values(sentence, spans, sources, options.sides))


@routine
def _match(matches: Array, table: Table, shortlist: Array, words: Array) -> tuple[int, int, int]:
    """Find each span's source side. Return bounds on the options, their symbols and their links."""
    count, symbols, links = FIRST_OPTION, 2, 0
    for start in range(len(words)):
        key = SEED
        for length in range(1, min(matches.shape[1] - 1, len(words) - start) + 1):
            key = mix(key, words[start + length - 1])
            source = matches[start, length] = find_source(table.index, key)
            first, stop = shortlisted(table, shortlist, source)
            for unit in shortlist[first:stop]:
                prefetch_unit(table, wide(unit))
                symbols += 1 + table.targets.offsets[unit + 1] - table.targets.offsets[unit]
                links += table.links.offsets[unit + 1] - table.links.offsets[unit]
            count += stop - first
            if length == 1:  # room for a copy
                count, symbols, links = count + 1, symbols + 2, links + 1
    return count, symbols, links


@routine
def _place(
    options: Options,
    matches: Array,
    table: Table,
    shortlist: Array,
    copies: Array,
    constraints: Constraints,
) -> int:
    """Copy the usable units out of the table, and return how many options there are."""
    no_links = table.links.values[:0]
    options.sides.offsets[0] = options.sides.offsets[1] = 0
    options.links.offsets[0] = options.links.offsets[1] = 0
    opening = options.records[OPENING]
    opening.unit, opening.start, opening.stop = NO_UNIT, -1, 0
    _add(options, CLOSING, NO_UNIT, len(copies), len(copies), copies[:0], no_links)
    options.sides.values[1], options.origins[1] = END, len(copies)
    options.sides.offsets[CLOSING + 1] += 1
    option = FIRST_OPTION
    for start in range(len(copies)):
        for length in range(1, min(matches.shape[1] - 1, len(copies) - start) + 1):
            first, stop = shortlisted(table, shortlist, matches[start, length])
            span, words, before = (start, start + length), (1 << length) - 1, option
            for unit in shortlist[first : stop if may_span(constraints, span, start, words) else 0]:
                target, links = row_of(table.targets, unit), row_of(table.links, unit)
                if keeps_literals(constraints, start, words, target, links) and keeps_order(
                    constraints, start, target, links, span, span
                ):
                    _add(options, option, unit, start, start + length, target, links)
                    option += 1
            if length == 1 and option == before:
                _add(options, option, COPIED, start, start + 1, copies[start : start + 1], no_links)
                link = options.links.values[options.links.offsets[option]]
                link.source, link.target = 0, 0
                options.links.offsets[option + 1] += 1
                option += 1
    return option


@inline
def _add(
    options: Options, option: int, unit: int, start: int, stop: int, target: Array, links: Array
) -> None:
    record = options.records[option]
    record.unit, record.start, record.stop = unit, start, stop
    first, first_link = options.sides.offsets[option] + 1, options.links.offsets[option]
    options.sides.offsets[option + 1] = first + len(target)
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


@inline
def score_option(ledger: Ledger, options: Options, option: int, table: Table) -> float:
    """The dense features that an option has in any context."""
    if option < FIRST_OPTION:
        return 0.0
    words = len(row_of(options.sides, option)) - 1
    score = score_unit(ledger, table, options.records[option].unit, words)
    return score + score_plugins(ledger, options.plugins, option)


@routine
def score_dense(
    options: Options, table: Table, lms: Ensemble, views: Views, words: Array, ledger: Ledger
) -> None:
    """Give the options their dense scores and their walks."""
    longest = 0
    for option in range(len(options.records)):
        record = options.records[option]
        first, stop = options.sides.offsets[option] + 1, options.sides.offsets[option + 1]
        longest = max(longest, stop - first)
        record.score = record.estimate = score_option(ledger, options, option, table)
        _score_reordering(options.orientations, option, record, table, ledger)
        source, links = words[record.start : record.stop], row_of(options.links, option)
        for lm in range(len(lms.streams) if option != OPENING else 0):
            options.walks[first - 1, lm].state, options.walks[first - 1, lm].rest = EMPTY, 0.0
            for symbol in range(first, stop):
                word = options.sides.values[symbol]
                token = token_of(lms, lm, views, source, word, symbol - first, links)
                options.walks[symbol, lm].token = END if option == CLOSING else token
    for depth in range(1, longest + 1):
        _walk(options, lms, depth)
    for option in range(CLOSING, len(options.records)):
        first, stop = options.sides.offsets[option], options.sides.offsets[option + 1]
        for lm in range(len(lms.streams)):
            total = options.walks[stop - 1, lm].rest
            options.records[option].estimate += score_lm(ledger, lm, total)
            for symbol in range(first, stop):
                options.walks[symbol, lm].rest = total - options.walks[symbol, lm].rest


@inline
def _walk(options: Options, lms: Ensemble, depth: int) -> None:
    """Take every walk one word on, so that the look-ups do not wait for each other.

    Until the walks end, ``rest`` holds the log probability so far.
    """
    offsets, walks = options.sides.offsets, options.walks
    for fetched in (False, True):
        for option in range(CLOSING, len(options.records)):
            symbol = offsets[option] + depth
            for lm in range(len(lms.streams) if symbol < offsets[option + 1] else 0):
                before, step, base = walks[symbol - 1, lm], walks[symbol, lm], lms.streams[lm].base
                if fetched:
                    score, step.state = advance(lms.cells, base, before.state, step.token)
                    step.rest = before.rest + score
                else:
                    prefetch_arc(lms.cells, base, before.state, step.token)


@inline
def _score_reordering(
    orientations: Array, option: int, record: Record, table: Table, ledger: Ledger
) -> None:
    # With a reordering model, where a phrase starts decides whether the next one is a swap.
    signature = mix(SEED, record.start if table.reordering.shape[2] else 0)
    for direction in range(2):
        for orientation in range(_ORIENTATIONS):
            score = score_orientation(ledger, table, record.unit, direction, orientation)
            orientations[option, direction, orientation] = score
    for way in range(table.reordering.shape[2] if record.unit >= 0 else 0):
        signature = mix(signature, float_bits(orientation_score(table, record.unit, LEAVING, way)))
    record.signature = signature


@inline
def show_option(scene: Scene, options: Options, option: int, table: Table, words: Array) -> None:
    record = options.records[option]
    source, links = words[record.start : record.stop], row_of(options.links, option)
    show_unit(scene, source, record.start, row_of(options.sides, option)[1:], links)
    show_statistics(scene, table, record.unit)


@inline
def fire_option(scene: Scene, options: Options, option: int, length: int, count: int) -> int:
    """Fire the features that the shown option has in any context."""
    record = options.records[option]
    if option != CLOSING:
        links = row_of(options.links, option)
        count = fire_unit(scene, record.start, record.stop, links, length, count)
    origins = options.origins[options.sides.offsets[option] + 1 : options.sides.offsets[option + 1]]
    return fire_words(scene, origins, False, count)


@routine
def score_sparse(
    options: Options, table: Table, words: Array, scene: Scene, weights: Weights
) -> None:
    """Add the sparse features' weights to the options' scores."""
    sparse, keys = weights.sparse, scene.keys
    for option in range(CLOSING, len(options.records)):
        record = options.records[option]
        show_option(scene, options, option, table, words)
        local = fire_option(scene, options, option, len(words), 0)
        entering = fire(scene, ENTER, local) if option != CLOSING else local
        leaving = fire(scene, LEAVE, entering) if option != CLOSING else local
        prefetch_weights(sparse, keys, 0, leaving)
        score = total_weight(sparse, keys, 0, local, 0)
        record.score += score
        record.estimate += score
        for way in range(_ORIENTATIONS):
            scores = options.orientations[option]
            scores[ENTERING, way] += total_weight(sparse, keys, local, entering, way)
            scores[LEAVING, way] += total_weight(sparse, keys, entering, leaving, way)
        if has_site(scene.templates, ENTER) or has_site(scene.templates, LEAVE):
            record.signature = mix(record.signature, record.start)
        for position in range(entering, leaving):
            record.signature += keys[position]
