"""All that is learnt about one side's text: its words, and how to split, case and space them.

>>> language, corpus = Language.learn(["The dog saw the cat ?"] * 3, tokenized=False)
>>> language.split("The cat saw Zorblat.")
['the', 'cat', 'saw', 'Zorblat', '.']
>>> language.join(["the", "dog", "?"], source_line="Der Hund?")
'The dog ?'
"""

import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from dsmt.core.parallel import chunks
from dsmt.core.progress import log
from dsmt.core.ragged import Array, Ragged, offsets_of
from dsmt.text.casing import Casing
from dsmt.text.quotes import PLAIN, matched, usual_quotes
from dsmt.text.spacing import Spacing
from dsmt.text.tokeniser import Tokeniser, Tokens, is_segmented, unspaced_share
from dsmt.text.vocabulary import RESERVED, Vocabulary

_SPACING_LINES, _SCRIPT_LINES = 20_000, 1_000  # the samples that these are learnt from
_NOTABLE_SHARE = 0.1  # of the text in unspaced scripts, above which the user is told
_OTHER_APOSTROPHE = str.maketrans("'’", "’'")


@dataclass(eq=False)
class Language:
    """With `tokenized`, lines are split on white space and nothing else is changed."""

    vocabulary: Vocabulary
    tokenized: bool
    tokeniser: Tokeniser = field(default_factory=Tokeniser)
    casing: Casing = field(default_factory=lambda: Casing(0, frozenset(), False))
    spacing: Spacing = field(default_factory=lambda: Spacing({}))
    quotes: str = PLAIN  # the usual opening and closing mark

    @classmethod
    def learn(cls, lines: Iterable[str], tokenized: bool) -> tuple["Language", Ragged]:
        """Read `lines` once. Returns the language, and the ids of ``language.split(line)``.

        Lines are only cut at spaces as they pass. Each distinct chunk is tokenised once, later.
        """
        spellings = Vocabulary()
        text = spellings.add(map(str.split, lines if tokenized else map(_normalise, lines)))
        sample = "\n".join(_sample(text, spellings, _SCRIPT_LINES))
        by_characters = not is_segmented(sample)
        if by_characters and unspaced_share(sample) > _NOTABLE_SHARE:
            _announce_unspaced_text(tokenized)
        if tokenized:
            return cls(spellings, tokenized), text

        last = text.values[text.offsets[1:][text.lengths > 0] - 1]
        counts = _count(text.values, spellings), _count(last, spellings)
        tokeniser = Tokeniser.learn(*counts, by_characters)
        examples = list(map(tokeniser.split, _sample(text, spellings, _SPACING_LINES)))
        spacing, quotes = Spacing.learn(examples), usual_quotes(each.tokens for each in examples)
        words = Vocabulary()
        text = _expand(
            text, words.add(map(tokeniser.split_chunk, spellings.words[len(RESERVED) :]))
        )
        casing, words, text = Casing.learn(text, words)
        return cls(words, tokenized, tokeniser, casing, spacing, quotes), text

    def split(self, line: str) -> list[str]:
        """The tokens that the model sees. An unknown word keeps its spelling and case."""
        if self.tokenized:
            return line.split()
        tokens = self.casing.truecase(
            self.tokeniser.split(_normalise(line)).tokens, self.vocabulary
        )
        return [token if token in self.vocabulary else self._respell(token) for token in tokens]

    def join(self, tokens: list[str], source_line: str) -> str:
        """The text of `tokens`, which translate `source_line`."""
        if self.tokenized:
            return " ".join(tokens)
        source = self.tokeniser.split(_normalise(source_line))
        tokens = self.casing.restore(matched(tokens, source.tokens, self.quotes), source.tokens)
        spaces = self.spacing.spaces(tokens)
        # What was copied from the source, like "f(x)" or "[X,1]", stays in one piece.
        unbroken = _unbroken_triples(source)
        for start, triple in enumerate(zip(tokens, tokens[1:], tokens[2:])):
            if triple in unbroken:
                spaces[start + 1] = spaces[start + 2] = False
        return "".join(" " * space + token for space, token in zip(spaces, tokens))

    def to_json(self) -> dict[str, Any]:
        return {
            "words": self.vocabulary.words[len(RESERVED) :],
            "tokenized": self.tokenized,
            "abbreviations": sorted(self.tokeniser.abbreviations),
            "clitics": sorted(self.tokeniser.clitics),
            "by_characters": self.tokeniser.by_characters,
            "known": self.casing.known,
            "names": sorted(self.casing.names),
            "capitalises": self.casing.capitalises,
            "spacing": self.spacing.rules,
            "quotes": self.quotes,
        }

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Language":
        abbreviations, clitics = frozenset(data["abbreviations"]), frozenset(data["clitics"])
        return cls(
            Vocabulary(data["words"]),
            data["tokenized"],
            Tokeniser(abbreviations, clitics, data["by_characters"]),
            Casing(data["known"], frozenset(data["names"]), data["capitalises"]),
            Spacing(data["spacing"]),
            data["quotes"],
        )

    def _respell(self, unknown: str) -> str:
        """The word with the other kind of apostrophe, if the corpus wrote it so."""
        respelt = unknown.translate(_OTHER_APOSTROPHE)
        if respelt == unknown:
            return unknown
        return next((w for w in (respelt, respelt.lower()) if w in self.vocabulary), unknown)


def _normalise(line: str) -> str:
    return unicodedata.normalize("NFC", line)


def _sample(text: Ragged, spellings: Vocabulary, size: int) -> list[str]:
    """At most `size` lines, evenly spread."""
    lines = range(0, text.size, text.size // size + 1)
    return [" ".join(spellings.decode(text.row(line))) for line in lines]


def _count(ids: Array, spellings: Vocabulary) -> dict[str, int]:
    counts = np.bincount(ids)[len(RESERVED) :]
    return dict(zip(spellings.words[len(RESERVED) :], counts.tolist()))


def _expand(text: Ragged, tokens_of: Ragged) -> Ragged:
    """Put each chunk's tokens in its place, some lines at a time to spare memory."""
    parts = [Ragged(np.empty(0, np.int32), offsets_of([]))]
    for lines in chunks(text.size, 50_000):
        part = text.take(np.array(lines))
        tokens = tokens_of.take(part.values - len(RESERVED))
        parts.append(Ragged(tokens.values, tokens.offsets[part.offsets]))
    return Ragged.concatenate(parts)


def _unbroken_triples(source: Tokens) -> set[tuple[str, str, str]]:
    """Three tokens with no space between, unless the last is punctuation that each language spaces
    in its own way."""
    tokens, spaced = source
    return {
        (tokens[end - 2], tokens[end - 1], tokens[end])
        for end in range(2, len(tokens))
        if not (spaced[end - 1] or spaced[end] or tokens[end] in ".,:;!?")
    }


def _announce_unspaced_text(tokenized: bool) -> None:
    if tokenized:
        log.warning(
            "This text has no spaces between its words, so whole clauses will count as words. "
            "Leave out --tokenized to translate it by characters, or segment it first."
        )
    else:
        log.warning(
            "This text has no spaces between its words, so it is translated by characters. "
            "Segmenting it into words first may give a better model."
        )
