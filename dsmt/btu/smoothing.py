"""Probabilities from tallies: of one side given the other, and of orientations.

Most units are seen once, and relative frequencies trust them far too much. The two discounts are
those of Foster, Kuhn and Johnson (2006); the back-off of orientations is that of Chen, Foster and
Kuhn (2013). Arguments hold a `TALLY` for each unit: its own, or that of one of its sides.
"""

import numpy as np

from dsmt.btu.counting import DISCOUNTS, MOST_COUNTED, Totals
from dsmt.core.ragged import Array

_FIXED_DISCOUNTS = np.array([0.5, 1.0, 1.5])  # for when there are too few units to estimate them
# How many instances a prior is worth: each side's to a unit, and the whole table's to a side.
SIDE_STRENGTH, TABLE_STRENGTH = 2.0, 3.0


def conditional(method: str, units: Array, given: Array, other: Array, totals: Totals) -> Array:
    """The probability of each unit's `other` side, given its `given` side."""
    count = units["count"]
    if method == "good-turing":
        ratios = good_turing_ratios(totals.counts_of_counts)
        count = count * ratios[count.clip(1, len(ratios) - 1).astype(np.int64)]
    elif method == "kneser-ney":
        # What the discounts take from a side is shared out by how many units each other side has.
        discounts = kneser_ney_discounts(totals.counts_of_counts)
        lower_order = _weighted(other, np.ones(DISCOUNTS)) / totals.units
        count = count - _weighted(units, discounts) + _weighted(given, discounts) * lower_order
    return count / given["count"]


def good_turing_ratios(seen: Array) -> Array:
    """[r]: r* / r, where r* = (r + 1) n(r + 1) / n(r). As in Moses, it never falls nor passes 1."""
    r = np.arange(1, MOST_COUNTED - 1)
    ratios = (r + 1) / r * (seen[r + 1] + 0.1) / (seen[r] + 0.1)
    return np.maximum.accumulate(np.minimum([0.01, *ratios, 1.0], 1.0))


def kneser_ney_discounts(seen: Array) -> Array:
    """What is taken from units seen once, twice and more often (Chen and Goodman 1998)."""
    r = np.arange(1, DISCOUNTS + 1)
    if not seen[1 : DISCOUNTS + 2].all():
        return _FIXED_DISCOUNTS
    discounts = r - (r + 1) * seen[1] / (seen[1] + 2 * seen[2]) * seen[r + 1] / seen[r]
    return discounts if (discounts > 0).all() else _FIXED_DISCOUNTS


def _weighted(tallies: Array, weights: Array) -> Array:
    return sum(tallies["units"][:, times] * weights[times] for times in range(DISCOUNTS))  # type: ignore[return-value]


def orientation_probabilities(
    method: str, orientations: int, units: Array, sources: Array, targets: Array, totals: Totals
) -> Array:
    """float32 [unit, ENTERING or LEAVING, orientation]"""

    def posterior(tallies: Array, prior: Array | float, strength: float) -> Array:
        counts = tallies["orientations"][:, :, :orientations]
        total = (tallies["count"] + strength).astype(np.float32)
        return (counts + strength * prior) / total[:, None, None]

    if method == "add-half" or not orientations:
        return posterior(units, 1 / max(orientations, 1), orientations / 2)
    overall = totals.orientations[:, :orientations] + 0.5
    overall = (overall / overall.sum(1, keepdims=True)).astype(np.float32)
    source, target = (posterior(side, overall, TABLE_STRENGTH) for side in (sources, targets))
    return posterior(units, (source + target) / 2, 2 * SIDE_STRENGTH)
