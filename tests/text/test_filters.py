import numpy as np
import pytest

from dsmt.core.ragged import Ragged
from dsmt.text.filters import by_length, by_overlap


def test_by_length():
    corpus = Ragged.from_rows([3] * n for n in (4, 5, 15, 16))
    assert by_length(corpus, 5, 15).tolist() == [False, True, True, False]


@pytest.mark.parametrize("first", [1, 2, None])
def test_by_overlap_equals_its_definition(first):
    def ngrams(row):
        orders = range(1, 5)
        return {tuple(row[i : i + n]) for n in orders for i in range(len(row) - n + 1)}

    draw = np.random.default_rng(0)
    rows = [draw.integers(3, 10, draw.integers(8)).tolist() for _ in range(205)]
    corpus, text = rows[5:], rows[:5]
    expected = set()
    for ngram in set().union(*map(ngrams, text)):
        expected.update([n for n, row in enumerate(corpus) if ngram in ngrams(row)][:first])
    mask = by_overlap(Ragged.from_rows(corpus), Ragged.from_rows(text), first)
    assert set(np.flatnonzero(mask)) == expected
    assert 0 < len(expected) < len(corpus)
