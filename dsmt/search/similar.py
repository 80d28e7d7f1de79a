"""Finding the stored sentences that are most like a given one.

Similarity is 1 less the edit distance in words, as a share of the longer sentence. It is computed
only for the few sentences that share the most rare words, which an inverted index finds.

>>> index = SentenceIndex.of(Ragged.from_rows([[3, 4, 5, 6], [7, 8], [3, 9, 9]]))
>>> [each.tolist() for each in index.nearest(np.array([3, 4, 5, 9], np.int32), 1)]
[[0], [0.75]]
"""

from typing import NamedTuple

import numpy as np

from dsmt.core.compile import inline, routine, wide
from dsmt.core.hashing import SEED, empty_table, find, mix
from dsmt.core.heap import HEAP, pop, push
from dsmt.core.ragged import Array, Ragged, offsets_of, stable_order
from dsmt.core.rows import row_of

_TALLY = np.dtype([("key", np.int64), ("value", np.int32), ("count", np.int32)])
_MOST_WORDS = 4_000_000  # of precedents, on a side; the last pairs are kept


class Neighbours(NamedTuple):
    rows: Array  # the nearest first
    similarities: Array


class IndexScratch(NamedTuple):
    table: Array  # half of it may be filled with postings
    heap: Array
    candidates: Array
    costs: Array

    @classmethod
    def empty(cls, length: int, postings: int, candidates: int) -> IndexScratch:
        """For a sentence of up to `length` words, to read and to compare so many."""
        table = empty_table(postings, _TALLY)
        heap = np.empty(len(table) + length + candidates, HEAP)
        return cls(table, heap, np.empty(candidates, np.int64), np.empty(length + 1, np.int64))


class SentenceIndex(NamedTuple):
    sentences: Ragged = Ragged.from_rows([])
    postings: Ragged = Ragged.from_rows([])  # for each word, the sentences that have it

    @classmethod
    def of(cls, sentences: Ragged) -> SentenceIndex:
        rows = np.repeat(np.arange(sentences.size, dtype=np.int32), sentences.lengths)
        words = sentences.values
        return cls(sentences, Ragged(rows[stable_order(words)], offsets_of(np.bincount(words))))

    def nearest(self, words: Array, count: int) -> Neighbours:
        """Up to `count` sentences that share a word with `words`."""
        found = Neighbours(np.empty(count, np.int64), np.empty(count))
        size = find_nearest(found, self, words, IndexScratch.empty(len(words), 10_000, 100))
        return Neighbours(found.rows[:size], found.similarities[:size])


class Precedents(NamedTuple):
    """The pairs that `search.precedents` compares with."""

    index: SentenceIndex = SentenceIndex()  # type: ignore[assignment]
    targets: Ragged = Ragged.from_rows([])

    @classmethod
    def of(cls, source: Ragged, target: Ragged, is_counted: Array) -> Precedents:
        rows = np.flatnonzero(
            is_counted & (source.offsets[:-1] >= len(source.values) - _MOST_WORDS)
        )
        return cls(SentenceIndex.of(source.take(rows)), target.take(rows))


@routine
def find_nearest(
    found: Neighbours, index: SentenceIndex, words: Array, scratch: IndexScratch
) -> int:
    """Fill `found`, and say how many there are."""
    table, heap, sentences, size = scratch.table, scratch.heap, index.sentences, 0
    _count_shared(index.postings, words, scratch)
    for slot in range(len(table)):
        if table[slot].key != 0:
            row = wide(table[slot].value)
            length = sentences.offsets[row + 1] - sentences.offsets[row]
            distance = -table[slot].count / max(length, len(words))
            if size < len(scratch.candidates) or distance < heap[0].priority:
                size = push(heap, size, distance, row)  # the heap's first is its worst
                size = pop(heap, size) if size > len(scratch.candidates) else size
    count, size = size, 0
    for place in range(count):
        scratch.candidates[place] = heap[place].item
    for row in scratch.candidates[:count]:
        size = push(heap, size, similarity(words, row_of(sentences, row), scratch.costs), row)
    count = min(count, len(found.rows))
    for place in range(count):
        found.rows[place], found.similarities[place] = heap[0].item, heap[0].priority
        size = pop(heap, size)
    return count


@inline
def _count_shared(postings: Ragged, words: Array, scratch: IndexScratch) -> None:
    """Tally the sentences of the rarest words, as far as the table has room."""
    table, heap, size, room = scratch.table, scratch.heap, 0, len(scratch.table) // 2
    clear(table)
    for word in words:
        if word < len(postings.offsets) - 1:
            size = push(heap, size, -1.0 * len(row_of(postings, wide(word))), wide(word))
    while size and room:
        rows, size, last = row_of(postings, wide(heap[0].item))[:room], pop(heap, size), -1
        room -= len(rows)
        for row in rows:
            entry = table[find(table, mix(SEED, row))]
            entry.key, entry.value, entry.count = mix(SEED, row), row, entry.count + (row != last)
            last = row


@inline
def clear(table: Array) -> None:
    for slot in range(len(table)):
        table[slot].key = table[slot].value = table[slot].count = 0


@routine
def similarity(words: Array, other: Array, costs: Array) -> float:
    """`costs` is scratch, one longer than the `words`."""
    for i in range(len(words) + 1):
        costs[i] = i
    for j in range(len(other)):
        diagonal, costs[0] = costs[0], j + 1
        for i in range(len(words)):
            least = min(diagonal + (words[i] != other[j]), costs[i] + 1, costs[i + 1] + 1)
            diagonal, costs[i + 1] = costs[i + 1], least
    return 1 - costs[len(words)] / max(len(words), len(other), 1)
