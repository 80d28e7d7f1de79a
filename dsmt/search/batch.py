"""Decoding a batch of sentences in one compiled call, which allocates nothing.

Each sentence is searched in the same `Workspace`. What is wanted of it, its k-best list and perhaps
that list's features, is copied to `Lists` before the next sentence overwrites the search.
"""

from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from dsmt.btu.table import Table
from dsmt.core.compile import inline, portable, routine, wide
from dsmt.core.ragged import Array, Ragged, offsets_of
from dsmt.features.dense import Ledger
from dsmt.features.sites import Scene, show_sentence, with_output, with_templates
from dsmt.features.templates import Templates
from dsmt.lm.ensemble import Ensemble
from dsmt.search.beam import Agenda, BeamProblem, Stacks, fill_stack
from dsmt.search.constraints import Constraints
from dsmt.search.estimates import rank_options
from dsmt.search.forest import NONE, Sentence
from dsmt.search.future import Moves, estimate_future, score_moves
from dsmt.search.kbest import Derivations, KBestChart, find_best
from dsmt.search.kbest_features import number_edges
from dsmt.search.lattice import Tails, extract, forest_of
from dsmt.search.model import POPS_BETWEEN_INTERRUPTS
from dsmt.search.option_scores import score_dense, score_sparse
from dsmt.search.options import Options, find_options, in_use
from dsmt.search.precedents import PrecedentScratch, compare_with_precedents
from dsmt.search.prefix_scores import charge_improvisations, estimate_progress
from dsmt.search.similar import Precedents
from dsmt.text.views import Views

# Where a sentence's part of each array of `Lists` begins.
BOUNDS = np.dtype([(name, np.int64) for name in ("derivation", "word", "use", "edge", "key")])
CURSOR = np.dtype([(name, np.int64) for name in ("sentence", "stack", "options")])


class Outcome(IntEnum):
    DONE = 0
    PAUSED = 1  # so that Python can hear Ctrl-C
    NO_ROOM = 2


class Setup(NamedTuple):
    """What all the sentences are searched with."""

    table: Table
    shortlist: Array
    lms: Ensemble
    views: Views
    precedents: tuple[Precedents, Precedents]
    of_span: Templates  # the templates that read an option's source span alone
    of_unit: Templates  # the others
    ledger: Ledger
    sparse: Array
    beam: int
    threshold: float


class Batch(NamedTuple):
    """Sentences end to end. They share the constraints of a vocabulary."""

    words: Ragged
    copies: Array
    annotations: Array  # int32 [word, view of the tree]
    constraints: Constraints  # with the places and zones of all of them
    first_place: Array
    first_zone: Array

    @classmethod
    def of(cls, sentences: Sequence[Sentence], annotations: Array) -> Batch:
        words, copies, constraints, *_ = zip(*sentences)
        places, zones = ([each.places for each in constraints], [e.zones for e in constraints])
        return cls(
            Ragged(np.concatenate(words), offsets_of(list(map(len, words)))),
            np.concatenate(copies),
            annotations,
            constraints[0]._replace(places=_joined(places), zones=_joined(zones)),
            offsets_of(list(map(len, places))),
            offsets_of(list(map(len, zones))),
        )


def _joined(records: list[Array]) -> Array:
    """`np.concatenate`, which is slow to compare the types of records."""
    return np.frombuffer(
        bytearray().join([each.data for each in records if len(each)]), records[0].dtype
    )


class Workspace(NamedTuple):
    cursor: Array  # CURSOR [1]: where the work stands
    options: Options
    moves: Moves
    scene: Scene
    stacks: Stacks
    agenda: Agenda
    chart: KBestChart
    precedents: PrecedentScratch
    states: Array  # int32 [position, LM], scratch


class Lists(NamedTuple):
    """The k-best lists of a batch. Offsets count from the sentence's own `bounds`."""

    bounds: Array  # BOUNDS [sentence + 1]
    scores: Array  # [sentence, k]
    word_offsets: Array  # [sentence, k + 1]
    use_offsets: Array
    words: Array
    paths: Array  # each derivation's edges in the lattice
    uses: Array  # the same, as rows of the following
    edges: Array  # EDGE: the distinct ones
    options: Array  # OPTION of each
    dense: Array  # [edge, feature]; it has no rows unless features are wanted
    key_offsets: Array  # one more for each sentence than it has edges
    keys: Array
    names: Array


@routine
def decode_batch(setup: Setup, batch: Batch, work: Workspace, lists: Lists) -> int:
    """Go on from the workspace's cursor. The last sentence's search stays in the workspace."""
    cursor, pops = work.cursor[0], 0
    while cursor.sentence < len(batch.words.offsets) - 1:
        if cursor.stack == 0 and not _prepare(setup, batch, work):
            return Outcome.NO_ROOM
        problem = problem_of(setup, batch, work, cursor.sentence)
        while cursor.stack < len(problem.words) + 2:
            if pops > POPS_BETWEEN_INTERRUPTS:
                return Outcome.PAUSED
            fill_stack(problem, setup.table, work.scene, work.stacks, work.agenda, cursor.stack)
            cursor.stack, pops = cursor.stack + 1, pops + setup.beam
        if len(lists.scores) and not _write_list(problem, setup.table, work, lists):
            return Outcome.NO_ROOM
        cursor.sentence, cursor.stack = cursor.sentence + 1, 0
    return Outcome.DONE


@portable
def problem_of(setup: Setup, batch: Batch, work: Workspace, sentence: int) -> BeamProblem:
    first, stop = batch.words.offsets[sentence], batch.words.offsets[sentence + 1]
    return BeamProblem(
        batch.words.values[first:stop],
        in_use(work.options, work.cursor[0]["options"], stop - first),
        work.moves,
        setup.lms,
        setup.ledger,
        setup.sparse,
        _constraints_of(batch, sentence),
        setup.beam,
        setup.threshold,
    )


@portable
def _constraints_of(batch: Batch, sentence: int) -> Constraints:
    every = batch.constraints
    return Constraints(
        every.target_values,
        every.spelt_values,
        every.places[batch.first_place[sentence] : batch.first_place[sentence + 1]],
        every.zones[batch.first_zone[sentence] : batch.first_zone[sentence + 1]],
        every.reference,
        every.forced,
        every.prefix,
    )


@inline
def _prepare(setup: Setup, batch: Batch, work: Workspace) -> bool:
    """Score all that can be scored before the search. False if the options do not fit."""
    cursor, table, scene = work.cursor[0], setup.table, work.scene
    first, stop = batch.words.offsets[cursor.sentence], batch.words.offsets[cursor.sentence + 1]
    words, copies = batch.words.values[first:stop], batch.copies[first:stop]
    constraints = _constraints_of(batch, cursor.sentence)
    cursor.options = find_options(work.options, table, setup.shortlist, words, copies, constraints)
    if cursor.options == NONE:
        return False
    options = in_use(work.options, cursor.options, len(words))
    if options.precedents.shape[1]:
        compare_with_precedents(options, setup.precedents, words, work.precedents)
    score_dense(options, table, setup.lms, setup.views, words, setup.ledger)
    if len(scene.templates.rows):
        show_sentence(scene, setup.views.source, words, batch.annotations[first:stop])
        of_span, of_unit = (
            with_templates(scene, setup.of_span),
            with_templates(scene, setup.of_unit),
        )
        score_sparse(options, table, words, of_span, of_unit, setup.sparse)
    score_moves(work.moves, len(words), scene, setup.ledger, setup.sparse)
    if len(constraints.prefix.words):
        charge_improvisations(options)
    early_end = rank_options(options, work.moves, setup.lms, setup.ledger, work.states)
    estimate_future(work.moves, options, early_end)
    if len(constraints.prefix.words):
        estimate_progress(constraints.prefix, options, work.moves, setup.lms, setup.ledger)
    return True


@inline
def _write_list(problem: BeamProblem, table: Table, work: Workspace, lists: Lists) -> bool:
    """Append the k-best list of the finished search. False if it does not fit."""
    sentence, forest = work.cursor[0].sentence, forest_of(problem, work.stacks)
    at, after = lists.bounds[sentence], lists.bounds[sentence + 1]
    yields = Ragged(lists.words[at.word :], lists.word_offsets[sentence])
    paths = Ragged(lists.paths[at.use :], lists.use_offsets[sentence])
    derivations = Derivations(lists.scores[sentence], yields, paths)
    found = find_best(forest, work.chart, forest.goal, True, derivations)
    if found == NONE:
        return False
    path, distinct = paths.values[: paths.offsets[found]], work.chart.places
    count = number_edges(path, work.chart.siblings, distinct, lists.uses[at.use :])
    after.derivation, after.word = at.derivation + found, at.word + yields.offsets[found]
    after.use, after.edge, after.key = at.use + len(path), at.edge + count, at.key
    if after.edge > len(lists.edges):
        return False
    edges = lists.edges[at.edge : after.edge]
    for row in range(count):
        edges[row] = forest.edges[distinct[row]]
        lists.options[at.edge + row] = problem.options.records[edges[row].side]
    if len(lists.dense) == 0:
        return True
    scene = with_output(work.scene, lists.keys[at.key :], lists.names[at.key :])
    tails, dense = Tails(work.stacks.nodes, work.stacks.contexts), lists.dense[at.edge :]
    offsets, most = lists.key_offsets[at.edge + sentence :], wide(len(work.scene.keys))
    fits = extract(problem, table, scene, tails, edges, dense, offsets, work.states[0], most)
    after.key += offsets[count] if fits else 0
    return fits
