"""The translation memory: each source of the training text, with the translation stored for it.

That is its commonest translation in the latest training that had the source. An entry also serves
a line that differs from it only in numbers, codes or tags, which are then put in the place of its
own. So entries are sorted by their *pattern*: the source without those.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from dsmt.align.links import LINK
from dsmt.core.packed import Packed
from dsmt.core.ragged import Array, Ragged, offsets_of
from dsmt.model.values import digest
from dsmt.text.codes import is_unnumbered
from dsmt.text.language import Language, labelled
from dsmt.text.literals import identity_of, pair_up
from dsmt.text.tokens import LITERALS, Kind, Token, composed, visible
from dsmt.text.writing import restyle

ENTRY = np.dtype(
    [
        ("key", np.int64),
        ("reading", np.int64),  # the fingerprint of its source's word ids; 0 if it was not counted
        ("generation", np.int32),
        ("count", np.int32),
    ]
)
_LITERAL, _TAGS = "\0", "\1\2"  # what a pattern has for a literal, an opening and a closing tag
_CANDIDATES = 20  # entries of one pattern that are tried
_BLOCK = 64  # entries that are compressed together
_CONTEXT = 100  # characters, that hold the words before a number


class Entries(Protocol):
    """A `Memory`, or the corrections that overrule it."""

    @property
    def entries(self) -> Array: ...

    def with_pattern(self, pattern: int) -> Array:
        """The rows of the entries in force that have a pattern."""

    def source(self, row: int) -> str: ...
    def target(self, row: int) -> str: ...
    def links_of(self, row: int) -> Array: ...


class Memory(NamedTuple):
    patterns: Array = np.empty(0, np.int64)  # the fingerprint of each entry's pattern, sorted
    entries: Array = np.empty(0, ENTRY)  # generation 1 is that of the first further training
    sources: Packed = Packed(Ragged.from_rows([], np.uint8))  # UTF-8
    targets: Packed = Packed(Ragged.from_rows([], np.uint8))
    links: Packed = Packed(Ragged.from_rows([], LINK))  # none if the pair was not aligned

    def with_pattern(self, pattern: int) -> Array:
        return np.arange(*(self.patterns.searchsorted(pattern, side) for side in ("left", "right")))

    def links_of(self, row: int) -> Array:
        return self.links.row(row)

    def source(self, row: int) -> str:
        return _text(self.sources, row)

    def target(self, row: int) -> str:
        return _text(self.targets, row)


class Hit(NamedTuple):
    text: str
    links: Array  # LINK, between the tokens that are no markup
    is_whole_line: bool = False  # whether it brings its own white space at the edges


def remember(
    old: Memory,
    pairs: Sequence[tuple[str, str]],
    links: Ragged,
    readings: Array,
    language: Language,
) -> Memory:
    """The `old` memory, overruled by some newer pairs with their `links` and `readings`."""
    rows: dict[tuple[int, str], int] = {}  # where each translation of each source first stands
    counts = Counter[tuple[int, str]]()
    for row, (source, target) in enumerate(pairs):
        if (key := _key(source, language)) and (target := as_stored(target, language)):
            rows.setdefault(pair := (digest(key), target), row)
            counts[pair] += 1
    chosen = list({pair[0]: pair for pair, _ in reversed(counts.most_common())}.values())
    generation = old.entries["generation"].max(initial=-1) + 1
    sources = [as_stored(pairs[rows[pair]][0], language) for pair in chosen]
    patterns = np.array([_pattern(_key(each, language), language) for each in sources], np.int64)
    entries = np.array(
        [(pair[0], readings[rows[pair]], generation, counts[pair]) for pair in chosen], ENTRY
    )
    is_kept = np.append(~np.isin(old.entries["key"], entries["key"]), np.ones(len(entries), bool))
    patterns, entries = np.append(old.patterns, patterns), np.append(old.entries, entries)
    order = np.lexsort((entries["key"], patterns))
    order = order[is_kept[order]]

    def merged(old_rows: Packed, new_rows: Ragged) -> Packed:
        return Packed.of(Ragged.concatenate([old_rows.unpacked(), new_rows]), _BLOCK, order)

    return Memory(
        patterns=patterns[order],
        entries=entries[order],
        sources=merged(old.sources, utf8_rows(sources)),
        targets=merged(old.targets, utf8_rows(target for _, target in chosen)),
        links=merged(old.links, links.take(np.array([rows[pair] for pair in chosen], np.int64))),
    )


def recall(
    memories: Sequence[Entries],
    text: str,
    source: Language,
    target: Language,
    is_part: bool = False,
) -> Hit | None:
    """The stored translation of a `text`, if there is one. Earlier `memories` overrule later ones.

    If it `is_part` of a line, the translation must keep its numbers, codes, line breaks and
    accelerators, since the rest of the line may depend on them.
    """
    if not any(len(memory.entries) for memory in memories):
        return None
    key, pattern = key_and_pattern(text, source)
    alike = [(memory, rows) for memory in memories if len(rows := memory.with_pattern(pattern))]
    for memory, rows in alike:
        if len(exact := rows[memory.entries["key"][rows] == key]):
            if is_part:
                return _voted(memory, exact, text, source, target, is_part)
            return Hit(memory.target(exact[0]), memory.links_of(exact[0]))
    if not alike or not any(token.is_lexical for token in source.tokens(text)):
        return None  # "%b %e %Y" says nothing of "a1 -x b2"
    hits = (_voted(memory, rows, text, source, target, is_part) for memory, rows in alike)
    return next(filter(None, hits), None)


def key_and_pattern(text: str, language: Language) -> tuple[int, int]:
    """The fingerprints of a source, and of the same without its literals."""
    key = _key(text, language)
    return digest(key), _pattern(key, language)


def _voted(
    memory: Entries, rows: Array, text: str, source: Language, target: Language, is_part: bool
) -> Hit | None:
    """The commonest adaptation of the latest among some entries."""
    entries, literals = memory.entries[rows], source.literals(text)
    votes, hits = Counter[tuple[int, bool, str]](), dict[str, Hit]()
    for row in rows[np.lexsort((-entries["count"], -entries["generation"]))[:_CANDIDATES]].tolist():
        old, entry = source.literals(memory.source(row)), memory.entries[row]
        if adapted := _adapted(text, literals, old, memory.target(row), source, target, is_part):
            is_alike = list(map(labelled, old)) == list(map(labelled, literals))
            votes[entry["generation"], is_alike, adapted] += entry["count"]
            hits.setdefault(adapted, Hit(adapted, memory.links_of(row)))
    return hits[max(votes, key=lambda vote: (*vote[:2], votes[vote]))[2]] if votes else None


def _adapted(
    text: str,
    new: list[Token],
    old: list[Token],
    stored: str,
    source: Language,
    target: Language,
    is_part: bool,
) -> str | None:
    """A `stored` translation with the `new` literals for the `old`, unless that might be wrong."""
    slots = target.literals(stored)
    partners = pair_up(old, slots)
    if len(new) != len(old) or not _can_replace(new, old, partners, len(slots)):
        return None
    if is_part and not (
        len(partners) == len(old) == len(slots)
        and all(text.count(mark) == stored.count(mark) for mark in "\n\t&_")
    ):
        return None
    pieces, expected, done = [], [], 0
    for number, slot in enumerate(slots):
        written = slot.text
        if (
            number in partners
            and (token := new[partners[number]]).text != old[partners[number]].text
        ):
            written = token.text
            if token.kind == Kind.NUMBER:
                before = source.words(text[max(token.start - _CONTEXT, 0) : token.start])[-2:]
                is_quantity = slot.text != old[partners[number]].text  # the translator restyled it
                written = restyle(source, target, written, [] if is_quantity else before, "")
        pieces += [stored[done : slot.start], written]
        expected.append(written)
        done = slot.stop
    adapted = "".join(pieces) + stored[done:]
    # A code must not run into what follows it, as "--all" would in "%s-Datei".
    return (
        adapted
        if target.tokenized or [t.text for t in target.literals(adapted)] == expected
        else None
    )


def _can_replace(new: list[Token], old: list[Token], partners: dict[int, int], slots: int) -> bool:
    """Whether each literal that differs has one sure place in the translation."""
    placed = set(partners.values())
    if slots - len(partners) > len(old) - len(placed):  # as "8 km" in "5 miles (8 km)"
        return False
    arguments = [
        n for n in partners.values() if new[n].kind == Kind.CODE and is_unnumbered(new[n].text)
    ]
    replacements = defaultdict(set)
    for number, (ours, theirs) in enumerate(zip(new, old)):
        if ours.text != theirs.text and number not in placed:
            return False
        if not is_unnumbered(theirs.text):
            replacements[identity_of(theirs)].add(identity_of(ours))
    return arguments == sorted(arguments) and all(len(each) == 1 for each in replacements.values())


def as_stored(text: str, language: Language) -> str:
    return " ".join(text.split()) if language.tokenized else composed(text.strip().lstrip("\ufeff"))


def _key(text: str, language: Language) -> str:
    """What two spellings of one source share."""
    if language.tokenized:
        return " ".join(text.split())
    return composed(visible(text)).replace("\u00a0", " ").replace("\u202f", " ").strip()


def _pattern(key: str, language: Language) -> int:
    pieces, done = [], 0
    for token in language.literals(key):
        if token.kind in LITERALS or token.partner is not None:
            slot = _LITERAL if token.partner is None else _TAGS[token.partner < token.start]
            pieces += [key[done : token.start], slot]
            done = token.stop
    return digest("".join(pieces) + key[done:])


def utf8_rows(texts: Iterable[str]) -> Ragged:
    encoded = [text.encode(errors="surrogatepass") for text in texts]
    values = np.frombuffer(bytearray().join(encoded), np.uint8)
    return Ragged(values, offsets_of(list(map(len, encoded))))


def _text(texts: Packed, row: int) -> str:
    return texts.row(row).tobytes().decode(errors="surrogatepass")
