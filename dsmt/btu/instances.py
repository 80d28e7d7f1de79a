"""Instances: single occurrences of units in the bitext, which an extractor passes on for counting.

An instance holds no words, only fingerprints (64-bit hashes) of its two sides and its position in
the bitext. Only the extractor interprets the position, so the code for counting and estimation is
the same for phrase pairs, rules and blocks.
"""

from collections.abc import Collection, Iterator
from typing import NamedTuple, Protocol

import numpy as np

from dsmt.align.links import LINK, MAX_SENTENCE_LENGTH
from dsmt.core.errors import DsmtError
from dsmt.core.parallel import chunks
from dsmt.core.ragged import Array, Ragged

MAX_FOLD = np.iinfo(np.int16).max
HeldOut = Collection[int]  # the folds that are not counted


def instance_type(origin: np.dtype) -> np.dtype:
    fields = [
        ("source", np.int64),  # the fingerprint of each side
        ("target", np.int64),  # once sorted: its number if it recurs, or else a negative one
        ("origin", origin),  # where the extractor found it
        ("alignment", np.uint16),  # a hash of the word alignment inside the unit
        ("fold", np.int16),
        ("entering", np.uint8),  # its orientations
        ("leaving", np.uint8),
        ("reserve", np.bool_),  # a fallback, counted only if its source has no ordinary instance
        ("prunable", np.bool_),  # its unit is left out if it is rare
    ]
    return np.dtype(fields, align=True)


class Bitext(NamedTuple):
    source: Ragged
    target: Ragged
    links: Ragged
    folds: Array  # int32 [pair]


class Units(NamedTuple):
    """Units with their words and links. Negative symbols are gaps."""

    sources: Ragged
    targets: Ragged
    links: Ragged


class Extractor(Protocol):
    bitext: Bitext
    instance: np.dtype  # an `instance_type`

    def instances(self, pairs: range) -> Array:
        """The instances in some sentence pairs."""

    def spell(self, origins: Array) -> Units:
        """The words and links of some instances."""

    def source_sides(self, sentences: Ragged) -> Array:
        """The fingerprint of everything in `sentences` that could be a source side."""


def checked_bitext(source: Ragged, target: Ragged, links: Ragged, folds: Array) -> Bitext:
    """A bitext with the bounds checked that the compiled code relies on."""
    if not source.size == target.size == links.size == len(folds):
        raise DsmtError(
            f"There are {source.size:,} source sentences, {target.size:,} target sentences, "
            f"{links.size:,} rows of links and {len(folds):,} folds. Each pair needs one of each."
        )
    if np.abs(folds).max(initial=0) > MAX_FOLD:
        raise DsmtError(f"Folds cannot be numbered beyond {MAX_FOLD:,}.")
    if links.values.dtype != LINK:
        raise DsmtError("Links must be an array of dsmt.align.links.LINK.")
    if min(source.values.min(initial=0), target.values.min(initial=0)) < 0:
        raise DsmtError("Word ids cannot be negative.")
    for pairs, problem in _faults(source, target, links):
        if len(pairs):
            raise DsmtError(f"Sentence pair {pairs[0] + 1:,} {problem}")
    source, target = (side.with_values(_int32(side.values)) for side in (source, target))
    return Bitext(source, target, links, _int32(folds))


def _int32(values: Array) -> Array:
    """Convert to the one array type that the kernels are compiled for."""
    return np.require(values, np.int32, ["C_CONTIGUOUS", "WRITEABLE"])


def _faults(source: Ragged, target: Ragged, links: Ragged) -> Iterator[tuple[Array, str]]:
    source_lengths, target_lengths, sizes = source.lengths, target.lengths, links.lengths
    too_long = (np.maximum(source_lengths, target_lengths) > MAX_SENTENCE_LENGTH) & (sizes > 0)
    yield np.flatnonzero(too_long), f"has links and over {MAX_SENTENCE_LENGTH} words. Leave it out."
    for chunk in chunks(links.size, 50_000):
        pair = np.repeat(np.arange(chunk.start, chunk.stop), sizes[chunk.start : chunk.stop])
        link = links.values[links.offsets[chunk.start] : links.offsets[chunk.stop]]
        beyond = (link["source"] >= source_lengths[pair]) | (link["target"] >= target_lengths[pair])
        yield (
            pair[beyond],
            "has a link past the end of a sentence. Links count from 0, source first.",
        )
        backwards = (link["source"][1:] < link["source"][:-1]) & (pair[1:] == pair[:-1])
        yield pair[1:][backwards], "has links out of order. Sort them by source position."
