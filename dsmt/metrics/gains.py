"""Sentence-level stand-ins for BLEU, for learners that see one sentence at a time.

BLEU of one sentence is zero without a 4-gram match, and its brevity penalty cannot be offset by
other sentences. Every gain here mends that by adding a *context* to the sentence's statistics:

``smoothed``       one more match and n-gram for orders 2 to 4 (BLEU+1, Lin and Och 2004)
``nakov``          the same, and one more reference word, against short output (Nakov et al. 2012)
``liang``          none, but BLEU of lower orders is mixed in (Liang et al. 2006)
``oracle-corpus``  the latest oracles of all other sentences (Watanabe et al. 2007)
``background``     a decaying sum of the model's recent bests (Chiang et al. 2008)

Gains are in words: BLEU times the reference length, or what the sentence adds to that product for
its context. A long sentence thus counts for more, as it does in corpus BLEU.

>>> from dsmt.core.ragged import Ragged
>>> from dsmt.metrics.bleu import bleu_statistics
>>> candidates, reference = Ragged.from_rows([[1, 2, 3], [7]]), Ragged.from_rows([[1, 2, 3]])
>>> make_gain("smoothed")(bleu_statistics(candidates, reference), 0).tolist()
[3.0, 0.0]
"""

import math
from typing import Literal

import numpy as np

from dsmt.core.compile import inline, routine
from dsmt.core.ragged import Array
from dsmt.metrics.bleu import (
    FIRST_MATCH,
    FIRST_TOTAL,
    HYPOTHESIS_LENGTH,
    ORDER,
    REFERENCE_LENGTH,
    STATISTICS,
)

GainName = Literal["smoothed", "nakov", "liang", "oracle-corpus", "background"]

DECAY = 0.9  # of the background corpus, for each sentence

_NOTHING = np.zeros(STATISTICS)
_PLUS_ONE = np.zeros(STATISTICS)
_PLUS_ONE[FIRST_MATCH + 1 : FIRST_TOTAL] = _PLUS_ONE[FIRST_TOTAL + 1 :] = 1
_PLUS_ONE_WORD = _PLUS_ONE + (np.arange(STATISTICS) == REFERENCE_LENGTH)

# The share in a gain of BLEU up to each order.
_HIGHEST_ORDER = np.array([0.0, 0.0, 0.0, 1.0])
_EVERY_ORDER = np.array([1 / 16, 1 / 8, 1 / 4, 1 / 2])


class Gain:
    """A gain without memory. Calling a gain changes nothing, so threads may share it."""

    def __init__(self, smoothing: Array = _PLUS_ONE, shares: Array = _HIGHEST_ORDER) -> None:
        self._smoothing, self._shares = smoothing, shares

    def __call__(self, statistics: Array, sentence: int) -> Array:
        """The gain of each row of BLEU statistics [k, STATISTICS] of the sentence so numbered.

        With several references, the length that scales them is the mean over the rows: compare
        only gains that come from one call.
        """
        if statistics.shape[1:] != (STATISTICS,):
            raise ValueError(f"Expected rows of {STATISTICS} statistics, not {statistics.shape}.")
        gains = np.empty(len(statistics))
        rows = np.ascontiguousarray(statistics, np.float64)
        _fill_gains(gains, rows, self._corpus(sentence), self._smoothing, self._shares)
        return gains

    def observe(self, sentence: int, best: Array, oracle: Array) -> None:
        """Hear the statistics of the model's best and of the target, after an update."""

    def state(self) -> Array:
        """All that was observed, for `restore`."""
        return np.empty(0)

    def restore(self, state: Array) -> None:
        """Go on from a checkpoint."""

    def _corpus(self, sentence: int) -> Array:
        """The summed statistics of the text that the sentence is scored as a part of."""
        return _NOTHING


class BackgroundGain(Gain):
    def __init__(self) -> None:
        super().__init__()
        self._background = _NOTHING

    def observe(self, sentence: int, best: Array, oracle: Array) -> None:
        self._background = DECAY * (self._background + best)

    def state(self) -> Array:
        return self._background.copy()

    def restore(self, state: Array) -> None:
        self._background = np.array(state, np.float64).reshape(STATISTICS)

    def _corpus(self, sentence: int) -> Array:
        return self._background


class OracleCorpusGain(Gain):
    def __init__(self) -> None:
        super().__init__()
        self._oracles: Array = np.zeros((0, STATISTICS))
        self._total = _NOTHING

    def observe(self, sentence: int, best: Array, oracle: Array) -> None:
        if sentence >= len(self._oracles):
            self._oracles = np.pad(self._oracles, [(0, sentence + 1), (0, 0)])  # at least doubles
        self._total = self._corpus(sentence) + oracle
        self._oracles[sentence] = oracle

    def state(self) -> Array:
        return self._oracles.copy()

    def restore(self, state: Array) -> None:
        self._oracles = np.array(state, np.float64).reshape(-1, STATISTICS)
        self._total = self._oracles.sum(axis=0)

    def _corpus(self, sentence: int) -> Array:
        if sentence >= len(self._oracles):
            return self._total
        return self._total - self._oracles[sentence]


def sentence_gains(statistics: Array) -> Array:
    """The ``smoothed`` gain of each row, which needs no other sentence."""
    return Gain()(statistics, 0)


def make_gain(name: GainName) -> Gain:
    return {
        "smoothed": Gain(),
        "nakov": Gain(smoothing=_PLUS_ONE_WORD),
        "liang": Gain(smoothing=_NOTHING, shares=_EVERY_ORDER),
        "oracle-corpus": OracleCorpusGain(),
        "background": BackgroundGain(),
    }[name]


@routine
def _fill_gains(
    gains: Array, statistics: Array, corpus: Array, smoothing: Array, shares: Array
) -> None:
    length = 0.0
    for row in range(len(gains)):
        length += statistics[row, REFERENCE_LENGTH]
    length /= len(gains)
    before = corpus[REFERENCE_LENGTH] * _mixed_bleu(corpus, corpus, 0.0, smoothing, shares)
    for row in range(len(gains)):
        after = _mixed_bleu(corpus, statistics[row], 1.0, smoothing, shares)
        gains[row] = (corpus[REFERENCE_LENGTH] + length) * after - before


@inline
def _mixed_bleu(corpus: Array, row: Array, copies: float, smoothing: Array, shares: Array) -> float:
    """The sum of ``shares[n]`` times BLEU up to order n, of the corpus with `copies` of a row."""

    def count(column: int) -> float:
        return corpus[column] + copies * row[column] + smoothing[column]

    mixed, precisions = 0.0, 1.0
    for order in range(ORDER):
        if count(FIRST_MATCH + order) == 0:
            break
        precisions *= count(FIRST_MATCH + order) / count(FIRST_TOTAL + order)
        if shares[order] > 0:
            mixed += shares[order] * precisions ** (1 / (order + 1))
    if mixed > 0 and count(HYPOTHESIS_LENGTH) < count(REFERENCE_LENGTH):
        mixed *= math.exp(1 - count(REFERENCE_LENGTH) / count(HYPOTHESIS_LENGTH))
    return mixed
