"""A finished beam search, read out for people. No other report looks inside a `Lattice`."""

from collections import defaultdict
from typing import cast

import numpy as np

from dsmt.model.translation import Translation
from dsmt.report.search_view import ForestReader, Hypothesis, Option, Span, Stack, best_first
from dsmt.search.forest import NONE
from dsmt.search.lattice import Lattice
from dsmt.search.options import FIRST_OPTION


class LatticeReader(ForestReader):
    def __init__(self, best: Translation, lattice: Lattice) -> None:
        super().__init__(lattice.forest, lattice.stacks.nodes["score"], best.edges)
        self.best, self.stacks, self.options = best, lattice.stacks, lattice.problem.options

    @classmethod
    def of(cls, best: Translation) -> LatticeReader | None:
        """None if its search has no stacks."""
        has_stacks = best.model.recipe.family.has_stacks
        return cls(best, cast(Lattice, best.decoded.search)) if has_stacks else None

    def spans(self) -> list[Span]:
        """The options of each source span that has any."""
        by_span = defaultdict(list)
        records = self.options.records[["start", "stop", "estimate"]].tolist()
        for option, (start, stop, estimate) in list(enumerate(records))[FIRST_OPTION:]:
            words = " ".join(self._words(option))
            by_span[start, stop].append(Option(words, estimate, option in self.used))
        return [
            Span(start, stop, " ".join(self.best.source[start:stop]), best_first(options))
            for (start, stop), options in sorted(by_span.items())
        ]

    def read_stacks(self, shown: int) -> list[Stack]:
        stacks = []
        for covered in range(1, len(self.best.source) + 1):
            nodes = np.arange(*self.stacks.first_node[covered : covered + 2])
            promise = self.stacks.nodes["score"][nodes] + self.stacks.nodes["outlook"][nodes]
            hypotheses = [self._hypothesis(*each) for each in self.leaders(nodes, promise, shown)]
            stacks.append(Stack(str(covered), covered, *self.counts(nodes), hypotheses))
        return stacks

    def stack_that_lost(self, derivation: Translation) -> str | None:
        """The first stack that lacks a step of another search's `derivation`, if one does."""
        records, node, covered = self.options.records[self.edges["side"]], 0, 0
        for step in derivation.steps:
            covered += step.stop - step.start
            same = (records["unit"] == step.unit) & (records["start"] == step.start)
            heads = self.edges["head"][same & (self.edges["left"] == node)]
            if not len(heads):
                return f"stack {covered}"
            node = heads[0]
        return None

    def _hypothesis(self, rank: int, node: int) -> Hypothesis:
        winner, *losers = self.edges_into(node).tolist()
        covered = [False] * len(self.best.source)
        for option in self._options_up_to(winner):
            start, stop = self.options.records[["start", "stop"]][option].item()
            covered[start:stop] = [True] * (stop - start)
        *earlier, last = self._phrases_up_to(winner)
        rivals = [(" | ".join(self._phrases_up_to(e)), float(self.totals[e])) for e in losers]
        score, future = self.stacks.nodes[["score", "outlook"]][node].item()
        before = "".join(f"{phrase} | " for phrase in earlier)
        return Hypothesis(rank, covered, before, last, score, future, self.fate(node), rivals)

    def _options_up_to(self, edge: int) -> list[int]:
        """The options of the best derivation that ends in `edge`."""
        options = []
        while (tail := self.edges["left"][edge]) != NONE:
            options.append(int(self.edges["side"][edge]))
            edge = self.edges_into(tail)[0]
        return options[::-1]

    def _phrases_up_to(self, edge: int) -> list[str]:
        """The last three phrases, which are enough to tell hypotheses apart."""
        options = self._options_up_to(edge)
        return ["…"] * (len(options) > 3) + [" ".join(self._words(each)) for each in options[-3:]]

    def _words(self, option: int) -> list[str]:
        return self.best.decoded.codec.tokens(self.options.sides.row(option)[1:])
