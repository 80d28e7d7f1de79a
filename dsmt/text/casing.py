"""Truecasing: a word that starts a sentence is given the case that it has within sentences.

So ``The`` and ``the`` are one word to the model, while ``Paris`` and ``DNA`` keep their capitals.
Only first letters of sentences change, which `Casing.restore` can undo. In a heading, where
capitals say nothing about the words, a word that is unknown as written takes a case that is known.

>>> sentence_starts(['"', "Stop", "!", '"', "He", "did", "."])
[1, 4]
"""

import re
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import regex

from dsmt.core.ragged import Array, Ragged
from dsmt.text.vocabulary import RESERVED, Vocabulary

# Sentences are found in a string with one letter for each token. A full stop after an initial or a
# small number ("J. Smith", "am 3. Mai") ends nothing.
_WORD, _INITIAL, _STOP, _END, _OTHER = "wi.!-"
_START = re.compile(r"(?:^|!|(?<!i)\.)-*[wi]")
_TERMINAL = regex.compile(r"\p{Sentence_Terminal}")
_MINOR_WORD, _TITLE_WORDS = 3, 3  # the letters of "the"; the fewest long words that make a title
_ADDRESS = re.compile(r"[@/]|\.\w\w")


class Casing(NamedTuple):
    known: int  # the size of the vocabulary when this was learnt
    names: frozenset[str]  # words that keep their capital, though they also occur without
    capitalises: bool  # whether most sentences start with a capital

    @classmethod
    def learn(cls, corpus: Ragged, vocabulary: Vocabulary) -> tuple["Casing", Vocabulary, Ragged]:
        """Also returns the corpus truecased, in a vocabulary of the words that are left."""
        words, starts = vocabulary.words, _corpus_starts(corpus, vocabulary)
        initial = np.bincount(corpus.values[starts], minlength=len(words))
        within = np.bincount(corpus.values, minlength=len(words)) - initial
        lowered = np.array([vocabulary.ids.get(_lower(w), id_) for id_, w in enumerate(words)])
        lowered[: len(RESERVED)] = range(len(RESERVED))
        is_name = within > within[lowered]
        truecased = corpus.values.copy()
        truecased[starts] = np.where(is_name, np.arange(len(words)), lowered)[truecased[starts]]

        used = np.bincount(truecased, minlength=len(words)) > 0
        kept = Vocabulary(vocabulary.decode(np.flatnonzero(used)))
        new_ids = (np.cumsum(used) + len(RESERVED) - 1).astype(np.int32)
        capitals = initial @ np.array([word[0].istitle() - word[0].islower() for word in words])
        names = frozenset(vocabulary.decode(np.flatnonzero(is_name)))
        return (
            cls(len(kept), names, bool(capitals > 0)),
            kept,
            corpus.with_values(new_ids[truecased]),
        )

    def truecase(self, tokens: list[str], vocabulary: Vocabulary) -> list[str]:
        def is_known(word: str) -> bool:
            return vocabulary.ids.get(word, self.known) < self.known

        cased = tokens.copy()
        for start in sentence_starts(tokens):
            if is_known(lowered := _lower(tokens[start])) and tokens[start] not in self.names:
                cased[start] = lowered
        if _is_heading(tokens):
            return [next(filter(is_known, (w, w.lower(), w.capitalize())), w) for w in cased]
        return cased

    def restore(self, tokens: list[str], source: list[str]) -> list[str]:
        """Capitalise sentences as the source does or, if it has no case, as the corpus did."""
        if _is_in_capitals(source) and sum(map(str.isalpha, source)) > 1:  # not just an acronym
            return [token.upper() for token in tokens]
        letters = [source[start][0] for start in sentence_starts(source)]
        capitals = [c.istitle() or (self.capitalises and not c.islower()) for c in letters]
        first, *later = capitals or [self.capitalises]
        tokens = tokens.copy()
        for number, start in enumerate(sentence_starts(tokens)):
            if any(later) if number and later else first:
                tokens[start] = _capitalise(tokens[start])
        return tokens


def sentence_starts(tokens: list[str]) -> list[int]:
    """The position of each sentence's first word."""
    return _starts("".join(map(_kind, tokens)))


def _corpus_starts(corpus: Ragged, vocabulary: Vocabulary) -> Array:
    """`sentence_starts` of every line, as positions in ``corpus.values``."""
    kind_of = np.frombuffer("".join(map(_kind, vocabulary.words)).encode(), np.uint8)
    line_starts = corpus.offsets[:-1]
    kinds = np.insert(kind_of[corpus.values], line_starts, ord(_END))
    starts = np.array(_starts(kinds.tobytes().decode()), np.int64)
    return starts - np.searchsorted(line_starts + np.arange(corpus.size), starts)


def _starts(kinds: str) -> list[int]:
    return [match.end() - 1 for match in _START.finditer(kinds)]


@lru_cache(1 << 16)
def _kind(token: str) -> str:
    if _TERMINAL.fullmatch(token):
        return _STOP if token == "." else _END
    if not any(map(str.isalnum, token)):
        return _OTHER
    return _INITIAL if len(token) <= (2 if token.isdigit() else token.isupper()) else _WORD


def _is_in_capitals(tokens: list[str]) -> bool:
    letters = list(filter(str.isalpha, "".join(tokens)))
    return bool(letters) and all(map(str.isupper, letters))


def _is_heading(tokens: list[str]) -> bool:
    """Whether it is in capitals, or has several long words and Capitalises Each of Them."""
    long = [token for token in tokens if len(token) > _MINOR_WORD and token.isalpha()]
    is_titled = len(long) >= _TITLE_WORDS and all(word[0].isupper() for word in long)
    return is_titled or _is_in_capitals(tokens)


def _capitalise(word: str) -> str:
    """Leaves alone ``iPhone`` and ``example.org``."""
    is_plain = word.partition("-")[0].islower() and not _ADDRESS.search(word)
    return word[0].title() + word[1:] if is_plain else word


def _lower(word: str) -> str:
    """The word that `_capitalise` turns into this one, if there is one."""
    lowered = word[0].lower() + word[1:]
    return lowered if _capitalise(lowered) == word else word
