"""Settings that follow the size of the corpus.

A recipe's ``by_size`` has the shape of the recipe itself, with a *curve* in the place of a value:
points ``[words, value]``, joined by straight lines on a logarithmic scale of words. Beyond the last
point its value holds, and before the first the recipe's own does. Whole numbers stay whole.

>>> curves = {"learn": {"beam": [[1e4, 50], [1e6, 30]]}}
>>> values_at(curves, 100), values_at(curves, 100_000), values_at(curves, 10**9)
({}, {'learn.beam': 40}, {'learn.beam': 30})
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import Annotated, Any

import numpy as np
from pydantic import AfterValidator


def values_at(curves: dict[str, Any], words: float) -> dict[str, float]:
    """Each setting's value for a corpus with so many `words` on a side."""
    values = {}
    for key, points in _leaves(curves):
        sizes, heights = zip(*points)
        if words >= sizes[0]:
            value = float(np.interp(np.log(words), np.log(sizes), heights))
            values[key] = round(value, None if all(isinstance(h, int) for h in heights) else 4)
    return values


def corners(curves: dict[str, Any]) -> set[float]:
    """The sizes at which some curve has a point."""
    return {size for _, points in _leaves(curves) for size, _ in points}


def without(curves: dict[str, Any], settings: dict[str, Any]) -> dict[str, Any]:
    """The curves of all but the `settings`, which have been given a value or removed."""
    kept = {}
    for key, curve in curves.items():
        if key not in settings:
            kept[key] = curve
        elif isinstance(curve, dict) and isinstance(settings[key], dict):
            kept[key] = without(curve, settings[key])
    return kept


def _leaves(curves: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, curve in curves.items():
        if isinstance(curve, dict):
            yield from _leaves(curve, f"{prefix}{key}.")
        else:
            yield prefix + key, curve


def _is_point(point: Any) -> bool:
    is_pair = isinstance(point, list | tuple) and len(point) == 2
    return (
        is_pair and all(type(x) in (int, float) and abs(x) < 1e18 for x in point) and point[0] > 0
    )


def _checked(curves: dict[str, Any]) -> dict[str, Any]:
    for key, points in _leaves(curves):
        is_curve = isinstance(points, list | tuple) and points and all(map(_is_point, points))
        if not is_curve or any(one[0] >= other[0] for one, other in pairwise(points)):
            raise ValueError(f"{key} needs points [words, value], with the words rising")
    return curves


Curves = Annotated[dict[str, Any], AfterValidator(_checked)]
