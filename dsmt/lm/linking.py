"""Building the levels of a trie from unsorted lists of n-grams, as an ARPA file has them.

A pruned model may list an n-gram without its context or its suffix. The trie needs both, so they
are added with the probability that backing off gives them, which changes no score.
"""

from typing import NamedTuple

import numpy as np

from dsmt.core.compile import routine
from dsmt.core.hashing import fingerprint_of, index_of, lookup
from dsmt.core.machine import prefetch
from dsmt.core.ragged import Array, stable_order
from dsmt.lm.trie import ABSENT, Level, Ngrams

_AHEAD = 16  # how many keys ahead to prefetch


class _Linked(NamedTuple):
    """N-grams with the rows, in the order below, of their contexts and suffixes."""

    word: Array
    context: Array
    suffix: Array
    score: Array  # NaN if the n-gram was added
    backoff: Array


def first_repeat(words: Array) -> int | None:
    """A row of `words` that repeats an earlier one, if there is any."""
    keys = _keys(words, 0, words.shape[1])
    ordered = np.sort(keys)
    repeated = ordered[1:][ordered[1:] == ordered[:-1]]
    return int(np.flatnonzero(keys == repeated[0])[1]) if len(repeated) else None


def link(orders: list[Ngrams]) -> list[Level]:
    """The trie of distinct n-grams, all of whose words must be unigrams. Empties `orders`."""
    linked = []
    while len(orders) > 1:
        ngrams = orders.pop()
        orders[-1], context, suffix = _with_parts_of(ngrams.words, orders[-1])
        word = ngrams.words[:, -1].copy()
        linked.append(_Linked(word, context, suffix, ngrams.score, ngrams.backoff))

    # `entry` maps the rows of the order below to the entries of its level.
    unigrams = orders.pop()
    entry = unigrams.words[:, 0]
    levels, backoff = [_unigram_level(unigrams)], np.zeros(entry.max() + 1, np.float32)
    backoff[entry] = unigrams.backoff
    while linked:
        rows = linked.pop()
        context, suffix = entry[rows.context], entry[rows.suffix]
        added = np.flatnonzero(np.isnan(rows.score))
        rows.score[added] = backoff[context[added]] + levels[-1].score[suffix[added]]
        order = stable_order(context)
        fanout = np.bincount(context, minlength=len(backoff)).astype(np.int32)
        levels.append(Level(fanout, backoff, rows.word[order], suffix[order], rows.score[order]))
        entry, backoff = np.empty(len(order), np.int32), rows.backoff[order]
        entry[order] = np.arange(len(order))
    return levels


def positions_in(distinct: Array, keys: Array) -> Array:
    """Where each of `keys` is among some `distinct` fingerprints; -1 if it is not."""
    rows = np.empty(len(keys), np.int32)
    _look_up(index_of(distinct), keys, rows)
    return rows


def _unigram_level(unigrams: Ngrams) -> Level:
    ids = unigrams.words[:, 0]
    size = ids.max() + 1
    word, score = np.full(size, ABSENT, np.int32), np.zeros(size, np.float32)
    word[ids], score[ids] = ids, unigrams.score
    fanout, backoff = np.array([size], np.int32), np.zeros(1, np.float32)
    return Level(fanout, backoff, word, np.zeros(size, np.int32), score)


def _with_parts_of(words: Array, shorter: Ngrams) -> tuple[Ngrams, Array, Array]:
    """`shorter` with every context and suffix of `words`, and the row in it of each."""
    length = shorter.words.shape[1]
    keys = np.concatenate([_keys(words, 0, length), _keys(words, 1, length + 1)])
    rows = positions_in(_keys(shorter.words, 0, length), keys)
    missing = np.flatnonzero(rows < 0)
    _, first, number = np.unique(keys[missing], return_index=True, return_inverse=True)
    rows[missing] = len(shorter.score) + number
    start, owner = np.divmod(missing[first, None], len(words))
    completed = Ngrams(
        np.concatenate([shorter.words, words[owner, start + np.arange(length)]]),
        np.pad(shorter.score, (0, len(first)), constant_values=np.nan),
        np.pad(shorter.backoff, (0, len(first))),
    )
    return completed, rows[: len(words)], rows[len(words) :]


def _keys(words: Array, start: int, stop: int) -> Array:
    """The fingerprint of each row of ``words[:, start:stop]``."""
    keys = np.empty(len(words), np.int64)
    _fill_keys(words, start, stop, keys)
    return keys


@routine
def _fill_keys(words: Array, start: int, stop: int, keys: Array) -> None:
    for row in range(len(keys)):
        keys[row] = fingerprint_of(words[row], start, stop)


@routine
def _look_up(table: Array, keys: Array, rows: Array) -> None:
    for index in range(len(keys)):
        prefetch(table, keys[min(index + _AHEAD, len(keys) - 1)] & (len(table) - 1))
        rows[index] = lookup(table, keys[index], -1)
