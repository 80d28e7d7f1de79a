"""Targets and update rules.

A target picks the candidate to update towards. A rule gives each candidate a coefficient, and the
weights move along the sum of coefficient times features.
"""

import numpy as np

from dsmt.core.ragged import Array
from dsmt.learn.candidates import Candidates
from dsmt.learn.settings import LearnSettings


def local(candidates: Candidates) -> int:
    """The best translation in the k-best list (Liang et al. 2006)."""
    return int(candidates.gains.argmax())


def hope(candidates: Candidates) -> int:
    """A good translation that the model likes (Chiang et al. 2008)."""
    return int((candidates.scores + candidates.gains).argmax())


def perceptron(candidates: Candidates, settings: LearnSettings) -> Array:
    """Towards the target, away from the model's best (Collins 2002)."""
    best = int(candidates.scores.argmax())
    wrong = candidates.gains[best] < candidates.gains[candidates.target]
    return wrong * _towards(candidates, candidates.target, away=best)


def hope_fear(candidates: Candidates, settings: LearnSettings) -> Array:
    """The gradient of the hinge between the target and the fear: bad, but liked by the model."""
    fear, violation = _fear(candidates)
    return (violation > 0) * _towards(candidates, candidates.target, away=fear)


def hope_fear_mira(candidates: Candidates, settings: LearnSettings) -> Array:
    """The least step that puts the target ahead of the fear by their difference in gain."""
    fear, violation = _fear(candidates)
    direction = _towards(candidates, candidates.target, away=fear)
    difference = direction @ candidates.features
    if violation <= 0 or not difference.any():
        return 0 * direction
    return min(settings.aggressiveness, violation / (difference @ difference)) * direction


def _fear(candidates: Candidates) -> tuple[int, float]:
    danger = candidates.scores - candidates.gains
    fear = int(danger.argmax())
    return fear, danger[fear] - danger[candidates.target]


def _towards(candidates: Candidates, target: int, away: int) -> Array:
    coefficients = np.zeros(len(candidates.scores))
    coefficients[target] += 1
    coefficients[away] -= 1
    return coefficients


TARGETS = {"local": local, "hope": hope}
RULES = {"perceptron": perceptron, "hope-fear": hope_fear, "hope-fear-mira": hope_fear_mira}
