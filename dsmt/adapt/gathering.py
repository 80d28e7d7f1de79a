"""A small table for the sentences at hand, from the model's units and the corrections' counts.

A source phrase's translations in the training text serve as the prior of those in corrections:

    p(t | s) = (w c(s, t) + a p_model(t | s)) / (w c(s) + a)

Here c counts the corrections and w weighs them. The pseudo-count a is the phrase's count in the
training text, but at most `phrase_prior`, so that a few corrections can outweigh any habit.
"""

from typing import NamedTuple

import numpy as np

from dsmt.adapt.overlay import LONGEST, RECENT, Overlay
from dsmt.align.links import LINK
from dsmt.btu.smoothing import SIDE_STRENGTH, count_features
from dsmt.btu.table import FORWARD, Table, find_source, make_table, orientation_score, unit_score
from dsmt.core.compile import inline, routine, wide
from dsmt.core.hashing import SEED, find, fingerprint_of, mix
from dsmt.core.ragged import Array, Ragged, Record
from dsmt.core.rows import row_of
from dsmt.features.layout import PROBABILITIES
from dsmt.model.model import Model
from dsmt.search.model import shortlisted

_SAMPLE = 5000  # units whose orientations are the prior of a new one's


class _Known(NamedTuple):
    table: Table
    shortlist: Array
    sides: Array
    units: Array
    source_words: Array
    target_words: Array
    orientations: Array  # [ENTERING or LEAVING, the orientation seen, orientation]
    weight: float
    prior: float


class _Gathered(NamedTuple):
    sources: Ragged
    first_unit: Array
    targets: Ragged
    links: Ragged
    scores: Array
    reordering: Array
    counts: Array


class Gatherer:
    def __init__(self, model: Model) -> None:
        self.model, self.table = model, model.parts.generative.table
        self.longest = (
            max(self.table.longest_source, LONGEST),
            max(self.table.longest_target, LONGEST),
        )
        size, ways = self.table.targets.size, self.table.reordering.shape[2]
        sample = self.table.log_probabilities(np.arange(0, size, size // _SAMPLE + 1))[1]
        usual = np.exp(sample, dtype=np.float64).sum(axis=0) / max(len(sample), 1)
        seen = np.eye(ways) + 2 * SIDE_STRENGTH * usual[:, None]
        self._orientations = np.log(seen / (1 + 2 * SIDE_STRENGTH))
        self._family = model.recipe.family

    def table_for(self, overlay: Overlay, sentences: Ragged) -> Table:
        """Every unit of it is shortlisted."""
        recipe, table, pairs = self.model.recipe, self.table, overlay.growth.pairs
        keys = np.unique(self._family.source_sides(sentences, self.longest[0]))
        known = _Known(
            table,
            self.model.parts.shortlist,
            overlay.tables.sides,
            overlay.tables.units,
            pairs.source_words.values,
            pairs.target_words.values,
            self._orientations,
            recipe.adapt.phrases,
            recipe.adapt.phrase_prior,
        )
        sides, units, words, links = _measure(known, keys)
        room = _Gathered(
            Ragged(np.empty(sides * self.longest[0], np.int32), np.zeros(sides + 1, np.int32)),
            np.zeros(sides + 1, np.int32),
            Ragged(np.empty(words, np.int32), np.zeros(units + 1, np.int32)),
            Ragged(np.empty(links, LINK), np.zeros(units + 1, np.int32)),
            np.zeros((units, table.scores.shape[1]), np.float32),
            np.empty((units, *table.reordering.shape[1:]), np.float32),
            np.empty(units, np.float32),
        )
        units = _gather(room, known, keys, np.empty(RECENT, np.bool_))
        scores, counts = room.scores[:units], room.counts[:units]
        for column, values in enumerate(count_features(counts) * recipe.table.count_features):
            scores[:, PROBABILITIES + column] = values
        targets, linked = (Ragged(each.values, each.offsets[: units + 1]) for each in room[2:4])
        return make_table(*room[:2], targets, linked, scores, room.reordering[:units], counts)


@inline
def _unit_key(side: int, target: Array) -> int:
    """As `core.records.keys_for` makes it."""
    return mix(mix(SEED, side), fingerprint_of(target, 0, len(target)))


@routine
def _measure(known: _Known, keys: Array) -> tuple[int, int, int, int]:
    """How many source sides there are, and bounds on their units, target words and links."""
    table, sides, units, words, links = known.table, 0, 0, 0, 0
    for key in keys:
        first, stop = shortlisted(table, known.shortlist, find_source(table.index, key))
        side = known.sides[find(known.sides, key)]
        sides += first < stop or side.key != 0
        for unit in known.shortlist[first:stop]:
            words += table.targets.offsets[unit + 1] - table.targets.offsets[unit]
            links += table.links.offsets[unit + 1] - table.links.offsets[unit]
        more = RECENT * (side.key != 0)
        units, words = units + stop - first + more, words + more * LONGEST
        links += more * LONGEST * side.size
    return sides, units, words, links


@routine
def _gather(out: _Gathered, known: _Known, keys: Array, is_listed: Array) -> int:
    """Fill `out`, and count its units. `is_listed` is scratch."""
    table, row, place = known.table, 0, 0
    for key in keys:
        source, side = find_source(table.index, key), known.sides[find(known.sides, key)]
        first, stop = shortlisted(table, known.shortlist, source)
        if first == stop and side.key == 0:
            continue
        words = known.source_words[side.first : side.first + side.size]
        _append(out.sources, row, row_of(table.sources, source) if source >= 0 else words)
        prior = 0.0
        for unit in known.shortlist[first:stop]:
            prior += table.counts[unit]
        prior = min(max(prior, 1.0), known.prior)
        for recent in range(RECENT):
            is_listed[recent] = side.units[recent] == 0
        for unit in known.shortlist[first:stop]:
            _copy_trained(out, place, table, wide(unit))
            if side.key != 0:
                learnt = known.units[find(known.units, _unit_key(key, row_of(table.targets, unit)))]
                _estimate(out, place, known, side, learnt, prior)
                for recent in range(RECENT):
                    is_listed[recent] |= side.units[recent] == learnt.key
            place += 1
        for recent in range(RECENT):
            if not is_listed[recent]:
                learnt = known.units[find(known.units, side.units[recent])]
                _copy_learnt(out, place, known, side, learnt)
                _estimate(out, place, known, side, learnt, prior)
                place += 1
        row += 1
        out.first_unit[row] = place
    return place


@inline
def _estimate(
    out: _Gathered, place: int, known: _Known, side: Record, learnt: Record, prior: float
) -> None:
    scores, own = out.scores[place], known.weight * learnt.count
    mixed = (own + prior * np.exp(scores[FORWARD])) / (known.weight * side.count + prior)
    for column in range(PROBABILITIES if learnt.key != 0 else 0):
        scores[column] = max(scores[column], learnt.scores[column])
    scores[FORWARD] = np.log(mixed)
    out.counts[place] += own


@inline
def _copy_trained(out: _Gathered, place: int, table: Table, unit: int) -> None:
    _append(out.targets, place, row_of(table.targets, unit))
    _append(out.links, place, row_of(table.links, unit))
    out.counts[place] = table.counts[unit]
    for column in range(out.scores.shape[1]):
        out.scores[place, column] = unit_score(table, unit, column)
    for direction in range(2):
        for way in range(out.reordering.shape[2]):
            out.reordering[place, direction, way] = orientation_score(table, unit, direction, way)


@inline
def _copy_learnt(out: _Gathered, place: int, known: _Known, side: Record, unit: Record) -> None:
    _append(out.targets, place, known.target_words[unit.first : unit.first + unit.size])
    stop = wide(out.links.offsets[place])
    for source in range(side.size):
        for target in range(unit.size):
            if unit.links >> (LONGEST * source + target) & 1:
                out.links.values[stop].source, out.links.values[stop].target = source, target
                stop += 1
    out.links.offsets[place + 1], out.counts[place] = stop, 0.0
    for column in range(PROBABILITIES):
        out.scores[place, column] = -np.inf
    for direction in range(2):
        for way in range(out.reordering.shape[2]):
            seen = known.orientations[direction, unit.ways[direction], way]
            out.reordering[place, direction, way] = seen


@inline
def _append(rows: Ragged, row: int, values: Array) -> None:
    for position in range(len(values)):
        rows.values[rows.offsets[row] + position] = values[position]
    rows.offsets[row + 1] = rows.offsets[row] + len(values)
