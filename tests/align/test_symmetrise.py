import numpy as np
import pytest

from dsmt.align.batches import Batch, Cells
from dsmt.align.symmetrise import symmetrise
from dsmt.core.ragged import Ragged

SIDES_THEN_CORNERS = [(0, -1), (-1, 0), (0, 1), (1, 0), (-1, -1), (1, -1), (-1, 1), (1, 1)]


def grow_diag_final_and(forward, backward, shape):
    links = forward & backward

    def unlinked(i, j):
        return all(i != s for s, _ in links), all(j != t for _, t in links)

    size = -1
    while size != len(links):
        size = len(links)
        for i, j in np.ndindex(shape):
            for di, dj in SIDES_THEN_CORNERS if (i, j) in links else []:
                if (i + di, j + dj) in forward | backward and any(unlinked(i + di, j + dj)):
                    links.add((i + di, j + dj))
    for link in sorted(forward) + sorted(backward):
        if all(unlinked(*link)):
            links.add(link)
    return links


def best_of_rows(posteriors, threshold):
    rows = enumerate(posteriors)
    return {(r, int(row.argmax())) for r, row in rows if row.max(initial=0) > threshold}


@pytest.mark.parametrize("method", ["intersection", "union", "grow-diag-final-and", "posterior"])
def test_matches_the_definition(method):
    random = np.random.default_rng(0)
    shapes = [tuple(shape) for shape in random.integers(8, size=(100, 2))]
    forwards = [random.random(shape[::-1], np.float32) for shape in shapes]
    backwards = [random.random(shape, np.float32) for shape in shapes]
    batch = Batch.of(*(Ragged.from_rows([0] * shape[side] for shape in shapes) for side in (0, 1)))
    cells = Cells(np.concatenate(forwards, axis=None), np.concatenate(backwards, axis=None))

    links = symmetrise(batch, cells, method, 0.7)

    for row, forward, backward in zip(links.rows(), forwards, backwards, strict=True):
        one, other = {(i, j) for j, i in best_of_rows(forward, 0.7)}, best_of_rows(backward, 0.7)
        expected = {
            "intersection": one & other,
            "union": one | other,
            "grow-diag-final-and": grow_diag_final_and(one, other, backward.shape),
            "posterior": set(zip(*np.nonzero((forward.T + backward) / 2 > 0.7))),
        }
        assert row.tolist() == sorted(expected[method])
