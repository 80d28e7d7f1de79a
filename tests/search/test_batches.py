"""A batch gives each sentence the list that its own search gives, however room runs out."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from dsmt.core.parallel import streaming_batches
from dsmt.search import phrase_decoder
from dsmt.search.constraints import Constraints, constrain
from dsmt.search.listing import search_each
from dsmt.search.model import SearchSettings
from tests import tiny

LENGTHS = [5, 0, 1, 12, 90, 3, 7, 30]


def sentence_of(seed, length):
    """Every third has a wall, and some have other constraints of their vocabulary."""
    vocabulary = Constraints(np.zeros(20, np.int64)) if seed % 2 else Constraints()
    walls = [length // 2] if seed % 3 == 0 and length > 1 else []
    constraints = constrain(vocabulary, [0] * length, walls=walls)
    return tiny.tiny_sentence(seed, length)._replace(constraints=constraints)


def described(listing):
    (scores, yields, edges), features = listing.derivations, listing.features
    return (
        scores.tolist(),
        [[row.tolist() for row in rows.rows()] for rows in (yields, edges, features.keys)],
        features.dense.tolist(),
        features.edges.names.tobytes(),
        list(map(listing.steps, range(len(scores)))),
    )


@pytest.mark.parametrize("k", [1, 40])
@pytest.mark.parametrize(
    "room", [{}, {"_OPTIONS_A_WORD": 1}, {"_EDGES_A_WORD": 1, "_MOST_WORDS": 99}]
)
def test_a_batch_equals_single_searches(monkeypatch, k, room):
    for name, value in room.items():
        monkeypatch.setattr(phrase_decoder, name, value)
    settings = SearchSettings(beam=12, distortion_limit=4)
    decoder = phrase_decoder.PhraseDecoder(tiny.tiny_models(1, tiny.TEMPLATES), settings)
    sentences = [sentence_of(seed, length) for seed, length in enumerate(LENGTHS)]
    weights = tiny.random_weights(1, decoder, sentences[4])
    expected = list(map(described, search_each(decoder, sentences, weights, k)))
    assert max(len(scores) for scores, *_ in expected) == k

    def batch(order):
        listings = list(decoder.lists(sentences[::order], weights, k, features=True))
        return list(map(described, listings))[::order]

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(batch, [1, -1] * 3)) == [expected] * 6


def test_a_search_that_pauses_goes_on_where_it_was():
    models, sentence = tiny.tiny_models(2), tiny.tiny_sentence(2, 12)
    steady, pausing = (
        phrase_decoder.PhraseDecoder(models, SearchSettings(beam=beam, distortion_limit=2))
        for beam in (20_000, 100_000)
    )
    weights = tiny.random_weights(2, steady, sentence)
    first, second = (
        list(each.lists([sentence] * 2, weights, 5, True)) for each in (steady, pausing)
    )
    assert list(map(described, first)) == list(map(described, second))


@pytest.mark.parametrize("jobs", [1, 3])
def test_no_result_waits_for_a_later_item_and_an_error_comes_last(jobs):
    answered = threading.Semaphore(0)

    def conversation():
        for number in range(5):
            yield number
            assert answered.acquire(timeout=20)
        yield from range(5, 200)
        raise KeyError

    found = []
    with pytest.raises(KeyError):
        for result in streaming_batches(lambda batch: [-n for n in batch], conversation(), jobs, 8):
            found.append(result)
            answered.release()
    assert found == [-number for number in range(200)]
