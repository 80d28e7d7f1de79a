"""CoNLL-U, the format of Universal Dependencies: a word on each line, a blank line after a tree."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from sys import intern

from dsmt.core.errors import DsmtError
from dsmt.core.files import BOM, PathLike, read_lines, write_text
from dsmt.text.trees import UNSPECIFIED, Tree, Word, depths, letters, letters_of, regroup

COLUMNS = 10
_ID = re.compile(r"(\d{1,9})(?:([-.])(\d{1,9}))?")  # a word, a range of them, or an empty node


def read_trees(path: PathLike, encoding: str = "utf-8") -> Iterator[Tree]:
    """A token such as "zum", whose words "zu dem" do not spell it, is read as one word."""
    # Files that are joined leave their byte order marks within the text.
    numbered = enumerate((line.lstrip(BOM).rstrip() for line in read_lines(path, encoding)), 1)
    for is_blank, lines in groupby(numbered, lambda each: not each[1]):
        rows = [(number, line) for number, line in lines if not line.startswith("#")]
        if rows and not is_blank:
            yield _tree(path, rows)


def write_trees(path: PathLike, trees: Iterable[Tree]) -> None:
    with write_text(path) as stream:
        for tree in trees:
            for number, (form, lemma, tag, head, relation) in enumerate(tree, 1):
                columns = number, form, lemma, "_", tag, "_", head + 1, relation, "_", "_"
                print(*columns, sep="\t", file=stream)
            stream.write("\n")


def tag_of(columns: list[str]) -> str:
    """The universal tag, or else the language's own."""
    return columns[4] if columns[3] == UNSPECIFIED else columns[3]


def _tree(path: PathLike, rows: list[tuple[int, str]]) -> Tree:
    words: list[Word] = []
    tokens: dict[int, tuple[str, int]] = {}  # a token's first word -> its form and its stop
    for number, line in rows:
        columns, place = line.split("\t"), f"{path}, line {number}"
        if len(columns) != COLUMNS or not (id_ := _ID.fullmatch(columns[0])):
            raise DsmtError(f"{place}: expected CoNLL-U, an ID and nine more columns between tabs.")
        if id_[2] == "-":
            tokens[int(id_[1]) - 1] = columns[1], max(int(id_[1]), int(id_[3]))
        elif not id_[2]:
            if int(id_[1]) != len(words) + 1:
                raise DsmtError(f"{place}: expected word {len(words) + 1}, or a blank line first.")
            if not columns[6].isdecimal():
                raise DsmtError(f"{place}: '{columns[1]}' has no head. Is the text only tagged?")
            form, lemma, tag, relation = map(intern, (*columns[1:3], tag_of(columns), columns[7]))
            words.append(Word(form, lemma, tag, int(columns[6]) - 1, relation))
    try:
        depths(tuple(words))
    except ValueError as error:
        raise DsmtError(f"{path}, in the tree at line {rows[0][0]}: {error}.") from None
    return _as_written(tuple(words), tokens) if tokens else tuple(words)


def _as_written(tree: Tree, tokens: dict[int, tuple[str, int]]) -> Tree:
    forms, groups, start = [], [], 0
    while start < len(tree):
        form, stop = tokens.get(start, (tree[start].form, start + 1))
        if letters(form) == letters_of(tree[start:stop]):
            form, stop = tree[start].form, start + 1
        forms.append(form)
        groups.append(range(len(tree))[start:stop])
        start = stop
    return regroup(tree, forms, groups)
