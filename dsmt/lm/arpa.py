r"""ARPA files, the text format that SRILM, KenLM and Moses share.

    \data\
    ngram 1=4
    ngram 2=1

    \1-grams:
    -0.9    <unk>
    -99     <s>     -0.3
    -0.4    </s>
    -0.3    yes

    \2-grams:
    -0.1    <s> yes

    \end\
"""

import re
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import TextIO

import numpy as np

from dsmt.core.errors import DsmtError
from dsmt.core.files import PathLike, display_name, read_blocks, read_lines
from dsmt.core.hashing import fingerprints, index_of
from dsmt.core.ragged import Array, Ragged, offsets_of
from dsmt.core.scanning import as_bytes
from dsmt.lm.arpa_lines import (
    BAD_BACKOFF,
    BAD_FIELDS,
    BAD_PROBABILITY,
    BAD_WORD,
    LN_10,
    NUMBER_WIDTH,
    SOUND,
    parse_lines,
    print_lines,
)
from dsmt.lm.automaton import MAX_ORDER, known_words
from dsmt.lm.linking import first_repeat, link
from dsmt.lm.trie import Ngrams, build_automaton, ngrams_of
from dsmt.text.vocabulary import END, RESERVED, START, UNKNOWN, Vocabulary

MAX_NGRAMS = 1_000_000_000
MISSING_UNKNOWN = -100.0  # log10 probability of <unk> in a file that lacks it, as in KenLM

_CAPITAL_UNKNOWN = "<UNK>"
_COMPILE = "Convert it with IRSTLM's compile-lm --text=yes."
_OTHER_FORMATS = {  # by how a file begins
    b"mmap lm ": "a KenLM binary file. Give the ARPA file it was built from.",
    b"SRILM_BINARY": "an SRILM binary file. Convert it with ngram -write-lm.",
    b"blmt": f"an IRSTLM binary file. {_COMPILE}",
    b"Qblmt": f"an IRSTLM binary file. {_COMPILE}",
}
_OTHER_DIALECTS = {  # by the word on a line before \data\
    "iARPA": f"IRSTLM's iARPA, whose numbers are not final probabilities. {_COMPILE}",
    "qARPA": "IRSTLM's qARPA, whose numbers are codes. Give the ARPA file it was quantised from.",
}
_BLANKS = " \t\r"
_FIELD = re.compile(r"[^ \t\r\n]+")
_COUNT = re.compile(r"ngram\s+(\d{1,9})\s*=\s*(\d{1,18})")
_LINES_IN_BLOCK = 1 << 13
_BYTES_IN_BLOCK = 1 << 18
_FAULTS = {
    BAD_FIELDS: "expected a log probability, {order} word(s) and perhaps a back-off",
    BAD_PROBABILITY: "the log probability must be a number, and not above 0",
    BAD_BACKOFF: "only a finite back-off may follow the {order} word(s)",
    BAD_WORD: "one of these {order} words is not among the 1-grams",
}


def read_arpa(path: PathLike, vocabulary: Vocabulary, encoding: str = "utf-8") -> Array:
    """The automaton of an ARPA file, whose words are added to `vocabulary`."""
    reader = _Reader(path, encoding)
    counts = reader.header()
    orders = [reader.section(order, count, vocabulary) for order, count in enumerate(counts, 1)]
    reader.expect("\\end\\")
    return build_automaton(link(orders))


def arpa_order(path: PathLike, encoding: str = "utf-8") -> int:
    return len(_Reader(path, encoding).header())


def write_arpa(cells: Array, words: Sequence[str], stream: TextIO) -> None:
    """Write a model in which ``words[id]`` spells each word that is not reserved."""
    spellings = _utf8(_checked_spellings(known_words(cells), words))
    orders = list(ngrams_of(cells))
    longest_line = len(orders) * (spellings.lengths.max() + 1) + 2 * NUMBER_WIDTH
    text = np.empty(_BYTES_IN_BLOCK + longest_line, np.uint8)
    stream.write("\\data\\\n")
    for order, ngrams in enumerate(orders, 1):
        stream.write(f"ngram {order}={len(ngrams.score)}\n")
    for order, ngrams in enumerate(orders, 1):
        stream.write(f"\n\\{order}-grams:\n")
        while len(ngrams.score):
            done, size = print_lines(ngrams, spellings, order < len(orders), text)
            stream.write(str(text[:size].data, "utf-8"))
            ngrams = Ngrams(*(column[done:] for column in ngrams))
    stream.write("\n\\end\\\n")


def _checked_spellings(ids: Array, words: Sequence[str]) -> list[str]:
    spellings = [*RESERVED, *[""] * (ids[-1] + 1 - len(RESERVED))]
    for word in ids[len(RESERVED) :].tolist():
        spellings[word] = spelling = words[word]
        if spelling in RESERVED or not _FIELD.fullmatch(spelling):
            reason = "reserves that spelling" if spelling in RESERVED else "splits at white space"
            raise DsmtError(
                f"An ARPA file cannot hold the word {spelling!r}: the format {reason}. "
                "Escape or remove it in the text."
            )
    return spellings


def _utf8(words: Sequence[str]) -> Ragged:
    encoded = [word.encode() for word in words]
    values = np.frombuffer(b"".join(encoded), np.uint8).astype(np.int32)
    return Ragged(values, offsets_of([len(word) for word in encoded]))


class _Reader:
    """Reads a file section by section. Allocates for the lines read, not the header's counts."""

    def __init__(self, path: PathLike, encoding: str) -> None:
        start = next(read_blocks(path), b"") if Path(path).is_file() else b""
        for magic, kind in _OTHER_FORMATS.items():
            if start.startswith(magic):
                raise DsmtError(f"{path}, line 1: this is {kind}")
        self.name, self.lines = display_name(path), read_lines(path, encoding)
        self.number = 0  # of the last line read
        self.current = ""  # the heading that the last part ended at; empty at the end of the file
        self.ids = index_of(np.empty(0, np.int64))  # fingerprint of a unigram's spelling -> its id

    def header(self) -> list[int]:
        """The number of n-grams of each order. Comments may come first."""
        while self._next_filled() != "\\data\\":
            if not self.current:
                raise self._fault("the file ends with no \\data\\ line. Is it an ARPA file?")
            if dialect := _OTHER_DIALECTS.get(self.current.partition(" ")[0]):
                raise self._fault(f"this is {dialect}")
        counts: list[int] = []
        while not (self._next_filled().startswith("\\") and counts):
            match = _COUNT.fullmatch(self.current)
            if not match or int(match[1]) != len(counts) + 1:
                raise self._fault(f"expected 'ngram {len(counts) + 1}=COUNT'.")
            if len(counts) == MAX_ORDER:
                raise self._fault(f"the order of a model can be at most {MAX_ORDER}.")
            counts.append(int(match[2]))
            if sum(counts) > MAX_NGRAMS:
                raise self._fault(f"a model can hold at most {MAX_NGRAMS:,} n-grams. Prune it.")
        return counts

    def section(self, order: int, count: int, vocabulary: Vocabulary) -> Ngrams:
        self.expect(f"\\{order}-grams:")
        heading = self.number
        if order == 1:
            ngrams = self._unigrams(count, vocabulary)
        else:
            starts = range(0, count or 1, _LINES_IN_BLOCK)
            sizes = (min(_LINES_IN_BLOCK, count - start) for start in starts)
            blocks = [self._parse(self._take(size), size, order) for size in sizes]
            ngrams = Ngrams(*map(np.concatenate, zip(*blocks)))
        if (row := first_repeat(ngrams.words)) is not None:
            raise self._fault(f"this {order}-gram is listed twice.", heading + 1 + row)
        if self._next_filled() and not self.current.startswith("\\"):
            raise self._fault(f"more {order}-grams than the {count:,} that the header gives.")
        return ngrams

    def expect(self, heading: str) -> None:
        if self.current != heading:
            raise self._fault(f"expected {heading}{'' if self.current else ' but the file ends'}.")

    def _unigrams(self, count: int, vocabulary: Vocabulary) -> Ngrams:
        lines = self._take(count)
        listed = [field for line in lines for field in _FIELD.findall(line)[1:2]]
        ids = {word: number for number, word in enumerate(RESERVED)}
        if not {_CAPITAL_UNKNOWN, RESERVED[UNKNOWN]} <= set(listed):  # if both, <UNK> is a word
            ids[_CAPITAL_UNKNOWN] = UNKNOWN
        ids |= {word: vocabulary.ids[word] for word in listed if word not in ids}
        self.ids = index_of(fingerprints(_utf8(list(ids))))
        self.ids["value"] = np.array(list(ids.values()))[self.ids["value"]]
        ngrams = self._parse(lines, count, 1)
        for mark in (START, END):
            if mark not in ngrams.words:
                raise self._fault(f"the {count:,} 1-grams up to here lack {RESERVED[mark]}.")
        if UNKNOWN in ngrams.words:
            return ngrams
        unknown = UNKNOWN, MISSING_UNKNOWN * LN_10, 0.0
        return Ngrams(*(np.insert(old, len(old), new, axis=0) for old, new in zip(ngrams, unknown)))

    def _take(self, count: int) -> list[str]:
        lines = list(islice(self.lines, count))
        self.number += len(lines)
        return lines

    def _parse(self, lines: list[str], count: int, order: int) -> Ngrams:
        """The n-grams on the lines just taken, of which there should be `count`."""
        size = len(lines)
        ngrams = Ngrams(np.empty((size, order), np.int32), *np.empty((2, size), np.float32))
        row, fault = parse_lines(as_bytes(lines), self.ids, ngrams)
        if fault != SOUND:
            reason = _FAULTS[fault].format(order=order)
            if lines[row].strip(_BLANKS)[:1] in ("", "\\"):
                reason = f"fewer {order}-grams than the header gives"
            raise self._fault(f"{reason}.", self.number - size + 1 + row)
        if size < count:
            raise self._fault(f"the file is cut off among the {order}-grams.")
        return ngrams

    def _next_filled(self) -> str:
        """Move to the next line that is not blank."""
        self.current = ""
        for line in self.lines:
            self.number += 1
            if line := line.strip(_BLANKS):
                self.current = line
                break
        return self.current

    def _fault(self, message: str, line: int | None = None) -> DsmtError:
        return DsmtError(f"{self.name}, line {line or max(self.number, 1)}: {message}")
