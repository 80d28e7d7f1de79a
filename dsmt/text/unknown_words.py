"""Known words to stand in for an unknown one: a compound's parts, or another form of its stem.

A compound is cut where the geometric mean of its parts' counts is greatest (Koehn and Knight 2003).
Nothing here knows a language. Names are better copied, so the training text decides for each kind
of spelling: stand-ins are used only if its rarest words are seldom copied by their translators.
Even then, a word with a capital must be a plain compound.

>>> vocabulary = Vocabulary(["holz", "bank", "grüne", "arbeit"])
>>> stand_ins = StandIns(vocabulary, Rarities(np.array([0, 0, 0, 5, 5, 5, 5]), [True, True]))
>>> [stand_ins(word) for word in ("holzbank", "arbeitsbank", "grünem", "zorblat")]
[['holz', 'bank'], ['arbeit', 'bank'], ['grüne'], ['zorblat']]
"""

import math
from bisect import bisect_left
from functools import cached_property
from typing import NamedTuple

import numpy as np

from dsmt.core.ragged import Array, Ragged
from dsmt.text.vocabulary import RESERVED, Vocabulary

_SHORTEST_PART, _LONGEST_JOINT, _MOST_PARTS = 3, 2, 3
_SHORTEST_STEM, _LONGEST_ENDING = 4, 3
_LEAST_SHARED = 0.66  # of the letters of each of two forms of a stem
_LONGER_THAN_NAMES, _LONGEST_WORD = 10, 40
_LETTER_COST = 1.0  # in log counts, of each letter that is dropped or made up
_PART_COST = 2.0
_MOST_COPIED, _SAMPLE = 0.25, 2000


class Rarities(NamedTuple):
    counts: Array  # of each word in the training text; empty if they are not known
    replaced: list[bool]  # whether stand-ins serve words in lower case, and with a capital

    @classmethod
    def none(cls) -> "Rarities":
        return cls(np.empty(0, np.int64), [False, False])


class StandIns:
    def __init__(self, vocabulary: Vocabulary, rarities: Rarities) -> None:
        self.vocabulary, self.rarities = vocabulary, rarities

    def __call__(self, token: str) -> list[str]:
        """The words to translate in the place of `token`; mostly, itself."""
        if self.knows(token) or not self.rarities.replaced[token[0].isupper()]:
            return [token]
        return self.find(token) or [token]

    def knows(self, token: str) -> bool:
        """A word of the held-out or skipped pairs alone has an id, but no translation."""
        return token in self.vocabulary.ids and token not in self._uncounted

    def find(self, word: str) -> list[str]:
        """Stand-ins for `word`, as if it were unknown."""
        letters = word.lower().replace("-", "")
        if not letters.isalpha() or len(letters) > _LONGEST_WORD:
            return []
        best, chosen, may_be_a_name = -math.inf, [], word[0].isupper()
        for parts, changed in self._readings(letters, _MOST_PARTS):
            if may_be_a_name and not _is_plain_compound(letters, parts):
                continue
            logs = [math.log(self._known[part][0]) for part in parts]
            merit = sum(logs) / len(logs) - _LETTER_COST * changed - _PART_COST * len(parts)
            if merit > best and parts != [word.lower()]:
                best, chosen = merit, parts
        return [self._known[part][1] for part in chosen]

    def _readings(self, letters: str, most: int) -> list[tuple[list[str], int]]:
        """Each way to spell `letters` with known words, and how many letters it changes."""
        readings = [([form], changed) for form, changed in self._forms(letters)]
        for cut in range(_SHORTEST_PART, len(letters) - _SHORTEST_PART + 1) if most > 1 else ():
            for joint in range(max(min(_LONGEST_JOINT, cut - _SHORTEST_STEM), 0) + 1):
                if (first := letters[: cut - joint]) in self._known:
                    rests = self._readings(letters[cut:], most - 1)
                    readings += [([first, *rest], changed + joint) for rest, changed in rests]
        return readings

    def _forms(self, letters: str) -> list[tuple[str, int]]:
        """The known words that differ from `letters` only in their endings."""
        stem, forms = letters[: max(len(letters) - _LONGEST_ENDING, _SHORTEST_STEM)], []
        if len(stem) < _SHORTEST_STEM:
            return [(letters, 0)] if letters in self._known else []
        words = self._sorted
        for form in words[bisect_left(words, stem) : bisect_left(words, stem + "\U0010ffff")]:
            shared = len(stem)
            while shared < min(len(form), len(letters)) and form[shared] == letters[shared]:
                shared += 1
            longer = max(len(form), len(letters))
            if longer - shared <= _LONGEST_ENDING and shared >= _LEAST_SHARED * longer:
                forms.append((form, longer - shared))
        return forms

    @cached_property
    def _known(self) -> dict[str, tuple[int, str]]:
        """For each word in lower case, the count and spelling of its commonest form."""
        counts, words = self.rarities.counts, self.vocabulary.words
        order = np.argsort(counts, kind="stable")
        listed = zip(order.tolist(), counts[order].tolist())
        return {words[id_].lower(): (count, words[id_]) for id_, count in listed if count}

    @cached_property
    def _uncounted(self) -> set[str]:
        ids = np.flatnonzero(self.rarities.counts == 0)
        return set(self.vocabulary.decode(ids[len(RESERVED) :]))

    @cached_property
    def _sorted(self) -> list[str]:
        return sorted(self._known)


def _is_plain_compound(letters: str, parts: list[str]) -> bool:
    """A long word of whole, long parts, which a name seldom is."""
    whole = len(parts) > 1 and letters.endswith(parts[-1]) and len(letters) >= _LONGER_THAN_NAMES
    return whole and min(map(len, parts)) >= _SHORTEST_STEM


def learn_rarities(
    source: Ragged, target: Ragged, vocabulary: Vocabulary, target_vocabulary: Vocabulary
) -> Rarities:
    """Try stand-ins on words that occur once, and see how often a copy would have been right."""
    counts = np.bincount(source.values, minlength=len(vocabulary))
    counts[: len(RESERVED)] = 0
    stand_ins = StandIns(vocabulary, Rarities(counts, [True, True]))
    places = np.flatnonzero(counts[source.values] == 1)
    places = places[:: len(places) // _SAMPLE + 1]
    tried, copied = np.zeros(2), np.zeros(2)
    for place, pair in zip(places, np.searchsorted(source.offsets, places, side="right") - 1):
        word = vocabulary.words[source.values[place]]
        if stand_ins.find(word):
            tried[int(word[0].isupper())] += 1
            copied[int(word[0].isupper())] += target_vocabulary.ids.get(word, -1) in target.row(
                pair
            )
    # The prior of a few copies leaves a small corpus copying.
    return Rarities(counts, ((copied + 5) / (tried + 5) < _MOST_COPIED).tolist())
