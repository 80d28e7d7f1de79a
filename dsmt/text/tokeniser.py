"""Raw text to tokens, by one pattern for all languages and three things learnt from the corpus.

The pattern keeps words, numbers, addresses and placeholders whole, and parts them from punctuation.
The corpus says which short words own the full stop after them (as in Kiss and Strunk 2006), which
clitics come off at an apostrophe, and whether scripts such as Chinese have been cut into words.

>>> Tokeniser(clitics=frozenset(["l'"])).split('"l’homme" court 3,5 km.').tokens
['"', 'l’', 'homme', '"', 'court', '3,5', 'km', '.']
"""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import NamedTuple

import regex

# A letter of a script that is written without spaces between words.
UNSPACED = r"[[\p{scx=Han}\p{scx=Hira}\p{scx=Kana}\p{Line_Break=SA}]&&[\p{L}\p{Nl}]]"
APOSTROPHES = "'’"

_TOKEN = r"""
    (?: (?:https?://|ftp://|www\.) [^\s<>"“”«»，。]* [\w/=\#]  # a URL
      | </?[a-zA-Z]\w*/?> | \{\w*\} | %(?:\d\$)?[sd]\b        # a tag or a placeholder
      | (?:\p{Lu}\.){2,} | (?:\p{Ll}\.){2,}(?!\w)             # U.S., e.g.
      | \p{L}\.(?:-\p{L})+\.                                  # J.-C., c.-à-d.
    )
    | (?P<word> [\#@]? LETTER (?: LETTER | [\p{M}\p{Cf}] | &\#?\w{1,8};
                                | [-‐‑_&@·'’](?=LETTER)
                                | \.(?=[\p{Ll}\d])(?=LETTER)  # example.org, 3.5
                                | (?<=\d)[,:/](?=\d) )*+ )
      (?P<tail> \.(?!\.) | ['’] )?
    | \.{2,} | -{2,} | \|{2,}
    | \X                                                      # one character, with its marks
"""
_APOSTROPHE = regex.compile(f"([{APOSTROPHES}])")
_ABBREVIATION_LENGTH, _ABBREVIATION_COUNT, _ABBREVIATION_SHARE = 4, 3, 0.9
_SEGMENTED_SHARE = 0.15  # of gaps between letters hold a space, if spaces part the words


class Tokens(NamedTuple):
    tokens: list[str]
    spaced: list[bool]  # whether a space stood before each token


@dataclass(frozen=True)
class Tokeniser:
    abbreviations: frozenset[str] = frozenset()  # without their stops
    clitics: frozenset[str] = frozenset()  # like "l'" or "'s": lower case, plain apostrophe
    by_characters: bool = True  # whether each letter of an unspaced script is a token

    @classmethod
    def learn(
        cls, chunks: Mapping[str, int], last: Mapping[str, int], by_characters: bool
    ) -> "Tokeniser":
        """`chunks` counts the strings between spaces, and `last` those that end a line."""
        words: Counter[str] = Counter()
        stopped: Counter[str] = Counter()  # before a full stop, within the line
        for chunk, count in chunks.items():
            for match in _pattern(by_characters).finditer(chunk):
                if word := match["word"]:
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
        return cls(abbreviations, _clitics(words), by_characters)

    def split(self, line: str) -> Tokens:
        result = Tokens([], [])
        for chunk in line.split():
            tokens = _cached_split(self, chunk)
            result.tokens.extend(tokens)
            result.spaced.extend([True] + [False] * (len(tokens) - 1))
        return result

    def split_chunk(self, chunk: str) -> list[str]:
        """The tokens of a string without spaces. Put together, they spell it."""
        tokens = []
        for match in _pattern(self.by_characters).finditer(chunk):
            word, tail = match["word"], match["tail"]
            if not word or (tail == "." and word in self.abbreviations):
                tokens.append(match[0])
            elif tail == ".":
                tokens += [*self._part_clitics(word), tail]
            else:
                tokens += self._part_clitics(match[0])
        return tokens

    def _part_clitics(self, word: str) -> list[str]:
        parts = _APOSTROPHE.split(word)
        tokens = parts[:1]
        for before, apostrophe, after in zip(parts[::2], parts[1::2], parts[2::2]):
            if f"{before.lower()}'" in self.clitics:
                tokens[-1:] = [tokens[-1] + apostrophe, after]
            elif not after or f"'{after.lower()}" in self.clitics:
                tokens.append(apostrophe + after)
            else:
                tokens[-1] += apostrophe + after
        return [token for token in tokens if token]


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


@cache
def _pattern(by_characters: bool) -> regex.Pattern[str]:
    letter = rf"[[\p{{L}}\p{{N}}]--{UNSPACED}]" if by_characters else r"[\p{L}\p{N}]"
    return regex.compile(_TOKEN.replace("LETTER", letter), regex.VERBOSE | regex.V1)


_cached_split = lru_cache(1 << 16)(Tokeniser.split_chunk)
