"""The dense vector: the name of each feature, and where it stands.

Features come in named groups, such as ``lm`` with one feature for each language model. No other
module works out a position.

>>> layout = Layout({"words": None, "lm": ["word", "class"]})
>>> layout.names, layout.vector({"lm": 0.5, "lm.class": 0.1}).tolist()
(['words', 'lm.word', 'lm.class'], [0.0, 0.5, 0.1])
"""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from dsmt.btu.table import ORIENTATIONS, Table
from dsmt.core.ragged import Array

ABSENT = -1
PROBABILITIES = 4  # a table's first scores; any others are indicators
PRECEDENT_FEATURES = ("pair", "words", "bigrams", "conflict")  # see `search.precedents`


class Slots(NamedTuple):
    """Where each group begins, for compiled code. A layout need not have them all."""

    words: int = ABSENT
    phrases: int = ABSENT
    distortion: int = ABSENT
    glue: int = ABSENT
    unknown_words: int = ABSENT
    lm: int = ABSENT
    table: int = ABSENT
    enter: int = ABSENT
    leave: int = ABSENT
    precedent: int = ABSENT
    plugin: int = ABSENT


class Layout:
    def __init__(self, groups: Mapping[str, Sequence[str] | None]) -> None:
        """Each group has the names of its members, or None if it is a single feature."""
        self.groups, self.names, self._slices = dict(groups), list[str](), dict[str, slice]()
        for group, members in groups.items():
            first = len(self.names)
            self.names += [group] if members is None else [f"{group}.{name}" for name in members]
            self._slices[group] = slice(first, len(self.names))
        self.slots = Slots(**{g: self[g].start for g in groups if g in Slots._fields})
        self._slices |= {name: slice(place, place + 1) for place, name in enumerate(self.names)}

    @classmethod
    def of(
        cls,
        singles: Sequence[str],
        table: Table,
        scores: Sequence[str],
        lms: Sequence[str],
        plugins: Sequence[str] = (),
        has_precedents: bool = False,
    ) -> Layout:
        """Some single features, then those of the models. Unnamed table scores are numbered."""
        count, ways = table.scores.shape[1], table.reordering.shape[2]
        scores = scores if len(scores) == count else list(map(str, range(count)))
        kinds = [name.replace(" ", "_") for name in ORIENTATIONS]
        kinds = {2: ["monotone", "other"], 3: ["monotone", "swap", "jump"]}.get(ways, kinds[:ways])
        groups = {"lm": lms, "table": scores, "enter": kinds, "leave": kinds}
        groups |= {"precedent": PRECEDENT_FEATURES * has_precedents, "plugin": plugins}
        return cls(dict.fromkeys(singles) | groups)

    def __len__(self) -> int:
        return len(self.names)

    def __getitem__(self, name: str) -> slice:
        """The positions of a group or of one feature."""
        return self._slices[name]

    def vector(self, values: Mapping[str, Any]) -> Array:
        """A vector with these values for some groups or features, and 0 for the others."""
        vector = np.zeros(len(self))
        for name, value in values.items():
            vector[self[name]] = value
        return vector

    @cached_property
    def frozen(self) -> Array:
        """Which weights learning leaves alone: the penalty for unknown words is a constraint."""
        return self.vector({"unknown_words": 1}) > 0

    def default_weights(self) -> Array:
        """Weights to start tuning from: near Moses' defaults, with less for further LMs."""
        weights = self.flat_weights()
        lms, table = weights[self["lm"]], weights[self["table"]]  # views
        lms[:] = [0.4, *[0.3 / (len(lms) - 1)] * (len(lms) - 1)] if len(lms) > 1 else 0.5
        table[PROBABILITIES:] = weights[self["plugin"]] = 0.0
        weights[self["precedent"]] = 0.2
        weights[self["enter"]] = weights[self["leave"]] = 0.3
        weights[self["words"]] = -2.0 * sum(lms.tolist())  # LMs favour short output
        return weights

    def flat_weights(self) -> Array:
        """The same weight for every feature."""
        return np.where(self.frozen, 1.0, 0.2)

    def rescaled(self, weights: Array, norm: float) -> Array:
        """The same ranking of translations, by weights whose L1 norm is `norm`."""
        frozen = self.frozen
        return np.where(frozen, weights, weights * norm / (np.abs(weights[~frozen]).sum() or 1.0))

    def margin(self, nats: float, weights: Array) -> float:
        """The score lost if every LM and translation probability falls by `nats`.

        Thresholds in this unit suit weights of any scale. A margin of 0 means no limit.
        """
        own = weights[self["lm"]].tolist() + weights[self["table"]][:PROBABILITIES].tolist()
        return nats * sum(map(abs, own)) or np.inf
