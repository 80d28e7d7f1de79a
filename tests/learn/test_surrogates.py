import numpy as np
import pytest

from dsmt.core.ragged import Ragged
from dsmt.features.templates import keys_of
from dsmt.features.weights import dense_only
from dsmt.learn.candidates import Example
from dsmt.learn.surrogates import GUIDE, max_bleu_surrogates
from dsmt.metrics.bleu import bleu_statistics
from dsmt.metrics.gains import make_gain
from tests import tiny


def guided(seed):
    return tiny.exact_decoder(tiny.tiny_models(seed, GUIDE.templates["ngrams"]), distortion_limit=3)


@pytest.mark.parametrize("seed", range(4))
def test_the_first_surrogate_is_about_the_best_reachable_translation(seed):
    decoder, sentence = guided(seed), tiny.tiny_sentence(seed, 4)
    sentence.words[sentence.words == 6] = 3
    every = sorted({tiny.yield_of(d) for d in tiny.all_derivations(decoder.models, sentence, 3)})
    reference = Ragged.from_rows([[*every[len(every) // 2][1:], 8, 8]])
    dense = np.zeros(len(decoder.models.layout))
    found = max_bleu_surrogates(decoder, Example(0, sentence, reference), dense, 3)
    gains = [
        make_gain("smoothed")(bleu_statistics(rows, reference), 0)
        for rows in (found, Ragged.from_rows(every))
    ]
    assert {tuple(row.tolist()) for row in found.rows()} <= set(every)
    assert gains[0][0] >= 0.9 * gains[1].max()


def test_keys_made_in_python_are_the_decoder_s():
    decoder = guided(0)
    search = decoder.search(
        tiny.tiny_sentence(0, 4), dense_only(np.ones(len(decoder.models.layout)))
    )
    features = search.features(np.arange(len(search.forest.edges)))
    for number, (template, _) in enumerate(GUIDE.parsed):
        rows = features.names["template"] == number
        values = features.names["atoms"][rows, : len(template.atoms)]
        assert rows.any() and (keys_of(template, values) == features.keys.values[rows]).all()
