"""Ids, views and links for the words that a model first meets in a correction."""

from bisect import bisect_left
from functools import cache

import numpy as np

from dsmt.core.ragged import Array
from dsmt.model.model import Model
from dsmt.text.stems import shared_letters
from dsmt.text.views import Views
from dsmt.text.vocabulary import RESERVED


class NewWords:
    """A new word is itself in the view ``word``. In the others it is seen as a known word that ends
    alike or, for prefixes, begins alike."""

    def __init__(self, base: Model) -> None:
        self.base, self._sorted = base, cache(self._sort)
        self._reads_prefix = np.array([name.startswith("prefix") for name in base.recipe.views])

    def numbered(
        self, model: Model, words: list[list[str]]
    ) -> tuple[tuple[list[str], list[str]], tuple[Array, Array], Views]:
        """For each side of a pair: its new words, the ids of all its words, and the new views."""
        new, ids, views = [], [], []
        for side, language in enumerate((model.parts.source, model.parts.target)):
            known, table = language.vocabulary, self.base.parts.generative.views[side]
            unknown = dict.fromkeys(word for word in words[side] if word not in known)
            numbers = {word: id_ for id_, word in enumerate(unknown, len(known))}
            rows = np.empty((len(numbers), table.shape[1]), np.int32)
            for row, (word, id_) in zip(rows, numbers.items()):
                by_start, by_end = (table[self._nearest(side, word, way)] for way in (1, -1))
                row[:] = np.where(self._reads_prefix, by_start, by_end)
                row[0] = id_
            new.append(list(numbers))
            ids.append(np.array([numbers.get(w) or known.ids[w] for w in words[side]], np.int32))
            views.append(rows)
        return (new[0], new[1]), (ids[0], ids[1]), Views(*views)

    def _nearest(self, side: int, word: str, way: int) -> int:
        spellings, sought = self._sorted(side, way), _spelling(word, way)
        place = bisect_left(spellings, (sought, 0))
        around = spellings[max(place - 1, 0) : place + 1]
        return max(around, key=lambda each: shared_letters(each[0], sought))[1]

    def _sort(self, side: int, way: int) -> list[tuple[str, int]]:
        words = self.base.parts[side].vocabulary.words  # type: ignore[union-attr]
        return sorted((_spelling(words[id_], way), id_) for id_ in range(len(RESERVED), len(words)))


def _spelling(word: str, way: int) -> str:
    """Forwards, or backwards after a mark of its case, which says much of a word's class."""
    return word.lower() if way == 1 else "aA"[word[0].isupper()] + word[::-1]


def with_whole_translations(links: Array, is_new: Array, is_loose: Array) -> Array:
    """The `links`, with each new source word also linked to the loose words around its translation.

    The aligner knows nothing of such a word, so it links one target word at most, or none. A target
    word `is_loose` if it is seldom left unlinked, as a syllable or a part of a name is.
    """
    found, free = (
        set(links.tolist()),
        set(np.flatnonzero(is_loose).tolist()) - set(links["target"].tolist()),
    )
    for word in np.flatnonzero(is_new).tolist():
        own = [j for i, j in found if i == word]
        if not own:  # it may then take a free word next to a neighbour's translation
            after = {j + 1 for i, j in found if i == word - 1} if word else {0}
            before = (
                {j - 1 for i, j in found if i == word + 1}
                if word + 1 < len(is_new)
                else {len(is_loose) - 1}
            )
            own = sorted((after | before) & free)[:1]
        while own:
            found |= {(word, j) for j in own}
            free -= set(own)
            own = sorted({j + step for j in own for step in (-1, 1)} & free)
    return np.array(sorted(found), links.dtype)
