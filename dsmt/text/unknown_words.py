"""Stand-ins for an out-of-vocabulary word: a compound's parts, or another form of its stem.

A compound is split where the geometric mean of its parts' counts is greatest (Koehn and Knight
2003). No rule is specific to a language. A wrong guess is worse than a copy, so each *kind* of
guess is tested on the training text's rarest words, and used only if their translations confirm it.
Where text is scarce, so many words are unknown that a rougher guess is worth making: the nearest
*relative* of a word in lower case, if that is right more often than a copy is.

>>> vocabulary = Vocabulary(["holz", "bank", "grüne", "arbeit"])
>>> stand_ins = StandIns(vocabulary, Rarities(np.array([0, 0, 0, 5, 5, 5, 5]), ["compound"]))
>>> [stand_ins(word) for word in ("holzbank", "arbeitsbank", "grünem", "zorblat")]
[['holz', 'bank'], ['arbeit', 'bank'], ['grünem'], ['zorblat']]
>>> stand_ins.guess("grünem")
Guess(words=['grüne'], kind='form')
"""

import math
from collections import Counter, defaultdict
from functools import cached_property
from typing import NamedTuple

import numpy as np

from dsmt.core.ragged import Array, Ragged
from dsmt.text.endings import Endings
from dsmt.text.stems import Relatives, beginning_with, shared_letters
from dsmt.text.vocabulary import RESERVED, Vocabulary

_SHORTEST_PART, _LONGEST_JOINT, _MOST_PARTS = 3, 2, 3
_SHORTEST_STEM, _LONGEST_ENDING = 4, 3
_LEAST_SHARED = 0.66  # of the letters of each of two forms of a stem
_LONGER_THAN_NAMES, _LONGEST_WORD = 10, 40
_LETTER_COST = 1.0  # in log counts, of each letter that is dropped or made up
_PART_COST = 2.0
_COMMON = 20  # occurrences
_SAMPLE, _DOUBTS, _NEARLY_ALWAYS = 4000, 3, 0.8  # each kind starts with _DOUBTS wrong guesses
_USUAL_SHARE, _STEM = 0.05, 4  # a usual translation's least share of links; its stem's length
_RELATIVE = "relative"


class Rarities(NamedTuple):
    counts: Array  # of each word in the training text; empty if they are not known
    trusted: list[str]  # the kinds of guess that may be used
    endings: Endings = Endings()

    @classmethod
    def none(cls) -> Rarities:
        return cls(np.empty(0, np.int64), [])


class Guess(NamedTuple):
    words: list[str]
    kind: str


class StandIns:
    def __init__(self, vocabulary: Vocabulary, rarities: Rarities) -> None:
        self.vocabulary, self.rarities = vocabulary, rarities

    def __call__(self, token: str, previous: str = "") -> list[str]:
        """The words to translate in the place of `token`; mostly, itself.

        A capitalised word is taken for a name, as in "Frau Baumgarten", unless the `previous` word
        is a common one in lower case, such as an article.
        """
        if self.knows(token) or not self.rarities.trusted:
            return [token]
        is_common = previous.islower() and self._known.get(previous, (0,))[0] >= _COMMON
        guess = self.guess(token) if is_common or not token[0].isupper() else None
        if guess and guess.kind in self.rarities.trusted:
            return guess.words
        relative = self.relative(token) if _RELATIVE in self.rarities.trusted else None
        return relative.words if relative else [token]

    def knows(self, token: str) -> bool:
        """Whether it has a translation. A word only in held-out or skipped pairs has just an id."""
        return token in self.vocabulary.ids and token not in self._uncounted

    def guess(self, word: str) -> Guess | None:
        """The best stand-ins for `word`, as if it were unknown."""
        letters = word.lower().replace("-", "")
        if not letters.isalpha() or len(letters) > _LONGEST_WORD:
            return None
        best, chosen, may_be_a_name = -math.inf, [], word[0].isupper()
        for parts, changed in self._readings(letters, _MOST_PARTS):
            if may_be_a_name and not _is_plain_compound(letters, parts):
                continue
            logs = [math.log(self._known[part][0]) for part in parts]
            merit = sum(logs) / len(logs) - _LETTER_COST * changed - _PART_COST * len(parts)
            if merit > best and parts != [word.lower()]:
                best, chosen = merit, parts
        words = [self._known[part][1] for part in chosen]
        return Guess(words, _kind(word, letters, chosen)) if chosen else None

    def relative(self, word: str) -> Guess | None:
        """The known word that is most like another form of `word`, unless that may be a name."""
        is_plain = word.isalpha() and word == word.lower() and len(word) <= _LONGEST_WORD
        ranked = self._relatives.ranked(word) if is_plain else []
        fitting = (each for each in ranked if not self.rarities.endings.clash(word, each))
        return next((Guess([each], _RELATIVE) for each in fitting), None)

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
        for form in beginning_with(stem, self._sorted):
            shared = shared_letters(form, letters)
            longer = max(len(form), len(letters))
            if longer - shared <= _LONGEST_ENDING and shared >= _LEAST_SHARED * longer:
                forms.append((form, longer - shared))
        return [each for each in forms if not self.rarities.endings.clash(letters, each[0])]

    @cached_property
    def _known(self) -> dict[str, tuple[int, str]]:
        """For each word in lower case, the count and spelling of its commonest form."""
        counts, words = self.rarities.counts, self.vocabulary.words
        order = np.argsort(counts, kind="stable")
        listed = zip(order.tolist(), counts[order].tolist())
        return {words[id_].lower(): (count, words[id_]) for id_, count in listed if count}

    @cached_property
    def _relatives(self) -> Relatives:
        return Relatives({word: count for count, word in self._known.values() if word.isalpha()})

    @cached_property
    def _uncounted(self) -> set[str]:
        ids = np.flatnonzero(self.rarities.counts == 0)
        return set(self.vocabulary.decode(ids[len(RESERVED) :]))

    @cached_property
    def _sorted(self) -> list[str]:
        return sorted(self._known)


def _is_plain_compound(letters: str, parts: list[str]) -> bool:
    """Whether it is a long word made of whole, long words, as a name seldom is."""
    whole = len(parts) > 1 and letters.endswith(parts[-1]) and len(letters) >= _LONGER_THAN_NAMES
    return whole and min(map(len, parts)) >= _SHORTEST_STEM


def _kind(word: str, letters: str, parts: list[str]) -> str:
    traits = {
        "capitalised": word[0].isupper(),
        "hyphenated": "-" in word,
        "short": min(map(len, parts)) < _SHORTEST_STEM,
        "inflected": len(parts) > 1 and not letters.endswith(parts[-1]),
        "compound" if len(parts) > 1 else "form": True,
    }
    return " ".join(trait for trait, has_it in traits.items() if has_it)


def learn_rarities(
    source: Ragged,
    target: Ragged,
    links: Ragged,
    vocabularies: tuple[Vocabulary, Vocabulary],
    relatives: bool = False,
) -> Rarities:
    """Guess at the words that occur once, and see which kinds of guess are nearly always right.

    A guess is confirmed if the reference does not copy the word, and has a usual translation of
    each stand-in. Synonyms make many right guesses fail that test, so the rate is compared with how
    often a word's first translation is confirmed by its second occurrence. With `relatives`, those
    are tried too, and need only be confirmed more often than the word is copied.
    """
    vocabulary, counts = vocabularies[0], np.bincount(source.values, minlength=len(vocabularies[0]))
    counts[: len(RESERVED)] = 0
    evidence = _Evidence(source, target, links, vocabularies[1])
    if relatives:  # a word that was never linked has no translation to give or lend
        counts *= np.bincount(source.values[evidence.places], minlength=len(counts)) > 0
    endings = Endings.learn(source, target, vocabularies)
    stand_ins = StandIns(vocabulary, Rarities(counts, [], endings))
    places = _spread(np.flatnonzero(counts[source.values] == 1))
    rare = vocabulary.decode(source.values[places])
    guessers = [stand_ins.guess, stand_ins.relative] if relatives else [stand_ins.guess]
    trials = [(p, w, guess) for by in guessers for p, w in zip(places, rare) if (guess := by(w))]
    usual = evidence.usual([vocabulary.ids[word] for *_, guess in trials for word in guess.words])
    consistency = evidence.consistency(counts)
    needed, right = defaultdict[str, float](lambda: _NEARLY_ALWAYS * _DOUBTS), Counter[str]()
    for place, word, (parts, kind) in trials:
        written = evidence.target_of(place)
        stems = set(map(_stem, written))
        expected = _NEARLY_ALWAYS * consistency ** len(parts)
        needed[kind] += word in written if kind == _RELATIVE else expected
        right[kind] += word not in written and all(usual[vocabulary.ids[p]] & stems for p in parts)
    trusted = sorted(kind for kind in needed if right[kind] >= needed[kind])
    return Rarities(counts, trusted, endings)


class _Evidence:
    """Translations of source words in an aligned bitext. A place is an offset into the corpus."""

    def __init__(self, source: Ragged, target: Ragged, links: Ragged, words: Vocabulary) -> None:
        self.source, self.target, self.words = source, target, words
        pairs = np.repeat(np.arange(links.size, dtype=np.int32), links.lengths)
        self.places = source.offsets[pairs] + links.values["source"]  # of each link, sorted
        self.linked = target.values[target.offsets[pairs] + links.values["target"]]

    def target_of(self, place: int) -> list[str]:
        pair = int(self.source.offsets.searchsorted(place, "right")) - 1
        return self.words.decode(self.target.row(pair))

    def usual(self, words: list[int]) -> dict[int, set[str]]:
        """The stems of the target words that each of some source `words` is often linked to."""
        sources = self.source.values[self.places].astype(np.int64)
        kept = np.isin(sources, words)
        cells, counts = np.unique(sources[kept] << 32 | self.linked[kept], return_counts=True)
        stems = defaultdict(set)
        is_usual = counts >= _USUAL_SHARE * np.bincount(sources[kept])[cells >> 32]
        for source, target in (divmod(cell, 1 << 32) for cell in cells[is_usual].tolist()):
            stems[source].add(_stem(self.words.words[target]))
        return stems

    def consistency(self, counts: Array) -> float:
        """How often a word that occurs twice has the same translation both times."""
        places = np.flatnonzero(counts[self.source.values] == 2)
        twins = places[np.argsort(self.source.values[places], kind="stable")].reshape(-1, 2)
        twins, same = _spread(twins), 0
        for first, second in twins.tolist():
            linked = self.linked[slice(*self.places.searchsorted([first, first + 1]))]
            stems = set(map(_stem, self.words.decode(linked)))
            same += not stems.isdisjoint(map(_stem, self.target_of(second)))
        return (same + _DOUBTS) / (len(twins) + _DOUBTS)


def _spread(rows: Array) -> Array:
    return rows[:: len(rows) // _SAMPLE + 1]


def _stem(word: str) -> str:
    return word.lower()[:_STEM]
