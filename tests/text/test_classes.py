from collections import Counter
from itertools import pairwise
from math import log

import numpy as np
import pytest

from dsmt.core.ragged import Ragged
from dsmt.text.classes import word_classes


def likelihood(rows, class_of):
    """Of the class bigram model, token by token."""
    bigrams = [pair for row in rows for pair in pairwise([1, *row, 2])]
    words = Counter(w for _, w in bigrams)
    both = Counter((class_of[v], class_of[w]) for v, w in bigrams)
    before = Counter(class_of[v] for v, _ in bigrams)
    after = Counter(class_of[w] for _, w in bigrams)
    return sum(
        log(both[class_of[v], class_of[w]] / before[class_of[v]] * words[w] / after[class_of[w]])
        for v, w in bigrams
    )


@pytest.mark.parametrize("seed", range(8))
def test_no_single_move_improves_the_likelihood(seed):
    draw = np.random.default_rng(seed)
    rows = [draw.choice([0, *range(3, 15)], draw.integers(8)).tolist() for _ in range(40)]
    class_of = word_classes(Ragged.from_rows(rows), 15, 4).tolist()
    best = likelihood(rows, class_of)
    for word in range(3, 15):
        for other in range(3, 7):
            moved = [*class_of[:word], other, *class_of[word + 1 :]]
            assert likelihood(rows, moved) <= best + 1e-5


@pytest.mark.parametrize("sentences", [300, 100_000])  # the second has counts past the table of f
def test_planted_classes_are_found(sentences):
    words = np.random.default_rng(0).integers(5, size=(sentences, 3)) + np.array([3, 8, 13])
    class_of = word_classes(Ragged.from_rows(words.tolist()), 20, 3)
    assert class_of.dtype == np.int32
    assert class_of[[0, 1, 2, 18, 19]].tolist() == [0, 1, 2, 0, 0]
    assert sorted(class_of[3:18].reshape(3, 5).tolist()) == [[3] * 5, [4] * 5, [5] * 5]


def test_fewer_words_than_classes():
    assert word_classes(Ragged.from_rows([[4, 3, 4]]), 5, 80).tolist() == [0, 1, 2, 4, 3]
    assert word_classes(Ragged.from_rows([]), 4, 80).tolist() == [0, 1, 2, 0]
