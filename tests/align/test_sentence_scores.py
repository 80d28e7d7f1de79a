import numpy as np
import pytest

from dsmt.align import ibm1, lexicon
from dsmt.align.sentence_model import ITERATIONS, train_ibm1
from dsmt.align.sentence_scores import SMOOTHING, Ibm1, ibm1_scores
from dsmt.core.ragged import Ragged

SIZE = 12


def translation_table(counts, unigram):
    return (counts + SMOOTHING * unigram) / (counts.sum(axis=1, keepdims=True) + SMOOTHING)


def posteriors(table, unigram, given, emitted):
    cells = table[np.ix_(given, emitted)]
    return cells / (cells.sum(axis=0) + ibm1.EMPTY_LIFT * len(given) * unigram[emitted])


def dense_em(source, target, iterations):
    """(p(emitted | given), p(emitted)) for each direction, from dense matrices."""
    seen = [np.maximum(np.bincount(side.values, minlength=SIZE), 1) for side in (target, source)]
    unigrams = [counts / counts.sum() for counts in seen]
    tables = [np.tile(unigram, (SIZE, 1)) for unigram in unigrams]
    for _ in range(iterations):
        counts = np.zeros((SIZE, SIZE))
        for s, t in zip(source.rows(), target.rows()):
            forward = posteriors(tables[0], unigrams[0], s, t)
            backward = posteriors(tables[1], unigrams[1], t, s)
            np.add.at(counts, np.ix_(s, t), np.sqrt(forward * backward.T))
        tables = list(map(translation_table, (counts, counts.T), unigrams))
    return list(zip(tables, unigrams))


def log_probability(table, unigram, given, emitted):
    sums = table[np.ix_(given, emitted)].sum(axis=0) + unigram[emitted]
    return np.log(sums / (len(given) + 1)).sum()


@pytest.fixture
def bitext():
    random = np.random.default_rng(0)
    rows = [random.integers(3, SIZE, size=random.integers(6)) for _ in range(60)]
    return Ragged.from_rows(rows), Ragged.from_rows([*(SIZE + 2 - row), 3] for row in rows)


@pytest.mark.parametrize("source", [[3, 4, 4, 0], []])
def test_scores_match_dense_em(bitext, source, monkeypatch):
    monkeypatch.setattr(lexicon, "LEAST_COUNT", 0.0)
    candidates = Ragged.from_rows([[11, 10, 10], [], [5, 0], [7] * 300])
    source = np.array(source, np.int32)
    scores = ibm1_scores(train_ibm1(*bitext, SIZE, SIZE, jobs=2), source, candidates)
    forward, backward = dense_em(*bitext, ITERATIONS)
    expected = [
        (log_probability(*forward, source, words), log_probability(*backward, words, source))
        for words in candidates.rows()
    ]
    assert scores == pytest.approx(np.array(expected), rel=1e-4)


def test_a_stored_model_reads_new_ids_as_unknown(bitext, tmp_path):
    model = train_ibm1(*bitext, SIZE, SIZE, jobs=1)
    np.savez(tmp_path / "model.npz", **model._asdict())
    loaded = Ibm1(**np.load(tmp_path / "model.npz"))
    new = ibm1_scores(loaded, np.array([3, 99]), Ragged.from_rows([[11, -5], [SIZE]]))
    unknown = ibm1_scores(model, np.array([3, 0]), Ragged.from_rows([[11, 0], [0]]))
    assert np.array_equal(new, unknown)
