"""The hierarchical decoder, and the parse forest that it returns."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dsmt.btu.patterns import shape_of
from dsmt.btu.settings import RuleSettings
from dsmt.btu.table import ORIENTATIONS, Table
from dsmt.core.compile import inline, routine, wide
from dsmt.core.ragged import Array, Record
from dsmt.features.dense import Ledger
from dsmt.features.sites import (
    Scene,
    fire_oriented,
    make_scene,
    most_keys,
    named_keys,
    show_sentence,
)
from dsmt.features.templates import GAP, MAX_OFFSET
from dsmt.features.weights import EdgeFeatures, Weights
from dsmt.search.chart.cky import parse
from dsmt.search.chart.items import Chart, ChartProblem, empty_chart, fire_joins, join_fragments
from dsmt.search.chart.options import (
    FIRST_OPTION,
    find_options,
    score_dense,
    score_option,
    sort_options,
    walk_runs,
)
from dsmt.search.chart.outlook import share_beam
from dsmt.search.chart.sparse import (
    fire_option,
    joins_read_source,
    score_gaps,
    score_sparse,
    set_borders,
    show_gap,
)
from dsmt.search.forest import LEFT, NONE, Forest, Sentence, Step
from dsmt.search.listing import search_each
from dsmt.search.model import DecoderModels, SearchSettings
from dsmt.search.yields import NO_REFERENCE, parts_of

_CONTEXT_GAIN = 1.0  # the nats by which a word before a piece is expected to raise an LM's score


class ChartDecoder:
    """Holds no state between sentences, so threads may share it."""

    def __init__(
        self, models: DecoderModels, settings: SearchSettings, rules: RuleSettings
    ) -> None:
        self.models, self.settings, self.rules = models, settings, rules
        self._shape, self._longest_target = shape_of(rules), max(models.table.longest_target, 1)
        templates = models.templates
        # No site fires more often than once for each word spanned or each pair of nested words.
        firings = max(rules.max_span, 2 * rules.max_symbols**2) + 2 * MAX_OFFSET
        self._room = most_keys(templates, firings, self._longest_target, 0)
        self._reads_gaps = bool(np.diff(templates.first_of_site)[GAP])
        self._reads_origins = joins_read_source(templates)

    def search(self, sentence: Sentence, weights: Weights, reference: Array | None = None) -> Parse:
        table, lms, views = self.models.table, self.models.lms, self.models.views
        problem = self._pose(sentence, weights, reference)
        options, scene, words = problem.options, problem.scene, sentence.words
        chart = empty_chart(problem)
        walk_runs(options, chart.fragments, chart.walks, lms, views, words)
        score_dense(options, table, problem.ledger)
        if self._room:
            score_sparse(options, table, words, scene, weights.sparse)
        if self._reads_gaps:
            score_gaps(problem.gap_scores, scene, weights.sparse)
        if history := scene.templates.history:
            set_borders(chart.borders, options, history, len(words), self._reads_origins)
        sort_options(options)
        patience = self.models.layout.margin(self.settings.chart.patience, weights.dense)
        if reference is None and patience < np.inf:
            share_beam(problem, patience)
        return Parse(problem, table, parse(problem, chart))

    lists = search_each

    def _pose(self, sentence: Sentence, weights: Weights, reference: Array | None) -> ChartProblem:
        models, settings, words = self.models, self.settings, sentence.words
        span, views, lms = min(self.rules.max_span, len(words)), models.views, models.lms
        parts, margin = NO_REFERENCE, models.layout.margin(settings.threshold, weights.dense)
        if reference is not None:
            parts, margin = parts_of(reference, span * self._longest_target), np.inf
        scene = make_scene(
            models.templates, views.target, len(words), self._longest_target, self._room
        )
        show_sentence(scene, views.source, words, models.annotations([sentence]))
        return ChartProblem(
            words=words,
            options=find_options(models, sentence, self._shape, parts),
            lms=lms,
            scene=scene,
            ledger=Ledger(models.layout.slots, weights.dense),
            sparse=weights.sparse,
            constraints=sentence.constraints,
            reference=parts,
            gap_scores=np.empty(((len(words) + 2) * self._reads_gaps, span + 1, len(ORIENTATIONS))),
            beams=np.full((len(words) + 2, span + 1), settings.beam),
            beam=settings.beam,
            margin=margin,
            guess=_CONTEXT_GAIN * sum(weights.dense[models.layout["lm"]].tolist()),
            sums=settings.chart.sum_derivations and reference is None,
        )


@dataclass
class Parse:
    """A filled chart."""

    problem: ChartProblem
    table: Table
    chart: Chart

    @cached_property
    def forest(self) -> Forest:
        nodes, edges = self.chart.sizes[0].item()
        sides, goal = self.problem.options.sides, int(self.chart.cells[-1, 0])
        return Forest(self.chart.edges[:edges], sides, nodes, goal)

    @property
    def units(self) -> Array:
        """Each edge's row in the table, or `COPIED`, `GLUE_UNIT` or `NO_UNIT`."""
        return self.problem.options.records["unit"][self.forest.edges["side"]]

    def features(self, edges: Array) -> EdgeFeatures:
        problem, chosen = self.problem, self.chart.edges.take(edges)
        dense = np.zeros((len(edges), len(problem.ledger.weights)))
        _set_dense(dense, problem, self.table, self.chart, chosen)

        def fill(scene: Scene, offsets: Array, most: int) -> bool:
            return not most or _fire_edges(scene, problem, self.table, self.chart, chosen, offsets)

        return EdgeFeatures(dense, *named_keys(problem.scene, len(edges), fill))

    def steps(self, derivation: Array) -> list[Step]:
        """The rules, each before those in its gaps. A rule's span includes its gaps."""
        sides, edges = self.problem.options.sides, self.chart.edges
        edge_into = dict(zip(edges["head"][derivation].tolist(), derivation.tolist()))
        places: dict[int, dict[int, int]] = {}  # edge -> symbol -> place in the translation
        stack, written = [(int(derivation[0]), 0)], 0
        while stack:
            edge, symbol = stack.pop()
            side, own = sides.row(edges["side"][edge]), places.setdefault(edge, {})
            if symbol < len(side):
                stack.append((edge, symbol + 1))
                if side[symbol] >= 0:
                    own[symbol], written = written, written + 1
                else:
                    tail = edges["left" if side[symbol] == LEFT else "right"][edge]
                    stack.append((edge_into[tail], 0))
        rules = (edge for edge in places if edges["side"][edge] >= FIRST_OPTION)
        return [self._step(edge, places[edge]) for edge in rules]

    def _step(self, edge: int, places: dict[int, int]) -> Step:
        options, (head, option) = self.problem.options, self.chart.edges[["head", "side"]][edge]
        start, stop = self.chart.nodes[["start", "stop"]][head].item()
        unit, match = options.records[["unit", "match"]][option].item()
        first = int(options.matches.patterns["start"][match])
        links = tuple((first + i, places[j]) for i, j in options.links.row(option).tolist())
        return Step(edge, unit, start, stop, tuple(places.values()), links)


@routine
def _set_dense(
    dense: Array, problem: ChartProblem, table: Table, chart: Chart, edges: Array
) -> None:
    used = chart.walks.used[0]
    for row in range(len(edges)):
        option, left, right = _parts(edges[row])
        ledger = Ledger(problem.ledger.slots, problem.ledger.weights, dense[row])
        score_option(ledger, problem.options, option, table)
        join_fragments(ledger, problem, chart, option, left, right)
        chart.walks.used[0] = used


@routine
def _fire_edges(
    scene: Scene, problem: ChartProblem, table: Table, chart: Chart, edges: Array, offsets: Array
) -> bool:
    """Write the edges' sparse features. False if the scene lacks room."""
    count = 0
    for row in range(len(edges)):
        if count + len(problem.scene.keys) > len(scene.keys):
            return False
        option, left, right = _parts(edges[row])
        count = fire_option(scene, problem.options, option, table, problem.words, count)
        count = fire_joins(problem, chart, scene, option, left, right, count)
        for gap, tail in ((0, left), (1, right)):
            if tail != NONE and option >= FIRST_OPTION and len(problem.gap_scores):
                show_gap(scene, wide(chart.nodes[tail].start), wide(chart.nodes[tail].stop))
                way = wide(problem.options.records[option].orientations[gap])
                count = fire_oriented(scene, GAP, way, count)
        offsets[row + 1] = count
    return True


@inline
def _parts(edge: Record) -> tuple[int, int, int]:
    return wide(edge.side), wide(edge.left), wide(edge.right)
