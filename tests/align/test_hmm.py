from itertools import pairwise, product

import numpy as np
import pytest

from dsmt.align import hmm
from dsmt.core.ragged import Ragged


def enumerated(lifts, empty, words, jumps):
    """Posteriors and jump counts by summing over every alignment; 0 is the empty word."""
    steps, width = lifts.shape
    classes = [0, *jumps.classes[words]]
    links, counts, total = np.zeros((steps, width + 1)), hmm.no_jump_counts()[0], 0.0
    for path in product(range(width + 1), repeat=steps):
        weight = np.prod([lifts[j, i - 1] if i else empty[j] for j, i in enumerate(path)])
        stops = [0, *filter(None, path), width + 1]
        for origin, landing in pairwise(stops):
            row = jumps.weights[classes[origin], hmm.STAY - origin :]
            weight *= float(row[landing] / row[1 : width + 2].sum())
        total += weight
        links[np.arange(steps), path] += weight
        for origin, landing in pairwise(stops):
            counts[classes[origin], hmm._BUCKET[hmm.STAY + landing - origin]] += weight
    return links[:, 1:].ravel() / total, counts / total


@pytest.mark.parametrize(("beam", "tolerance"), [(0.0, 1e-5), (hmm.BEAM, 0.03)])
def test_forward_backward_matches_enumeration(monkeypatch, beam, tolerance):
    monkeypatch.setattr(hmm, "BEAM", beam)
    random = np.random.default_rng(0)
    shapes = [(4, 3), (1, 1), (0, 2), (2, 0), (3, 5), (2, 12), (5, 2)]
    given = Ragged.from_rows(random.integers(6, size=width) for _, width in shapes)
    empty = Ragged.from_rows((random.random(steps) for steps, _ in shapes), np.float32)
    lifts = [random.lognormal(0, 2, shape).astype(np.float32) for shape in shapes]
    seen = 100 * random.random(hmm.no_jump_counts()[0].shape)
    jumps = hmm.estimate_jumps(hmm.jump_classes(np.arange(6)), seen)

    cells, counts = np.concatenate(lifts, axis=None), hmm.no_jump_counts()[0]
    hmm.hmm_posteriors(cells, empty, given, jumps, counts)

    pairs = zip(lifts, empty.rows(), given.rows())
    links, expected = zip(*(enumerated(*pair, jumps) for pair in pairs if pair[0].size))
    assert cells == pytest.approx(np.concatenate(links), abs=tolerance)
    assert counts == pytest.approx(sum(expected), abs=tolerance)


def test_jumps_start_flat():
    jumps = hmm.estimate_jumps(np.zeros(1, np.int32), hmm.no_jump_counts()[0])
    assert jumps.weights == pytest.approx(np.full_like(jumps.weights, jumps.weights[0, 0]))
