"""Alignment error rate against gold links that are sure or only possible (Och and Ney 2003).

With links A, sure links S and possible links P (which include S):

    precision = |A & P| / |A|
    recall = |A & S| / |S|
    AER = 1 - (|A & P| + |A & S|) / (|A| + |S|)
"""

from typing import NamedTuple

from dsmt.core.errors import DsmtError
from dsmt.core.ragged import Ragged


class AlignmentScore(NamedTuple):
    """Percentages, over all the pairs together."""

    error_rate: float
    precision: float
    recall: float


def score_alignment(links: Ragged, sure: Ragged, possible: Ragged) -> AlignmentScore:
    """Score `links`. Each argument is a `Ragged` of `LINK`; sure links count as possible too."""
    if not links.size == sure.size == possible.size:
        raise DsmtError(
            f"There are links for {links.size} pairs, but sure gold links for {sure.size} "
            f"and possible ones for {possible.size}."
        )
    found, needed = _as_set(links), _as_set(sure)
    allowed, recalled = len(found & (needed | _as_set(possible))), len(found & needed)
    return AlignmentScore(
        error_rate=100 - _percentage(allowed + recalled, len(found) + len(needed)),
        precision=_percentage(allowed, len(found)),
        recall=_percentage(recalled, len(needed)),
    )


def _as_set(links: Ragged) -> set[tuple[int, int, int]]:
    return {(pair, i, j) for pair, row in enumerate(links.rows()) for i, j in row.tolist()}


def _percentage(part: int, whole: int) -> float:
    return 100 * part / whole if whole else 100.0
