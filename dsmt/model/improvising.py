"""The options that are improvised for a typed prefix, in case the table cannot produce it.

Each translates one source word as a few typed words, one of which is linked to it, or as none. It
is scored by the aligner's lexicon. `search.prefix` says how the search uses them.
"""

from typing import NamedTuple

import numpy as np

from dsmt.core.ragged import Array
from dsmt.model.encoding import Reading
from dsmt.model.model import Model
from dsmt.search.prefix import IMPROVISATION, LONGEST_IMPROVISED
from dsmt.text.tokens import Kind, Token

_SOURCES, _LIKELY_SOURCES = 12, 3  # for a typed word: improvised alone, and with its neighbours
# In nats of every probability. An improvised option is dearer than its words' probabilities say.
_SURCHARGE, _DROPPING, _INSERTING, _MISPLACED_LITERAL = 0.3, -0.5, 0.8, 20.0
_WEIGHT, _UNLINKED_WEIGHT, _SMOOTHING = 0.25, 0.25, 3.0
_UNATTESTED = -8.0  # the log probability of any link, in a model without a lexicon


class Costs(NamedTuple):
    """The scores that improvised options are made of."""

    links: Array  # [source word, typed word]
    dropped: Array  # [source word]
    inserted: Array  # [typed word]

    @classmethod
    def of(cls, model: Model, reading: Reading, words: list[str], tokens: list[Token]) -> Costs:
        """The first of the typed `words` have `tokens`; the others are guesses at the last."""
        source = reading.seen
        links = np.full((len(source), len(words)), _UNATTESTED)
        dropped, inserted = np.full(len(source), _UNATTESTED), np.full(len(words), _UNATTESTED)
        if model.aligner:
            cells, empty, rarity = model.aligner.lifts(source, words, _SMOOTHING)
            both = cells.forward / rarity[1] * cells.backward / rarity[0][:, None]
            links = np.log(both.clip(1e-30, 1)) / 2
            dropped, inserted = (np.log(each / rare) for each, rare in zip(empty, rarity))
        is_literal = np.array(
            [reading.segment.tokens[i].kind != Kind.WORD for i in reading.origins]
        )
        is_typed_literal = np.zeros(len(words), bool)
        is_typed_literal[: len(tokens)] = [each.kind != Kind.WORD for each in tokens]
        misplaced = _MISPLACED_LITERAL * (is_literal & (not model.parts.source.tokenized))
        return cls(
            model.nat * (_WEIGHT * links - _SURCHARGE - np.outer(misplaced, ~is_typed_literal)),
            model.nat * (_UNLINKED_WEIGHT * dropped - _DROPPING - misplaced),
            model.nat * (_UNLINKED_WEIGHT * inserted - _INSERTING),
        )

    def improvisations(self, ids: Array, length: int, lasts: list[int]) -> Array:
        """For the first `length` typed words, which any of the words `lasts` may follow."""
        places = _windows(length, lasts)
        is_word = places >= 0
        # [source word, window, the linked word of the window]
        gains = np.where(is_word, (self.links - self.inserted)[:, places], -np.inf)
        scores = gains.max(axis=2) + (self.inserted[places] * is_word).sum(axis=1)
        ranks = np.argsort(np.argsort(-scores, axis=0, kind="stable"), axis=0)
        lengths = is_word.sum(axis=1)
        sources, chosen = np.nonzero(ranks < np.where(lengths == 1, _SOURCES, _LIKELY_SOURCES))
        found = np.zeros(len(self.dropped) + len(sources), IMPROVISATION)
        empty, worded = np.split(found, [len(self.dropped)])
        empty["source"], empty["score"] = range(len(empty)), self.dropped
        worded["source"], worded["score"] = sources, scores[sources, chosen]
        worded["size"], worded["words"] = lengths[chosen], ids[places[chosen]]
        worded["link"] = gains[sources, chosen].argmax(axis=1)
        return found[np.argsort(found["source"], kind="stable")]


def _windows(length: int, lasts: list[int]) -> Array:
    """[window, word]: the places of every few typed words in a row, padded with -1."""
    sizes = range(1, LONGEST_IMPROVISED + 1)
    windows = [[*range(at, at + size)] for size in sizes for at in range(length - size + 1)]
    before = [range(length + 1 - size, length) for size in sizes if size <= length + 1]
    windows += [[*words, last] for words in before for last in set(lasts)]
    padded = [each + [-1] * (LONGEST_IMPROVISED - len(each)) for each in windows]
    return np.array(padded, np.int64).reshape(-1, LONGEST_IMPROVISED)
