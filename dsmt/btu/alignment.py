"""A sentence pair's word alignment, indexed for testing which spans are consistent with it."""

from typing import NamedTuple

import numpy as np

from dsmt.align.links import MAX_SENTENCE_LENGTH
from dsmt.core.compile import inline
from dsmt.core.ragged import Array, Record

SPAN = np.dtype([("start", np.int64), ("stop", np.int64)])
NO_START, NO_STOP = MAX_SENTENCE_LENGTH + 1, 0  # the empty span, which any union replaces


class Alignment(NamedTuple):
    """Arrays that `load_links` refills for each sentence pair."""

    of_source: Array  # SPAN [source word]: the smallest target span that holds all its links
    of_target: Array  # SPAN [target word]: the smallest source span that holds all its links
    first_link: Array  # int64 [source word + 1]: how many links earlier words have
    before: Array  # SPAN [target position]: the source span translated just before this position
    after: Array  # SPAN [target position]: the source span translated just after it

    @classmethod
    def empty(cls) -> Alignment:
        spans = np.empty((4, MAX_SENTENCE_LENGTH + 1), SPAN)
        return cls(spans[0], spans[1], np.empty(MAX_SENTENCE_LENGTH + 1, np.int64), *spans[2:])


@inline
def load_links(alignment: Alignment, links: Array, source_length: int, target_length: int) -> None:
    for word in range(max(source_length, target_length) + 1):
        set_span(alignment.of_source[word], NO_START, NO_STOP)
        set_span(alignment.of_target[word], NO_START, NO_STOP)
        alignment.first_link[word] = 0
    for link in links:
        _include(alignment.of_source[link.source], link.target)
        _include(alignment.of_target[link.target], link.source)
        alignment.first_link[link.source + 1] += 1
    for word in range(source_length):
        alignment.first_link[word + 1] += alignment.first_link[word]


@inline
def is_linked(span: Record) -> bool:
    return span.stop != NO_STOP


@inline
def all_within(spans: Array, first: int, last: int, start: int, stop: int) -> bool:
    """Whether the words ``first:last`` of one side link only to ``start:stop`` of the other."""
    word = first
    while word < last and spans[word].start >= start and spans[word].stop <= stop:
        word += 1
    return word >= last


@inline
def set_span(span: Record, start: int, stop: int) -> None:
    span.start, span.stop = start, stop


@inline
def _include(span: Record, word: int) -> None:
    span.start, span.stop = min(span.start, word), max(span.stop, word + 1)
