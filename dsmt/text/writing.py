"""Post-processing: from the decoder's words to finished text, guided by the source segment.

Numbers and codes replace their labels, capitalisation follows the source, and tags go around the
translation of their content. Spacing follows the source, unless the languages' conventions differ.
"""

import re
import unicodedata
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Container
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from dsmt.text.accelerators import place_accelerator
from dsmt.text.capitals import has_case
from dsmt.text.casing import is_in_capitals, sentence_starts
from dsmt.text.codes import sort_of
from dsmt.text.language import Language, labelled
from dsmt.text.numbers import ENGLISH_ORDINALS, english_ordinal, is_label, restyled
from dsmt.text.quotes import matched
from dsmt.text.segments import Segment
from dsmt.text.spacing import is_wide, shapes
from dsmt.text.tokens import CLAUSE_SPACE, LITERALS, SUFFIX, Kind, Token, composed, visible

Span = tuple[int, int]
_ABBREVIATION = re.compile(r"(\w+\.)*\w{1,2}|etc")
_FEW_CAPITALS = 0.2  # of the source's: a target with fewer starts its sentences in lower case
_ORDINALS = [SUFFIX + ending for ending in ENGLISH_ORDINALS]
_HYPHENS = "-‐‑"
_BEFORE_LITERAL, _AFTER_CODE = frozenset("-+−–.,:/"), frozenset("-/_=&%#@+*")  # would change it


class Output(NamedTuple):
    """A word of a translation. Positions count the tokens of the segment."""

    word: str  # empty if a unit has no words, or its word is dropped
    unit: Span  # the source span of its phrase pair
    links: list[int]
    copy_of: int | None = None  # the number, code or term that it stands for
    marked: bool = False  # whether it is written as [[unknown]]


class Written(NamedTuple):
    text: str
    spans: list[Span]  # where each output stands in it


class Writer:
    """Writes the translations of one segment, whose tokens the model saw as `words`."""

    def __init__(self, source: Language, target: Language, segment: Segment, words: list[str]):
        self.source, self.target = source, target
        self.segment, self.tokens = segment, segment.tokens
        self.has_only_words = {token.kind for token in self.tokens} <= {Kind.WORD}
        self.words = words if self.has_only_words else list(map(_labelled, words, self.tokens))
        self.is_bare = not (segment.walls or segment.elements)
        if not target.tokenized:
            self.shapes, self.habits = shapes(self.words), source.spacing.spaces(self.words)
            # The source's spacing matters only where its own conventions do not explain it.
            self.has_odd_gaps = any(
                segment.gaps[at] != self.habits[at]
                or _is_spaced_freely(*self.words[at - 1 : at + 1])
                for at in range(1, len(words))
            )
            self.starts = sentence_starts(self.words)
            self.in_capitals = is_in_capitals(list(map(self._as_written, range(len(words)))))
        self._is_plain = self.is_bare and self.has_only_words and not self._hands_on_style()

    @cached_property
    def copies(self) -> list[str]:
        return list(map(self._copy, range(len(self.words))))

    def write(self, outputs: list[Output]) -> Written:
        shown = [each for each in outputs if each.word and each.word != CLAUSE_SPACE]
        if self.target.tokenized:
            texts = [self._spelt(each) for each in shown]
            return self._assemble(outputs, _marked(texts, shown), [""] + [" "] * len(shown))
        if self._is_unchanged(outputs):
            return self._source_text()
        words = [each.word if each.copy_of is None else self.words[each.copy_of] for each in shown]
        words = matched(words, self.words, self.target.quotes)
        self._mend_ordinals(shown, words)
        texts = self._cased(shown, words)
        for place, token in enumerate(self.tokens):
            if token.accelerator:
                free = [n for n, each in enumerate(shown) if not self._is_literal(each)]
                free.sort(key=lambda n: place not in shown[n].links)
                place_accelerator(texts, token, free)
        spaces = self._spaces(shown, words, texts)
        return self._assemble(outputs, _marked(texts, shown), spaces)

    def plain_text(self, words: list[str]) -> str | None:
        """The text of some words, or None if it depends on their links and so needs `write`."""
        if not self._is_plain:
            return None
        text = " ".join(words)
        if CLAUSE_SPACE in text or SUFFIX in text or words == self.words:
            return None
        if self.target.tokenized:
            return text
        words = matched(words, self.words, self.target.quotes)
        texts = self._capitalised(words.copy(), words, fixed=())
        return "".join(map(str.__add__, self.target.spacing.spaces(words), texts))

    def _hands_on_style(self) -> bool:
        """Whether the source has case, spacing or accelerators that its translation must follow."""
        if self.target.tokenized:
            return False
        return (self.has_odd_gaps or self.in_capitals) or any(
            token.accelerator
            or (token.text != word and (place not in self.starts or _is_shouted(token.text)))
            for place, (token, word) in enumerate(zip(self.tokens, self.words))
        )

    @cached_property
    def _capitals(self) -> tuple[bool, bool]:
        """Whether the first sentence begins with a capital, and whether later ones do."""
        if self.target.casing.capital_share < _FEW_CAPITALS * self.source.casing.capital_share:
            return False, False
        usual, letters = (
            self.target.casing.capitalises,
            (self._as_written(at)[0] for at in self.starts),
        )
        first, *later = [c.istitle() if has_case(c) else usual for c in letters] or [usual]
        return first, any(later) if later else first

    def _copy(self, place: int) -> str:
        token = self.tokens[place]
        if token.kind != Kind.NUMBER:
            return token.text
        before, after = self.words[max(place - 2, 0) : place], self.words[place + 1 : place + 2]
        return restyle(self.source, self.target, token.text, before, "".join(after))

    def _spelt(self, output: Output) -> str:
        return output.word if output.copy_of is None else self.copies[output.copy_of]

    def _as_written(self, place: int) -> str:
        token = self.tokens[place]
        if token.kind == Kind.TERM:
            return self.segment.line[token.start : token.stop]
        return labelled(token)

    def _is_literal(self, output: Output) -> bool:
        return output.copy_of is not None and self.tokens[output.copy_of].kind in LITERALS

    def _is_unchanged(self, outputs: list[Output]) -> bool:
        """Whether the translation equals the source, and the target would space it alike."""
        if len(outputs) != len(self.tokens):
            return False
        for place, (output, token) in enumerate(zip(outputs, self.tokens)):
            is_kept = output.copy_of == place and self.copies[place] == token.text
            is_same = output.word == self.words[place] and not output.marked
            if not (is_same if token.kind == Kind.WORD else is_kept and token.kind in LITERALS):
                return False
        return self.habits == self.target.spacing.spaces(self.words)

    def _source_text(self) -> Written:
        line, done, text, spans = self.segment.line, self.segment.start, "", []
        for token in self.tokens:
            own, text = line[token.start : token.stop], text + line[done : token.start]
            own = composed(own) if token.kind == Kind.WORD else own
            spans.append((len(text), len(text) + len(own)))
            text, done = text + own, token.stop
        return Written(text + line[done : self.segment.stop], spans)

    def _mend_ordinals(self, shown: list[Output], words: list[str]) -> None:
        """The model sees a label for a number, so it cannot choose between "2nd" and "20th"."""
        for at, number in enumerate(shown[:-1], 1):
            if words[at] in _ORDINALS and number.copy_of is not None:
                is_english = _ORDINALS[0] in self.target.vocabulary
                is_copy = self.words[number.copy_of + 1 :][:1] == [words[at]]  # "11st", in stones
                if is_english and not is_copy and (digits := self._spelt(number)[-2:]).isdecimal():
                    words[at] = SUFFIX + english_ordinal(int(digits))

    def _cased(self, shown: list[Output], words: list[str]) -> list[str]:
        texts = [
            self._like_source(word, each.links) if each.copy_of is None else self._spelt(each)
            for word, each in zip(words, shown)
        ]
        copies = (place for place, each in enumerate(shown) if each.copy_of is not None)
        fixed = [at for at in copies if not texts[at].islower() or self._is_literal(shown[at])]
        return self._capitalised(texts, words, fixed)

    def _capitalised(self, texts: list[str], words: list[str], fixed: Container[int]) -> list[str]:
        """The `texts`, with a capital at the start of each sentence but for the `fixed` ones."""
        for number, start in enumerate(sentence_starts(words)):
            if number and words[start - 1] == "." and _ABBREVIATION.fullmatch(words[start - 2]):
                continue
            if self._capitals[number > 0] and start not in fixed:
                texts[start] = self.target.casing.capitalise(texts[start])
        return texts

    def _like_source(self, word: str, links: list[int]) -> str:
        """The word, recased like the source words that it translates if their case is unusual."""
        for place in links:
            written = self.tokens[place].text
            if written != self.words[place] and self.tokens[place].kind == Kind.WORD:
                is_shouted = _is_shouted(written)
                if word == self.words[place] and (is_shouted or place not in self.starts):
                    return written
                if is_shouted:
                    return self.target.casing.upper(word)
        return self.target.casing.upper(word) if self.in_capitals else word

    def _spaces(self, shown: list[Output], words: list[str], texts: list[str]) -> list[str]:
        """The space before each word. Also tidies `texts` where two words join."""
        spaces, own = self.target.spacing.spaces(words), shapes(words)
        for at in range(len(shown)):
            is_suffix = words[at][0] == SUFFIX
            place = self._matching_gap(shown, words, at) if at and self.has_odd_gaps else None
            if place is not None and self._keeps_gap(place, words, own, spaces[at], at):
                spaces[at] = visible(self.segment.gaps[place])
            elif at and not spaces[at] and not self._may_touch(shown, texts, spaces, at):
                spaces[at] = " "
                texts[at] = texts[at].lstrip(SUFFIX + _HYPHENS) if is_suffix else texts[at]
            if is_suffix:
                texts[at] = texts[at].replace(SUFFIX, "")
            elif at and texts[at] == "." and self._is_stopped_term(shown[at - 1], texts[at - 1]):
                texts[at] = spaces[at] = ""
        return spaces

    def _keeps_gap(self, place: int, words: list[str], own: list[str], usual: str, at: int) -> bool:
        """Whether the source's gap at `place` overrides the target's `usual` space at `at`.

        It does where the two conventions agree, as in "dog™" to "chien™", but not in "chien ?".
        """
        agree = self.habits[place] == usual or _is_spaced_freely(*words[at - 1 : at + 1])
        return agree and self.shapes[place - 1 : place + 1] == own[at - 1 : at + 1]

    def _is_stopped_term(self, output: Output, text: str) -> bool:
        """Whether it is a glossary term such as "Inc.", whose full stop also ends a sentence."""
        is_term = output.copy_of is not None and self.tokens[output.copy_of].kind == Kind.TERM
        return is_term and text.endswith(".")

    def _matching_gap(self, shown: list[Output], words: list[str], at: int) -> int | None:
        """The source's gap between the same two words, or beside the same punctuation mark."""

        def is_same_mark(output: int, place: int) -> bool:
            is_mark = self.tokens[place].kind == Kind.WORD and not self.words[place][0].isalnum()
            return is_mark and words[output] == self.words[place]

        left, right = shown[at - 1].links, shown[at].links
        places = [place for place in right if place - 1 in left or is_same_mark(at, place)]
        places += [place + 1 for place in left if is_same_mark(at - 1, place)]
        fit = (p for p in places if 0 < p < len(self.tokens) and p not in self.segment.walls)
        return next(fit, None)

    def _may_touch(self, shown: list[Output], texts: list[str], spaces: list[str], at: int) -> bool:
        """Whether two words can be joined without changing how a number or code reads."""
        left, right = (
            Kind.WORD if each.copy_of is None else self.tokens[each.copy_of].kind
            for each in shown[at - 1 : at + 1]
        )
        if texts[at].startswith(SUFFIX):
            takes_one = left == Kind.CODE and sort_of(texts[at - 1]) in ("placeholder", "name")
            return left == Kind.NUMBER or (takes_one and texts[at][1] in _HYPHENS + "'’")
        if right in LITERALS and texts[at - 1] in _BEFORE_LITERAL:
            ends_a_word = at > 1 and not spaces[at - 1] and texts[at - 2][-1:].isalpha()
            return ends_a_word and texts[at - 1] == "-" and right == Kind.NUMBER
        if left in LITERALS and right in LITERALS:
            return False
        return left != Kind.CODE or texts[at] not in _AFTER_CODE

    def _assemble(self, outputs: list[Output], texts: list[str], spaces: list[str]) -> Written:
        """Put together the words that are shown, their spaces, the walls and the tags."""
        if self.is_bare and len(texts) == len(outputs):
            return joined(texts, spaces)
        (opening, closing), walls = self._tags(outputs), self.segment.walls
        words, text, spans = zip(texts, spaces), "", []
        passed, is_parted, needs_space = 0, True, False
        for number, output in enumerate(outputs):
            if (section := bisect_right(walls, output.unit[0])) > passed:
                text += "".join(self.segment.gaps[wall] for wall in walls[passed:section])
                passed, is_parted = section, True
            word = space = ""
            if output.word == CLAUSE_SPACE:
                needs_space = True
            elif output.word:
                word, space = next(words)
                space = "" if is_parted else space or " " * needs_space
                is_parted = needs_space = False
            tags = opening.get(number, "")
            if tags[-1:].isspace() or closing.get(number - 1, "")[:1].isspace():
                space = ""  # the tags have brought their own
            text += space + tags
            spans.append((len(text), len(text) + len(word)))
            text += word + closing.get(number, "")
        return Written(text, spans)

    def _tags(self, outputs: list[Output]) -> tuple[dict[int, str], dict[int, str]]:
        """The tags that open before each output, and those that close after it."""
        opening, closing = defaultdict[int, str](str), defaultdict[int, str](str)
        for start, stop, first, last in self.segment.elements:
            held = [
                n for n, each in enumerate(outputs) if start <= each.unit[0] < each.unit[1] <= stop
            ]
            opening[held[0]] = first + opening[held[0]]
            closing[held[-1]] += last
        return opening, closing


def joined(texts: list[str], spaces: list[str]) -> Written:
    """Some words, each after its space."""
    pieces = list(map(str.__add__, spaces, texts))
    stops = list(accumulate(map(len, pieces)))
    return Written("".join(pieces), list(zip(map(int.__sub__, stops, map(len, texts)), stops)))


def restyle(source: Language, target: Language, number: str, before: list[str], after: str) -> str:
    """A number as the target writes it, given the source's words `before` and `after` it."""
    label = is_label(number, before, after, source.vocabulary.__contains__)
    text = restyled(number, source.numbers, target.numbers, label)
    return text.replace("\u00a0", " ") if target.tokenized else text


def between_segments(gap: str, source: str, output: str) -> str:
    """The text between two segments' translations, given the `gap` between their sources.

    `source` and `output` hold the characters around the gap. Chinese has no space after a stop.
    """
    was_wide, now_wide = (any(map(is_wide, sides)) for sides in (source, output))
    if was_wide and not now_wide and not gap:
        return " "
    return "" if now_wide and not was_wide and gap == " " and is_wide(output[0]) else gap


def _is_shouted(word: str) -> bool:
    """Whether it is in capitals. One capital, as in "L’", only begins a sentence."""
    return word.isupper() and word[1:].isupper()


def _labelled(word: str, token: Token) -> str:
    return word if token.kind == Kind.WORD else labelled(token)


def _is_spaced_freely(left: str, right: str) -> bool:
    """Whether the space itself carries meaning, as in "a - b", "a-b", "U+1F" and "$20"."""
    return "-" in (left, right) or unicodedata.category(left[0]) in ("Sc", "Sm")


def _marked(texts: list[str], shown: list[Output]) -> list[str]:
    return [f"[[{text}]]" if each.marked else text for text, each in zip(texts, shown)]
