"""The max-violation update (Huang, Fayong and Guo 2012; Yu et al. 2013).

Beam search may drop the reference although the model would prefer it in the end, and an update on
whole translations is then not sure to help. So compare prefixes instead, at the stack where the
best wrong one leads the best right one by most. An unreachable pair gives its longest prefix pair.
"""

from collections.abc import Sequence

import numpy as np

from dsmt.core.compile import routine
from dsmt.core.ragged import Array, Ragged
from dsmt.core.rows import row_of
from dsmt.learn.candidates import Sample
from dsmt.search.forest import NONE, Forest
from dsmt.search.kbest import k_best
from dsmt.search.lattice import Lattice


def worst_violation(free: Lattice, forced: Sequence[Lattice], references: Ragged) -> Sample | None:
    """The wrong prefix and then the right one, or None if a right one leads in every stack."""
    gold, right = max(map(_right_nodes, forced), key=lambda found: _depth(*found))
    wrong = np.ones(free.forest.nodes, bool)
    for reference in references.rows():
        wrong &= _matched_words(free.forest, reference) == NONE
    (rivals, rival_scores), (truths, truth_scores) = _leaders(free, wrong), _leaders(gold, right)
    both = np.flatnonzero((rivals != NONE) & (truths != NONE))
    leads = rival_scores[both] - truth_scores[both]
    if not len(both) or leads.max() < 0:
        return None
    stack = both[leads.argmax()]
    return Sample.concatenate(
        [
            Sample.of(lattice, k_best(lattice.forest, 1, goal=int(nodes[stack])), references)
            for lattice, nodes in ((free, rivals), (gold, truths))
        ]
    )


def _right_nodes(forced: Lattice) -> tuple[Lattice, Array]:
    """Which nodes of a forced search lie on the way to its longest prefix pair."""
    levels, gapless = forced.levels, forced.nodes["mask"] == 0
    right = gapless & (levels == levels[gapless].max())
    _mark_ancestors(right, forced.forest.edges)
    return forced, right


def _depth(lattice: Lattice, nodes: Array) -> int:
    return int(lattice.levels[nodes].max())


def _leaders(lattice: Lattice, allowed: Array) -> tuple[Array, Array]:
    """Each stack's best allowed node, and its score as the beam sees it: with the future's."""
    merits, levels = lattice.nodes["score"] + lattice.nodes["outlook"], lattice.levels
    order = np.flatnonzero(allowed)[np.argsort(-merits[allowed], kind="stable")]
    stacks, firsts = np.unique(levels[order], return_index=True)
    leaders = np.full(len(lattice.problem.words) + 3, NONE)
    leaders[stacks] = order[firsts]
    return leaders, merits[leaders]


def _matched_words(forest: Forest, reference: Array) -> Array:
    """The length of each node's best yield if the reference begins with it, or else NONE."""
    matched = np.empty(forest.nodes, np.int64)
    _match(matched, np.full(forest.nodes, -np.inf), forest, reference)
    if forest.goal != NONE and matched[forest.goal] != len(reference):
        matched[forest.goal] = NONE
    return matched


@routine
def _match(matched: Array, scores: Array, forest: Forest, reference: Array) -> None:
    for number in range(len(forest.edges)):
        edge = forest.edges[number]
        score = edge.score + (scores[edge.left] if edge.left != NONE else 0.0)
        if score > scores[edge.head]:
            length = matched[edge.left] if edge.left != NONE else 0
            for word in row_of(forest.sides, edge.side)[1:]:
                fits = 0 <= length < len(reference) and reference[length] == word
                length = length + 1 if fits else NONE
            scores[edge.head], matched[edge.head] = score, length


@routine
def _mark_ancestors(marked: Array, edges: Array) -> None:
    for number in range(len(edges) - 1, -1, -1):
        if marked[edges[number].head] and edges[number].left != NONE:
            marked[edges[number].left] = True
