"""The pairs to learn from, as a learner takes them."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from dsmt.core.errors import DsmtError
from dsmt.core.hashing import fingerprints
from dsmt.core.parallel import parallel_map, random_stream
from dsmt.core.progress import progress
from dsmt.core.ragged import Array, Ragged, offsets_of
from dsmt.learn.candidates import Example
from dsmt.learn.loop import Fold
from dsmt.learn.settings import LearnSettings
from dsmt.learn.surrogates import max_bleu_surrogates
from dsmt.model.encoding import Codec
from dsmt.search.constraints import constrain
from dsmt.search.forest import Sentence
from dsmt.text.filters import by_length, by_overlap
from dsmt.text.trees import Tree

_MOST_REFERENCES = 8


class Surrogates(NamedTuple):
    """Pair ``i`` has the translations ``first[i]:first[i + 1]``."""

    translations: Ragged
    first: Array


class Examples:
    """Gives the example of a pair's number. Pairs with one source pool their targets."""

    def __init__(
        self,
        codec: Codec,
        source: Ragged,
        target: Ragged,
        trees: Sequence[Tree] = (),
        links: Ragged | None = None,
    ) -> None:
        self.trees = trees  # of the sources, if the decoder reads them
        self._links = links  # if unknown words are lent their translations
        self.source, self.target, self._values = source, target, codec.values
        self._words = codec.source.vocabulary.words
        self._copies = codec.target_ids(self._words)
        self.surrogates: Surrogates | None = None
        keys = np.stack([fingerprints(target), fingerprints(source)])
        order = np.lexsort(keys)
        self._distinct = order[np.diff(keys[:, order], prepend=0).any(axis=0)]
        sources = keys[1, self._distinct]
        self._first = np.searchsorted(sources, keys[1], side="left")
        self._stop = np.minimum(
            np.searchsorted(sources, keys[1], side="right"), self._first + _MOST_REFERENCES
        )

    def __call__(self, number: int) -> Example:
        rows = self._distinct[self._first[number] : self._stop[number]]
        if len(rows) == 1:
            references = Ragged.from_matrix(self.target.row(number)[None])
        else:
            references = self.target.take(rows)
        surrogates = None
        if self.surrogates:
            first = self.surrogates.first
            surrogates = self.surrogates.translations.take(
                np.arange(first[number], first[number + 1])
            )
        return Example(number, self._lent(self.sentence(number), number), references, surrogates)

    def _lent(self, sentence: Sentence, number: int) -> Sentence:
        """The sentence, whose words are copied as their translations in this pair.

        A copy that matches nothing breaks the n-grams around it wherever it belongs. From such
        copies a learner would learn to push unknown words, and so names, to the sentence's edge.
        """
        if self._links is None:
            return sentence
        links, target = self._links.row(number), self.target.row(number)
        lent = np.zeros_like(sentence.copies)
        np.maximum.at(lent, links["source"], target[links["target"]])  # a later id is rarer
        is_kept = (lent == 0) | (sentence.copies[:, None] == target).any(axis=1)
        return sentence._replace(copies=np.where(is_kept, sentence.copies, lent))

    def sentence(self, number: int) -> Sentence:
        words = self.source.row(number)
        tokens = [self._words[word] for word in words.tolist()]
        tree, values = self.trees[number] if self.trees else (), self._values
        sentence = Sentence(words, self._copies[words], tokens=tokens, tree=tree)
        if not values:
            return sentence
        ordered = np.flatnonzero(values.source_is_ordered[words]).tolist()
        constraints = constrain(values.plain, values.source[words].tolist(), ordered=ordered)
        return sentence._replace(constraints=constraints)

    def find_surrogates(
        self, guided: Sequence[Fold], dense: Array, count: int, jobs: int
    ) -> Surrogates:
        found = [Ragged.from_rows([])] * self.source.size
        for fold in guided:
            find = partial(max_bleu_surrogates, fold.decoder(), dense=dense, count=count)
            search = parallel_map(find, map(self, fold.numbers), jobs)
            for number, best in zip(fold.numbers, progress(search, "Max-BLEU", len(fold.numbers))):
                found[number] = best
        return Surrogates(Ragged.concatenate(found), offsets_of([each.size for each in found]))


def select_pairs(
    source: Ragged, target: Ragged, settings: LearnSettings, overlap: Ragged, seed: int
) -> Array:
    """Which pairs to learn from: by length, by overlap with a text if there is one, and by lot."""
    chosen = by_length(source, settings.shortest, settings.longest)
    chosen &= by_length(target, settings.shortest, settings.longest)
    rows = np.flatnonzero(chosen)
    if overlap.size:
        rows = rows[by_overlap(source.take(rows), overlap, settings.overlap or None)]
    if not len(rows):
        raise DsmtError("No pair passes learn.shortest, learn.longest and --overlap.")
    if 0 < settings.pairs < len(rows):
        rows = random_stream(seed, "pairs").choice(rows, settings.pairs, replace=False)
    return np.isin(np.arange(source.size), rows)
