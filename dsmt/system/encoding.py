"""Between text and the ids that a decoder reads and writes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dsmt.core.ragged import Array, Ragged
from dsmt.learn.candidates import Example
from dsmt.search.forest import Sentence
from dsmt.text.glossary import Glossary
from dsmt.text.language import Language
from dsmt.text.unknown_words import StandIns
from dsmt.text.vocabulary import UNKNOWN


class Reading(NamedTuple):
    """A line as the decoder sees it: a glossary's term is one word, and a compound is several."""

    tokens: list[str]
    origins: list[range]  # for each of those, the line's own tokens that it stands for
    terms: set[int]  # which of them are terms
    sentence: Sentence


class Codec:
    """Encodes some sentences, and decodes their translations.

    A word that is copied or stands in a reference, and that the target vocabulary lacks, is lent an
    id past its end.
    """

    def __init__(
        self, source: Language, target: Language, stand_ins: StandIns | None = None
    ) -> None:
        self.source, self.target, self.stand_ins = source, target, stand_ins
        self._lent: dict[str, int] = {}
        self._spellings: list[str] = []

    def read(self, line: str, glossary: Glossary | None = None) -> Reading:
        """A term becomes an unknown word whose copy is its translation, so it cannot be missed."""
        tokens, ids = self.source.split(line), self.source.vocabulary.ids
        origins = [range(place, place + 1) for place in range(len(tokens))]
        found = (
            {span.start: (span, term) for span, term in glossary.find(tokens)} if glossary else {}
        )
        # Terms are counted from the end, which the changes before them leave alone.
        terms: dict[int, str] = {}
        knows = self.stand_ins.knows if self.stand_ins else ids.__contains__
        changing = {*found, *(place for place, token in enumerate(tokens) if not knows(token))}
        changing -= {place for span, _ in found.values() for place in span[1:]}
        for place in sorted(changing, reverse=True):
            span, words = origins[place], [tokens[place]]
            if place in found:
                span, term = found[place]
                words, terms[len(tokens) - span.stop] = [" ".join(tokens[place : span.stop])], term
            elif self.stand_ins and tokens[place] not in self.target.vocabulary:
                words = self.stand_ins(tokens[place])
            tokens[place : span.stop], origins[place : span.stop] = words, [span] * len(words)
        terms = {len(tokens) - 1 - back: term for back, term in terms.items()}
        sentence = Sentence(
            np.array([ids.get(token, UNKNOWN) for token in tokens], np.int32),
            self.target_ids(tokens),
        )
        for place, term in terms.items():
            sentence.words[place], sentence.copies[place] = UNKNOWN, self.target_ids([term])[0]
        return Reading(tokens, origins, set(terms), sentence)

    def example(self, number: int, source: str, references: Sequence[str]) -> Example:
        encoded = [self.target_ids(self.target.split(line)).tolist() for line in references]
        return Example(number, self.read(source).sentence, Ragged.from_rows(encoded))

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
