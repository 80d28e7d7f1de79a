"""Word classes by the exchange algorithm (Kneser and Ney 1993; Och 1999).

Under the model p(w | v) = p(class(w) | class(v)) p(w | class(w)), the log-likelihood of a corpus
is, up to a constant and with f(n) = n log n,

    sum over classes c, d of f(N(c, d))  -  2 sum over classes c of f(N(c)).

Each word in turn moves to the class that maximises this, until few words move.
"""

from typing import NamedTuple

import numpy as np
lazy from scipy.sparse import coo_array

from dsmt.core.compile import inline, routine
from dsmt.core.parallel import chunks
from dsmt.core.ragged import Array, Ragged
from dsmt.text.vocabulary import END, RESERVED, START

FIRST_CLASS = len(RESERVED)
_MAX_PASSES = 20
_SETTLED = 0.002  # the share of the corpus's tokens that may still move in the last pass
_TABULATED = 1 << 16  # values of f
_LEAST_GAIN = 1e-6  # a smaller one may be rounding error


class _Context(NamedTuple):
    """Bigram counts with the neighbours on one side, left or right, of each word and class."""

    offsets: Array  # [word + 1], into the next two
    neighbours: Array
    counts: Array
    bigrams: Array  # [neighbour's class, class]
    tally: Array  # [class]: the neighbours of the word being moved, other than itself


class _Clustering(NamedTuple):
    class_of: Array  # [word]
    frequencies: Array  # [word]
    repeats: Array  # [word]: how often it follows itself
    sizes: Array  # [class]: N(c)
    left: _Context
    right: _Context
    gains: Array  # [class], for the word being moved
    f: Array  # n log n for small n


def word_classes(corpus: Ragged, vocabulary_size: int, classes: int) -> Array:
    """Each word's class, from `FIRST_CLASS` up. Reserved ids are their own; absent words have 0."""
    if classes < 1:
        raise ValueError("there must be at least one class")
    frequencies = np.bincount(corpus.values, minlength=vocabulary_size)
    if len(frequencies) > vocabulary_size:
        raise ValueError("the corpus has words beyond the vocabulary")
    words = np.argsort(-frequencies, kind="stable")
    words = words[(words >= len(RESERVED)) & (frequencies[words] > 0)]
    class_of = np.zeros(vocabulary_size, np.int32)
    class_of[: len(RESERVED)] = range(len(RESERVED))
    class_of[words] = FIRST_CLASS + np.arange(len(words)) % classes
    if len(words) <= classes:
        return class_of

    clustering = _count(corpus, class_of, frequencies, FIRST_CLASS + classes)
    batches = chunks(len(words), 1 + (1 << 27) // classes**2)  # each under a second's work
    for _ in range(_MAX_PASSES):
        moved = sum(_exchange(clustering, words[batch.start : batch.stop]) for batch in batches)
        if moved <= _SETTLED * len(corpus.values):
            break
    return class_of


def _count(corpus: Ragged, class_of: Array, frequencies: Array, classes: int) -> _Clustering:
    before = np.insert(corpus.values, corpus.offsets[:-1], START)
    after = np.insert(corpus.values, corpus.offsets[1:], END)
    ones = np.ones(len(before), np.int32)
    bigrams = coo_array((ones, (before, after)), shape=(len(class_of),) * 2).tocsr()

    def side(matrix: coo_array) -> _Context:
        pairs, rows = matrix.tocoo(), matrix.tocsr()
        by_class = coo_array(
            (pairs.data, (class_of[pairs.col], class_of[pairs.row])), (classes,) * 2
        )
        offsets, neighbours = rows.indptr.astype(np.int64), rows.indices.astype(np.int32)
        return _Context(
            offsets, neighbours, rows.data, by_class.toarray(), np.zeros(classes, np.int64)
        )

    n = np.arange(_TABULATED)
    return _Clustering(
        class_of,
        frequencies,
        repeats=bigrams.diagonal(),
        sizes=np.bincount(class_of, frequencies, classes).astype(np.int64),
        left=side(bigrams.T),
        right=side(bigrams),
        gains=np.zeros(classes),
        f=n * np.log(np.maximum(n, 1)),
    )


@routine
def _exchange(clustering: _Clustering, words: Array) -> int:
    """Move each of `words` to its best class. Return how many tokens moved."""
    moved = 0
    for word in words:
        old = best = clustering.class_of[word]
        _tally(clustering.left, clustering.class_of, word)
        _tally(clustering.right, clustering.class_of, word)
        _add(clustering, word, old, -1)
        _fill_gains(clustering, word)
        for new in range(FIRST_CLASS, len(clustering.gains)):
            if clustering.gains[new] > clustering.gains[best] + _LEAST_GAIN:
                best = np.int32(new)
        _add(clustering, word, best, 1)
        clustering.class_of[word] = best
        if best != old:
            moved += clustering.frequencies[word]
    return moved


@inline
def _tally(side: _Context, class_of: Array, word: int) -> None:
    for other in range(len(side.tally)):
        side.tally[other] = 0
    for entry in range(side.offsets[word], side.offsets[word + 1]):
        if side.neighbours[entry] != word:
            side.tally[class_of[side.neighbours[entry]]] += side.counts[entry]


@inline
def _add(clustering: _Clustering, word: int, own: int, sign: int) -> None:
    """Add the tallied word's counts to the class `own`, or with a `sign` of -1 take them out."""
    left, right = clustering.left, clustering.right
    for other in range(len(left.tally)):
        if left.tally[other]:
            left.bigrams[other, own] += sign * left.tally[other]
            right.bigrams[own, other] += sign * left.tally[other]
        if right.tally[other]:
            left.bigrams[own, other] += sign * right.tally[other]
            right.bigrams[other, own] += sign * right.tally[other]
    left.bigrams[own, own] += sign * clustering.repeats[word]
    right.bigrams[own, own] += sign * clustering.repeats[word]
    clustering.sizes[own] += sign * clustering.frequencies[word]


@inline
def _fill_gains(clustering: _Clustering, word: int) -> None:
    """What the likelihood gains if the tallied word, now in no class, joins each."""
    left, right, gains, f = clustering.left, clustering.right, clustering.gains, clustering.f
    for own in range(FIRST_CLASS, len(gains)):
        gains[own] = -2 * _growth(f, clustering.sizes[own], clustering.frequencies[word])
        # N(own, own) grows from both sides at once; the loop below counts each side separately.
        inner, before, after = left.bigrams[own, own], left.tally[own], right.tally[own]
        if (before and after) or clustering.repeats[word]:
            gains[own] += _growth(f, inner, before + after + clustering.repeats[word])
            gains[own] -= _growth(f, inner, before) + _growth(f, inner, after)
    for side in (left, right):
        for other in range(len(gains)):
            count = side.tally[other]
            if count:
                for own in range(FIRST_CLASS, len(gains)):
                    gains[own] += _growth(f, side.bigrams[other, own], count)


@inline
def _growth(f: Array, n: int, more: int) -> float:
    """f(n + more) - f(n)."""
    if n + more < _TABULATED:
        return f[np.uint64(n + more)] - f[np.uint64(n)]
    return (n + more) * np.log(n + more) - n * np.log(max(n, 1))
