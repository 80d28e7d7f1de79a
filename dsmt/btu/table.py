"""The phrase or rule table, as flat arrays that are memory-mapped rather than loaded."""

from typing import Any, NamedTuple

from dsmt.core.ragged import Array, Ragged

# A phrase's orientation to its neighbour in the translation. A table with three orientations merges
# the two kinds of jump; a table with two merges everything that is not monotone.
MONOTONE, SWAP, JUMP_LEFT, JUMP_RIGHT = range(4)
ORIENTATIONS = ("monotone", "swap", "jump left", "jump right")
ENTERING, LEAVING = 0, 1  # towards the previous phrase, and towards the next
FIRST_GAP, SECOND_GAP = -1, -2  # the symbols of a rule's gaps, numbered along its source side
LOG_FLOOR = -100.0  # no score is lower, as in Moses


class Table(NamedTuple):
    """Units grouped by source side, the most frequent first within a group."""

    # ENTRY: fingerprint of a source side -> its row in `sources`
    index: Array  # type: ignore[assignment]
    sources: Ragged  # int32 words of each distinct source side
    first_unit: Array  # int64 [sources + 1]: source s has units first_unit[s]:first_unit[s + 1]
    targets: Ragged  # int32 words of each unit
    links: Ragged  # LINK inside each unit
    scores: Array  # float32 [unit, score], natural logarithms
    reordering: Array  # float32 [unit, ENTERING or LEAVING, orientation], natural logarithms
    counts: Array  # float32 [unit]: how often it was extracted
    longest_source: int
    longest_target: int

    def source_of(self, units: Array | int) -> Any:
        """The row in `sources` of each unit. Compiled code cannot call this."""
        return self.first_unit.searchsorted(units, side="right") - 1
