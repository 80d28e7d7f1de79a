"""What a model's table says of a word or a phrase."""

from typing import NamedTuple

import numpy as np

from dsmt.btu.table import find_source
from dsmt.core.hashing import fingerprints
from dsmt.model.model import Model
from dsmt.model.translation import spell

_SENSES = 6  # shown of an entry


class Sense(NamedTuple):
    target: str
    extracted: float  # how often
    share: float  # of all the times that the source was extracted


class Entry(NamedTuple):
    source: str
    total: int  # of its translations in the table
    senses: list[Sense]  # the most frequent of them


def look_up(model: Model, phrase: str) -> Entry:
    parts, table = model.parts, model.parts.generative.table
    key = fingerprints(parts.source.vocabulary.encode([parts.source.words(phrase)]))[0]
    source = find_source(table.index, key)
    return _entry(model, source) if source >= 0 else Entry(phrase, 0, [])


def most_ambiguous(model: Model, words: int) -> list[Entry]:
    """The words that are most often translated otherwise than by their commonest translation."""
    table = model.parts.generative.table
    if not len(table.counts):
        return []
    firsts = table.first_unit[:-1]
    others = np.add.reduceat(table.counts, firsts) - np.maximum.reduceat(table.counts, firsts)
    single = np.flatnonzero(table.sources.lengths == 1)
    rows = single[np.argsort(-others[single], kind="stable")[:words]]
    return [_entry(model, row) for row in rows.tolist()]


def _entry(model: Model, source: int) -> Entry:
    table = model.parts.generative.table
    first, stop = table.first_unit[source : source + 2].tolist()
    counts = table.counts[first:stop].tolist()
    senses = [
        Sense(spell(model.parts.target, table.targets.row(unit)), count, count / (sum(counts) or 1))
        for unit, count in zip(range(first, stop), counts[:_SENSES])
    ]
    return Entry(spell(model.parts.source, table.sources.row(source)), stop - first, senses)
