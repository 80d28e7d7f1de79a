"""A user's own dense features: Python functions of a phrase pair in its sentence.

Each is called once for every translation option before the search begins, so the search itself
stays compiled.
"""

from collections.abc import Iterable, Sequence
from functools import partial
from itertools import repeat
from typing import NamedTuple

import numpy as np

from dsmt.core.plugins import Plugin, Registry
from dsmt.core.ragged import Array

phrase_feature = Registry("phrase_feature", Plugin)


class PhrasePair(NamedTuple):
    """Words as the model spells them. A rule has only its own words, without its gaps."""

    source: list[str]
    target: list[str]
    sentence: Sequence[str]
    start: int  # its source words lie in sentence[start:stop]
    stop: int


def phrase_feature_values(
    functions: Sequence[Plugin],
    sentence: Sequence[str],
    spans: Array,
    sources: Iterable[list[str]],
    targets: Iterable[list[str]],
) -> Array:
    """float64 [pair, function]. `spans` has each pair's ``start`` and ``stop``."""
    fields = sources, targets, repeat(sentence), spans["start"].tolist(), spans["stop"].tolist()
    make = partial(tuple.__new__, PhrasePair)  # several times as fast as the constructor
    pairs = list(map(make, zip(*fields)))
    return np.column_stack([function.number_for_each(pairs) for function in functions])
