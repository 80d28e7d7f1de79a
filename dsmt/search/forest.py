"""The packed forest that every decoder returns: a hypergraph whose edges have up to two tails.

A lattice is the case of one tail. Each edge has a target side, a row of words in which `LEFT` and
`RIGHT` stand for the yields of its tails. A derivation's score is the sum of its edges' scores.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from dsmt.core.ragged import Array, Ragged
from dsmt.features.weights import EdgeFeatures, Weights
from dsmt.search.constraints import Constraints
lazy from dsmt.search.listing import Listing
lazy from dsmt.search.model import DecoderModels
lazy from dsmt.text.trees import Tree

NONE = -1  # no node, edge or option
LEFT, RIGHT = -1, -2
EDGE = np.dtype(
    [
        ("head", np.int32),
        ("left", np.int32),
        ("right", np.int32),
        ("side", np.int32),
        ("score", np.float64),
    ]
)


class Forest(NamedTuple):
    """Every edge into a node comes before every edge out of it, and every node has an edge in."""

    edges: Array  # EDGE
    sides: Ragged  # int32 target sides
    nodes: int
    goal: int  # NONE if the search found no complete derivation

    def rescored(self, scores: Array) -> Forest:
        """The same derivations, with other scores for the edges."""
        edges = self.edges.copy()
        edges["score"] = scores
        return self._replace(edges=edges)


class Sentence(NamedTuple):
    """A sentence to translate."""

    words: Array  # int32 source ids
    copies: Array  # int32: each word's spelling as a target id, which may be past the vocabulary
    constraints: Constraints = Constraints()
    tokens: Sequence[str] = ()  # the words as strings, for the user's own functions
    tree: Tree = ()  # over those words, if the model reads one


class Step(NamedTuple):
    """One unit of a derivation, in place."""

    edge: int
    unit: int  # its row in the table; negative if it is not from the table
    start: int  # it covers source[start:stop]
    stop: int
    target: tuple[int, ...]  # the positions of its own words in the translation
    links: tuple[tuple[int, int], ...]  # (source position, target position)


class Search(Protocol):
    """What a decoder found for one sentence."""

    @property
    def forest(self) -> Forest: ...

    def features(self, edges: Array) -> EdgeFeatures:
        """The features of the given edges: times the weights, they give the edges' scores."""

    def steps(self, derivation: Array) -> list[Step]:
        """The units of a derivation, given as its edges, in the order of the translation."""


class Decoder(Protocol):
    @property
    def models(self) -> DecoderModels: ...

    def search(
        self, sentence: Sentence, weights: Weights, reference: Array | None = None
    ) -> Search:
        """Search for translations or, given a `reference`, only for derivations that yield it."""

    def lists(
        self, sentences: Sequence[Sentence], weights: Weights, k: int, features: bool = False
    ) -> Iterable[Listing]:
        """The `k` best distinct translations of each sentence, perhaps with their `features`."""
