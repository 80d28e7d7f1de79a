"""Tokenisation, by language-independent regexes and a few lists learnt from the corpus.

Numbers, codes and markup are found first. The rest is cut at white space into *chunks*, and those
into words and punctuation. Four things are learnt: abbreviations (as in Kiss and Strunk 2006),
clitics that split off at an apostrophe, symbols that serve as letters, and whether scripts such as
Chinese have already been segmented into words.

>>> tokens = Tokeniser(clitics=frozenset(["l'"])).split('"l’homme" court 3,5 km.')
>>> [token.text for token in tokens]
['"', 'l’', 'homme', '"', 'court', '3,5', 'km', '.']
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache, lru_cache

import regex

from dsmt.text.literals import find_literals
from dsmt.text.tokens import (
    APOSTROPHES,
    CLAUSE_SPACE,
    INVISIBLE,
    LITERALS,
    SUFFIX,
    UNSPACED,
    Kind,
    Token,
    composed,
    visible,
)

_TOKEN = rf"""
    (?:\p{{Lu}}\.){{2,}} | (?:\p{{Ll}}\.){{2,}}(?!\w)  # U.S., e.g.
  | \p{{L}}\.(?:-\p{{L}})+\.                           # J.-C., c.-à-d.
  | (?P<word> (?:{SUFFIX}[-‐‑'’]?)? LETTER (?: LETTER | [\p{{M}}\p{{Cf}}՛՜՞՟׳]
        | [-‐‑&@'’‘´·‧״־֊](?=LETTER) | [.:](?=\p{{Ll}}) | \*(?=in)
        | (?<=\p{{Hebrew}})"(?=\p{{Hebrew}}) )*+ )
    (?P<tail> \.(?!\.) | ['’] )?
  | \.{{2,}} | -{{2,}} | \|{{2,}} | °[CF](?!LETTER)
  | SYLLABLE | \X                                      # one character, with its marks
"""
# In Thai and Lao, these vowels are written before or after the consonant that they belong to.
_SYLLABLE = r"[เ-ไເ-ໄ]? [ก-ฮກ-ຮ] \p{M}*+ [ะาำະາຳ]*+"
_LONGEST_CHUNK = 500  # a longer one is cut, since some patterns take quadratic time
_CHUNK = regex.compile(rf"[^\s\x1c-\x1f{INVISIBLE}][^\s\x1c-\x1f]{{0,{_LONGEST_CHUNK - 1}}}")
_IRREGULAR = regex.compile(rf"(?V1)[{INVISIBLE}{UNSPACED}]")
_AFTER_LETTER = regex.compile(rf"(?V1)(?<={UNSPACED}[\p{{M}}{INVISIBLE}]{{0,9}})")
_LETTER = regex.compile(f"(?V1){UNSPACED}")
_ONE_LETTER = regex.compile(rf"(?V1)(?={UNSPACED})(?:{_SYLLABLE}|\X)|་", regex.VERBOSE)
_SUFFIX = regex.compile(rf"(?V1)(?:(?<=\d)['’]?|[-‐‑])[\p{{L}}--{UNSPACED}]")
_INNER_SYMBOL = regex.compile(
    rf"(?V1)(?<=[\p{{L}}--{UNSPACED}])[\p{{S}}#*](?=[\p{{L}}--{UNSPACED}])"
)
_APOSTROPHE = regex.compile(f"(?<=[^{SUFFIX}])([{APOSTROPHES}])")
_ABBREVIATION_LENGTH, _ABBREVIATION_COUNT, _ABBREVIATION_SHARE = 4, 3, 0.9
_LETTER_WORDS, _LETTER_SHARE = 20, 0.02  # a symbol inside this many distinct chunks is a letter
_SEGMENTED_SHARE = 0.15  # text with spaces between this share of its letters is segmented


@dataclass(frozen=True)
class Tokeniser:
    abbreviations: frozenset[str] = frozenset()  # without their stops
    clitics: frozenset[str] = frozenset()  # like "l'" or "'s": lower case, plain apostrophe
    symbols: str = ""  # that serve as letters, like "+" in Wixarika
    by_characters: bool = True  # whether each letter of an unspaced script is a token
    by_syllables: bool = True  # if so, whether Thai vowels join letters, and a space is a token

    def learn(self, chunks: Mapping[str, int], last: Mapping[str, int]) -> Tokeniser:
        """`chunks` counts the chunks of a text, and `last` those that end a line."""
        inner = Counter(symbol for chunk in chunks for symbol in {*_INNER_SYMBOL.findall(chunk)})
        least = max(_LETTER_WORDS, _LETTER_SHARE * len(chunks))
        symbols = "".join(sorted(symbol for symbol in inner if inner[symbol] >= least))
        pattern = _pattern(symbols, self.by_characters, self.by_syllables)
        words: Counter[str] = Counter()
        stopped: Counter[str] = Counter()  # before a full stop, within the line
        for chunk, count in chunks.items():
            for match in pattern.finditer(chunk):
                if word := _spelling(match["word"] or ""):
                    within = count - last.get(chunk, 0)
                    words[word] += within if match["tail"] == "." else count
                    stopped[word] += within if match["tail"] == "." else 0
        abbreviations = frozenset(
            word
            for word, count in stopped.items()
            if count >= max(_ABBREVIATION_COUNT, _ABBREVIATION_SHARE * words[word])
            and len(word) <= _ABBREVIATION_LENGTH
            and word.isalpha()
        )
        return replace(self, abbreviations=abbreviations, clitics=_clitics(words), symbols=symbols)

    def split(self, line: str) -> list[Token]:
        tokens = []
        for chunk in self.chunks(line, find_literals(line)):
            if chunk.kind != Kind.WORD or chunk.text == CLAUSE_SPACE:
                tokens.append(chunk)
            elif chunk.accelerator:
                tokens += _around_marker(chunk, self.split_chunk(chunk.text))
            else:
                base = chunk.stop - len(chunk.text)  # a suffix's mark is not in the line
                tokens += [
                    Token(text, Kind.WORD, max(base + start, chunk.start), base + stop)
                    for text, start, stop in _cached_split(self, chunk.text)
                ]
        return tokens

    def is_plain(self, line: str) -> bool:
        """Whether ``line.split()`` gives its chunks, if it has no literals. That is much faster."""
        return len(line) <= _LONGEST_CHUNK and (line.isascii() or not _IRREGULAR.search(line))

    def chunks(self, line: str, literals: list[Token]) -> Iterator[Token]:
        """The line's `literals` and, as words, the chunks between them."""
        position, is_after_literal = 0, False
        for literal in (*literals, None):
            for match in _CHUNK.finditer(line, position, literal.start if literal else len(line)):
                start, stop = match.span()
                if self._is_clause_space(line, position, start):
                    yield Token(CLAUSE_SPACE, Kind.WORD, position, start)
                is_suffix = is_after_literal and start == position and _SUFFIX.match(line, start)
                yield Token(SUFFIX * bool(is_suffix) + match[0], Kind.WORD, start, stop)
                position, is_after_literal = stop, False
            if literal:
                yield literal
                position, is_after_literal = literal.stop, literal.kind in LITERALS

    def split_chunk(self, chunk: str) -> list[tuple[str, int, int]]:
        """Each of a chunk's tokens, with where it starts and stops."""
        if chunk == CLAUSE_SPACE:
            return [(chunk, 0, len(chunk))]
        tokens = []
        for match in _pattern(self.symbols, self.by_characters, self.by_syllables).finditer(chunk):
            word, tail, start = match["word"], match["tail"], match.start()
            if not word or (tail == "." and _spelling(word) in self.abbreviations):
                parts = [match[0]]
            elif tail == ".":
                parts = [*self._part_clitics(word), tail]
            else:
                parts = self._part_clitics(match[0])
            for part in parts:
                if text := _spelling(part):
                    is_suffix = start == 0 and chunk[0] == SUFFIX and word
                    tokens.append((SUFFIX * bool(is_suffix) + text, start, start + len(part)))
                start += len(part)
        return tokens

    def _is_clause_space(self, line: str, start: int, stop: int) -> bool:
        return bool(
            self.by_characters
            and self.by_syllables
            and _LETTER.match(line, stop)
            and visible(line[start:stop]) == " "
            and _AFTER_LETTER.match(line, start)
        )

    def _part_clitics(self, word: str) -> list[str]:
        parts = _APOSTROPHE.split(word)
        tokens = parts[:1]
        for before, apostrophe, after in zip(parts[::2], parts[1::2], parts[2::2]):
            if f"{_spelling(before).lower()}'" in self.clitics:
                tokens[-1:] = [tokens[-1] + apostrophe, after]
            elif not after or f"'{_spelling(after).lower()}" in self.clitics:
                tokens.append(apostrophe + after)
            else:
                tokens[-1] += apostrophe + after
        return tokens


def is_unspaced_letter(token: str) -> bool:
    """Whether a token is one letter or syllable of a script that has no spaces between words."""
    return token == CLAUSE_SPACE or bool(_ONE_LETTER.fullmatch(token))


def unspaced_share(text: str) -> float:
    """The share of a text's characters that are letters of unspaced scripts."""
    return len(regex.findall(f"(?V1){UNSPACED}", text)) / max(len(text), 1)


def is_segmented(text: str) -> bool:
    """Whether the text has unspaced scripts in which spaces have been put between the words."""
    gaps = regex.findall(rf"(?V1){UNSPACED}\p{{M}}*( ?)(?={UNSPACED})", text)
    return gaps.count(" ") > _SEGMENTED_SHARE * len(gaps)


def _clitics(words: Iterable[str]) -> frozenset[str]:
    """Clitics are a closed class: they stand on the side of the apostrophe that varies less."""
    parted = (_APOSTROPHE.split(word.lower()) for word in words)
    pairs = {(parts[0], parts[2]) for parts in parted if len(parts) == 3}
    before = Counter(f"{left}'" for left, _ in pairs)
    after = Counter(f"'{right}" for _, right in pairs)
    return frozenset(clitic for clitic, hosts in min(before, after, key=len).items() if hosts > 1)


def _around_marker(chunk: Token, parts: list[tuple[str, int, int]]) -> Iterator[Token]:
    """The tokens of a chunk whose text lacks the marker of its accelerator."""
    assert chunk.accelerator
    offset, marker = chunk.accelerator
    for text, start, stop in parts:
        own = (offset - start, marker) if start <= offset < stop else None
        last = chunk.stop if stop == len(chunk.text) else chunk.start + stop + (stop > offset)
        yield Token(text, Kind.WORD, chunk.start + start + (start > offset), last, accelerator=own)


def _spelling(written: str) -> str:
    return composed(visible(written))


@cache
def _pattern(symbols: str, by_characters: bool, by_syllables: bool) -> regex.Pattern[str]:
    letter = rf"[\p{{L}}\p{{N}}{regex.escape(symbols, special_only=False)}]"
    letter = f"[{letter}--{UNSPACED}]" if by_characters else letter
    pattern = _TOKEN.replace("LETTER", letter).replace(
        "SYLLABLE |", f"{_SYLLABLE} |" * by_syllables
    )
    return regex.compile(pattern, regex.VERBOSE | regex.V1)


_cached_split = lru_cache(1 << 16)(Tokeniser.split_chunk)
