"""What a decoder searches with, and the choice of each source side's best few units."""

from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from pydantic import Field

from dsmt.btu.table import Table
from dsmt.core.compile import inline, routine, wide
from dsmt.core.hashing import fingerprints
from dsmt.core.heap import HEAP, pop, push
from dsmt.core.parallel import chunks, parallel_map
from dsmt.core.plugins import Plugin
from dsmt.core.ragged import Array, Ragged, offsets_of
from dsmt.core.rows import row_of
from dsmt.core.settings import Settings
from dsmt.features.dense import Ledger, score_lm, score_unit
from dsmt.features.functions import phrase_feature_values
from dsmt.features.layout import Layout
from dsmt.features.templates import Templates
from dsmt.lm.automaton import EMPTY, advance
from dsmt.lm.ensemble import Ensemble, token_of
from dsmt.search.chart.settings import ChartSettings
from dsmt.search.forest import NONE, Sentence
from dsmt.search.similar import Precedents
from dsmt.text.views import Views
lazy from dsmt.search.tree_decisions import Transducer

MAX_DISTORTION = 62  # coverage beyond the first gap must fit one machine word
MAX_BEAM = 100_000
POPS_BETWEEN_INTERRUPTS = 500_000  # a kernel cannot hear Ctrl-C


class SearchSettings(Settings):
    beam: int = Field(200, ge=1, le=MAX_BEAM)  # hypotheses popped for each stack
    # Nothing is popped that trails a stack's first by more than this many nats of every
    # probability. 0 turns the threshold off.
    threshold: float = Field(5.0, ge=0)
    # The longest jump; 0 is monotone. Unset, training derives it from the word links.
    distortion_limit: int | None = Field(None, ge=0, le=MAX_DISTORTION)
    swaps_only: bool = False  # allow no reordering but a swap of two adjacent phrases
    table_limit: int = Field(20, ge=1)  # units kept for each source side
    # Nor is a unit kept that trails its side's best by this much, in the units of `threshold`.
    table_threshold: float = Field(0.0, ge=0)
    chart: ChartSettings = ChartSettings()  # for a table of rules


def no_annotations(sentences: Sequence[Sentence]) -> Array:
    return np.empty((0, 0), np.int32)


class DecoderModels(NamedTuple):
    """The generative models and the templates: all that a decoder needs besides weights."""

    table: Table
    shortlist: Array  # int32: each source side's best units in order, and NONE for the rest
    lms: Ensemble
    views: Views
    templates: Templates
    hierarchical: bool  # whether orientation is judged against blocks rather than phrases
    layout: Layout
    precedents: tuple[Precedents, Precedents] = (Precedents(), Precedents())  # trained, corrected
    functions: Sequence[Plugin] = ()  # the user's phrase features
    target_words: Sequence[str] = ()  # the vocabulary, in which those functions read their input
    # int32 [word, view]: some sentences, end to end, under the views that read their trees.
    annotations: Callable[[Sequence[Sentence]], Array] = no_annotations
    transducer: Transducer | None = None

    def spell(self, sentence: Sentence, rows: Ragged) -> list[list[str]]:
        """Rows of target ids as words, without any gaps. Unknown words are the source's copies."""
        copies = dict(zip(sentence.copies.tolist(), sentence.tokens))
        ids = rows.values[: rows.offsets[-1]]
        known, size = self.target_words, len(self.target_words)
        words = [known[id_] if id_ < size else copies[id_] for id_ in ids[ids >= 0].tolist()]
        bounds = offsets_of(ids >= 0)[rows.offsets].tolist()
        return [words[start:stop] for start, stop in pairwise(bounds)]

    def plugin_values(
        self, sentence: Sentence, spans: Array, sources: Iterable[list[str]], sides: Ragged
    ) -> Array:
        """float64 [option, function], for the options whose target `sides` come last."""
        values = np.zeros((sides.size, len(self.functions)))
        first, targets = sides.size - len(spans), self.spell(sentence, sides)
        values[first:] = phrase_feature_values(
            self.functions, sentence.tokens, spans, sources, targets[first:]
        )
        return values


@inline
def shortlisted(table: Table, shortlist: Array, source: int) -> tuple[int, int]:
    """Where in the shortlist a source side's units lie."""
    if source < 0:
        return 0, 0
    first = stop = wide(table.first_unit[source])
    while stop < table.first_unit[source + 1] and shortlist[stop] != NONE:
        stop += 1
    return first, stop


def sides_within(table: Table, sentences: Ragged) -> Array:
    """The source sides all of whose pairs of adjacent words occur in `sentences`."""
    sources, known = table.sources, fingerprints(_bigrams(sentences.values))
    words = sources.values
    absent = ~np.isin(fingerprints(_bigrams(words)), known) & (words[:-1] >= 0) & (words[1:] >= 0)
    lacks = offsets_of(absent)
    return np.flatnonzero(lacks[sources.offsets[1:] - 1] == lacks[sources.offsets[:-1]])


def _bigrams(words: Array) -> Ragged:
    return Ragged.from_matrix(np.column_stack([words[:-1], words[1:]]))


def rank_units(
    table: Table,
    lms: Ensemble,
    views: Views,
    layout: Layout,
    dense: Array,
    settings: SearchSettings,
    jobs: int = 1,
    only: Array | None = None,
    banned: Array | None = None,
) -> Array:
    """The shortlist: for each source side, the units that score best out of context.

    `only` names the source sides that need ranking, and `banned` masks units to leave out.
    """
    shortlist = np.arange(table.targets.size, dtype=np.int32)
    sizes, limit = np.diff(table.first_unit), settings.table_limit
    margin = layout.margin(settings.table_threshold, dense)
    crowded = np.flatnonzero(sizes > (limit if margin == np.inf else 1))
    if banned is not None:
        shortlist[banned], crowded = NONE, np.arange(len(sizes))
    if only is not None:
        crowded = np.intersect1d(crowded, only, assume_unique=True)

    def rank(chunk: range) -> None:
        sources = crowded[chunk.start : chunk.stop]
        heap, ledger = np.empty(sizes[sources].max() + 1, HEAP), Ledger(layout.slots, dense)
        _rank(shortlist, sources, table, lms, views, ledger, limit, margin, heap)

    list(parallel_map(rank, chunks(len(crowded), 2000), jobs))
    return shortlist


@routine
def _rank(
    shortlist: Array,
    sources: Array,
    table: Table,
    lms: Ensemble,
    views: Views,
    ledger: Ledger,
    limit: int,
    margin: float,
    heap: Array,
) -> None:
    for source in sources:
        words = row_of(table.sources, source)
        size = 0
        for unit in range(table.first_unit[source], table.first_unit[source + 1]):
            if shortlist[unit] == NONE:
                continue
            target, links = row_of(table.targets, unit), row_of(table.links, unit)
            score = score_unit(ledger, table, unit, len(target))
            for lm in range(len(lms.streams)):
                state = wide(EMPTY)
                for position in range(len(target)):
                    if target[position] < 0:  # a gap in a rule
                        state = wide(EMPTY)
                        continue
                    token = token_of(lms, lm, views, words, target[position], position, links)
                    log_probability, state = advance(lms.cells, lms.streams[lm].base, state, token)
                    score += score_lm(ledger, lm, log_probability)
            size = push(heap, size, score, unit)
        first, floor = table.first_unit[source], heap[0].priority - margin
        for place in range(first, table.first_unit[source + 1]):
            shortlist[place] = NONE
            if size and place - first < limit and heap[0].priority >= floor:
                shortlist[place] = heap[0].item
                size = pop(heap, size)
