"""Several language models side by side, each over its own stream of tokens.

A stream has one token for each target word. For a word or class LM, the token is a view of the
word, such as its class. For a bilingual LM (Niehues et al. 2011), it is the target word together
with the source words aligned to it.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from pydantic import Field

from dsmt.core.compile import inline, routine, wide
from dsmt.core.hashing import SEED, index_of, lookup, mix
from dsmt.core.ragged import Array, Ragged, Record, offsets_of
from dsmt.core.rows import row_of
from dsmt.core.settings import Settings
from dsmt.lm.automaton import CELL, MAX_ORDER
from dsmt.text.views import Views
from dsmt.text.vocabulary import RESERVED, UNKNOWN

NO_VIEW = -1
STREAM = np.dtype([("base", np.int64), ("target_view", np.int32), ("source_view", np.int32)])
_FIRST_TOKEN = len(RESERVED)


class LanguageModelSettings(Settings):
    order: int = Field(5, ge=1, le=MAX_ORDER)
    min_count: int = Field(1, ge=1)  # prune rarer n-grams,
    prune_from: int = Field(3, ge=2)  # if they have at least so many words
    target: str = "word"  # the view of target words
    source: str | None = None  # the view of aligned source words, for a bilingual LM
    unseen_above: float | None = Field(None, ge=0, le=1)  # see `pipeline.scarcity.needed_lms`


class Ensemble(NamedTuple):
    cells: Array  # the automata, end to end
    streams: Array  # STREAM for each LM; `base` is its offset in `cells`
    bilingual: Array  # ENTRY: fingerprint of a bilingual token -> its number


def streams_of(settings: Sequence[LanguageModelSettings], views: Sequence[str]) -> Array:
    return np.array(
        [
            (0, views.index(lm.target), views.index(lm.source) if lm.source else NO_VIEW)
            for lm in settings
        ],
        STREAM,
    )


def assemble(automata: Sequence[Array], streams: Array, bilingual: Array) -> Ensemble:
    streams = streams.copy()
    streams["base"] = offsets_of([len(cells) for cells in automata])[:-1]
    return Ensemble(np.concatenate([np.empty(0, CELL), *automata]), streams, bilingual)


def automaton_of(lms: Ensemble, lm: int) -> Array:
    bounds = [*lms.streams["base"], len(lms.cells)]
    return lms.cells[bounds[lm] : bounds[lm + 1]]


def corpus_tokens(
    streams: Array, views: Views, source: Ragged, target: Ragged, links: Ragged
) -> tuple[list[Ragged], Array]:
    """Each stream's tokens for a linked bitext, and the table that numbers the bilingual ones."""
    tokens, known = [], np.empty(0, np.int64)
    for lm, stream in enumerate(streams):
        if stream["source_view"] == NO_VIEW:
            values = views.target[target.values, stream["target_view"]]
        else:
            keys = np.empty(len(target.values), np.int64)
            _fill_bilingual_keys(keys, streams, lm, views, source, target, links)
            distinct, values = np.unique(keys, return_inverse=True)
            values += _FIRST_TOKEN + len(known)
            known = np.concatenate([known, distinct])
        tokens.append(target.with_values(values.astype(np.int32)))
    return tokens, index_of(known)


@inline
def token_of(
    lms: Ensemble, lm: int, views: Views, source: Array, word: int, position: int, links: Array
) -> int:
    """The token of `word`, at `position` of a unit with the words `source` and the `links`."""
    stream = lms.streams[lm]
    word = word if word < len(views.target) else UNKNOWN  # an out-of-vocabulary word
    if stream.source_view == NO_VIEW:
        return views.target[word, stream.target_view]
    key = _bilingual_key(stream, lm, views, source, word, position, links)
    return _FIRST_TOKEN + lookup(lms.bilingual, key, UNKNOWN - _FIRST_TOKEN)


@inline
def _bilingual_key(
    stream: Record, lm: int, views: Views, source: Array, word: int, position: int, links: Array
) -> int:
    key = mix(mix(SEED, lm), views.target[word, stream.target_view])
    for link in range(len(links)):
        if links[link].target == position:
            key = mix(key, views.source[source[links[link].source], stream.source_view])
    return key


@routine
def _fill_bilingual_keys(
    keys: Array,
    streams: Array,
    lm: int,
    views: Views,
    source: Ragged,
    target: Ragged,
    links: Ragged,
) -> None:
    for pair in range(len(target.offsets) - 1):
        words = row_of(source, pair)
        pair_links = row_of(links, pair)
        first = target.offsets[pair]
        for at in range(first, target.offsets[pair + 1]):
            word = wide(target.values[at])
            keys[at] = _bilingual_key(streams[lm], lm, views, words, word, at - first, pair_links)
