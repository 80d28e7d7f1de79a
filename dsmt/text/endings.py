"""What the endings of source words say, so that a guess at an unknown word does not unsay it.

Turkish "kaldırıldı" is "removed", and "kaldırılamadı" is "could not be removed". Spelling cannot
tell that such a change matters. But pairs with a word in "-amadı" often have "not" in the target,
and those with a word in "-ıldı" seldom do. Such endings *clash*.
"""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from dsmt.core.ragged import Array, Ragged
from dsmt.text.literals import LABELS
from dsmt.text.stems import LONGEST_ENDING, SHORTEST_STEM, bare, shared_letters
from dsmt.text.vocabulary import Vocabulary

_FREQUENT, _MOST_WORDS = 60, 20_000  # target words that are watched; source words that are read
_FEWEST_WORDS, _PRIOR = 6, 2  # with an ending; and made-up ones, which are like any word
_OFTEN, _LIFT, _RATIO = 25, 2, 4  # per cent; times as often as with any word; and with the other
_SMALL_CHANGE = 2  # letters. These mostly show number, case or person, which a guess may miss.


class Endings(NamedTuple):
    rows: Mapping[str, int] = {}
    # uint8 [row, frequent target word]: how often a pair has it, in per cent. Row 0 is of any word.
    shares: Array = np.zeros((1, 0), np.uint8)

    @classmethod
    def learn(
        cls, source: Ragged, target: Ragged, vocabularies: tuple[Vocabulary, Vocabulary]
    ) -> Endings:
        """From the first pair of each source word, so that no common word speaks for an ending."""
        firsts = np.full(len(vocabularies[0]), -1)
        firsts[source.values[::-1]] = np.repeat(
            np.arange(source.size, dtype=np.int32), source.lengths
        )[::-1]
        ids = np.flatnonzero(firsts >= 0)
        ids = ids[:: len(ids) // _MOST_WORDS + 1]
        has = _frequent_words_in(target.take(firsts[ids]), vocabularies[1])
        alike = defaultdict(list)
        for row, word in enumerate(vocabularies[0].decode(ids)):
            for ending in _endings_of(word):
                alike[ending].append(row)
        groups = {ending: rows for ending, rows in alike.items() if len(rows) >= _FEWEST_WORDS}
        usual = has.sum(axis=0) / max(len(has), 1)
        own = ((has[r].sum(axis=0) + _PRIOR * usual) / (len(r) + _PRIOR) for r in groups.values())
        shares = np.round(100 * np.array([usual, *own])).astype(np.uint8)
        return cls({ending: row for row, ending in enumerate(groups, 1)}, shares)

    def clash(self, word: str, other: str) -> bool:
        """Whether two forms of a stem differ by an ending that a target word often translates."""
        letters = bare(word), bare(other)
        if max(map(len, letters)) - shared_letters(*letters) <= _SMALL_CHANGE:
            return False
        low, high = np.sort(self.shares[[self._row(word), self._row(other)]].astype(int), axis=0)
        least = np.maximum(_RATIO * low, _LIFT * self.shares[0].astype(int)).clip(_OFTEN)
        return bool((high >= least).any())

    def _row(self, word: str) -> int:
        return next(filter(None, map(self.rows.get, _endings_of(word))), 0)


def _endings_of(word: str) -> list[str]:
    """The longest first."""
    return [
        word[cut:].lower()
        for cut in range(max(len(word) - LONGEST_ENDING, SHORTEST_STEM), len(word))
    ]


def _frequent_words_in(lines: Ragged, vocabulary: Vocabulary) -> Array:
    """bool [line, one of the most frequent words]."""
    order = np.argsort(-np.bincount(lines.values), kind="stable")[: 2 * _FREQUENT]
    spelt = zip(order.tolist(), vocabulary.decode(order))
    frequent = [id_ for id_, word in spelt if word not in LABELS and any(map(str.isalpha, word))]
    owners, has = (
        np.repeat(np.arange(lines.size), lines.lengths),
        np.zeros((lines.size, _FREQUENT), bool),
    )
    for column, word in enumerate(frequent[:_FREQUENT]):
        has[owners[lines.values == word], column] = True
    return has
