"""What the public functions accept: text as files or as lines, and places to write."""

import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from dsmt.core.errors import DsmtError
from dsmt.core.files import MAX_LINE_LENGTH, PathLike, read_lines
from dsmt.core.parallel import all_cores
lazy from dsmt.corpora.toy_trees import TOY, parse_english, parse_source
lazy from dsmt.formats.bitext import read_pairs
lazy from dsmt.formats.input_settings import InputSettings
lazy from dsmt.formats.parsers import Parser, Parsers, Trees, open_parser
lazy from dsmt.model.recipe import validated

Text = PathLike | Iterable[str]  # a string names a file; anything else yields the lines
# Files, or a list for each sentence.
References = PathLike | Iterable[PathLike] | Iterable[Sequence[str]]
MAX_JOBS = 1024
_SHAPE = "References are files or, in Python, a list for each sentence: [[r1], [r2], [r3]]."


def is_file(text: Any) -> bool:
    return isinstance(text, str | os.PathLike)


def lines_of(text: Any, encoding: str = "utf-8") -> Iterator[str]:
    if is_file(text):
        yield from read_lines(text, encoding)
        return
    for number, line in enumerate(text, 1):
        if not isinstance(line, str):
            raise DsmtError(f"Line {number} is a {type(line).__name__}, not a string.")
        if len(line) > MAX_LINE_LENGTH:
            raise DsmtError(f"Line {number} is longer than {MAX_LINE_LENGTH:,} characters.")
        yield line.rstrip("\r\n")


def parallel_lines(texts: Sequence[Text], encoding: str = "utf-8") -> list[tuple[str, ...]]:
    """The lines of texts that run in step. Blank lines that only trail some of them do no harm."""
    sides = [list(lines_of(text, encoding)) for text in texts]
    count = min(map(len, sides))
    if any(line.strip() for side in sides for line in side[count:]):
        names = [
            str(text) if is_file(text) else f"text {place}" for place, text in enumerate(texts, 1)
        ]
        counts = " and ".join(f"{name} has {len(side):,}" for name, side in zip(names, sides))
        raise DsmtError(f"The texts must have the same number of lines, but {counts}.")
    return list(zip(*sides))


def pairs_of(
    source: Any,
    target: Text | None,
    reading: dict[str, Any],
    stated: list[tuple[str, str]] | None = None,
) -> list[tuple[str, str]]:
    """A bitext given as two texts, as one file of pairs, or as pairs of strings."""
    settings = validated(
        InputSettings, {key: value for key, value in reading.items() if value is not None}
    )
    if is_file(source) and (target is None or is_file(target)):
        return list(read_pairs(source, target, settings, stated))  # type: ignore[arg-type]
    if target is None:
        pairs = list(source)
        if any(isinstance(pair, str) or len(pair) != 2 for pair in pairs):
            raise DsmtError("Without a target text, give the source as (source, target) pairs.")
        source, target = ([pair[side] for pair in pairs] for side in range(2))
    return [(left, right) for left, right in parallel_lines([source, target], settings.encoding)]


def parsers_of(source: Trees | None, target: Trees | None, encoding: str) -> Parsers:
    """``toy`` names the toy grammar's own trees."""
    return Parsers(
        *(
            Parser(toy, TOY, TOY) if trees in (TOY, (TOY,)) else open_parser(trees, encoding)
            for trees, toy in ((source, parse_source), (target, parse_english))
        )
    )


def with_references(
    text: Text, references: Any, encoding: str
) -> tuple[list[str], list[list[str]]]:
    """The lines of `text`, and the list of references of each."""
    is_one = is_file(references) or not isinstance(references, Iterable)
    references = [references] if is_one else list(references)
    if all(isinstance(each, list | tuple) and each for each in references):
        lines, lists = list(lines_of(text, encoding)), [list(lines_of(each)) for each in references]
        if len(lines) != len(lists):
            raise DsmtError(
                f"There are {len(lines)} sentences but references for {len(lists)}. {_SHAPE}"
            )
        return lines, lists
    for each in references:
        if not is_file(each) or (each != "-" and not os.path.exists(each)):  # noqa: PTH110
            raise DsmtError(f"There is no reference file {each}. {_SHAPE}")
    rows = parallel_lines([text, *references], encoding)
    return [row[0] for row in rows], [list(row[1:]) for row in rows]


def jobs_of(jobs: int | None) -> int:
    if jobs is not None and not 1 <= jobs <= MAX_JOBS:
        raise DsmtError(f"jobs must be from 1 to {MAX_JOBS}, not {jobs}.")
    return jobs or all_cores()


def check_output(output: PathLike, overwrite: bool, *inputs: Any) -> None:
    """Refuse to write over an input ever, and over another file unless asked to."""
    path = Path(output)
    if str(output) == "-":
        return
    if path.is_dir():
        raise DsmtError(f"{output} is a folder. Name a file.")
    if not path.resolve().parent.is_dir():
        raise DsmtError(f"Cannot write {output}: there is no folder {path.parent}.")
    if path.is_file():
        if any(is_file(text) and Path(text).exists() and path.samefile(text) for text in inputs):
            raise DsmtError(f"{output} is also an input. Name another file.")
        if path.stat().st_size and not overwrite:
            raise DsmtError(f"{output} exists. Name another file, or add --overwrite.")


@contextmanager
def new_folder(output: PathLike) -> Iterator[Path]:
    """A folder to fill, whose files appear in `output`, new or empty, only once all are written."""
    folder = Path(output)
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise DsmtError(f"{output} already holds something. Name a new or empty folder.")
    folder.resolve().parent.mkdir(parents=True, exist_ok=True)
    draft = Path(tempfile.mkdtemp(prefix=".dsmt-", dir=folder.resolve().parent))
    try:
        yield draft
        folder.mkdir(exist_ok=True)
        for path in list(draft.iterdir()):
            shutil.move(path, folder)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
