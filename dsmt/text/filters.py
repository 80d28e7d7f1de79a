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

_NGRAM = np.dtype([("key", np.int64), ("sentences", np.int64), ("latest", np.int64)])


def by_length(corpus: Ragged, shortest: int, longest: int) -> Array:
    return (corpus.lengths >= shortest) & (corpus.lengths <= longest)


def by_overlap(
    corpus: Ragged, text: Ragged, first: int | None = 20, shortest: int = 1, longest: int = 4
) -> Array:
    """For each n-gram of `text`, of `shortest` to `longest` words, the `first` sentences of
    `corpus` that hold it; with None, all of them. Both are in one vocabulary."""
    if not 1 <= shortest <= longest:
        raise ValueError("n-gram lengths must satisfy 1 <= shortest <= longest")
    ngrams = empty_table(len(text.values) * longest, _NGRAM)
    _insert(ngrams, text, longest)
    keep, quota = np.zeros(corpus.size, bool), corpus.size if first is None else first
    for rows in chunks(corpus.size, 100_000):
        _select(keep, ngrams, corpus, rows.start, rows.stop, shortest, quota)
    return keep


@routine
def _insert(ngrams: Array, text: Ragged, longest: int) -> None:
    for row in range(len(text.offsets) - 1):
        end = text.offsets[row + 1]
        for start in range(text.offsets[row], end):
            key = SEED
            for position in range(start, min(start + longest, end)):
                key = mix(key, text.values[position])
                ngram = ngrams[find(ngrams, key)]
                ngram.key, ngram.latest = key, -1


@routine
def _select(
    keep: Array, ngrams: Array, corpus: Ragged, begin: int, stop: int, shortest: int, quota: int
) -> None:
    for row in range(begin, stop):
        end = corpus.offsets[row + 1]
        for start in range(corpus.offsets[row], end):
            key = SEED
            for position in range(start, end):
                key = mix(key, corpus.values[position])
                ngram = ngrams[find(ngrams, key)]
                if ngram.key == 0:  # then no longer n-gram is there either
                    break
                is_new = ngram.latest != row and position + 1 - start >= shortest
                if is_new and ngram.sentences < quota:
                    ngram.sentences += 1
                    ngram.latest = row
                    keep[row] = True
