"""The dense features, in Moses' conventions, and where each stands in the dense vector.

The vector holds four counts, then a score for each LM, the table's scores, and the reordering
scores: towards the previous phrase, then towards the next.
"""

from collections.abc import Sequence

import numpy as np

from dsmt.btu.table import ORIENTATIONS, Table
from dsmt.core.compile import inline
from dsmt.core.ragged import Array
from dsmt.lm.ensemble import Ensemble

WORDS, PHRASES, DISTORTION, UNKNOWN_WORDS, FIRST_LM = range(5)
UNKNOWN_WORD_PENALTY = -100.0
PROBABILITIES = 4  # a table's first scores; any others are indicators
COPIED = -1  # the unit of a word that the table lacks
NO_UNIT = -2  # that of an option which translates nothing

_ORIENTATION_NAMES = {
    0: (),
    3: ("monotone", "swap", "jump"),
    4: tuple(name.replace(" ", "_") for name in ORIENTATIONS),
}


def dense_names(lms: Sequence[str], scores: Sequence[str], orientations: int) -> list[str]:
    return [
        *("words", "phrases", "distortion", "unknown_words"),
        *(f"lm.{name}" for name in lms),
        *(f"table.{name}" for name in scores),
        *(
            f"{way}.{kind}"
            for way in ("enter", "leave")
            for kind in _ORIENTATION_NAMES[orientations]
        ),
    ]


def default_weights(lms: int, scores: int, orientations: int) -> Array:
    """Weights to start tuning from: near Moses' defaults, with a smaller share for further LMs."""
    lm_weights = [0.4, *[0.3 / (lms - 1)] * (lms - 1)] if lms > 1 else [0.5] * lms
    table_weights = [0.2 if score < PROBABILITIES else 0.0 for score in range(scores)]
    words = -2.0 * sum(lm_weights)  # offsets the LMs' liking for short output
    return np.array([words, 0.2, 0.2, 1.0, *lm_weights, *table_weights, *[0.3] * 2 * orientations])


def flat_weights(lms: int, scores: int, orientations: int) -> Array:
    """The same weight for every feature."""
    return np.where(frozen_features(FIRST_LM + lms + scores + 2 * orientations), 1.0, 0.2)


def frozen_features(size: int) -> Array:
    """Which weights learning leaves alone: the penalty for unknown words is a constraint."""
    return np.arange(size) == UNKNOWN_WORDS


def rescaled(dense: Array, norm: float) -> Array:
    """The same ranking of translations, by weights whose L1 norm is `norm`."""
    frozen = frozen_features(len(dense))
    return np.where(frozen, dense, dense * norm / (np.abs(dense[~frozen]).sum() or 1.0))


def margin_of(nats: float, weights: Array, lms: Ensemble, table: Table) -> float:
    """The score lost if every LM and translation probability falls by `nats`.

    Thresholds in this unit suit weights of any scale. A margin of nothing is taken as no limit.
    """
    stop = FIRST_LM + len(lms.streams) + min(table.scores.shape[1], PROBABILITIES)
    return nats * sum(map(abs, weights[FIRST_LM:stop].tolist())) or np.inf


@inline
def set_unit_features(row: Array, table: Table, unit: int, words: int, lms: int) -> None:
    """Overwrite `row` with the features that a unit of `words` target words has anywhere."""
    for feature in range(len(row)):
        row[feature] = 0.0
    row[WORDS] = -words
    row[PHRASES] = 1.0
    if unit == COPIED:
        row[UNKNOWN_WORDS] = UNKNOWN_WORD_PENALTY
    elif unit >= 0:
        for score in range(table.scores.shape[1]):
            row[FIRST_LM + lms + score] = table.scores[unit, score]


@inline
def reordering_feature(
    reordering: Array, size: int, unit: int, direction: int, orientation: int
) -> tuple[int, float]:
    """The index, in a dense vector of `size`, and the value of a unit's reordering feature."""
    columns = reordering.shape[2]
    if columns == 0 or unit < 0:
        return 0, 0.0
    column = min(orientation, columns - 1)
    return size - (2 - direction) * columns + column, reordering[unit, direction, column]


@inline
def dot(row: Array, weights: Array) -> float:
    total = 0.0
    for feature in range(len(row)):
        total += row[feature] * weights[feature]
    return total
