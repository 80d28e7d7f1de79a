"""Sums over all the derivations of a forest, each weighted by the exponential of its score.

A node's inside score sums its derivations. An edge's posterior is the share of the total that
passes through it; it flows down from the goal, so no outside scores need be kept.
"""

import math

import numpy as np

from dsmt.core.compile import inline, routine
from dsmt.core.ragged import Array, Record
from dsmt.search.forest import NONE, Forest


def inside_scores(forest: Forest, sharpness: float = 1.0) -> Array:
    """For each node, the log of the sum of exp(`sharpness` times score) over its derivations."""
    inside = np.full(forest.nodes, -np.inf)
    _inside(inside, forest.edges, float(sharpness))
    return inside


def log_partition(forest: Forest) -> float:
    return -np.inf if forest.goal == NONE else float(inside_scores(forest)[forest.goal])


def edge_posteriors(forest: Forest, sharpness: float = 1.0, inside: Array | None = None) -> Array:
    """How often each edge is used, on average, by a derivation of the goal.

    Give the `inside` scores if they are at hand.
    """
    posteriors, of_nodes = np.zeros(len(forest.edges)), np.zeros(forest.nodes)
    if forest.goal != NONE:
        of_nodes[forest.goal] = 1.0
        inside = inside_scores(forest, sharpness) if inside is None else inside
        _flow_down(posteriors, of_nodes, inside, forest.edges, float(sharpness))
    return posteriors


@inline
def through(inside: Array, edge: Record, sharpness: float) -> float:
    """The part of its head's inside score that comes through an edge."""
    left = inside[edge.left] if edge.left != NONE else 0.0
    return sharpness * edge.score + left + (inside[edge.right] if edge.right != NONE else 0.0)


@routine
def _inside(inside: Array, edges: Array, sharpness: float) -> None:
    for number in range(len(edges)):
        edge = edges[number]
        old, new = inside[edge.head], through(inside, edge, sharpness)
        rest = 0.0 if old == -np.inf else math.log1p(math.exp(-abs(old - new)))
        inside[edge.head] = max(old, new) + rest


@routine
def _flow_down(
    posteriors: Array, of_nodes: Array, inside: Array, edges: Array, sharpness: float
) -> None:
    for number in range(len(edges) - 1, -1, -1):
        edge = edges[number]
        if of_nodes[edge.head] > 0:
            share = math.exp(through(inside, edge, sharpness) - inside[edge.head])
            posteriors[number] = of_nodes[edge.head] * share
            for tail in (edge.left, edge.right):
                if tail != NONE:
                    of_nodes[tail] += posteriors[number]
