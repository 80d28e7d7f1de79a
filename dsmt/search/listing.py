"""A sentence's k-best list, with what can be asked about its derivations."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

from dsmt.features.weights import Weights
from dsmt.search.forest import Decoder, Search, Sentence, Step
from dsmt.search.kbest import Derivations, k_best
from dsmt.search.kbest_features import SharedFeatures, shared_features


class Listing(Protocol):
    @property
    def derivations(self) -> Derivations: ...

    @property
    def features(self) -> SharedFeatures | None:
        """None only if the list was not asked for with its features."""

    def steps(self, rank: int) -> list[Step]: ...


@dataclass
class SearchListing:
    """A list that holds the search which it came from."""

    search: Search
    derivations: Derivations

    @cached_property
    def features(self) -> SharedFeatures:
        return shared_features(self.search, self.derivations.edges)

    def steps(self, rank: int) -> list[Step]:
        return self.search.steps(self.derivations.edges.row(rank))


def search_each(
    decoder: Decoder,
    sentences: Iterable[Sentence],
    weights: Weights,
    k: int,
    features: bool = False,
) -> Iterator[SearchListing]:
    """`Decoder.lists`, one sentence at a time."""
    for sentence in sentences:
        search = decoder.search(sentence, weights)
        yield SearchListing(search, k_best(search.forest, k))
