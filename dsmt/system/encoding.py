"""Between text and what a decoder reads and writes: ids, and the constraints on them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dsmt.core.ragged import Array, Ragged
from dsmt.learn.candidates import Example
from dsmt.search.constraints import Constraints, constrain
from dsmt.search.forest import Sentence
from dsmt.system.values import Values, value_of
from dsmt.text.codes import is_unnumbered
from dsmt.text.language import Language
from dsmt.text.literals import SIMILAR_LABELS
from dsmt.text.segments import Segment
from dsmt.text.ties import ties
from dsmt.text.tokens import LITERALS, SUFFIX, Kind, Token
from dsmt.text.unknown_words import StandIns
from dsmt.text.vocabulary import UNKNOWN

_NOTHING = Segment("", "", 0, 0, [], [], [], [])


class Reading(NamedTuple):
    """A segment as the decoder sees it: a term is one word, and a compound is several."""

    segment: Segment
    words: list[str]  # what the language makes of each of its tokens
    seen: list[str]  # the decoder's words
    origins: list[int]  # for each of those, the token that it stands for
    sentence: Sentence

    @property
    def tokens(self) -> list[str]:
        """The decoder's words, with numbers, codes and terms as the line has them."""
        line, tokens = self.segment.line, map(self.segment.tokens.__getitem__, self.origins)
        return [
            word if token.kind == Kind.WORD else line[token.start : token.stop]
            for word, token in zip(self.seen, tokens)
        ]


class Codec:
    """Encodes some sentences, and decodes their translations.

    A word that is copied or stands in a reference, and that the target vocabulary lacks, is lent an
    id past its end. Without `values`, numbers are ordinary words.
    """

    def __init__(
        self,
        source: Language,
        target: Language,
        stand_ins: StandIns | None = None,
        values: Values | None = None,
    ) -> None:
        self.source, self.target, self.stand_ins, self.values = source, target, stand_ins, values
        self._lent: dict[str, int] = {}
        self._spellings: list[str] = []

    def read(self, segment: Segment, keeps_signs: bool = False) -> Reading:
        """A term becomes an unknown word whose copy is its translation, so it cannot be missed.

        With `keeps_signs`, signs such as ``%`` and ``€`` are kept as numbers are.
        """
        tokens, ids = segment.tokens, self.source.vocabulary.ids
        words, seen, origins = self.source.words_of(tokens), list[str](), list[int]()
        for place, (token, word) in enumerate(zip(tokens, words)):
            parts = self._known_words(token, word, words[place - 1] if place else "")
            seen += parts
            origins += [place] * len(parts)
        terms = [tokens[origin].kind == Kind.TERM for origin in origins]
        known = [UNKNOWN if is_term else ids.get(w, UNKNOWN) for w, is_term in zip(seen, terms)]
        constraints = self._constraints(segment, seen, origins, known, keeps_signs)
        sentence = Sentence(np.array(known, np.int32), self.target_ids(seen), constraints)
        return Reading(segment, words, seen, origins, sentence)

    def example(self, number: int, source: str, references: Sequence[str]) -> Example:
        segments, _ = self.source.segments(source, self.source.tokens(source), whole=True)
        encoded = [self.target_ids(self.target.words(line)).tolist() for line in references]
        sentence = self.read(segments[0] if segments else _NOTHING).sentence
        return Example(number, sentence, Ragged.from_rows(encoded))

    def target_ids(self, tokens: Sequence[str]) -> Array:
        ids = self.target.vocabulary.ids
        return np.array([ids.get(token) or self._lend(token) for token in tokens], np.int32)

    def tokens(self, ids: Array) -> list[str]:
        words, size = self.target.vocabulary.words, len(self.target.vocabulary)
        return [words[id_] if id_ < size else self._spellings[id_ - size] for id_ in ids.tolist()]

    def _known_words(self, token: Token, word: str, previous: str) -> list[str]:
        """Words that the model knows, to translate in the place of a token; or else its own."""
        vocabulary = self.source.vocabulary
        knows = self.stand_ins.knows if self.stand_ins else vocabulary.__contains__
        if token.kind == Kind.TERM or knows(word):
            return [word]
        if token.kind in LITERALS:
            return [next(filter(knows, SIMILAR_LABELS.get(word, ())), word)]
        unjoined = word.removeprefix(f"{SUFFIX}-")  # the "day" of "14-day"
        if not self.stand_ins or unjoined in self.target.vocabulary:
            return [word]
        if knows(unjoined):
            return [unjoined]
        return self.stand_ins(word, previous)

    def _constraints(
        self, segment: Segment, seen: list[str], origins: list[int], known: list[int], signs: bool
    ) -> Constraints:
        if not self.values:
            return Constraints()
        tokens = [segment.tokens[origin] for origin in origins]
        values = [value_of(word, token.kind, signs) for word, token in zip(seen, tokens)]
        first = np.searchsorted(origins, range(len(segment.tokens) + 1)).tolist()
        tied = [(first[start], first[stop], is_rigid) for start, stop, is_rigid in ties(segment)]
        bare = [
            place
            for start, stop, is_rigid in tied
            if is_rigid or UNKNOWN in known[start:stop]  # of which the corpus teaches nothing
            for place in range(start, stop)
        ]
        arguments = [
            n for n, t in enumerate(tokens) if t.kind == Kind.CODE and is_unnumbered(t.text)
        ]
        return constrain(
            self.values.with_signs if signs else self.values.plain,
            values,
            ordered=sorted({*arguments, *bare}),
            bare=bare,
            walls=[first[wall] for wall in segment.walls],
            zones=[(start, stop) for start, stop, _ in tied],
            elements=[(first[each.start], first[each.stop]) for each in segment.elements],
        )

    def _lend(self, token: str) -> int:
        if token not in self._lent:
            self._lent[token] = len(self.target.vocabulary) + len(self._spellings)
            self._spellings.append(token)
        return self._lent[token]
