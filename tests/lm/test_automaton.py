import numpy as np
import pytest

from dsmt.core import store
from dsmt.core.compile import routine
from dsmt.core.ragged import Array, Ragged
from dsmt.lm.automaton import (
    EMPTY,
    advance,
    known_words,
    start_state,
)
from dsmt.lm.kneser_ney import estimate
from dsmt.text.vocabulary import END, START, UNKNOWN
from tests.lm import slow
from tests.lm_scores import sentence_scores


@routine
def step(cells, base, state, word):
    return advance(cells, base, start_state(cells, base) if state < 0 else state, word)


def state_after(cells, words):
    state = EMPTY
    for word in words:
        _, state = step(cells, 0, state, word)
    return state


def random_model(seed, order=4, min_count=1):
    text = slow.random_text(np.random.default_rng(seed), 60, [3, 4, UNKNOWN, *range(6, 30, 2)])
    return estimate(Ragged.from_rows(text), order, min_count), text


@pytest.mark.parametrize(("order", "min_count"), [(1, 1), (2, 1), (5, 1), (5, 2)])
def test_probabilities_sum_to_one_in_every_state(order, min_count):
    cells, _ = random_model(order, order, min_count)
    words = [word for word in known_words(cells).tolist() if word != START]
    seen, waiting = set(), {EMPTY, state_after(cells, [START])}
    while waiting:
        seen.add(state := waiting.pop())
        scores, states = zip(*(step(cells, 0, state, word) for word in words))
        assert np.exp(scores).sum() == pytest.approx(1, abs=1e-5)
        waiting |= set(states) - seen
    assert len(seen) == len({ngram[:-1] for ngram in slow.model_of(cells)})


@pytest.mark.parametrize("min_count", [1, 2])
def test_a_state_is_the_longest_suffix_that_some_ngram_extends(min_count):
    cells, text = random_model(0, min_count=min_count)
    contexts = {ngram[:-1] for ngram in slow.kneser_ney(text, 4, min_count)}
    state_of = {context: state_after(cells, context) for context in contexts}
    assert len(set(state_of.values())) == len(contexts)
    for words in text + [sentence[::-1] for sentence in text]:
        history = (START, *words)
        suffixes = (history[start:] for start in range(len(history) + 1))
        assert state_after(cells, history) == state_of[next(s for s in suffixes if s in contexts)]


@pytest.mark.parametrize("word", [5, 29, 10**6, 2**31 - 1, 2**31 + 3, 2**32 + 3, 2**63 - 1])
def test_a_word_that_the_model_lacks_is_unknown(word):
    cells, text = random_model(1)
    for state in {state_after(cells, [START, *words]) for words in text}:
        assert step(cells, 0, state, word) == step(cells, 0, state, UNKNOWN)


def test_models_can_be_joined_and_mapped(tmp_path):
    (first, _), (second, text) = random_model(2, 2), random_model(3)
    store.save(np.concatenate([first, second]), tmp_path, "cells")
    joined = store.load(Array, tmp_path, "cells")
    for words, expected in zip(text, sentence_scores(second, Ragged.from_rows(text))):
        total, state = 0, -1
        for word in [*words, END]:
            score, state = step(joined, len(first), state, word)
            total += score
        assert total == pytest.approx(expected)
