"""What corrections have added to a model, which itself never changes.

An overlay has arrays that only grow, and hash tables. A *change* has the same form: the rows to
append, and in the place of each table the records to write in it. So a change is computed without
touching the model, is written to disk, and only then takes effect, all at once.
"""

import json
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from dsmt.align.links import LINK
from dsmt.core.growing import appended
from dsmt.core.hashing import empty_table
from dsmt.core.ragged import Array, Ragged
from dsmt.core.records import COUNT, get_records, put_records
from dsmt.features.weights import WEIGHT
from dsmt.model.memory import ENTRY
from dsmt.model.model import Model
from dsmt.text.views import Views

LONGEST = 7  # words on a side of a phrase pair
RECENT = 6  # translations that are remembered for a source phrase
PAIR = np.dtype([*ENTRY.descr, ("id", np.int64), ("pattern", np.int64), ("spelling", np.int64)])
CACHED = np.dtype([("key", np.int64), ("count", np.float32), ("weight", np.float32)])
# `first` and `size` say where a phrase's words stand in the corrections.
SIDE = np.dtype(
    [
        ("key", np.int64),
        ("units", np.int64, RECENT),  # their keys, the latest first
        ("count", np.float32),
        ("first", np.int32),
        ("size", np.int64),
    ]
)
UNIT = np.dtype(
    [
        ("key", np.int64),
        ("links", np.int64),  # bit LONGEST * i + j links source word i to target word j
        ("count", np.float32),
        ("scores", np.float32, 4),  # as in a table; p(target|source) is left to be computed
        ("first", np.int32),
        ("size", np.int32),
        ("ways", np.uint16, 2),  # its orientations when it was last seen
    ]
)


class Pairs(NamedTuple):
    """The corrections, in order. As `Entries`, they are a memory."""

    entries: Array = np.empty(0, PAIR)
    sources: Ragged = Ragged.from_rows([], np.uint8)  # UTF-8
    targets: Ragged = Ragged.from_rows([], np.uint8)  # as a memory would store them
    typed: Ragged = Ragged.from_rows([], np.uint8)  # and as they were given, if that differs
    source_words: Ragged = Ragged.from_rows([])  # none if the pair could not be counted
    target_words: Ragged = Ragged.from_rows([])
    links: Ragged = Ragged.from_rows([], LINK)

    def with_pattern(self, pattern: int) -> Array:
        rows = np.flatnonzero(self.entries["pattern"] == pattern)[::-1]
        if len(rows) > 1:  # only the latest correction of a source is in force
            rows = rows[np.unique(self.entries["key"][rows], return_index=True)[1]]
        return rows

    def source(self, row: int) -> str:
        return self.sources.row(row).tobytes().decode()

    def target(self, row: int) -> str:
        return self.targets.row(row).tobytes().decode()

    def links_of(self, row: int) -> Array:
        return self.links.row(row)


class Growth(NamedTuple):
    pairs: Pairs
    source_words: Array  # see `packed_words`
    target_words: Array
    views: Views  # of those words


class Tables(NamedTuple):
    weights: Array  # WEIGHT: all the sparse weights, the model's own too
    squares: Array  # COUNT: AdaGrad's sum for each weight
    counts: Array  # COUNT: of word links for the aligner, of target phrases, and of witnesses
    cached: Array  # CACHED: the n-grams and links of `caches`
    sides: Array  # SIDE
    units: Array  # UNIT


class Latest(NamedTuple):
    """What each change replaces."""

    filled: Array  # the number of keys in each of the `Tables`
    dense: Array
    dense_squares: Array
    gain: Array  # the state of the learner's gain
    cache_lm: Array  # its `caches.Standing`, or nothing at first


class Overlay(NamedTuple):
    growth: Growth
    tables: Tables
    latest: Latest

    @classmethod
    def empty(cls, model: Model) -> Overlay:
        (dense, sparse), no_text = model.parts.weights, np.empty(0, np.uint8)
        views = Views(*(side[:0] for side in model.parts.generative.views))
        tables = (empty_table(0, kind) for kind in (COUNT, COUNT, CACHED, SIDE, UNIT))
        filled = np.zeros(len(Tables._fields), np.int64)
        filled[0] = model.parts.weight_names.size
        return cls(
            Growth(Pairs(), no_text, no_text, views),
            Tables(sparse.view(WEIGHT), *tables),
            Latest(filled, dense, np.zeros(len(dense)), np.empty(0), np.empty(0)),
        )

    @property
    def last(self) -> int:
        """The id of its latest correction."""
        return int(self.growth.pairs.entries["id"][-1:].sum())

    def filled_by(self, records: Tables) -> Array:
        """How many keys each table will have with some distinct `records`."""
        old = (get_records(table, each["key"])["key"] for table, each in zip(self.tables, records))
        return self.latest.filled + [np.count_nonzero(keys == 0) for keys in old]

    def with_changes(self, changes: Sequence[Overlay]) -> Overlay:
        """The overlay after some changes. Its tables are written in place while they have room."""
        latest, records = changes[-1].latest, _joined([each.tables for each in changes])
        tables = Tables(*map(put_records, self.tables, records, latest.filled.tolist()))
        return Overlay(_joined([self.growth, *(each.growth for each in changes)]), tables, latest)

    def to_bytes(self) -> bytes:
        arrays = list(_arrays(self))
        lengths = np.array(list(map(len, arrays)), "<i8")
        return b"".join(np.ascontiguousarray(each).tobytes() for each in [lengths, *arrays])

    def change_from(self, data: bytes) -> Overlay:
        """Read what `to_bytes` wrote of a change to this overlay."""
        models, buffer, arrays = list(_arrays(self)), bytearray(data), []
        done = 8 * len(models)
        for like, length in zip(models, np.frombuffer(data, "<i8", len(models)).tolist()):
            arrays.append(np.ndarray((length, *like.shape[1:]), like.dtype, buffer, done))
            done += arrays[-1].nbytes
        return _rebuilt(self, iter(arrays))


def packed_words(words: Sequence[str]) -> Array:
    """Bytes that can be joined to others of their kind."""
    return np.frombuffer(
        bytearray("".join(f",{json.dumps(word)}" for word in words), "ascii"), np.uint8
    )


def unpacked_words(data: Array) -> list[str]:
    return list(json.loads(b"[" + data[1:].tobytes() + b"]"))


def _arrays(value: Any) -> Iterator[Array]:
    for part in value:
        yield from _arrays(part) if isinstance(part, tuple) else [part]


def _rebuilt(like: Any, arrays: Iterator[Array]) -> Any:
    parts = (_rebuilt(part, arrays) if isinstance(part, tuple) else next(arrays) for part in like)
    return like._make(parts)


def _joined(values: Sequence[Any]) -> Any:
    """Tuples of one form, with each array concatenated."""
    if isinstance(values[0], Ragged):
        ends = np.cumsum([len(each.values) for each in values])
        offsets = (each.offsets[1:] + end for each, end in zip(values[1:], ends))
        return Ragged(
            _joined([each.values for each in values]), appended(values[0].offsets, *offsets)
        )
    if isinstance(values[0], tuple):
        return values[0]._make(map(_joined, zip(*values)))  # type: ignore[attr-defined]
    return appended(*values)
