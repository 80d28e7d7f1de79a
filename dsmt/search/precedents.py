"""Features that ask how the most similar sentences of the training text were translated.

A table pools all its text, and forgets which choices went together. The *precedents* of a sentence,
its nearest matches, remember (compare Koehn and Senellart 2010). Each counts with the
square of its similarity, and an option has a feature for each of `PRECEDENT_FEATURES`:

pair      its source words, if one precedent has both its sides
words     its target words that a precedent has
bigrams   likewise
conflict  minus its target words that are not in the precedents which have its source
"""

from typing import NamedTuple

import numpy as np

from dsmt.core.compile import inline, wide
from dsmt.core.hashing import SEED, find, mix
from dsmt.core.ragged import Array
from dsmt.core.rows import row_of
from dsmt.search.options import FIRST_OPTION, Options
from dsmt.search.similar import IndexScratch, Neighbours, Precedents, clear, find_nearest

_PAIR, _WORDS, _BIGRAMS, _CONFLICT = range(4)
_EACH, _POSTINGS, _CANDIDATES = 5, 1300, 20
_COUNT = 2 * _EACH  # from the training text, and from corrections
_LONGEST = 63  # the words of a precedent that are read, so that its positions fit in an integer
_DOUBT = 0.3  # a pseudo-count against a conflict


class PrecedentScratch(NamedTuple):
    index: IndexScratch  # type: ignore[assignment]
    found: Neighbours
    # Bit sets of where a word stands in each precedent. Row 0 of the targets' is empty.
    of_source: Array  # [position in the sentence, precedent]
    of_target: Array  # [the word's value in the index's table, precedent]
    runs: Array  # [precedent]: where the option's words so far end
    relevance: Array  # [precedent]

    @classmethod
    def empty(cls, length: int) -> PrecedentScratch:
        return cls(
            IndexScratch.empty(length, _POSTINGS, _CANDIDATES),
            Neighbours(np.empty(_COUNT, np.int64), np.empty(_COUNT)),
            np.empty((length, _COUNT), np.int64),
            np.empty((1 + _COUNT * _LONGEST, _COUNT), np.int64),
            np.empty(_COUNT, np.int64),
            np.empty(_COUNT),
        )


@inline
def compare_with_precedents(
    options: Options, both: tuple[Precedents, Precedents], words: Array, scratch: PrecedentScratch
) -> None:
    """Fill in ``options.precedents``."""
    trained = _find(both[0], words, scratch, 0)
    count = trained + _find(both[1], words, scratch, trained)
    clear(scratch.index.table)
    scratch.of_target[0, :], rows = 0, 1
    for number in range(count):
        precedents = both[0] if number < trained else both[1]
        rows = _locate_words(precedents, words, scratch, number, rows)
        scratch.found.similarities[number] **= 2
    for option in range(FIRST_OPTION, len(options.records)):
        record, values = options.records[option], options.precedents[option]
        target = options.sides.values[record.first : record.end]
        _compare(values, scratch, count, wide(record.start), wide(record.stop), target)


@inline
def _find(precedents: Precedents, words: Array, scratch: PrecedentScratch, first: int) -> int:
    if len(precedents.targets.values) == 0:
        return 0
    rows, similarities = scratch.found
    found = Neighbours(rows[first : first + _EACH], similarities[first : first + _EACH])
    return find_nearest(found, precedents.index, words, scratch.index)


@inline
def _locate_words(
    precedents: Precedents, words: Array, scratch: PrecedentScratch, number: int, rows: int
) -> int:
    """Fill in one precedent's bit sets. `rows` counts those of the targets, before and after."""
    table, row = scratch.index.table, scratch.found.rows[number]
    source = row_of(precedents.index.sentences, row)[:_LONGEST]
    for position in range(len(words)):
        places = 0
        for place in range(len(source)):
            places |= wide(source[place] == words[position]) << place
        scratch.of_source[position, number] = places
    target = row_of(precedents.targets, row)[:_LONGEST]
    for place in range(len(target)):
        entry = table[find(table, mix(SEED, target[place]))]
        if entry.key == 0:
            entry.key, entry.value = mix(SEED, target[place]), rows
            scratch.of_target[rows, :] = 0
            rows += 1
        scratch.of_target[entry.value, number] |= 1 << place
    return rows


@inline
def _compare(
    values: Array, scratch: PrecedentScratch, count: int, start: int, stop: int, target: Array
) -> None:
    table, weights, runs, total = (
        scratch.index.table,
        scratch.found.similarities,
        scratch.runs,
        _DOUBT,
    )
    for number in range(count):
        run, shared = -1, 0
        for position in range(start, stop):
            places = scratch.of_source[position, number]
            run, shared = places & (run << 1 if position > start else run), shared + (places != 0)
        runs[number], scratch.relevance[number] = (
            -wide(run != 0),
            weights[number] * shared / (stop - start),
        )
        total += scratch.relevance[number]
    for feature in range(len(values)):
        values[feature] = 0.0
    before = 0
    for position in range(len(target)):
        row, word, bigram = wide(table[find(table, mix(SEED, target[position]))].value), 0.0, 0.0
        for number in range(count):
            places = scratch.of_target[row, number]
            runs[number] = places & (runs[number] << 1 if position else runs[number])
            word = max(word, weights[number] * (places != 0))
            bigram = max(
                bigram, weights[number] * (places & scratch.of_target[before, number] << 1 != 0)
            )
            values[_CONFLICT] -= (places == 0) * scratch.relevance[number] / total
        values[_WORDS], values[_BIGRAMS], before = (
            values[_WORDS] + word,
            values[_BIGRAMS] + bigram,
            row,
        )
    for number in range(count):
        values[_PAIR] = max(values[_PAIR], (runs[number] != 0) * weights[number] * (stop - start))
