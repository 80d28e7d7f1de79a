"""Truecasing: a word that starts a sentence is given the case that it has within sentences.

So ``The`` and ``the`` are one word to the model, while ``Paris`` and ``DNA`` keep their capitals.
A word that is seen only at a start loses its capital if the other side of its pair has no name.
A word that is unknown as written is recased to a known form, if it has one.

>>> sentence_starts(['"', "Stop", "!", '"', "He", "did", "."])
[1, 4]
"""

import re
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import compress
from typing import NamedTuple

import numpy as np
import regex

from dsmt.core.ragged import Array, Ragged
from dsmt.text.capitals import capitalise, fold, has_case, has_dotted_i, uncapitalise, upper
from dsmt.text.literals import ANY_NUMBER, LABELS, ONE
from dsmt.text.tokens import CLAUSE_SPACE
from dsmt.text.vocabulary import RESERVED, Vocabulary

# Sentence starts are found by a regex over a string with one letter for each token. A full stop
# after an initial or a number ("J. Smith", "am 3. Mai") does not end a sentence.
_WORD, _INITIAL, _STOP, _END, _OTHER = "wi.!-"
_START = re.compile(r"(?:^|!|(?<!i)\.)-*[wi]")
_TERMINAL = regex.compile(r"\p{Sentence_Terminal}")
_PRIOR = 20  # sentences of each case, so that a few show no convention
_FEW_CAPITALS = 0.1  # a share of the rare words


class Nameless(NamedTuple):
    """What the source side of a bitext says of the capitals on its target side."""

    lines: Array  # those whose source has no name
    source_words: set[str]  # folded

    @classmethod
    def of(cls, source: Ragged, words: list[str], capitalises: bool) -> Nameless | None:
        """From the truecased source, unless its script or its habits would not show a name."""
        is_cased = np.array([has_case(word[0]) for word in words])
        if not capitalises or 2 * np.count_nonzero(is_cased[source.values]) < len(source.values):
            return None
        has_capital = np.array([word != word.lower() for word in words])
        capitals_before = np.flatnonzero(has_capital[source.values]).searchsorted(source.offsets)
        return cls(np.flatnonzero(np.diff(capitals_before) == 0), set(map(fold, words)))


@dataclass(eq=False)
class Casing:
    words: list[str]  # the vocabulary when this was learnt
    names: frozenset[str] = frozenset()  # words that keep their capital, though they occur without
    capitalises: bool = False  # whether most sentences start with a capital
    dotted: bool = False  # whether the capital of i is İ
    capital_share: float = 0.5  # of the sentences that start with a letter that has case

    @classmethod
    def learn(
        cls, corpus: Ragged, vocabulary: Vocabulary, nameless: Nameless | None = None
    ) -> tuple[Casing, Vocabulary, Ragged]:
        """Also returns the corpus truecased, in a vocabulary of the words that are left."""
        words, starts = vocabulary.words, _corpus_starts(corpus, vocabulary)
        initial = np.bincount(corpus.values[starts], minlength=len(words))
        within = np.bincount(corpus.values, minlength=len(words)) - initial
        dotted, ids = has_dotted_i(words), vocabulary.ids
        lowered = np.array([ids.get(uncapitalise(w, dotted), id_) for id_, w in enumerate(words)])
        lowered[: len(RESERVED)] = range(len(RESERVED))
        is_name = within > within[lowered]
        truecased = corpus.values.copy()
        truecased[starts] = np.where(is_name, np.arange(len(words)), lowered)[truecased[starts]]

        used = np.bincount(truecased, minlength=len(words)) > 0
        is_plain = lowered == np.arange(len(words))
        is_plain &= _is_no_name(corpus, vocabulary, within, nameless) if nameless else False
        spelt = (uncapitalise(w, dotted) if plain else w for w, plain in zip(words, is_plain))
        kept = Vocabulary(compress(spelt, used))
        new_ids = (np.cumsum(used) + len(RESERVED) - 1).astype(np.int32)
        capitals, small = initial @ np.array([(w[0].istitle(), w[0].islower()) for w in words])
        share = float((capitals + _PRIOR) / (capitals + small + 2 * _PRIOR))
        names = frozenset(vocabulary.decode(np.flatnonzero(is_name)))
        casing = cls(kept.words[len(RESERVED) :], names, bool(capitals > small), dotted, share)
        return casing, kept, corpus.with_values(new_ids[truecased])

    def truecase(self, words: list[str]) -> list[str]:
        """Each word in its usual mid-sentence case, or unchanged if it is unknown."""
        if is_in_capitals(words) and not all(w in self._known for w in words if w.isupper()):
            return [self._known_form(word) for word in words]
        cased = [word if word in self._known else self._known_form(word) for word in words]
        for start in sentence_starts(words):
            cased[start] = self.within_sentence(cased[start])
        return cased

    def within_sentence(self, word: str) -> str:
        """How a word that starts a sentence is written elsewhere."""
        lowered = uncapitalise(word, self.dotted)
        return lowered if lowered in self._known and word not in self.names else word

    def capitalise(self, word: str) -> str:
        return capitalise(word, self.dotted)

    def upper(self, word: str) -> str:
        return upper(word, self.dotted)

    def _known_form(self, word: str) -> str:
        def misfit(form: str) -> tuple[bool, bool, bool]:
            is_plain = form in self.names or form.islower()
            return self.upper(form) != self.upper(word), not is_plain, form.islower()

        return min(self._forms.get(fold(word), [word]), key=misfit)

    @cached_property
    def _known(self) -> frozenset[str]:
        return frozenset(self.words)

    @cached_property
    def _forms(self) -> dict[str, list[str]]:
        forms = defaultdict(list)
        for word in self.words:
            forms[fold(word)].append(word)
        return forms


def sentence_starts(words: list[str]) -> list[int]:
    """The position of each sentence's first word."""
    return _starts("".join(map(_kind, words)))


def is_in_capitals(words: list[str]) -> bool:
    """Whether there are several words, all in capitals: more than an acronym."""
    lettered = [w for w in words if w not in LABELS and any(map(str.isalpha, w))]
    letters = filter(str.isalpha, "".join(lettered).replace("ß", ""))
    return len(lettered) > 1 and all(map(str.isupper, letters))


def _is_no_name(corpus: Ragged, vocabulary: Vocabulary, within: Array, nameless: Nameless) -> Array:
    """Which words are seen only at a start, but would have no capital elsewhere.

    They are those of the `nameless` lines that the source does not share, unless the language
    capitalises other words than names.
    """
    is_there = np.bincount(corpus.take(nameless.lines).values, minlength=len(vocabulary)) > 0
    rare = vocabulary.decode(np.flatnonzero(is_there & (within == 1)))
    has_few_capitals = sum(word[0].istitle() for word in rare) + 1 < _FEW_CAPITALS * len(rare)
    is_own = np.array([fold(word) not in nameless.source_words for word in vocabulary.words])
    return is_there & (within == 0) & is_own & has_few_capitals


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
def _kind(word: str) -> str:
    if _TERMINAL.fullmatch(word):
        return _STOP if word == "." else _END
    if word == CLAUSE_SPACE or not any(map(str.isalnum, word)):
        return _OTHER
    is_short = len(word) <= (2 if word.isdigit() else word.isupper())
    return _INITIAL if is_short or word in (ONE, ANY_NUMBER) else _WORD
