"""Whole sentences through a language model's automaton, which the decoders walk in pieces."""

import numpy as np

from dsmt.core.compile import routine
from dsmt.core.ragged import Ragged
from dsmt.lm.automaton import advance, known_words, start_state
from dsmt.text.vocabulary import END, UNKNOWN


def word_scores(cells, sentences):
    """The log probability of each word of each sentence, and then of its end."""
    offsets = sentences.offsets + np.arange(sentences.size + 1)
    scores = np.empty(offsets[-1])
    _score(cells, sentences.with_values(sentences.values.astype(np.int32)), scores)
    return Ragged(scores, offsets)


def sentence_scores(cells, sentences):
    scores = word_scores(cells, sentences)
    return np.add.reduceat(scores.values, scores.offsets[:-1])


def perplexity(cells, sentences):
    """With unknown words and without them; how many they are; and the number of tokens."""
    scores = word_scores(cells, sentences).values
    tokens = np.insert(sentences.values, sentences.offsets[1:], END)
    known = np.isin(tokens, known_words(cells)) & (tokens != UNKNOWN)
    return *np.exp([-scores.mean(), -scores[known].mean()]), np.sum(~known), len(tokens)


@routine
def _score(cells, sentences, scores):
    for sentence in range(len(sentences.offsets) - 1):
        state, end = start_state(cells, 0), sentences.offsets[sentence + 1]
        for position in range(sentences.offsets[sentence], end + 1):
            word = sentences.values[position] if position < end else END
            scores[position + sentence], state = advance(cells, 0, state, word)
