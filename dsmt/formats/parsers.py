"""Where a text's trees come from: CoNLL-U files, spaCy, or a user's function.

All are a `Parser`. Files find a line's tree by its letters, so their order and their tokens need
not be the text's, and one file may serve the training, dev and test sets.
"""

import copy
import hashlib
import os
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import accumulate
from operator import index
from pathlib import Path
from sys import intern
from threading import Lock
from typing import Any, NamedTuple

from dsmt.core.errors import DsmtError
from dsmt.core.extras import needing_extra
from dsmt.core.files import PathLike
from dsmt.core.plugins import Plugin
from dsmt.core.progress import log
from dsmt.formats.conllu import read_trees, write_trees
from dsmt.text.language import Language
from dsmt.text.tokens import MARKUP
from dsmt.text.trees import (
    ROOT,
    ParsedLine,
    Tree,
    Word,
    depths,
    joined,
    letters,
    letters_of,
    unescaped,
)

SPACY = "spacy:"
SIDES = ("source", "target")
Parse = Callable[[list[str]], Iterable[Iterable[Sequence[Any]]]]  # texts to the Words of each
Trees = PathLike | Sequence[PathLike] | Parse
_REMEMBERED = 200_000  # texts
_STRANGE_TAGS, _STRANGE_SHARE = 4, 0.75  # of a tree's tags, that show another tag set
_ONE_AT_A_TIME = Lock()  # a user's parser need not be thread-safe


class Parser:
    """Checks what a function gives, and remembers it. `version` changes if its trees may."""

    def __init__(self, function: Parse, name: str, version: str | None = None) -> None:
        self._plugin = Plugin("parser", name, function)
        self.version = version or self._plugin.version
        self._known: dict[str, Tree] = {}
        self._words: dict[Word, Word] = {}  # the trees of a k-best list share most of theirs
        self._latest = "", ParsedLine("", ())
        self._tags: Sequence[str] = ()

    def expecting(self, tags: Sequence[str]) -> Parser:
        """The same parser, but its `lines` refuse a tree of another tag set."""
        twin = copy.copy(self)
        twin._tags, twin._latest = tags, ("", ParsedLine("", ()))
        return twin

    def __call__(self, texts: Sequence[str]) -> list[Tree]:
        with _ONE_AT_A_TIME, self._plugin.blamed():
            if len(self._known) > _REMEMBERED:
                self._known.clear()
                self._words.clear()
            if new := [t for t in dict.fromkeys(texts) if t not in self._known and letters(t)]:
                trees = list(self._plugin.function(new))
                if len(trees) != len(new):
                    raise DsmtError(f"The parser gave {len(trees)} trees for {len(new)} texts.")
                self._known.update(zip(new, map(self._checked, new, trees)))
            return [self._known.get(text, ()) for text in texts]

    def lines(self, lines: Iterable[str], language: Language) -> Iterator[ParsedLine]:
        shown = [self._shown(line, language) for line in lines]
        trees = self(list(map(_text_of, shown)))
        for tree in trees if self._tags else ():
            self._check_tags({word.tag for word in tree})
        return map(ParsedLine, shown, trees)

    def line(self, line: str, language: Language) -> ParsedLine:
        """Each segment of a line asks for it, so the latest is kept."""
        latest = self._latest
        if latest[0] != line:
            latest = self._latest = line, next(self.lines([line], language))
        return latest[1]

    def keep(self, lines: Iterable[str], folder: Path) -> None:
        """Parse some lines now, unless an earlier call left their trees in `folder`."""
        texts = [text for text in dict.fromkeys(map(_text_of, lines)) if letters(text)]
        path = folder / f"{_digest([self.version, texts])}.conllu.gz"
        if path.is_file():
            self._known.update(zip(texts, read_trees(path)))
        else:
            log.info("Parsing %s sentences", f"{len(texts):,}")
            folder.mkdir(parents=True, exist_ok=True)
            write_trees(path, self(texts))

    def _shown(self, line: str, language: Language) -> str:
        """What is parsed of a line: all but its markup."""
        for token in language.literals(line):
            if token.kind in MARKUP:
                line = line[: token.start] + " " * (token.stop - token.start) + line[token.stop :]
        return line

    def _check_tags(self, tags: set[str]) -> None:
        strange = sorted(tags.difference(self._tags))
        if len(strange) >= max(_STRANGE_TAGS, _STRANGE_SHARE * len(tags)):
            raise DsmtError(
                f"{self._plugin.name} gives tags such as {', '.join(strange[:4])}, but the model "
                f"learnt from tags such as {', '.join(self._tags[:4])}. Give trees of the kind "
                "that training had."
            )

    def _checked(self, text: str, words: Iterable[Sequence[Any]]) -> Tree:
        try:
            made = [_word(*word) for word in words]
            tree = tuple(self._words.setdefault(word, word) for word in made)
            depths(tree)
            if letters_of(tree) != letters(text):
                raise ValueError(f"its words are {' '.join(word.form for word in tree)!r:.200}")
        except TypeError:
            raise DsmtError(f"A parser must give each word as {Word._fields}.") from None
        except ValueError as error:
            raise DsmtError(f"The parser's tree does not fit {text!r:.200}: {error}.") from None
        return tree


class Parsers(NamedTuple):
    source: Parser | None = None
    target: Parser | None = None

    def updated(self, others: Parsers) -> Parsers:
        return Parsers(others.source or self.source, others.target or self.target)

    def of(self, side: str) -> Parser:
        if (parser := self[SIDES.index(side)]) is None:
            raise DsmtError(
                f"This model reads the {side}'s dependency trees. Give CoNLL-U files or a parser "
                f"with --{side}-trees, as in --{side}-trees {SPACY}NAME. "
                "Use the same kind in training and in translating."
            )
        return parser


def open_parser(trees: Any, encoding: str = "utf-8") -> Parser | None:
    """That of some `Trees`, or of a spaCy pipeline, which ``spacy:NAME`` loads."""
    if trees is None or isinstance(trees, Parser):
        return trees
    if hasattr(trees, "pipe"):
        return Parser(partial(_spacy_trees, trees), "spaCy", repr(trees.meta))
    if callable(trees):
        return Parser(trees, getattr(trees, "__name__", type(trees).__name__))
    names: list[Any] = [trees] if isinstance(trees, str | os.PathLike) else list(trees)
    if len(names) == 1 and str(names[0]).startswith(SPACY):
        return open_parser(_load_spacy(str(names[0]).removeprefix(SPACY)))
    if not names:
        return None
    return _Treebank(names, encoding)


class _Treebank(Parser):
    """A text has the first tree with its letters, or else some trees that follow each other."""

    def __init__(self, paths: Sequence[PathLike], encoding: str) -> None:
        self._trees = [tree for path in paths for tree in read_trees(path, encoding)]
        spelt = list(map(letters_of, self._trees))
        self._by_letters = dict(zip(reversed(spelt), reversed(self._trees)))
        self._all, self._bounds = "".join(spelt), [0, *accumulate(map(len, spelt))]
        super().__init__(self._look_up, ", ".join(map(str, paths)), _digest(self._trees))

    def _shown(self, line: str, language: Language) -> str:
        """A line's tree may have its markup, such as a bullet, or lack it."""
        bare = super()._shown(line, language)
        return bare if bare == line or self._find(bare) is not None else line

    def _look_up(self, texts: list[str]) -> Iterator[Tree]:
        for text in texts:
            if (tree := self._find(text)) is None:
                raise DsmtError(
                    f"No tree in {self._plugin.name} has the words of {text!r:.200}. Only spaces "
                    "and capitals may differ. For text that is new, give a parser with these tags."
                )
            yield tree

    def _find(self, text: str) -> Tree | None:
        wanted, bounds, start = letters(text), self._bounds, -1
        if wanted in self._by_letters:
            return self._by_letters[wanted]
        while (start := self._all.find(wanted, start + 1)) >= 0:
            first, stop = bisect_left(bounds, start), bisect_left(bounds, start + len(wanted))
            if bounds[first] == start and bounds[stop] == start + len(wanted):
                return joined(self._trees[first:stop])
        return None


def _word(form: str, lemma: str, tag: str, head: int, relation: str) -> Word:
    return Word(intern(form), intern(lemma), intern(tag), index(head), intern(relation))


def _load_spacy(name: str) -> Any:
    with needing_extra("spacy"):
        import spacy
    try:
        return spacy.load(name, exclude=["ner"])
    except OSError, ValueError, AttributeError:
        raise DsmtError(
            f"spaCy cannot load '{name}'. Name a folder, or a pipeline that is installed, as by "
            f"python -m spacy download {name}"
        ) from None


def _spacy_trees(pipeline: Any, texts: list[str]) -> Iterator[list[Word]]:
    for parsed in pipeline.pipe(texts, batch_size=128):
        if not parsed.has_annotation("DEP"):
            raise DsmtError("This spaCy pipeline has no dependency parser.")
        yield [
            Word(t.text, t.lemma_, t.tag_ or t.pos_, ROOT if t.head == t else t.head.i, t.dep_)
            for t in parsed
        ]


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:20]


def _text_of(line: str) -> str:
    return " ".join(unescaped(line).split())
