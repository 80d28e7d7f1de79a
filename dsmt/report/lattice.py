"""A finished beam search, read out for people. No other report looks inside a `Lattice`."""

from collections import defaultdict
from typing import Literal, NamedTuple, cast

import numpy as np

from dsmt.core.ragged import Array
from dsmt.model.translation import Translation
from dsmt.search.forest import NONE
from dsmt.search.lattice import Lattice
from dsmt.search.options import FIRST_OPTION

Fate = Literal["best", "extended", "pruned"]


class Option(NamedTuple):
    target: str
    estimate: float  # of its score, by which the search ranks it
    used: bool  # by the best derivation


class Span(NamedTuple):
    start: int
    stop: int
    source: str
    options: list[Option]  # best first

    @property
    def used(self) -> bool:
        return any(option.used for option in self.options)


class Hypothesis(NamedTuple):
    """A node of the lattice."""

    rank: int  # in its stack, from 1
    covered: list[bool]
    before: str  # the words of its best derivation, up to its last phrase
    last: str
    score: float
    future: float  # the estimate for the rest
    fate: Fate  # "pruned": no later stack had room for any of its extensions
    recombined: list[tuple[str, float]]  # the other ways into it: their words and scores


class Stack(NamedTuple):
    covered: int
    extended: int
    pruned: int
    recombined: int
    shown: list[Hypothesis]  # the first few, and the best derivation's

    @property
    def popped(self) -> int:
        return self.extended + self.pruned + self.recombined


class LatticeReader:
    def __init__(self, best: Translation, lattice: Lattice) -> None:
        self.best, self.stacks, self.options = best, lattice.stacks, lattice.problem.options
        self.edges = edges = lattice.forest.edges
        reached = np.where(edges["left"] == NONE, 0.0, self.stacks.nodes["score"][edges["left"]])
        self.totals = reached + edges["score"]  # of the best derivation that ends in each edge
        # Each node's edges in, best first.
        self.order = np.lexsort((-self.totals, edges["head"]))
        self.first_in = np.searchsorted(edges["head"][self.order], range(lattice.forest.nodes + 1))
        self.extended = np.isin(np.arange(lattice.forest.nodes), edges["left"])
        self.on_best_path = set(edges["head"][best.edges].tolist())

    @classmethod
    def of(cls, best: Translation) -> "LatticeReader | None":
        """None if its search has no stacks."""
        has_stacks = best.model.recipe.family.has_stacks
        return cls(best, cast(Lattice, best.decoded.search)) if has_stacks else None

    def spans(self) -> list[Span]:
        """The options of each source span that has any, single words first, then those used."""
        used, by_span = set(self.edges["side"][self.best.edges].tolist()), defaultdict(list)
        records = self.options.records[["start", "stop", "estimate"]].tolist()
        for option, (start, stop, estimate) in list(enumerate(records))[FIRST_OPTION:]:
            words = " ".join(self._words(option))
            by_span[stop - start, start].append(Option(words, estimate, option in used))
        spans = [
            Span(
                *(start, start + size, " ".join(self.best.source[start : start + size])),
                sorted(options, key=lambda option: -option.estimate),
            )
            for (size, start), options in sorted(by_span.items())
        ]
        return sorted(spans, key=lambda span: (span.stop - span.start > 1, not span.used))

    def read_stacks(self, shown: int) -> list[Stack]:
        stacks, nodes = [], self.stacks.nodes
        for covered in range(1, len(self.best.source) + 1):
            first, stop = self.stacks.first_node[covered : covered + 2].tolist()
            promise = nodes["score"][first:stop] + nodes["outlook"][first:stop]
            ranked = enumerate((first + np.argsort(-promise, kind="stable")).tolist(), 1)
            hypotheses = [
                self._hypothesis(rank, node)
                for rank, node in ranked
                if rank <= shown or node in self.on_best_path
            ]
            popped = int(self.first_in[stop] - self.first_in[first])
            extended, kept = int(self.extended[first:stop].sum()), stop - first
            stacks.append(Stack(covered, extended, kept - extended, popped - kept, hypotheses))
        return stacks

    def stack_that_lost(self, derivation: Translation) -> int | None:
        """The first stack that lacks a step of another search's `derivation`, if one does."""
        records, node, covered = self.options.records[self.edges["side"]], 0, 0
        for step in derivation.steps:
            covered += step.stop - step.start
            same = (records["unit"] == step.unit) & (records["start"] == step.start)
            heads = self.edges["head"][same & (self.edges["left"] == node)]
            if not len(heads):
                return covered
            node = heads[0]
        return None

    def _hypothesis(self, rank: int, node: int) -> Hypothesis:
        winner, *losers = self._edges_into(node).tolist()
        covered = [False] * len(self.best.source)
        for option in self._options_up_to(winner):
            start, stop = self.options.records[["start", "stop"]][option].item()
            covered[start:stop] = [True] * (stop - start)
        *earlier, last = self._phrases_up_to(winner)
        rivals = [(" | ".join(self._phrases_up_to(e)), float(self.totals[e])) for e in losers]
        fate: Fate = "extended" if self.extended[node] else "pruned"
        fate = "best" if node in self.on_best_path else fate
        score, future = self.stacks.nodes[["score", "outlook"]][node].item()
        before = "".join(f"{phrase} | " for phrase in earlier)
        return Hypothesis(rank, covered, before, last, score, future, fate, rivals)

    def _edges_into(self, node: int) -> Array:
        return self.order[self.first_in[node] : self.first_in[node + 1]]

    def _options_up_to(self, edge: int) -> list[int]:
        """The options of the best derivation that ends in `edge`."""
        options = []
        while (tail := self.edges["left"][edge]) != NONE:
            options.append(int(self.edges["side"][edge]))
            edge = self._edges_into(tail)[0]
        return options[::-1]

    def _phrases_up_to(self, edge: int) -> list[str]:
        """The last three phrases, which are enough to tell hypotheses apart."""
        options = self._options_up_to(edge)
        return ["…"] * (len(options) > 3) + [" ".join(self._words(each)) for each in options[-3:]]

    def _words(self, option: int) -> list[str]:
        return self.best.decoded.codec.tokens(self.options.sides.row(option)[1:])
