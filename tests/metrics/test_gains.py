from typing import get_args

import numpy as np
import pytest
from sacrebleu.metrics import BLEU

from dsmt.core.ragged import Ragged
from dsmt.metrics.bleu import MATCHES, REFERENCE_LENGTH, TOTALS, bleu_statistics
from dsmt.metrics.gains import GainName, make_gain


def candidates(seed):
    random = np.random.default_rng(seed)
    rows = [random.integers(3, size=length) for length in (9, 12, 7, 3, 1, 0)]
    return bleu_statistics(Ragged.from_rows(rows), Ragged.from_rows([random.integers(3, size=9)]))


def sacre(row, order=4, smooth="add-k", extra_words=0):
    lengths = round(100 * row[0]), round(100 * (row[1] + extra_words))  # only their ratio counts
    counts = row[MATCHES].tolist(), row[TOTALS].tolist(), *lengths
    return BLEU.compute_bleu(*counts, smooth, max_ngram_order=order).score / 100


@pytest.mark.parametrize(
    "name, expected",
    [
        ("smoothed", sacre),
        ("nakov", lambda row: sacre(row, extra_words=1)),
        ("liang", lambda row: sum(sacre(row, n, "none") / 2 ** (5 - n) for n in range(1, 5))),
    ],
)
def test_gains_without_memory(name, expected):
    for rows in map(candidates, range(10)):
        assert make_gain(name)(rows, 0) == pytest.approx([9 * expected(row) for row in rows])


def added_worth(corpus, rows):
    def worth(statistics):
        return statistics[REFERENCE_LENGTH] * sacre(statistics)

    return [worth(corpus + row) - worth(corpus) for row in rows]


def test_oracle_corpus_holds_the_latest_oracle_of_every_other_sentence():
    gain, (a, b, c, d), rows = make_gain("oracle-corpus"), candidates(0)[:4], candidates(1)
    for sentence, oracle in [(0, d), (5, b), (0, a), (2, c)]:
        gain.observe(sentence, d, oracle)
    assert gain(rows, 5) == pytest.approx(added_worth(a + c, rows))
    assert gain(rows, 99) == pytest.approx(added_worth(a + b + c, rows))


def test_background_decays_over_the_models_bests():
    gain, (a, b, c), rows = make_gain("background"), candidates(0)[:3], candidates(1)
    gain.observe(0, a, c)
    gain.observe(1, b, c)
    assert gain(rows, 2) == pytest.approx(added_worth(0.81 * a + 0.9 * b, rows))


@pytest.mark.parametrize("name", get_args(GainName))
def test_a_restored_gain_goes_on_alike(name):
    first, second = make_gain(name), make_gain(name)
    for sentence in range(5):
        first.observe(sentence, *candidates(sentence)[:2])
    second.restore(first.state())
    for gain in (first, second):
        gain.observe(3, *candidates(7)[:2])
    assert first(candidates(8), 1).tolist() == second(candidates(8), 1).tolist()
