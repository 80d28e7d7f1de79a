"""Comparing two translations of one line: their words, and their sparse features."""

from collections import Counter
from difflib import SequenceMatcher
from typing import Any

import numpy as np

from dsmt.features.weights import weights_of
from dsmt.model.translation import Translation


def firings(best: Translation, rival: Translation | None = None) -> list[tuple[Any, float]]:
    """The name record of each sparse feature and what it adds to the score, largest first.

    With a `rival`, what it adds to the lead over that translation.
    """
    counts: Counter[int] = Counter()
    names: dict[int, Any] = {}
    for translation, count in ((best, counts.update), (rival, counts.subtract)):
        for fired in translation.edge_features if translation else ():
            keys = fired.keys.values.tolist()
            count(keys)
            names.update(zip(keys, fired.names))
    weights = weights_of(best.model.parts.weights.sparse, np.array(list(counts), int))
    added = [(names[key], weight * counts[key]) for key, weight in zip(counts, weights.tolist())]
    return sorted((each for each in added if each[1]), key=lambda each: -abs(each[1]))


def differences(tokens: list[str], others: list[str]) -> list[tuple[str, str]]:
    """The `tokens` in stretches, each ``equal`` to the `others` or not. A ``delete`` has the
    tokens that only the others have there."""
    changes = SequenceMatcher(None, others, tokens, False).get_opcodes()
    return [
        (kind, " ".join(tokens[start:stop] or others[first:last]))
        for kind, first, last, start, stop in changes
    ]
