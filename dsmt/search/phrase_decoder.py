"""The phrase-based decoder, and the lattice that it returns."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from dsmt.btu.table import ENTERING, LEAVING, Table
from dsmt.core.compile import inline, routine, wide
from dsmt.core.ragged import Array, Ragged, Record
from dsmt.features.dense import Ledger, score_distortion, score_orientation
from dsmt.features.sites import (
    Scene,
    fire_move,
    fire_oriented,
    fire_skip,
    make_scene,
    most_keys,
    named_keys,
)
from dsmt.features.templates import ENTER, LEAVE
from dsmt.features.weights import EdgeFeatures, Weights
from dsmt.search.beam import BeamProblem, Stacks, beam_search
from dsmt.search.context import fire_crossing, score_lms
from dsmt.search.coverage import is_covered, orientation_of, score_moves
from dsmt.search.estimates import rank_options
from dsmt.search.forest import NONE, Forest, Sentence, Step
from dsmt.search.model import MAX_DISTORTION, DecoderModels, SearchSettings
from dsmt.search.options import (
    CLOSING,
    FIRST_OPTION,
    OPENING,
    find_options,
    fire_option,
    score_dense,
    score_option,
    score_sparse,
    show_option,
)

_Option = tuple[int, int, int, int, list[tuple[int, int]]]  # unit, start, stop, words, links


class PhraseDecoder:
    """Holds no state between sentences, so threads may share it."""

    def __init__(self, models: DecoderModels, settings: SearchSettings) -> None:
        self.models, self.settings = models, settings
        limit = settings.distortion_limit
        self.limit = MAX_DISTORTION if limit is None else limit
        self.longest_target = max(models.table.longest_target, 1)
        longest_source = max(models.table.longest_source, 1)
        self.room = most_keys(models.templates, longest_source, self.longest_target, self.limit)

    def search(
        self, sentence: Sentence, weights: Weights, reference: Array | None = None
    ) -> "Lattice":
        problem, scene = self.pose(sentence, weights, reference)
        table = self.models.table
        return Lattice(problem, table, scene, beam_search(problem, table, scene))

    def scene(self, words: Array) -> Scene:
        templates, (source, target) = self.models.templates, self.models.views
        return make_scene(templates, target, source[words], self.longest_target, self.room)

    def pose(
        self, sentence: Sentence, weights: Weights, reference: Array | None = None
    ) -> tuple[BeamProblem, Scene]:
        """Score all that can be scored before the search."""
        models, settings, words = self.models, self.settings, sentence.words
        table, lms, views, scene = models.table, models.lms, models.views, self.scene(words)
        options = find_options(models, sentence)
        ledger = Ledger(models.layout.slots, weights.dense)
        score_dense(options, table, lms, views, words, ledger)
        if self.room:
            score_sparse(options, table, words, scene, weights)
        early_end = rank_options(options, lms, ledger)
        limit = min(self.limit, len(words))
        moves = score_moves(
            options,
            scene,
            ledger,
            weights.sparse,
            limit,
            models.hierarchical,
            settings.swaps_only,
            early_end,
        )
        threshold = models.layout.margin(settings.threshold, weights.dense)
        problem = BeamProblem(
            words=words,
            options=options,
            moves=moves,
            lms=lms,
            ledger=ledger,
            sparse=weights.sparse,
            constraints=sentence.constraints.towards(reference),
            beam=settings.beam,
            threshold=threshold if reference is None else np.inf,
        )
        return problem, scene


@dataclass
class Lattice:
    """A finished beam search."""

    problem: BeamProblem
    table: Table
    scene: Scene
    stacks: Stacks
    _options: dict[int, _Option] = field(default_factory=dict)

    @cached_property
    def forest(self) -> Forest:
        before_goal, nodes = self.stacks.first_node[-2:].tolist()
        sides = self.problem.options.sides
        return Forest(
            self.stacks.edges[: self.stacks.first_edge[-1]],
            _without_end_marker(sides),
            nodes,
            before_goal if nodes > before_goal else NONE,
        )

    @property
    def nodes(self) -> Array:
        return self.stacks.nodes[: self.forest.nodes]

    @property
    def levels(self) -> Array:
        """The stack of each node."""
        sizes = np.diff(self.stacks.first_node)
        return np.repeat(np.arange(len(sizes)), sizes)

    def features(self, edges: Array) -> EdgeFeatures:
        nodes, contexts, every = self.stacks[:3]
        return edge_features(
            self.problem, self.table, self.scene, nodes, contexts, every.take(edges)
        )

    def steps(self, derivation: Array) -> list[Step]:
        edges, steps, place = derivation[::-1], [], 0
        for edge, option in zip(edges.tolist(), self.stacks.edges["side"][edges].tolist()):
            if option >= FIRST_OPTION:
                unit, start, stop, words, own = self._options.get(option) or self._read(option)
                links = tuple([(i, place + j) for i, j in own])
                steps.append(
                    Step(edge, unit, start, stop, tuple(range(place, place + words)), links)
                )
                place += words
        return steps

    def _read(self, option: int) -> _Option:
        """An option as Python's numbers, which the derivations of a k-best list then share."""
        options = self.problem.options
        unit, start, stop = (int(options.records[option][key]) for key in ("unit", "start", "stop"))
        links = [(start + i, j) for i, j in options.links.row(option).tolist()]
        self._options[option] = unit, start, stop, len(options.sides.row(option)) - 1, links
        return self._options[option]


def edge_features(
    problem: BeamProblem, table: Table, scene: Scene, nodes: Array, contexts: Array, edges: Array
) -> EdgeFeatures:
    """The features of `edges`, whose tails are among `nodes`."""
    dense = np.empty((len(edges), len(problem.ledger.weights)))
    states = np.empty(len(problem.lms.streams), np.int32)

    def fill(roomy: Scene, offsets: Array, most: int) -> bool:
        dense.fill(0)
        return _extract(problem, table, roomy, nodes, contexts, edges, dense, states, offsets, most)

    return EdgeFeatures(dense, *named_keys(scene, len(edges), fill))


def _without_end_marker(sides: Ragged) -> Ragged:
    """The closing option has the LMs score the sentence's end, which is no part of the yield."""
    offsets = sides.offsets.copy()
    values = sides.values.copy()
    offsets[: CLOSING + 1] += 1
    values[1] = values[0]
    return Ragged(values, offsets)


@routine
def _extract(
    problem: BeamProblem,
    table: Table,
    scene: Scene,
    nodes: Array,
    contexts: Array,
    edges: Array,
    dense: Array,
    states: Array,
    offsets: Array,
    most: int,
) -> bool:
    """Write the edges' features, `most` keys each at most. False if the scene lacks room."""
    count, lms = 0, len(problem.lms.streams)
    for row in range(len(edges)):
        if count + most > len(scene.keys):
            return False
        edge = edges[row]
        if edge.side != OPENING:
            option, node = wide(edge.side), nodes[edge.left]
            context = contexts[edge.left]
            ledger = Ledger(problem.ledger.slots, problem.ledger.weights, dense[row])
            _enter_dense(ledger, problem, table, node, option)
            score_lms(ledger, problem.lms, problem.options, option, context, states)
            if most:
                count = _fire_edge(scene, problem, table, node, context[lms:], option, count)
        offsets[row + 1] = count
    return True


@inline
def _enter_dense(
    ledger: Ledger, problem: BeamProblem, table: Table, node: Record, option: int
) -> None:
    """The dense features of an edge, but for the LMs."""
    previous, record = problem.options.records[node.option], problem.options.records[option]
    score_option(ledger, problem.options, option, table)
    score_distortion(ledger, previous.stop, record.start, len(problem.words))
    if option != CLOSING:
        way = orientation_of(problem.moves.hierarchical, node, previous, record)
        score_orientation(ledger, table, record.unit, ENTERING, way)
        score_orientation(ledger, table, previous.unit, LEAVING, way)


@inline
def _fire_edge(
    scene: Scene,
    problem: BeamProblem,
    table: Table,
    node: Record,
    history: Array,
    option: int,
    count: int,
) -> int:
    options, words = problem.options, problem.words
    previous, record = options.records[node.option], options.records[option]
    way = orientation_of(problem.moves.hierarchical, node, previous, record)
    if option != CLOSING and node.option != OPENING:
        show_option(scene, options, wide(node.option), table, words)
        count = fire_oriented(scene, LEAVE, way, count)
    show_option(scene, options, option, table, words)
    count = fire_option(scene, options, option, len(words), count)
    if option != CLOSING:
        count = fire_oriented(scene, ENTER, way, count)
    count = fire_crossing(scene, options, option, node, history, count)
    count = fire_move(scene, wide(previous.stop), wide(record.start), count)
    for skipped in range(node.gap, record.start):
        for position in range(
            record.start, record.start if is_covered(node, skipped) else record.stop
        ):
            count = fire_skip(scene, wide(skipped), wide(position), count)
    return count
