"""Counting sorted instances: c(source, target), c(source), c(target) and counts of counts."""

from typing import NamedTuple

import numpy as np

from dsmt.btu.instances import MAX_FOLD, HeldOut
from dsmt.btu.partitions import AHEAD, Partitions
from dsmt.btu.spool import Spool
from dsmt.btu.table import ENTERING, LEAVING, ORIENTATIONS
from dsmt.core.compile import inline, routine
from dsmt.core.hashing import ENTRY, find
from dsmt.core.machine import prefetch
from dsmt.core.parallel import parallel_map
from dsmt.core.ragged import Array, Record

DISCOUNTS = 3  # there is one each for units seen once, twice, and more often
MOST_COUNTED = 10  # counts of counts are kept up to here
_ORIENTATIONS = len(ORIENTATIONS)

# The counts of a set of units: a single unit, or all units that share a source or a target side.
TALLY = np.dtype(
    [
        ("count", np.float64),
        ("units", np.float32, DISCOUNTS),  # how many were seen once, twice and more often
        ("orientations", np.float32, (2, _ORIENTATIONS)),
    ],
    align=True,
)


class Counted(NamedTuple):
    """The units of one partition, with equal source sides together."""

    tallies: Array  # TALLY
    # For each unit, the index of an instance that has its most frequent word alignment.
    examples: Array


class Tallies(NamedTuple):
    """Parallel arrays of `TALLY`: for each unit, its own and those of its two sides."""

    units: Array
    sources: Array
    targets: Array


class Totals(NamedTuple):
    targets: Array  # TALLY of each target side that occurs more than once
    counts_of_counts: Array  # [r]: how many units were seen r times; the last counts all the rest
    orientations: Array  # float64 [ENTERING or LEAVING, orientation]
    units: float


def count_units(instances: Array, held_out: HeldOut, wanted: Array | None = None) -> Counted:
    """Count outside the folds `held_out`: all source sides, or those in the hash table `wanted`."""
    chosen = np.empty(len(instances), np.int64)
    is_out = np.zeros(2 * MAX_FOLD + 1, bool)  # a fold may be negative
    is_out[[MAX_FOLD + fold for fold in held_out]] = True
    size = _choose(chosen, instances, is_out, np.empty(0, ENTRY) if wanted is None else wanted)
    tallies, examples = np.zeros(size, TALLY), np.empty(size, np.int64)
    size = _count_units(tallies, examples, instances, chosen[:size])
    return Counted(tallies[:size], examples[:size])


def count_totals(partitions: Partitions, held_out: HeldOut, jobs: int) -> Totals:
    def count(spool: Spool) -> tuple[Array, Array, Record, Array]:
        instances = spool.array()
        tallies, examples = count_units(instances, held_out)
        whole = sum_by(np.zeros(len(tallies), np.int64), tallies, 1)[0]
        counts = tallies["count"].clip(1, MOST_COUNTED + 1).astype(np.int64)
        seen = np.bincount(counts, minlength=MOST_COUNTED + 2)
        return tallies, instances["target"][examples], whole, seen

    targets, counts_of_counts = (
        np.zeros(partitions.shared_targets, TALLY),
        np.zeros(MOST_COUNTED + 2),
    )
    orientations, units = np.zeros((2, _ORIENTATIONS)), 0.0
    for tallies, shared, whole, seen in parallel_map(count, partitions.spools, jobs, ahead=2):
        _add_tallies(targets, shared, tallies)
        counts_of_counts += seen
        orientations += whole["orientations"]
        units += float(whole["units"].sum())
    return Totals(targets, counts_of_counts, orientations, units)


def sum_by(groups: Array, tallies: Array, size: int) -> Array:
    """The tally of each of `size` groups."""
    sums = np.zeros(size, TALLY)
    _add_tallies(sums, groups, tallies)
    return sums


def target_tallies(tallies: Array, shared: Array, totals: Totals) -> Array:
    """The tally of each unit's target side: the unit's own, if no other instance has that side."""
    targets = tallies.view(np.uint8).copy().view(TALLY)  # records copy slowly, bytes fast
    rows = np.flatnonzero(shared >= 0)
    targets.put(rows, totals.targets.take(shared[rows]))
    return targets


@routine
def _choose(chosen: Array, instances: Array, is_out: Array, wanted: Array) -> int:
    """List the instances to be counted. An empty `wanted` selects every source side."""
    size = stop = 0
    while stop < len(instances):
        start, source, needs_reserves = stop, instances[stop].source, True
        while stop < len(instances) and instances[stop].source == source:
            needs_reserves &= instances[stop].reserve | is_out[MAX_FOLD + instances[stop].fold]
            stop += 1
        if len(wanted) == 0 or wanted[find(wanted, source)].key == source:
            for position in range(start, stop):
                instance, chosen[size] = instances[position], position
                size += (not is_out[MAX_FOLD + instance.fold]) & (
                    instance.reserve == needs_reserves
                )
    return size


@routine
def _count_units(tallies: Array, examples: Array, instances: Array, chosen: Array) -> int:
    size = position = 0
    while position < len(chosen):
        tally, previous = tallies[size], instances[chosen[position]]
        run = longest_run = 0  # of instances with the same word alignment
        while position < len(chosen) and _same_unit(instances[chosen[position]], previous):
            instance = instances[chosen[position]]
            tally.count += 1
            tally.orientations[ENTERING, instance.entering] += 1
            tally.orientations[LEAVING, instance.leaving] += 1
            run = 1 + (run if instance.alignment == previous.alignment else 0)
            if run >= longest_run:
                examples[size], longest_run = chosen[position], run
            previous = instance
            position += 1
        tally.units[min(int(tally.count), DISCOUNTS) - 1] = 1
        size += 1
    return size


@inline
def _same_unit(one: Record, other: Record) -> bool:
    return one.target == other.target and one.source == other.source


@routine
def _add_tallies(sums: Array, groups: Array, tallies: Array) -> None:
    for row in range(len(groups)):
        prefetch(sums, max(groups[min(row + AHEAD, len(groups) - 1)], 0))
        if groups[row] >= 0:
            total, tally = sums[groups[row]], tallies[row]
            total.count += tally.count
            for times in range(DISCOUNTS):
                total.units[times] += tally.units[times]
            for direction in range(2):
                for way in range(_ORIENTATIONS):
                    total.orientations[direction, way] += tally.orientations[direction, way]
