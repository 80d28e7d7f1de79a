"""What spelling alone says of a word: which others share its stem, and which end as it does.

Nothing here knows a language. Two endings *alternate*, as "-ed" and "-ing" do, if many stems of the
vocabulary take both.

>>> known = [stem + end for stem in ("habl", "cant", "bail") for end in ("ar", "aré", "ábamos")]
>>> relatives = Relatives(dict.fromkeys([*known, "nadar", "había"], 1))
>>> [relatives.ranked(word) for word in ("nadábamos", "habia", "nadadora")]
[['nadar'], ['había'], []]
"""

import math
import re
import unicodedata
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import takewhile

import numpy as np

from dsmt.core.ragged import Array
from dsmt.text.vocabulary import RESERVED

# Of Latin, Greek and Cyrillic; not the vowels of Indic scripts.
_ACCENT = re.compile("[\u0300-\u036f]")
SHORTEST_STEM, LONGEST_ENDING = 3, 7
_FEWEST_STEMS = 3, 15  # that show two endings to alternate: in general, and for the shortest stem
_LETTER_WORTH, _COUNT_WORTH = 0.7, 0.5  # of a stem's letter and a word's log count, in log stems
_RARE = 10  # occurrences that are too few to show a class
_SHARED_ENDING = 3  # letters, at most


def bare(word: str) -> str:
    """The word without case or accents."""
    letters = _ACCENT.sub("", unicodedata.normalize("NFD", word.casefold()))
    return unicodedata.normalize("NFC", letters)


def shared_letters(one: str, other: str) -> int:
    """The length of their common beginning."""
    return sum(takewhile(bool, map(str.__eq__, one, other)))


def beginning_with(stem: str, words: list[str]) -> list[str]:
    """Those of some sorted `words` that begin with `stem`."""
    return words[bisect_left(words, stem) : bisect_left(words, stem + "\U0010ffff")]


def pooled_by_ending(words: Sequence[str], counts: Array) -> Array:
    """For each word, the id of the first in its pool. A common or absent word is alone in its own.

    Rare words of one case are pooled by the longest ending that is not itself rare among them.
    """
    pools = np.arange(len(words), dtype=np.int32)
    rare = np.flatnonzero((counts > 0) & (counts <= _RARE) & (pools >= len(RESERVED))).tolist()
    for letters in range(_SHARED_ENDING, 0, -1):
        alike = defaultdict(list)
        for id_ in rare:
            alike[words[id_][0].isupper(), words[id_][0].isalpha(), words[id_][-letters:]].append(
                id_
            )
        rare = []
        for ids in alike.values():
            if counts[ids].sum() > _RARE:
                pools[ids] = ids[0]
            else:
                rare += ids
    return pools


class Relatives:
    def __init__(self, counts: Mapping[str, int]) -> None:
        self._counts, self._stems_with_both = counts, lru_cache(1 << 16)(self._intersect)
        self._spellings = defaultdict[str, set[str]](set)  # of each bare word
        self._forms = defaultdict[str, list[tuple[str, str]]](list)  # stem: endings and words
        self._stems = defaultdict[str, set[str]](set)  # ending: the stems that take it
        for word in counts:
            self._spellings[bare(word)].add(word)
            for stem, ending in _cuts(bare(word)):
                self._forms[stem].append((ending, word))
                if len(stem) > SHORTEST_STEM:  # shorter ones often meet by chance
                    self._stems[ending].add(stem)

    def ranked(self, word: str) -> list[str]:
        """The words that differ only in accents, or else in an ending that alternates, best first.

        A regular alternation and a long stem are best, and a common word is best translated.
        """
        letters, merits = bare(word), dict[str, float]()
        if twins := self._spellings.get(letters, set()) - {word}:
            return sorted(sorted(twins), key=self._counts.__getitem__, reverse=True)
        for stem, own in _cuts(letters):
            fewest = _FEWEST_STEMS[len(stem) == SHORTEST_STEM]
            for ending, other in self._forms.get(stem, ()):
                if own[:1] != ending[:1]:  # or else they share a longer stem
                    both = self._stems_with_both(own, ending)
                    if (stems := len(both) - (stem in both)) >= fewest:
                        commonness = _COUNT_WORTH * math.log(self._counts[other])
                        merits[other] = math.log(stems) + _LETTER_WORTH * len(stem) + commonness
        return sorted(merits, key=merits.__getitem__, reverse=True)

    def _intersect(self, one: str, other: str) -> set[str]:
        return self._stems.get(one, set()) & self._stems.get(other, set())


def _cuts(letters: str) -> Iterator[tuple[str, str]]:
    """Each way to part a word into a stem and an ending, which may be empty."""
    for cut in range(max(len(letters) - LONGEST_ENDING, SHORTEST_STEM), len(letters) + 1):
        yield letters[:cut], letters[cut:]
