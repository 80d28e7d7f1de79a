"""IBM Model 1 (Brown et al. 1993): each word is emitted by any given word, wherever that stands."""

import numpy as np

from dsmt.core.compile import routine
from dsmt.core.ragged import Array, Ragged

EMPTY_LIFT = 0.02  # the empty word's, for each given word: it takes what no given word explains


def ibm1_empty_lifts(frequencies: tuple[Array, Array]) -> tuple[Array, Array]:
    source, target = (np.full(len(side), EMPTY_LIFT, np.float32) for side in frequencies)
    return source, target


@routine
def ibm1_posteriors(cells: Array, empty: Ragged, given: Ragged) -> None:
    """The E-step: turn `cells` from lifts into posteriors.

    `empty` has the shape of the emitted sentences, and holds the empty word's lift for each word.
    """
    start = 0
    for pair in range(len(given.offsets) - 1):
        width = given.offsets[pair + 1] - given.offsets[pair]
        for word in range(empty.offsets[pair], empty.offsets[pair + 1]):
            row = cells[start : start + width]
            total = empty.values[word] * np.float32(width)
            for i in range(width):
                total += row[i]
            for i in range(width):
                row[i] /= total
            start += width
