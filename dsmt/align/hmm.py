"""The HMM alignment model (Vogel, Ney and Tillmann 1996) for one direction.

The state is the position of the given word that emitted last, or 0 before the first word. Each step
either emits from the empty word (NULL) and stays, or jumps and emits from the word where it lands.
A final jump goes to the sentence's end. Each frequent word has its own distribution over the jumps
from it (He 2007). These start uniform, so any preference for the diagonal is learnt from the data.

Few positions are plausible at any step, so forward-backward prunes the rest with a beam. A step
then takes time about linear in the sentence's length, instead of quadratic.
"""

from typing import NamedTuple

import numpy as np

from dsmt.align.links import MAX_SENTENCE_LENGTH
from dsmt.core.compile import inline, routine
from dsmt.core.ragged import Array, Ragged
from dsmt.core.rows import row_of

STAY = MAX_SENTENCE_LENGTH + 1  # the column of a jump of 0; a jump of d is in STAY + d
JUMP_CLASSES = 256  # the most frequent words have a class each; the rest share the last
JUMP_SMOOTHING = 50.0  # pseudo-counts with which each class backs off to all classes together
BEAM = 1e-3  # less probable states are dropped; never all, since a step has fewer than 1 / BEAM

_LANES = 32  # the unrolled SIMD width; it divides STAY, so padded rows of jumps fit

# Short jumps have a bucket each; longer ones share buckets that widen.
_LONGEST_IN_BUCKET = np.array([0, 1, 2, 3, 4, 5, 6, 7, 9, 12, 16, 22, 32, 64, STAY])
_JUMPS = np.arange(-STAY, STAY + 1)
_BUCKET = np.sign(_JUMPS) * np.searchsorted(_LONGEST_IN_BUCKET, abs(_JUMPS))
_BUCKET = (_BUCKET - _BUCKET.min()).astype(np.uint8)
_BUCKET_WIDTH = np.bincount(_BUCKET)


class Jumps(NamedTuple):
    """p(jump | class of the word jumped from), before normalising over the possible jumps."""

    classes: Array  # int32 [given words]; class 0 is the start of the sentence
    weights: Array  # float32 [classes, jumps]
    cumulative: Array  # float64 [classes, jumps]: running sums of the weights


class _Trellis(NamedTuple):
    """Work arrays for forward-backward on one pair. Positions count from 1; 0 is the start."""

    classes: Array  # uint32 [position]
    norms: Array  # float32 [position]: 1 / the weight of all jumps from it
    sizes: Array  # int64 [step]: how many positions are in the beam before the step
    positions: Array  # uint8 [step, rank]: those positions
    alphas: Array  # float32 [step, rank]: and their forward probabilities, which sum to 1
    scales: Array  # float32 [step]: what they were multiplied by after the step
    arrivals: Array  # float32 [step, position]: forward probability of jumping there and emitting
    betas: Array  # float32 [position]: backward probabilities, for the current step
    landings: Array  # int64 [rank]: where the current step's jumps may land
    onward: Array  # float32 [rank]: and the probability of all that follows such a jump


def jump_classes(frequency: Array) -> Array:
    ranks = np.argsort(np.argsort(-frequency, kind="stable"))
    return np.minimum(ranks + 1, JUMP_CLASSES - 1).astype(np.int32)


def no_jump_counts() -> Array:
    """Zeros for [direction, class, bucket]."""
    return np.zeros((2, JUMP_CLASSES, len(_BUCKET_WIDTH)))


def estimate_jumps(classes: Array, counts: Array) -> Jumps:
    """The M-step. Without counts, every jump is as likely as any other."""
    pooled = counts.sum(axis=0) + 0.01 * _BUCKET_WIDTH
    smoothed = counts + JUMP_SMOOTHING * pooled / pooled.sum()
    per_jump = smoothed / smoothed.sum(axis=1, keepdims=True) / _BUCKET_WIDTH
    weights = np.ascontiguousarray(per_jump[:, _BUCKET], np.float32)
    return Jumps(classes, weights, np.cumsum(weights, axis=1, dtype=np.float64))


def hmm_posteriors(cells: Array, empty: Ragged, given: Ragged, jumps: Jumps, counts: Array) -> None:
    """The E-step: turn `cells` from lifts into posteriors, and add the expected jumps to `counts`.

    `empty` has the shape of the emitted sentences, and holds the empty word's lift for each word.
    """
    _forward_backward(cells, counts, empty, given, jumps, _trellis(given, empty), np.float32(BEAM))


def _trellis(given: Ragged, emitted: Ragged) -> _Trellis:
    line = max(given.lengths.max(), emitted.lengths.max()) + 1
    square = line, line
    return _Trellis(
        classes=np.empty(line, np.uint32),
        norms=np.empty(line, np.float32),
        sizes=np.empty(line, np.int64),
        positions=np.empty(square, np.uint8),
        alphas=np.empty(square, np.float32),
        scales=np.empty(line, np.float32),
        arrivals=np.empty((line, line + _LANES), np.float32),
        betas=np.empty(line, np.float32),
        landings=np.empty(line, np.int64),
        onward=np.empty(line, np.float32),
    )


@routine
def _forward_backward(
    cells: Array,
    counts: Array,
    empty: Ragged,
    given: Ragged,
    jumps: Jumps,
    trellis: _Trellis,
    beam: np.float32,
) -> None:
    start = 0
    for pair in range(len(given.offsets) - 1):
        words = row_of(given, pair)
        empty_lifts = row_of(empty, pair)
        width, steps = len(words), len(empty_lifts)
        if width == 0 or steps == 0:
            continue
        _begin(trellis, words, jumps)
        for step in range(steps):
            lifts = cells[start + step * width : start + (step + 1) * width]
            _step_forward(trellis, step, lifts, empty_lifts[step], jumps, beam)
        _leave(trellis, steps, width, jumps, counts)
        for step in range(steps - 1, -1, -1):
            lifts = cells[start + step * width : start + (step + 1) * width]
            _step_back(trellis, step, lifts, empty_lifts[step], jumps, counts, beam)
        start += steps * width


@inline
def _begin(trellis: _Trellis, words: Array, jumps: Jumps) -> None:
    for position in range(len(words) + 1):
        word_class = jumps.classes[words[position - 1]] if position else 0
        before_first, end = STAY - position, STAY - position + len(words) + 1
        allowed = jumps.cumulative[word_class, end] - jumps.cumulative[word_class, before_first]
        trellis.classes[position] = word_class
        trellis.norms[position] = 1 / allowed
    trellis.sizes[0] = 1
    trellis.positions[0, 0] = 0
    trellis.alphas[0, 0] = 1


@inline
def _step_forward(
    trellis: _Trellis, step: int, lifts: Array, empty_lift: float, jumps: Jumps, beam: np.float32
) -> None:
    arrivals = trellis.arrivals[step, 1:]
    padded = (len(lifts) + _LANES - 1) // _LANES * _LANES  # a scalar remainder would be slower
    for i in range(padded):
        arrivals[i] = 0
    for rank in range(trellis.sizes[step]):
        origin = trellis.positions[step, rank]
        leaving = trellis.alphas[step, rank] * trellis.norms[origin]
        weights = jumps.weights[trellis.classes[origin], STAY + 1 - origin :]
        for i in range(padded):
            arrivals[i] += leaving * weights[i]

    reached = trellis.betas  # free until the backward pass
    reached[0] = 0
    total = empty_lift
    for i in range(len(lifts)):
        arrivals[i] *= lifts[i]
        reached[i + 1] = arrivals[i]
        total += arrivals[i]
    for rank in range(trellis.sizes[step]):
        reached[trellis.positions[step, rank]] += trellis.alphas[step, rank] * empty_lift

    scale = np.float32(1) / total
    positions, alphas, size = trellis.positions[step + 1], trellis.alphas[step + 1], np.uint64(0)
    for position in range(len(lifts) + 1):
        alpha = reached[position] * scale
        positions[size], alphas[size] = position, alpha
        size += np.uint64(alpha > beam)
    trellis.sizes[step + 1] = size
    trellis.scales[step] = scale


@inline
def _leave(trellis: _Trellis, steps: int, width: int, jumps: Jumps, counts: Array) -> None:
    """Start the backward pass with the jump past the last given word."""
    for position in range(width + 1):
        trellis.betas[position] = 0
    total = 0.0
    for rank in range(trellis.sizes[steps]):
        origin = trellis.positions[steps, rank]
        weight = jumps.weights[trellis.classes[origin], STAY + width + 1 - origin]
        trellis.betas[origin] = weight * trellis.norms[origin]
        total += trellis.alphas[steps, rank] * trellis.betas[origin]
    for rank in range(trellis.sizes[steps]):
        origin = trellis.positions[steps, rank]
        trellis.betas[origin] /= total
        posterior = trellis.alphas[steps, rank] * trellis.betas[origin]
        counts[trellis.classes[origin], _BUCKET[STAY + width + 1 - origin]] += posterior


@inline
def _step_back(
    trellis: _Trellis,
    step: int,
    cells: Array,
    empty_lift: float,
    jumps: Jumps,
    counts: Array,
    beam: np.float32,
) -> None:
    """Turn the step's `cells` into posteriors, count its jumps, and take the betas a step back."""
    scale, betas = trellis.scales[step], trellis.betas
    arrivals, landings = trellis.arrivals[step, 1:], np.uint64(0)
    for i in range(len(cells)):
        beta = betas[i + 1] * scale
        trellis.landings[landings] = i + 1
        trellis.onward[landings] = cells[i] * beta
        cells[i] = arrivals[i] * beta
        landings += np.uint64(cells[i] > beam)

    earlier = trellis.arrivals[step]  # no longer needed
    for position in range(len(cells) + 1):
        earlier[position] = 0
    total = np.float32(0)  # 1, less what the beam loses
    for rank in range(trellis.sizes[step]):
        origin = trellis.positions[step, rank]
        word_class = trellis.classes[origin]
        weights, own_counts = jumps.weights[word_class], counts[word_class]
        alpha, norm = trellis.alphas[step, rank], trellis.norms[origin]
        beta = betas[origin] * empty_lift * scale
        for landing in range(landings):
            jump = np.uint64(STAY + trellis.landings[landing] - origin)
            flow = norm * weights[jump] * trellis.onward[landing]
            own_counts[_BUCKET[jump]] += alpha * flow
            beta += flow
        earlier[origin] = beta
        total += alpha * beta
    for position in range(len(cells) + 1):
        betas[position] = earlier[position] / total
