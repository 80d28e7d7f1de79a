"""What is learnt about one language's text: its vocabulary, tokenisation, casing and spacing.

>>> language, corpus = Language.learn(["The dog saw the cat ?"] * 3, tokenized=False)
>>> language.split("The cat saw 2 Zorblats.")
['the', 'cat', 'saw', '2', 'Zorblats', '.']
>>> language.words("The cat saw 2 Zorblats.")
['the', 'cat', 'saw', '⟨number⟩', 'Zorblats', '.']
>>> language.join(["the", "dog", "?"])
'The dog ?'
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field, replace
from itertools import pairwise
from typing import Any

import numpy as np

from dsmt.core.parallel import chunks
from dsmt.core.progress import log, progress
from dsmt.core.ragged import Array, Ragged, offsets_of
from dsmt.text.casing import Casing, Nameless, sentence_starts
from dsmt.text.literals import find_literals, label_of
from dsmt.text.numbers import NumberStyle
from dsmt.text.quotes import PLAIN, usual_quotes
from dsmt.text.segments import Segment, cut, cut_tokenized
from dsmt.text.spacing import Spacing
from dsmt.text.tokeniser import Tokeniser, is_segmented, unspaced_share
from dsmt.text.tokens import CLAUSE_SPACE, LITERALS, MARKUP, SUFFIX, Kind, Token
from dsmt.text.vocabulary import RESERVED, Vocabulary

_SPACING_LINES, _SCRIPT_LINES = 20_000, 1_000  # the samples that these are learnt from
_NOTABLE_SHARE = 0.1  # of the text in unspaced scripts, above which the user is told
_WORD = re.compile(r"\S+")
_DIGIT = re.compile(r"&#\d+;|(\d)")  # Moses' escapes hold no number


@dataclass(eq=False)
class Language:
    """With `tokenized`, lines are split on white space and nothing else is changed."""

    vocabulary: Vocabulary
    tokenized: bool
    has_labels: bool = False  # whether numbers and codes are replaced by labels
    numbers: NumberStyle = field(default_factory=NumberStyle)
    tokeniser: Tokeniser = field(default_factory=Tokeniser)
    casing: Casing = field(default_factory=lambda: Casing([]))
    spacing: Spacing = field(default_factory=lambda: Spacing({}))
    quotes: str = PLAIN  # the usual opening and closing mark

    @classmethod
    def learn(
        cls,
        lines: Iterable[str],
        tokenized: bool,
        has_labels: bool = True,
        nameless: Nameless | None = None,
    ) -> tuple[Language, Ragged]:
        """Returns the language, and the ids of ``language.words(line)``.

        For speed, lines are first cut into chunks, and each distinct chunk is tokenised only once.
        """
        lines = list(lines)
        sample = "\n".join(_sample(lines, _SCRIPT_LINES))
        tokeniser = Tokeniser(by_characters=not is_segmented(sample))
        if tokeniser.by_characters and unspaced_share(sample) > _NOTABLE_SHARE:
            _announce_unspaced_text(tokenized)
        spellings, passing = Vocabulary(), progress(lines, "Reading the text")
        if tokenized:
            text = spellings.add(map(str.split, passing))
            numbers = NumberStyle.learn(filter(_has_digit, spellings.words))
            return cls(spellings, tokenized, numbers=numbers), text

        language = cls(spellings, tokenized, has_labels, tokeniser=tokeniser)
        text = spellings.add(map(language._chunks, passing))
        last = text.values[text.offsets[1:][text.lengths > 0] - 1]
        language.tokeniser = tokeniser.learn(
            _count(text.values, spellings), _count(last, spellings)
        )
        words = Vocabulary()
        text = _expand(text, words.add(map(language._split, spellings.words[len(RESERVED) :])))
        language.casing, language.vocabulary, text = Casing.learn(text, words, nameless)
        language._learn_habits(_sample(lines, _SPACING_LINES))
        return language, text

    def with_own_vocabulary(self) -> Language:
        """A copy that can be given new words without changing this one."""
        return replace(self, vocabulary=Vocabulary(self.vocabulary.words[len(RESERVED) :]))

    def tokens(self, line: str) -> list[Token]:
        if not self.tokenized:
            return self.tokeniser.split(line)
        number, word, may_count = Kind.NUMBER, Kind.WORD, _has_digit(line)
        return [
            Token(each[0], number if may_count and _has_digit(each[0]) else word, *each.span())
            for each in _WORD.finditer(line)
        ]

    def literals(self, line: str) -> list[Token]:
        """Its tokens that are numbers, codes or markup."""
        if self.tokenized and not _has_digit(line):
            return []
        tokens = self.tokens(line) if self.tokenized else find_literals(line)
        return [token for token in tokens if token.kind != Kind.WORD]

    def segments(
        self, line: str, tokens: list[Token], whole: bool = False
    ) -> tuple[list[Segment], str]:
        """The segments of a line with these `tokens`, and what follows the last."""
        if self.tokenized:
            return cut_tokenized(line, tokens, whole), ""
        return cut(line, tokens, self._opens_sentence, whole)

    def words_of(self, tokens: Sequence[Token]) -> list[str]:
        """What the model sees of tokens other than markup. An unknown word is unchanged."""
        if self.tokenized:
            return [token.text for token in tokens]
        cased = self.casing.truecase(list(map(labelled, tokens)))
        return [
            word if self.has_labels or token.kind == Kind.WORD else token.text
            for word, token in zip(cased, tokens)
        ]

    def words(self, line: str) -> list[str]:
        if self.tokenized:
            return line.split()
        return self.words_of([token for token in self.tokens(line) if token.kind not in MARKUP])

    def split(self, line: str) -> list[str]:
        """A line's `words`, but with numbers, codes, markup and menu items as they were written."""
        tokens = self.tokens(line)
        words = iter(self.words_of([token for token in tokens if token.kind not in MARKUP]))
        found = [token.text if token.kind in MARKUP else next(words) for token in tokens]
        return [
            word
            if token.kind == Kind.WORD and not token.accelerator
            else line[token.start : token.stop]
            for word, token in zip(found, tokens)
        ]

    def join(self, tokens: list[str]) -> str:
        """Detokenise and recase: the reverse of `split`, by the language's conventions."""
        if self.tokenized:
            return " ".join(tokens)
        words = tokens.copy()
        for start in sentence_starts(words) if self.casing.capitalises else ():
            words[start] = self.casing.capitalise(words[start])
        text = "".join(map(str.__add__, self.spacing.spaces(words), words))
        return re.sub(f" ?{CLAUSE_SPACE} ?", " ", text).replace(SUFFIX, "")

    def to_json(self) -> dict[str, Any]:
        tokeniser = asdict(self.tokeniser)
        return {
            "words": self.vocabulary.words[len(RESERVED) :],
            "tokenized": self.tokenized,
            "has_labels": self.has_labels,
            "numbers": self.numbers,
            "tokeniser": tokeniser | {key: sorted(tokeniser[key]) for key in _SETS},
            "known": len(self.casing.words),
            "names": sorted(self.casing.names),
            "capitalises": self.casing.capitalises,
            "dotted": self.casing.dotted,
            "capital_share": self.casing.capital_share,
            "spacing": self.spacing.rules,
            "quotes": self.quotes,
        }

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Language:
        tokeniser, known = data["tokeniser"], data["words"][: data["known"]]
        habits = (
            data["capitalises"],
            data["dotted"],
            data.get("capital_share", Casing.capital_share),
        )
        return cls(
            vocabulary=Vocabulary(data["words"]),
            tokenized=data["tokenized"],
            has_labels=data["has_labels"],
            numbers=NumberStyle(*data["numbers"]),
            tokeniser=Tokeniser(**tokeniser | {key: frozenset(tokeniser[key]) for key in _SETS}),
            casing=Casing(known, frozenset(data["names"]), *habits),
            spacing=Spacing(data["spacing"]),
            quotes=data["quotes"],
        )

    def _opens_sentence(self, word: str) -> bool:
        return bool(word) and self.casing.within_sentence(word) != word

    def _chunks(self, line: str) -> list[str]:
        """The line's chunks. A leading space marks a chunk as a number or code."""
        if not (literals := find_literals(line)) and self.tokeniser.is_plain(line):
            return line.split()
        return [
            f" {label_of(chunk) if self.has_labels else chunk.text}"
            if chunk.kind in LITERALS
            else chunk.text
            for chunk in self.tokeniser.chunks(line, literals)
            if chunk.kind not in MARKUP
        ]

    def _split(self, chunk: str) -> list[str]:
        if chunk[0] == " ":
            return [chunk[1:]]
        return [text for text, _, _ in self.tokeniser.split_chunk(chunk)]

    def _learn_habits(self, lines: Iterable[str]) -> None:
        sentences, numbers = [], []
        for line in lines:
            tokens = [token for token in self.tokens(line) if token.kind not in MARKUP]
            spaces = ["", *(line[left.stop : right.start] for left, right in pairwise(tokens))]
            sentences.append((list(map(labelled, tokens)), spaces))
            numbers += [token.text for token in tokens if token.kind == Kind.NUMBER]
        self.spacing, self.numbers = Spacing.learn(sentences), NumberStyle.learn(numbers)
        self.quotes = usual_quotes(words for words, _ in sentences)


_SETS = ("abbreviations", "clitics")  # the tokeniser's fields that JSON holds as lists


def labelled(token: Token) -> str:
    """Its label if it is a number or code, and else its text."""
    return label_of(token) if token.kind in LITERALS else token.text


def _has_digit(word: str) -> bool:
    return any(_DIGIT.findall(word))


def _sample(lines: Sequence[str], size: int) -> Sequence[str]:
    """At most `size` lines, evenly spread."""
    return lines[:: len(lines) // size + 1]


def _count(ids: Array, spellings: Vocabulary) -> dict[str, int]:
    """The count of each chunk other than numbers and codes."""
    counts = zip(spellings.words[len(RESERVED) :], np.bincount(ids)[len(RESERVED) :].tolist())
    return {chunk: count for chunk, count in counts if chunk[0] != " "}


def _expand(text: Ragged, tokens_of: Ragged) -> Ragged:
    """Put each chunk's tokens in its place, some lines at a time to spare memory."""
    parts = [Ragged(np.empty(0, np.int32), offsets_of([]))]
    for lines in chunks(text.size, 50_000):
        part = text.take(np.array(lines))
        tokens = tokens_of.take(part.values - len(RESERVED))
        parts.append(Ragged(tokens.values, tokens.offsets[part.offsets]))
    return Ragged.concatenate(parts)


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
