"""IBM Model 1 as a feature for rerankers (Och et al. 2004): does each word have a translation?

    p(target | source) = product over t of (p(t) + sum over s of p(t | s)) / (source length + 1)

The empty word emits by frequency, p(t). The two directions are trained to agree and share counts.
"""

from typing import NamedTuple

import numpy as np

from dsmt.align.batches import Batch
from dsmt.align.lexicon import Lexicon, Marginals, refine
from dsmt.core.compile import routine
from dsmt.core.ragged import Array, Ragged
from dsmt.core.rows import row_of
from dsmt.text.vocabulary import UNKNOWN

SMOOTHING = 1.0  # the pseudo-count, in links, with which p(t | s) backs off to p(t)


class Ibm1(NamedTuple):
    """A `Lexicon` as plain arrays, ready to store."""

    pairs: Array
    source_rarity: Array
    source_links: Array
    target_rarity: Array
    target_links: Array

    @property
    def lexicon(self) -> Lexicon:
        source = Marginals(self.source_rarity, self.source_links)
        return Lexicon(self.pairs, source, Marginals(self.target_rarity, self.target_links))


def ibm1_scores(model: Ibm1, source: Array, candidates: Ragged) -> Array:
    """log p(candidate | source) and log p(source | candidate), as float64 [candidates, 2].

    Ids that the model lacks count as `UNKNOWN`. Each distinct word of the list is looked up once.
    """
    source = _known(source, len(model.source_rarity))
    words, rows = np.unique(
        _known(candidates.values, len(model.target_rarity)), return_inverse=True
    )
    batch = Batch.of(Ragged.from_matrix(source[None]), Ragged.from_matrix(words[None]))
    lifts = batch.cells()
    refine(lifts, batch, model.lexicon, SMOOTHING)
    forward = lifts.forward.reshape(len(words), len(source)).sum(axis=1, dtype=np.float64)
    scores = np.zeros((candidates.size, 2))
    _sum_scores(
        scores,
        candidates.with_values(rows),
        np.log((1 + forward) / (len(source) + 1) / model.target_rarity[words]),
        lifts.backward.reshape(len(source), len(words)),
        model.source_rarity[source],
    )
    return scores


def _known(words: Array, size: int) -> Array:
    return np.where((words >= 0) & (words < size), words, UNKNOWN).astype(np.int32)


@routine
def _sum_scores(
    scores: Array, candidates: Ragged, word_scores: Array, source_lifts: Array, source_rarity: Array
) -> None:
    for candidate in range(len(scores)):
        words = row_of(candidates, candidate)
        for word in words:
            scores[candidate, 0] += word_scores[word]
        for i in range(len(source_rarity)):
            lift = 1.0
            for word in words:
                lift += source_lifts[i, word]
            scores[candidate, 1] += np.log(lift / (len(words) + 1) / source_rarity[i])
