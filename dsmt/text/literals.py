"""Finding everything in a line that is not a plain word: numbers, codes, markup and accelerators.

Numbers and codes are *literals*. The model sees each as a *label* that names its kind, so what it
learns from ``page 7`` applies to ``page 8``.

>>> found = find_literals("Copy <b>3.5 MB</b> to %s with --force")
>>> [(token.text, token.kind.name) for token in found]
[('<b>', 'TAG'), ('3.5', 'NUMBER'), ('</b>', 'TAG'), ('%s', 'CODE'), ('--force', 'CODE')]
>>> [label_of(token) for token in found if token.kind != Kind.TAG]
['⟨number⟩', '⟨%s⟩', '⟨option⟩']
"""

import re
from collections import defaultdict, deque
from collections.abc import Sequence
from functools import cache, lru_cache

import regex

from dsmt.text.codes import CODES, FLAGS, LETTER, NAMES, either, is_unnumbered, sort_of
from dsmt.text.markup import BLOCKS, DELIMITERS, ESCAPES, ICU, ICU_START, TAGS, paired
from dsmt.text.numbers import NUMBER, value_of
from dsmt.text.tokens import LITERALS, Kind, Token, composed

NUMBER_LABELS = ONE, YEAR, ANY_NUMBER = "⟨1⟩", "⟨year⟩", "⟨number⟩"
UNNUMBERED_LABELS = STRING_ARGUMENT, NUMBER_ARGUMENT = "⟨%s⟩", "⟨%d⟩"
CODE_LABELS = ("⟨placeholder⟩", "⟨code⟩", "⟨name⟩", "⟨option⟩")
STRAY = "⟨stray⟩"  # a number or code of a training target that its source lacks
LABELS = frozenset([*NUMBER_LABELS, *UNNUMBERED_LABELS, *CODE_LABELS, STRAY])
# Substitutes for a label that the training text lacks. The last is for a model without labels.
SIMILAR_WORDS = {label: [ANY_NUMBER, YEAR, NUMBER_ARGUMENT, ONE, "%d"] for label in NUMBER_LABELS}
SIMILAR_WORDS |= {
    label: [STRING_ARGUMENT, *CODE_LABELS, "%s"] for label in (STRING_ARGUMENT, *CODE_LABELS)
}
SIMILAR_WORDS[NUMBER_ARGUMENT] = [ANY_NUMBER, STRING_ARGUMENT, "%d"]

_MAY_HAVE_ANY = re.compile(r"[\d%{$<&\\/@_*`\[~#=+>•¼-¾⅐-⅞]|(?<!\w)-|\.[a-zA-Z]|:[a-z:]|\(\)")
_ACCELERATOR = rf"""
    (?<![^\s(>"'“„«]) (?P<accelerator> (?!\p{{Lu}}++[&_]\p{{Lu}}) (?=&|_|{LETTER}++&|\p{{Lu}})
    (?:{LETTER}++[-'’]?)?+ [&_] (?=\p{{LC}}) (?:{LETTER}++[-'’]?){{1,3}}+ ) (?![\w;/=&(]|\.\w)
"""
_LONGEST_LABEL = 8  # words of a menu item
_KINDS = {"number": Kind.NUMBER, "accelerator": Kind.WORD, "tag": Kind.TAG, "delimiter": Kind.TAG}
_KINDS |= {"block": Kind.BREAK, "icu": Kind.BREAK, "escape": Kind.TAG}
_JOINT = re.compile(r"[-/:=.+*_|@^~#$%&\\]{0,3}")
_ICU_START = regex.compile(ICU_START, FLAGS)
_YEAR = re.compile(r"(19|20)\d\d")


def find_literals(line: str) -> list[Token]:
    """The line's numbers, codes and markup, and its words that have an accelerator."""
    if not _MAY_HAVE_ANY.search(line):
        return []
    pattern = _pattern(icu="{" in line and bool(_ICU_START.search(line)))
    found = [
        Token(match[0], _KINDS.get(match.lastgroup, Kind.CODE), *match.span())
        for match in pattern.finditer(line)
    ]
    return _joined(line, paired(line, _with_accelerators(line, found)))


def label_of(literal: Token) -> str:
    return _label(literal.text, literal.kind == Kind.NUMBER)


def identity_of(literal: Token) -> str:
    """A key that is equal for a literal and its translation."""
    if literal.kind == Kind.NUMBER:
        return value_of(literal.text)
    if literal.text.startswith("-"):  # translators may translate FILE in --output=FILE
        return re.split(r"\[?=", literal.text)[0]
    return composed(literal.text)


def pair_up(source: Sequence[Token], target: Sequence[Token]) -> dict[int, int]:
    """Map each target literal's index to that of an equal source literal. Repeats pair in order."""
    waiting: dict[str, deque[int]] = defaultdict(deque)
    for number, token in enumerate(source):
        waiting[identity_of(token)].append(number)
    queues = (waiting[identity_of(token)] for token in target)
    return {number: queue.popleft() for number, queue in enumerate(queues) if queue}


@lru_cache(1 << 12)
def _label(text: str, is_number: bool) -> str:
    if is_number:
        value = value_of(text)
        return ONE if value == "1" else YEAR if _YEAR.fullmatch(text) else ANY_NUMBER
    if text == "#":  # the count of an ICU plural
        return ANY_NUMBER
    if is_unnumbered(text):
        return NUMBER_ARGUMENT if text[-1] in "diufg" else STRING_ARGUMENT
    return f"⟨{sort_of(text)}⟩"


def _with_accelerators(line: str, tokens: list[Token]) -> list[Token]:
    """An underscore is an accelerator only if it is the only one in a short, capitalised line."""
    if all(token.kind != Kind.WORD for token in tokens):
        return tokens
    is_label = line.count("_") == 1 and len(line.split()) <= _LONGEST_LABEL
    is_label = is_label and not line.lstrip("_ ")[:1].islower()

    def settled(token: Token) -> Token:
        marker = "&" if "&" in token.text else "_"
        if marker == "_" and not is_label:
            return token._replace(kind=Kind.CODE)
        before, _, after = map(composed, token.text.partition(marker))
        return token._replace(text=before + after, accelerator=(len(before), marker))

    return [settled(token) if token.kind == Kind.WORD else token for token in tokens]


def _joined(line: str, tokens: list[Token]) -> list[Token]:
    """Literals with only a symbol between them, as in ``%d:%02d``, are one code."""
    runs: list[list[Token]] = []
    for token in tokens:
        last = runs[-1][-1] if runs else None
        if (
            last
            and last.kind in LITERALS
            and token.kind in LITERALS
            and _JOINT.fullmatch(line, last.stop, token.start)
            and (Kind.CODE in (last.kind, token.kind) or last.stop == token.start)
        ):
            runs[-1].append(token)
        else:
            runs.append([token])
    return [
        Token(line[first.start : rest[-1].stop], Kind.CODE, first.start, rest[-1].stop)
        if rest
        else first
        for first, *rest in runs
    ]


@cache
def _pattern(icu: bool) -> regex.Pattern[str]:
    """The first alternative that matches wins. The very first just skips plain words quickly."""
    plain_words = r"(?:(?<!\p{L})\p{L}++,?(?=\s)|\s++)++(*SKIP)(*FAIL)"
    markup = [ICU, BLOCKS, ESCAPES] if icu else [BLOCKS, ESCAPES]
    rest = [CODES, TAGS, DELIMITERS, _ACCELERATOR, NAMES, f"(?P<number>{NUMBER})"]
    return regex.compile(either(plain_words, *markup, *rest), FLAGS)
