"""Counting the n-grams of a text, one shard at a time.

An n-gram belongs to the shard of its last word but one. So do its suffix, the n-grams that extend
it to the left, and all others with its context. A shard therefore has all that Kneser-Ney smoothing
asks about an n-gram, and can be pruned before the next is counted. Memory is needed for the text,
for one shard, and for the n-grams that are kept.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from dsmt.core.compile import inline, routine
from dsmt.core.hashing import SEED, empty_table, find, fingerprints, lookup, mix
from dsmt.core.machine import prefetch
from dsmt.core.ragged import Array, Ragged, Record, offsets_of, stable_order
from dsmt.lm.linking import positions_in
from dsmt.text.vocabulary import END, RESERVED, START

SHARD_SIZE = 1 << 14  # occurrences; a shard has more if one word does
MOST_COUNTED = 4  # counts of counts are kept up to here
_AHEAD = 16  # how many iterations ahead to prefetch

# Fingerprints are taken from the last word to the first, so that they extend to the left.
_KEYS = [("key", np.int64), ("context", np.int64)]
_OCCURRENCE = np.dtype([*_KEYS, ("start", np.int32), ("ngram", np.int32)])
_TALLIES = ("word", "suffix", "occurrences", "predecessors", "number")
_NGRAM = np.dtype([*_KEYS, *((name, np.int32) for name in _TALLIES)], align=True)
_KEPT = np.dtype([*_KEYS, *((name, np.int32) for name in ("word", "suffix", "adjusted", "total"))])


class Counts(NamedTuple):
    """One level of the trie of `dsmt.lm.trie`, before smoothing."""

    fanout: Array
    total: Array  # for each context: the adjusted counts of its n-grams, pruned ones included
    word: Array
    suffix: Array
    adjusted: Array  # the number of distinct preceding words or, if it has none, of occurrences
    counts_of_counts: Array  # [r]: how many n-grams, pruned or not, have the adjusted count r


class _Order:
    """The n-grams of one length that the shards have kept so far."""

    def __init__(self, min_count: int) -> None:
        self.min_count, self.kept = min_count, bytearray()
        self.counts_of_counts = np.zeros(MOST_COUNTED + 2, np.int64)

    def keep(self, ngrams: Array, shorter: Array) -> None:
        kept, totals = np.empty(len(ngrams), _KEPT), empty_table(len(ngrams))
        first = len(self.kept) // _KEPT.itemsize
        _sum_contexts(totals, self.counts_of_counts, ngrams)
        size = _keep(kept, first, ngrams, shorter, totals, self.min_count)
        self.kept += kept[:size].view(np.uint8).data


def count_ngrams(sentences: Ragged, min_counts: Sequence[int]) -> Iterator[Counts]:
    """The counts of each order, with each sentence between ``<s>`` and ``</s>``.

    `min_counts` are the fewest occurrences of a kept bigram, trigram and so on, and may not fall.
    """
    text, orders = _padded(sentences), list(map(_Order, min_counts))
    unigrams = _unigrams(text)
    for starts in _shards(text, unigrams["occurrences"]) if orders else ():
        levels = [unigrams, *_count_shard(text, starts, unigrams, len(orders))]
        for order, shorter, ngrams in zip(orders, levels, levels[1:]):
            order.keep(ngrams, shorter)
    return _as_trie(unigrams, orders)


def _padded(sentences: Ragged) -> Array:
    """The text with its sentence marks."""
    bounds = offsets_of(sentences.lengths + 2)
    text = np.zeros(bounds[-1], np.int32)
    text[bounds[:-1]], text[bounds[1:] - 1] = START, END
    text[text == 0] = sentences.values[sentences.offsets[0] : sentences.offsets[-1]]
    return text


def _unigrams(text: Array) -> Array:
    unigrams = np.zeros(max(text.max(initial=0) + 1, len(RESERVED)), _NGRAM)
    unigrams["word"] = unigrams["number"] = words = np.arange(len(unigrams), dtype=np.int32)
    unigrams["key"] = fingerprints(Ragged.from_matrix(words[:, None]))
    frequency = np.zeros(len(words), np.int64)
    np.add.at(frequency, text, 1)  # bincount would copy the text
    unigrams["occurrences"] = frequency
    return unigrams


def _shards(text: Array, frequency: Array) -> list[Array]:
    """Where the bigrams of each shard start."""
    offsets = offsets_of(frequency * (np.arange(len(frequency)) != END))
    starts = np.empty(offsets[-1], np.int32)
    _sort_by_word(starts, text, offsets.copy())
    return np.split(starts, offsets[np.flatnonzero(np.diff(offsets // SHARD_SIZE))])


def _count_shard(text: Array, starts: Array, unigrams: Array, orders: int) -> Iterator[Array]:
    """The shard's distinct bigrams, then its trigrams, and so on."""
    occurrences, shorter = np.empty(len(starts), _OCCURRENCE), unigrams
    occurrences["start"], occurrences["ngram"] = starts + 1, text[starts + 1]
    occurrences["key"], occurrences["context"] = unigrams["key"][occurrences["ngram"]], SEED
    for _ in range(orders):
        occurrences = occurrences[: _extend(occurrences, text)]
        ngrams, numbers = np.empty(len(occurrences), _NGRAM), empty_table(len(occurrences))
        shorter = ngrams[: _count(ngrams, numbers, occurrences, shorter)]
        yield shorter


def _as_trie(unigrams: Array, orders: list[_Order]) -> Iterator[Counts]:
    """Group each order's n-grams by context. Empties `orders` as it goes, to free their memory."""
    word, predecessors = unigrams["word"].copy(), unigrams["predecessors"]
    adjusted = np.where(predecessors > 0, predecessors, unigrams["occurrences"])
    adjusted[START] = 0  # it is never predicted
    seen = np.bincount(adjusted.clip(max=MOST_COUNTED + 1), minlength=MOST_COUNTED + 2)
    fanout, total = np.array([[len(word)], [adjusted.sum()]], np.int32)
    yield Counts(fanout, total, word, np.zeros_like(word), adjusted, seen)
    keys, entry = unigrams["key"].copy(), word  # `entry` gives a kept n-gram's place in its level
    while orders:
        order = orders.pop(0)
        kept = np.frombuffer(order.kept, _KEPT)
        context = positions_in(keys, kept["context"].copy())
        fanout = np.bincount(context, minlength=len(keys)).astype(np.int32)
        total = np.zeros_like(fanout)
        total[context] = kept["total"]
        rows = stable_order(context)
        keys, word, suffix, adjusted = (
            kept[name][rows] for name in ("key", "word", "suffix", "adjusted")
        )
        yield Counts(fanout, total, word, entry[suffix], adjusted, order.counts_of_counts)
        entry = np.empty(len(rows), np.int32)
        entry[rows] = np.arange(len(rows))


@routine
def _sort_by_word(starts: Array, text: Array, buckets: Array) -> None:
    for position in range(len(text)):
        if text[position] != END:
            starts[buckets[text[position]]] = position
            buckets[text[position]] += 1


@routine
def _extend(occurrences: Array, text: Array) -> int:
    """Extend each by the word before it, or drop it if there is none. Return how many are left."""
    size = 0
    for index in range(len(occurrences)):
        prefetch(text, occurrences[min(index + _AHEAD, len(occurrences) - 1)].start - 1)
        old, new = occurrences[index], occurrences[size]
        if text[old.start] != START:
            word = text[old.start - 1]
            new.key, new.context = mix(old.key, word), mix(old.context, word)
            new.start, new.ngram = old.start - 1, old.ngram
            size += 1
    return size


@routine
def _count(ngrams: Array, numbers: Array, occurrences: Array, shorter: Array) -> int:
    """Count the distinct `ngrams`, and the predecessors of the `shorter`. Return how many.

    An occurrence's ``ngram`` changes from its suffix to itself.
    """
    size = 0
    for index in range(len(occurrences)):
        coming = occurrences[min(index + _AHEAD, len(occurrences) - 1)]
        prefetch(numbers, coming.key & (len(numbers) - 1))
        occurrence = occurrences[index]
        entry = numbers[find(numbers, occurrence.key)]
        if entry.key == 0:
            entry.key, entry.value = occurrence.key, size
            new, suffix = ngrams[size], shorter[occurrence.ngram]
            new.key, new.context = occurrence.key, occurrence.context
            new.word, new.suffix = suffix.word, occurrence.ngram
            new.occurrences = new.predecessors = 0
            suffix.predecessors += 1
            size += 1
        ngrams[entry.value].occurrences += 1
        occurrence.ngram = entry.value
    return size


@inline
def _adjusted(ngram: Record) -> int:
    return ngram.predecessors if ngram.predecessors > 0 else ngram.occurrences


@routine
def _sum_contexts(totals: Array, counts_of_counts: Array, ngrams: Array) -> None:
    for index in range(len(ngrams)):
        prefetch(totals, ngrams[min(index + _AHEAD, len(ngrams) - 1)].context & (len(totals) - 1))
        ngram = ngrams[index]
        entry = totals[find(totals, ngram.context)]
        entry.key = ngram.context
        entry.value += _adjusted(ngram)
        counts_of_counts[min(_adjusted(ngram), MOST_COUNTED + 1)] += 1


@routine
def _keep(
    kept: Array, first: int, ngrams: Array, shorter: Array, totals: Array, min_count: int
) -> int:
    """Copy the n-grams that are frequent enough, and number them from `first`. Return how many."""
    size = 0
    for ngram in ngrams:
        if ngram.occurrences >= min_count:
            copy, ngram.number = kept[size], first + size
            copy.key, copy.context, copy.word = ngram.key, ngram.context, ngram.word
            copy.suffix, copy.adjusted = shorter[ngram.suffix].number, _adjusted(ngram)
            copy.total = lookup(totals, ngram.context, 0)
            size += 1
    return size
