"""Och's (2003) exact line search.

Along ``weights + step * direction``, each candidate's score is linear in the step, so a sentence's
best candidate changes only at the corners of the upper envelope of those lines. The corpus score is
constant between corners, so one sweep over all the corners gives it for every step.
"""

from typing import NamedTuple

import numpy as np

from dsmt.core.compile import inline, routine
from dsmt.core.ragged import Array
from dsmt.tune.problem import Problem

REACH = 1.0  # the longest step either way: as long as the weights themselves
LENGTH_SMOOTHING = 0.02

# At `step`, a sentence's choice passes from the candidate `old` to `new`.
_CORNER = np.dtype([("step", np.float64), ("sentence", int), ("old", int), ("new", int)])


class Profile(NamedTuple):
    """The corpus score along a line: ``heights[i]`` between ``edges[i]`` and ``edges[i + 1]``."""

    edges: Array
    heights: Array

    def steps(self) -> Array:
        """The steps worth trying: none at all, then the middle of each plateau."""
        middles = (self.edges[:-1] + self.edges[1:]) / 2
        return np.append(0.0, middles[np.diff(self.edges) > 1e-9])

    def at(self, steps: Array, window: float = 0.0) -> Array:
        """The mean height within `window` of each step. This smoothing prefers a broad peak to a
        narrow one, which would not generalise to other sentences (Cer et al. 2008)."""
        if window == 0:
            return self.heights[np.searchsorted(self.edges[1:-1], steps)]
        area = np.append(0.0, np.cumsum(self.heights * np.diff(self.edges)))
        low = np.maximum(steps - window, self.edges[0])
        high = np.minimum(steps + window, self.edges[-1])
        return (np.interp(high, self.edges, area) - np.interp(low, self.edges, area)) / (high - low)


def profile(problem: Problem, scores: Array, slopes: Array, counts: Array) -> Profile:
    """The corpus score of ``scores + step * slopes`` for every step within `REACH`.

    Sentence ``s`` counts ``counts[s]`` times (float64).
    """
    firsts = np.zeros(problem.sentences, np.int64)
    corners, rivals = np.empty(len(scores), _CORNER), np.empty(len(scores), np.int64)
    found = _find_corners(corners, firsts, rivals, scores, slopes, problem.offsets, counts)
    corners = corners.take(np.argsort(corners["step"][:found], kind="stable"))
    totals = np.zeros((found + 1, problem.statistics.shape[1]))
    _sweep(totals, corners, firsts, problem.statistics, counts)
    edges = np.concatenate([[-REACH], corners["step"], [REACH]])
    return Profile(edges, problem.pool.metric.score(totals))


def fit_length(problem: Problem, weights: Array) -> Array:
    """Search along the feature that follows the output's length most closely: the word penalty.

    Sentence-level objectives misjudge the brevity penalty (Nakov et al. 2012), and so does a step
    that was clipped or averaged. So this one weight is set by the corpus score itself.
    """
    features = problem.dense
    covariances = np.einsum("fc,c->f", features, problem.lengths.astype(float))
    axis = np.argmax(covariances**2 / np.einsum("fc,fc->f", features, features))
    line = profile(problem, problem.scores(weights), features[axis], np.ones(problem.sentences))
    steps, fitted = line.steps(), weights.copy()
    fitted[axis] += steps[line.at(steps, LENGTH_SMOOTHING).round(9).argmax()]
    return fitted


@routine
def _find_corners(
    corners: Array,
    firsts: Array,
    rivals: Array,
    scores: Array,
    slopes: Array,
    offsets: Array,
    counts: Array,
) -> int:
    """Fill `firsts` with each sentence's choice at ``-REACH`` and `corners` with the changes that
    follow; return how many there are. `rivals` is scratch space."""
    found = 0
    for sentence in range(len(firsts)):
        if counts[sentence] == 0:
            continue
        start, stop = offsets[sentence], offsets[sentence + 1]
        leader, last = _leaders_at_ends(scores[start:stop], slopes[start:stop])
        leader, last = start + leader, start + last
        firsts[sentence] = leader
        if slopes[last] <= slopes[leader]:
            continue
        # Only the few lines above the point where these two cross can also be on the envelope.
        middle = (scores[leader] - scores[last]) / (slopes[last] - slopes[leader])
        height = scores[leader] + middle * slopes[leader]
        count = _lines_above(rivals, scores[start:stop], slopes[start:stop], middle, height)
        step = -REACH
        while slopes[leader] < slopes[last]:  # the next leader is the first to overtake this one
            successor = last
            soonest = (scores[leader] - scores[last]) / (slopes[last] - slopes[leader])
            for index in range(count):
                rival = start + rivals[index]
                if slopes[rival] > slopes[leader]:
                    crossing = (scores[leader] - scores[rival]) / (slopes[rival] - slopes[leader])
                    if crossing < soonest:
                        successor, soonest = rival, crossing
            step = min(max(step, soonest), REACH)
            corner = corners[found]
            corner.step, corner.sentence, corner.old, corner.new = step, sentence, leader, successor
            leader, found = successor, found + 1
    return found


@inline
def _leaders_at_ends(scores: Array, slopes: Array) -> tuple[int, int]:
    left, right, left_height, right_height = 0, 0, -np.inf, -np.inf
    for line in range(len(scores)):
        if scores[line] - REACH * slopes[line] > left_height:
            left, left_height = line, scores[line] - REACH * slopes[line]
        if scores[line] + REACH * slopes[line] > right_height:
            right, right_height = line, scores[line] + REACH * slopes[line]
    return left, right


@inline
def _lines_above(found: Array, scores: Array, slopes: Array, step: float, height: float) -> int:
    count = 0
    for line in range(len(scores)):
        found[count] = line
        count += scores[line] + step * slopes[line] > height
    return count


@routine
def _sweep(totals: Array, corners: Array, firsts: Array, statistics: Array, counts: Array) -> None:
    """Fill `totals` with the corpus statistics before the first corner, and after each."""
    for sentence in range(len(firsts)):
        for column in range(statistics.shape[1]):
            totals[0, column] += counts[sentence] * statistics[firsts[sentence], column]
    for index in range(len(corners)):
        corner = corners[index]
        for column in range(statistics.shape[1]):
            change = statistics[corner.new, column] - statistics[corner.old, column]
            totals[index + 1, column] = totals[index, column] + counts[corner.sentence] * change
