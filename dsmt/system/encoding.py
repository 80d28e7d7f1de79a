"""Between text and the ids that a decoder reads and writes."""

from collections.abc import Sequence

import numpy as np

from dsmt.core.ragged import Array, Ragged
from dsmt.learn.candidates import Example
from dsmt.search.forest import Sentence
from dsmt.text.language import Language
from dsmt.text.vocabulary import UNKNOWN


class Codec:
    """Encodes some sentences, and decodes their translations.

    A word that is copied or stands in a reference, and that the target vocabulary lacks, is lent an
    id past its end.
    """

    def __init__(self, source: Language, target: Language) -> None:
        self.source, self.target = source, target
        self._lent: dict[str, int] = {}
        self._spellings: list[str] = []

    def sentence(self, tokens: Sequence[str]) -> Sentence:
        ids = self.source.vocabulary.ids
        words = np.array([ids.get(token, UNKNOWN) for token in tokens], np.int32)
        return Sentence(words, self.target_ids(tokens))

    def example(self, number: int, source: str, references: Sequence[str]) -> Example:
        encoded = [self.target_ids(self.target.split(line)).tolist() for line in references]
        return Example(number, self.sentence(self.source.split(source)), Ragged.from_rows(encoded))

    def target_ids(self, tokens: Sequence[str]) -> Array:
        ids = self.target.vocabulary.ids
        return np.array([ids.get(token) or self._lend(token) for token in tokens], np.int32)

    def tokens(self, ids: Array) -> list[str]:
        words, size = self.target.vocabulary.words, len(self.target.vocabulary)
        return [words[id_] if id_ < size else self._spellings[id_ - size] for id_ in ids.tolist()]

    def _lend(self, token: str) -> int:
        if token not in self._lent:
            self._lent[token] = len(self.target.vocabulary) + len(self._spellings)
            self._spellings.append(token)
        return self._lent[token]
