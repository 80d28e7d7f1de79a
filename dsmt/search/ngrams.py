"""A forest whose edges know their n-grams, even those that straddle several edges.

Each node is split by the first and last three words of its yields, as for an LM (Chiang 2007). An
n-gram belongs to the edge that completes it, so any score of n-grams becomes a score of edges.
Splits that are too improbable are dropped, which keeps the result linear in the sentence's length.
"""

import math
from typing import NamedTuple

import numpy as np

from dsmt.core.compile import inline, routine
from dsmt.core.hashing import SEED, empty_table, find, fingerprint_of, fingerprints, mix
from dsmt.core.ragged import Array, Ragged, Record
from dsmt.core.rows import row_of
from dsmt.metrics.bleu import ORDER
from dsmt.search.forest import EDGE, LEFT, NONE, Forest
from dsmt.search.inside_outside import edge_posteriors, inside_scores, through
from dsmt.search.kbest import k_best

_CONTEXT = ORDER - 1
_BREAK = -1  # stands for the middle of a yield, and pads an n-gram
_SPLIT = np.dtype(
    [
        ("share", np.float64),  # of the inside score of the node that was split
        ("next", np.int32),  # another split of the same node
        ("size", np.int32),
        ("outline", np.int32, 2 * _CONTEXT + 1),  # the yield, with _BREAK for its middle
    ]
)


class NgramForest(NamedTuple):
    forest: Forest
    origins: Array  # int32: the edge of the original forest that each edge copies
    ngrams: Ragged  # int32 [n-gram, ORDER] of each edge, padded in front with -1

    @property
    def keys(self) -> Array:
        return ngram_keys(self.ngrams.values)

    def edge_totals(self, per_ngram: Array) -> Array:
        """Sum something that n-grams have over each edge."""
        return np.diff(np.append(0.0, np.cumsum(per_ngram))[self.ngrams.offsets])


class _Work(NamedTuple):
    splits: Array  # _SPLIT; split 0 is the goal
    first_split: Array  # int32 for each original node
    known: Array  # ENTRY: a node and an outline -> their split
    words: Array  # int32 scratch: one edge's outline before it is shortened
    parts: Array  # int32 scratch: which symbol of the side each of those came from
    counts: Array  # int64: splits and edges so far


def ngrams_of(words: Array) -> Array:
    """The n-grams of one sentence, in the form of `NgramForest.ngrams`."""
    padded = np.concatenate([np.full(ORDER, _BREAK, np.int32), words])
    windows = np.lib.stride_tricks.sliding_window_view(padded, ORDER)[1:]
    shown = [np.arange(ORDER) >= ORDER - order for order in range(1, ORDER + 1)]
    return np.concatenate([np.where(mask, windows[n:], _BREAK) for n, mask in enumerate(shown)])


def ngram_keys(ngrams: Array) -> Array:
    return fingerprints(Ragged.from_matrix(ngrams))


def ngram_orders(ngrams: Array) -> Array:
    return (ngrams != _BREAK) @ np.ones(ORDER, np.int64)


def with_ngrams(forest: Forest, sharpness: float, least: float) -> NgramForest:
    """Keep the best derivation, and each split edge whose posterior is at least `least`."""
    inside, opening = inside_scores(forest, sharpness), _opening_nodes(forest)
    posteriors = edge_posteriors(forest, sharpness, inside)
    on_best = np.zeros(len(forest.edges), bool)
    on_best[k_best(forest, 1).edges.values] = True
    useful = np.flatnonzero(on_best | (posteriors >= least) & (posteriors > 0))
    longest = int(forest.sides.lengths.max()) + 4 * _CONTEXT
    room = 4 * len(useful)
    while True:
        ngrams = Ragged(np.empty((8 * room, ORDER), np.int32), np.zeros(room + 1, np.int64))
        result = NgramForest(
            forest._replace(edges=np.empty(room, EDGE)), np.empty(room, np.int32), ngrams
        )
        work = _Work(
            *(np.zeros(room + 1, _SPLIT), np.full(forest.nodes, NONE, np.int32), empty_table(room)),
            *(*np.empty((2, longest), np.int32), np.array([1, 0])),
        )
        if _split(
            result, work, forest, useful, on_best, opening, posteriors, inside, sharpness, least
        ):
            splits, edges = work.counts.tolist()
            offsets = ngrams.offsets[: edges + 1]
            split = Forest(result.forest.edges[:edges], forest.sides, splits, 0)
            return NgramForest(
                split, result.origins[:edges], Ragged(ngrams.values[: offsets[-1]], offsets)
            )
        room *= 4


def _opening_nodes(forest: Forest) -> Array:
    """The nodes whose yields can only open the sentence, so that their first words never matter."""
    opening = np.ones(forest.nodes, bool)
    _find_opening(opening, forest)
    return opening


@routine
def _find_opening(opening: Array, forest: Forest) -> None:
    for number in range(len(forest.edges) - 1, -1, -1):
        edge = forest.edges[number]
        side = row_of(forest.sides, edge.side)
        for place in range(len(side)):
            if side[place] < 0:
                tail = edge.left if side[place] == LEFT else edge.right
                opening[tail] &= opening[edge.head] and place == 0


@routine
def _split(
    result: NgramForest,
    work: _Work,
    forest: Forest,
    useful: Array,
    on_best: Array,
    opening: Array,
    posteriors: Array,
    inside: Array,
    sharpness: float,
    least: float,
) -> bool:
    """Copy each edge for each choice of its tails' splits. False if there is no room."""
    for number in useful:
        edge, needed = forest.edges[number], on_best[number]
        share = math.exp(through(inside, edge, sharpness) - inside[edge.head])
        left = _first(work, edge.left)
        while left != NONE or edge.left == NONE:
            right = _first(work, edge.right)
            while right != NONE or edge.right == NONE:
                of_tails = _share(work, left) * _share(work, right)
                if needed or posteriors[number] * of_tails >= least:
                    if not _copy(result, work, forest, number, left, right, opening[edge.head]):
                        return False
                    work.splits[result.forest.edges[work.counts[1] - 1].head].share += (
                        share * of_tails
                    )
                    needed = False
                if edge.right == NONE:
                    break
                right = work.splits[right].next
            if edge.left == NONE:
                break
            left = work.splits[left].next
    return True


@inline
def _first(work: _Work, node: int) -> int:
    return NONE if node == NONE else work.first_split[node]


@inline
def _share(work: _Work, split: int) -> float:
    return 1.0 if split == NONE else work.splits[split].share


@inline
def _copy(
    result: NgramForest,
    work: _Work,
    forest: Forest,
    number: int,
    left: int,
    right: int,
    opens: bool,
) -> bool:
    edge, new, ngrams = forest.edges[number], work.counts[1], result.ngrams
    if new == len(result.origins) or ngrams.offsets[new] + ORDER * len(work.words) > len(
        ngrams.values
    ):
        return False
    size, side = 0, row_of(forest.sides, edge.side)
    for part in range(len(side)):
        tail = work.splits[max(left if side[part] == LEFT else right, 0)]
        for place in range(tail.size if side[part] < 0 else 1):
            work.words[size] = tail.outline[place] if side[part] < 0 else side[part]
            work.parts[size] = part
            size += 1
    ngrams.offsets[new + 1] = _new_ngrams(ngrams.values, ngrams.offsets[new], work, side, size)
    copy = result.forest.edges[new]
    copy.head = 0 if edge.head == forest.goal else _split_for(work, edge, size, opens)
    copy.left, copy.right, copy.side, copy.score = left, right, edge.side, edge.score
    result.origins[new] = number
    work.counts[1] += 1
    return True


@inline
def _new_ngrams(ngrams: Array, count: int, work: _Work, side: Array, size: int) -> int:
    """Append the n-grams of the edge's outline that do not lie within one tail."""
    for last in range(size):
        for first in range(last, max(last - ORDER, -1), -1):
            if work.words[first] == _BREAK:
                break
            if work.parts[first] != work.parts[last] or side[work.parts[last]] >= 0:
                for column in range(ORDER):
                    place = last - _CONTEXT + column
                    ngrams[count, column] = work.words[place] if place >= first else _BREAK
                count += 1
    return count


@inline
def _split_for(work: _Work, edge: Record, size: int, opens: bool) -> int:
    """The split of the edge's head that has this outline, made if there is none yet."""
    new, words = work.splits[work.counts[0]], work.words
    new.size = 0
    for place in range(size):
        kept = place >= size - _CONTEXT or (place < _CONTEXT and not opens)
        if kept or new.size == 0 or new.outline[new.size - 1] != _BREAK:
            new.outline[new.size] = words[place] if kept else _BREAK
            new.size += 1
    key = mix(mix(SEED, edge.head), fingerprint_of(new.outline, 0, new.size))
    entry = work.known[find(work.known, key)]
    if entry.key == 0:
        entry.key, entry.value = key, work.counts[0]
        new.next, work.first_split[edge.head] = work.first_split[edge.head], entry.value
        work.counts[0] += 1
    return entry.value
