"""A finished chart, read out for people. No other report looks inside a parse."""

from collections import defaultdict
from typing import Protocol, cast, runtime_checkable

import numpy as np

from dsmt.core.ragged import Array
from dsmt.model.translation import Translation, spell
from dsmt.report.search_view import ForestReader, Hypothesis, Option, Span, Stack, best_first
from dsmt.search.chart.items import Chart, ChartProblem
from dsmt.search.chart.options import FIRST_OPTION, GLUE
from dsmt.search.forest import LEFT, NONE, Forest

_PIECES = 3  # the last of a glued prefix, which are enough to tell hypotheses apart


@runtime_checkable
class Parsed(Protocol):
    """A search that filled a chart."""

    problem: ChartProblem
    chart: Chart
    forest: Forest


class ChartReader(ForestReader):
    def __init__(self, best: Translation, parse: Parsed) -> None:
        self.nodes = parse.chart.nodes[: parse.forest.nodes]
        super().__init__(parse.forest, self.nodes["best"], best.edges)
        self.best, self.parse, self.options = best, parse, parse.problem.options

    @classmethod
    def of(cls, best: Translation) -> ChartReader | None:
        """None if its search has no chart."""
        search = best.decoded.search
        return cls(best, search) if isinstance(search, Parsed) else None

    def spans(self) -> list[Span]:
        """The rules of each match. Its span runs from its first word to its last."""
        by_match = defaultdict(list)
        records = self.options.records[["match", "score"]].tolist()
        for option, (match, score) in list(enumerate(records))[FIRST_OPTION:]:
            target = self._spelt(option, "X1", "X2")
            by_match[match].append(Option(target, score, option in self.used))
        return [self._span(match, options) for match, options in by_match.items()]

    def read_stacks(self, shown: int) -> list[Stack]:
        """The cells that the best derivation uses, in the order in which they were filled."""
        stacks, is_glued = [], self.nodes["match"] == NONE
        for winner in sorted(self.on_best_path):
            start, stop = self.nodes[["start", "stop"]][winner].item()
            if not 0 < stop <= len(self.best.source):  # the sentence's two ends have no words
                continue
            same_span = (self.nodes["start"] == start) & (self.nodes["stop"] == stop)
            nodes = np.flatnonzero(same_span & (is_glued == is_glued[winner]))
            leaders = self.leaders(nodes, self.nodes["score"][nodes], shown)
            hypotheses = [self._hypothesis(*each) for each in leaders]
            label = _label(start, stop, is_glued[winner])
            stacks.append(Stack(label, stop - start, *self.counts(nodes), hypotheses))
        return stacks

    def stack_that_lost(self, derivation: Translation) -> str | None:
        """The first cell that lacks a rule of another search's `derivation`, if one does."""
        other = cast(Parsed, derivation.decoded.search)
        heads = {tuple(step): head for head, *step in _steps(self.parse, slice(None))}
        ours = {NONE: NONE}  # for each node of the other search
        for head, unit, start, stop, left, right in _steps(other, np.sort(derivation.edges)):
            step = unit, start, stop, ours[left], ours[right]
            if step not in heads:
                is_glued = other.chart.nodes["match"][head] == NONE
                return f"cell {_label(start, min(stop, len(self.best.source)), is_glued)}"
            ours[head] = heads[step]
        return None

    def _span(self, match: int, options: list[Option]) -> Span:
        matches, parts = self.options.matches, self.best.model.parts
        start, stop, gaps = matches.patterns[["start", "stop", "gaps"]][match].item()
        source = " ".join(self.best.source[start:stop])
        if gaps:
            source = spell(parts.source, parts.generative.table.sources.row(matches.sources[match]))
        return Span(start, stop, source, best_first(options))

    def _hypothesis(self, rank: int, node: int) -> Hypothesis:
        winner, *losers = self.edges_into(node).tolist()
        start, stop, score = self.nodes[["start", "stop", "score"]][node].item()
        covered = [start <= place < stop for place in range(len(self.best.source))]
        *earlier, last = self._pieces(winner)
        before = "".join(f"{piece} | " for piece in earlier)
        rivals = [(" | ".join(self._pieces(edge)), float(self.totals[edge])) for edge in losers]
        return Hypothesis(rank, covered, before, last, score, None, self.fate(node), rivals)

    def _pieces(self, edge: int) -> list[str]:
        """The words of the best derivation that ends in `edge`: a rule's, or the last few glued."""
        if self.edges["side"][edge] != GLUE:
            return [self._words(edge)]
        pieces: list[str] = []
        while self.edges["side"][edge] == GLUE:
            if len(pieces) == _PIECES:
                return ["…", *pieces]
            pieces.insert(0, self._words(self.edges_into(self.edges["right"][edge])[0]))
            edge = self.edges_into(self.edges["left"][edge])[0]
        return pieces

    def _words(self, edge: int) -> str:
        """A rule's target side, with what fills each gap in brackets."""
        option, *tails = self.edges[["side", "left", "right"]][edge].item()
        left, right = ("" if t == NONE else self._words(self.edges_into(t)[0]) for t in tails)
        return self._spelt(option, f"[{left}]", f"[{right}]")

    def _spelt(self, option: int, left: str, right: str) -> str:
        side = self.options.sides.row(option)
        words = iter(self.best.decoded.codec.tokens(side[side >= 0]))
        return " ".join(next(words) if s >= 0 else left if s == LEFT else right for s in side)


def _steps(parse: Parsed, chosen: slice | Array) -> list[tuple[int, ...]]:
    """Each chosen edge's head, unit, span and tails."""
    edges = parse.forest.edges[chosen]
    heads, units = parse.chart.nodes[edges["head"]], parse.problem.options.records["unit"]
    columns = edges["head"], units[edges["side"]], heads["start"], heads["stop"]
    return list(zip(*(column.tolist() for column in (*columns, edges["left"], edges["right"]))))


def _label(start: int, stop: int, is_glued: bool) -> str:
    """Chiang's name for a cell: X for the span of a rule, and S for a glued prefix."""
    return f"{'S' if is_glued else 'X'}[{start},{stop}]"
