"""Two ways to train on less text: masks of the pairs to keep.

Liang et al. (2006) and Blunsom et al. (2008) keep sentences of 5 to 15 words. Ittycheriah and
Roukos (2007) keep, for each n-gram of the text to translate, the first 20 sentences that hold it;
Tillmann and Zhang (2006) keep them all.
"""

import numpy as np

from dsmt.core.compile import routine
from dsmt.core.hashing import SEED, empty_table, find, mix
from dsmt.core.parallel import chunks
from dsmt.core.ragged import Array, Ragged

_LONGEST = 4  # words in an n-gram
_NGRAM = np.dtype([("key", np.int64), ("sentences", np.int64), ("latest", np.int64)])


def by_length(corpus: Ragged, shortest: int, longest: int) -> Array:
    return (corpus.lengths >= shortest) & (corpus.lengths <= longest)


def by_overlap(corpus: Ragged, text: Ragged, first: int | None) -> Array:
    """Keep the `first` sentences (all, if None) with each n-gram of `text`, in the same ids."""
    ngrams = empty_table(len(text.values) * _LONGEST, _NGRAM)
    _insert(ngrams, text)
    keep, quota = np.zeros(corpus.size, bool), corpus.size if first is None else first
    for rows in chunks(corpus.size, 100_000):
        _select(keep, ngrams, corpus, rows.start, rows.stop, quota)
    return keep


@routine
def _insert(ngrams: Array, text: Ragged) -> None:
    for row in range(len(text.offsets) - 1):
        end = text.offsets[row + 1]
        for start in range(text.offsets[row], end):
            key = SEED
            for position in range(start, min(start + _LONGEST, end)):
                key = mix(key, text.values[position])
                ngram = ngrams[find(ngrams, key)]
                ngram.key, ngram.latest = key, -1


@routine
def _select(keep: Array, ngrams: Array, corpus: Ragged, begin: int, stop: int, quota: int) -> None:
    for row in range(begin, stop):
        end = corpus.offsets[row + 1]
        for start in range(corpus.offsets[row], end):
            key = SEED
            for position in range(start, end):
                key = mix(key, corpus.values[position])
                ngram = ngrams[find(ngrams, key)]
                if ngram.key == 0:  # then no longer n-gram is there either
                    break
                if ngram.latest != row and ngram.sentences < quota:
                    ngram.sentences += 1
                    ngram.latest = row
                    keep[row] = True
