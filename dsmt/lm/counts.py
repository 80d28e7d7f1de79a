"""Counting the n-grams of a text, order by order, in linear time.

This is a radix sort from the last word to the first. Take the sorted occurrences of (n - 1)-grams
and distribute them into buckets by the preceding word. The result is the sorted occurrences of
n-grams, each with a pointer to its suffix. Equal n-grams are then adjacent, and their contexts come
in the order of the (n - 1)-grams, so no hashing or searching is needed.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from dsmt.core.compile import routine
from dsmt.core.machine import prefetch
from dsmt.core.ragged import Array, Ragged, offsets_of
from dsmt.text.vocabulary import END, RESERVED, START

# Where an n-gram starts in the text, and its number. Read as an int64, it sorts by number.
_OCCURRENCE = np.dtype([("position", "<i4"), ("ngram", "<i4")])
_LOOK_AHEAD = 24  # how many occurrences ahead to prefetch


class Counts(NamedTuple):
    """One level of the trie of `dsmt.lm.trie`, before smoothing. All are int32."""

    fanout: Array
    word: Array
    suffix: Array
    occurrences: Array
    predecessors: Array  # the continuation count: distinct preceding words; 0 at the highest order


def count_ngrams(sentences: Ragged, order: int) -> Iterator[Counts]:
    """The counts of orders 1 to `order`, with each sentence between ``<s>`` and ``</s>``."""
    text, bounds = _padded(sentences)
    frequency = np.bincount(text, minlength=len(RESERVED))
    counts = _unigrams(frequency)
    occurrences = _sorted_by_word(text)
    for length in range(1, order):
        # From here `frequency` counts the words that start an n-gram longer than `length`.
        last_starts = (bounds[1:] - length)[np.diff(bounds) >= length]
        frequency -= np.bincount(text[last_starts], minlength=len(frequency))
        occurrences = _extended(text, occurrences, offsets_of(frequency))
        longer = _grouped(occurrences, counts)
        yield counts
        counts = longer
    del text, occurrences
    yield counts


def _padded(sentences: Ragged) -> tuple[Array, Array]:
    """The text with its sentence marks, and the offset of each sentence in it."""
    bounds = offsets_of(sentences.lengths + 2)
    text = np.zeros(bounds[-1], np.int32)
    text[bounds[:-1]], text[bounds[1:] - 1] = START, END
    text[text == 0] = sentences.values[sentences.offsets[0] : sentences.offsets[-1]]
    return text, bounds


def _unigrams(frequency: Array) -> Counts:
    size = len(frequency)
    suffix, predecessors = np.zeros((2, size), np.int32)
    words = np.arange(size, dtype=np.int32)
    return Counts(
        np.array([size], np.int32), words, suffix, frequency.astype(np.int32), predecessors
    )


def _sorted_by_word(text: Array) -> Array:
    occurrences = np.empty(len(text), _OCCURRENCE)
    occurrences["position"], occurrences["ngram"] = np.arange(len(text), dtype=np.int32), text
    occurrences.view("<i8").sort()
    return occurrences


def _extended(text: Array, occurrences: Array, buckets: Array) -> Array:
    """The occurrences one word longer, in sorted order. Their `ngram` is still the suffix."""
    longer = np.empty(buckets[-1], _OCCURRENCE)
    _deal(text, occurrences, buckets, longer)
    return longer


def _grouped(occurrences: Array, shorter: Counts) -> Counts:
    """Number and count the distinct n-grams. Also fills in `shorter.predecessors`."""
    fanout = np.empty(len(shorter.word), np.int32)
    suffix, frequency = np.empty(len(occurrences), np.int32), np.zeros(len(occurrences), np.int32)
    size = _number_runs(occurrences, shorter, fanout, suffix, frequency)
    word, predecessors = np.empty(size, np.int32), np.zeros(size, np.int32)
    counts = Counts(fanout, word, suffix[:size], frequency[:size], predecessors)
    _visit_suffixes(counts, shorter)
    return counts


@routine
def _deal(text: Array, occurrences: Array, buckets: Array, longer: Array) -> None:
    for index in range(len(occurrences)):
        prefetch(text, occurrences[min(index + _LOOK_AHEAD, len(occurrences) - 1)].position - 1)
        position = occurrences[index].position
        if text[position] != START:
            word = text[position - 1]
            occurrence = longer[buckets[word]]
            occurrence.position = position - 1
            occurrence.ngram = occurrences[index].ngram
            buckets[word] += 1


@routine
def _number_runs(
    occurrences: Array, shorter: Counts, fanout: Array, suffix: Array, frequency: Array
) -> int:
    """Number the runs with equal context and suffix: the distinct n-grams. Return their count."""
    first, size = 0, 0
    for context in range(len(fanout)):
        stop = first + (shorter.occurrences[context] if shorter.word[context] != END else 0)
        size_before, previous = size, -1
        for index in range(first, stop):
            occurrence = occurrences[index]
            size += occurrence.ngram != previous
            suffix[size - 1] = previous = occurrence.ngram
            frequency[size - 1] += 1
            occurrence.ngram = size - 1
        fanout[context] = size - size_before
        first = stop
    return size


@routine
def _visit_suffixes(counts: Counts, shorter: Counts) -> None:
    for ngram in range(len(counts.suffix)):
        suffix = counts.suffix[ngram]
        counts.word[ngram] = shorter.word[suffix]
        shorter.predecessors[suffix] += 1
