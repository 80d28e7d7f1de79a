import numpy as np
import pytest
from sacrebleu import BLEU
from sacrebleu.significance import PairedTest

from dsmt.corpora.toy import toy_corpus
from dsmt.metrics.bleu import bleu
from dsmt.metrics.scoring import score, sentence_scores
from dsmt.report.result_plots import principal_components
from dsmt.report.significance import paired_bootstrap, statistics_of

REFERENCES = [[target] for _, target in toy_corpus(200, 3)]


def garbled(rate, seed):
    random = np.random.default_rng(seed)
    return [
        " ".join("x" if random.random() < rate else word for word in reference.split())
        for (reference,) in REFERENCES
    ]


def statistics(*outputs):
    scores = (sentence_scores(lines, REFERENCES, False) for lines in outputs)
    return np.array(list(map(statistics_of, scores)), float)


def test_statistics_add_up_to_the_reported_score():
    lines = garbled(0.2, 1)
    expected = score(lines, REFERENCES, metrics=["bleu"])[0].score
    assert 100 * bleu(statistics(lines)[0].sum(axis=0)) == pytest.approx(expected)


@pytest.mark.parametrize("rate", [0.2, 0.23, 0.3])
def test_one_seed_agrees_with_sacrebleus_randomisation(rate):
    systems = {"baseline": garbled(0.2, 1), "system": garbled(rate, 2)}
    test = PairedTest(list(systems.items()), {"BLEU": BLEU()}, list(zip(*REFERENCES)), "ar")
    expected = test()[1]["BLEU"][1].p_value
    assert paired_bootstrap(*map(statistics, systems.values())) == pytest.approx(expected, abs=0.06)


def test_one_lucky_seed_is_not_significant():
    baseline = statistics(*(garbled(0.2, seed) for seed in range(3)))
    lucky = statistics(garbled(0.05, 3), garbled(0.22, 4), garbled(0.22, 5))
    steady = statistics(*(garbled(0.16, seed) for seed in range(3, 6)))
    assert paired_bootstrap(steady, baseline) < 0.05 < paired_bootstrap(lucky, baseline)
    assert paired_bootstrap(baseline, baseline) == 1


def test_loadings_are_correlations_with_the_components():
    vectors = np.random.default_rng(0).normal(size=(9, 5))
    positions, loadings, shares = principal_components(vectors)
    assert np.allclose(loadings, np.corrcoef(vectors.T, positions.T)[:5, 5:])
    assert np.allclose(shares, np.linalg.eigvalsh(np.corrcoef(vectors.T))[:2:-1] / 5)
