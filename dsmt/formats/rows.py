"""The rows of a text file: TSV, CSV, ``source ||| target`` or JSON Lines."""

import csv
import json
import re
import sys
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

from dsmt.core.errors import DsmtError
from dsmt.core.progress import log

_QUOTED = r'"((?:[^"]++|"")*+)"'


class Row(NamedTuple):
    line: int  # 0 for the names of JSON's fields
    cells: dict[int, str]  # by column, from 0; an empty cell is absent
    width: int = sys.maxsize  # how many cells its delimiters make, if it has delimiters
    is_csv: bool = False  # whether they are commas or semicolons, which also occur in text
    typed: Collection[int] = ()  # columns where a workbook stores a value and not its text

    def cell(self, column: int) -> str:
        return self.cells.get(column, "")


def without_comments(lines: list[str], name: str) -> list[str]:
    """Blank the lines that begin with "# " outside a quoted cell. Warn of any like a row."""
    cell = rf"(?<![^\t\n,;]) *+{_QUOTED}(?![^\t\n,;])"
    pattern = re.compile(rf"(?P<cell>{cell})|^#(?: .*)?$", re.MULTILINE)
    kept = pattern.sub(r"\g<cell>", "\n".join(lines)).split("\n")
    delimiter = max(("\t", "|||", ",", ";"), key=lambda mark: sum(mark in line for line in kept))
    for number, (line, rest) in enumerate(zip(lines, kept), 1):
        if delimiter in line and not rest:
            log.warning(
                f"{name}, line {number}: '{line:.40}' is left out as a comment. "
                "If it is a term, put a space before it."
            )
    return kept


def split_rows(lines: list[str], delimiter: str) -> Iterator[Row]:
    return (_row(number, line.split(delimiter)) for number, line in enumerate(lines, 1))


def tsv_rows(lines: list[str], name: str) -> Iterator[Row]:
    """Quotes are text if any stands outside a quoted cell, since no spreadsheet writes that."""
    parts = re.split(rf"(?<![^\t\n]){_QUOTED}(?![^\t\n])", "\n".join(lines))
    outside, inside = "".join(parts[::2]), parts[1::2]
    if '"' in outside or not inside:
        return split_rows(lines, "\t")
    # A "cell" with both a tab and a line end may just be quoted speech that spans two rows.
    needs_quotes = any('"' in cell or ("\t" in cell) != ("\n" in cell) for cell in inside)
    if needs_quotes or not any(map(str.isalpha, outside)):
        return _quoted_rows(lines, name, "\t")
    line = parts[0].count("\n") + 1
    raise DsmtError(
        f"{name}, line {line}: a cell is in quotation marks. Give --format tsv if they are part "
        "of the text, or --format csv if a spreadsheet added them."
    )


def csv_rows(lines: list[str], name: str) -> Iterator[Row]:
    """The delimiter is the one that Excel's ``sep=`` names, or that is on the most lines."""
    if re.fullmatch(r"sep=[\t;,|]", lines[0]):
        return _quoted_rows(lines, name, lines[0][-1], first=2)
    bare = re.sub(rf"(?<!\w){_QUOTED}", "", "\n".join(lines)).split("\n")
    counts = {delimiter: sum(delimiter in line for line in bare) for delimiter in "\t,;"}
    delimiter = max(counts, key=counts.__getitem__)
    if delimiter == "," and counts[","] == counts[";"]:
        raise DsmtError(
            f"{name}: commas and semicolons could both part its cells. "
            "Add a header, or the first line 'sep=,' or 'sep=;'."
        )
    return _quoted_rows(lines, name, delimiter)


def json_rows(lines: list[str], name: str, with_paths: bool) -> Iterator[Row]:
    """A header, then the records. A nested field has its own name, or else ``outer.inner``."""
    columns: dict[str, int] = {}
    rows = []
    for number, line in enumerate(lines, 1):
        try:
            if line.strip():
                fields = _fields(json.loads(line, strict=False), "")
                cells = {columns.setdefault(path, len(columns)): text for path, text in fields}
                rows.append(Row(number, {column: text for column, text in cells.items() if text}))
        except (ValueError, RecursionError) as error:
            cause = getattr(error, "msg", error)
            raise DsmtError(
                f"{name}, line {number}: not one JSON record ({cause}). JSON Lines has one a line."
            ) from None
    names = [path.rpartition(".")[2] for path in columns]
    yield Row(0, dict(enumerate(columns if with_paths or len(set(names)) < len(names) else names)))
    yield from rows


def _fields(value: Any, path: str) -> Iterator[tuple[str, str]]:
    if not path and isinstance(value, list) and all(isinstance(x, dict | list) for x in value):
        raise ValueError("an array of records")
    if isinstance(value, dict | list):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value, 1):
            yield from _fields(inner, f"{path}.{key}" if path else str(key))
    else:
        text = "" if value is None else str(value).strip()
        (path + text).encode()  # JSON can spell half a surrogate pair, which no file could hold
        yield path, text


def _quoted_rows(lines: list[str], name: str, delimiter: str, first: int = 1) -> Iterator[Row]:
    ended = (line.replace("\r", " ") + "\n" for line in lines[first - 1 :])
    reader = csv.reader(ended, delimiter=delimiter, skipinitialspace=True, strict=True)
    start = first
    try:
        for cells in reader:
            yield _row(start, cells, is_csv=delimiter != "\t")
            start = first + reader.line_num
    except csv.Error as error:
        raise DsmtError(
            f"{name}, line {start}: a quoted cell is not closed properly ({error}). Double the "
            "quotes inside it; or, if tabs part the cells and quotes are text, use --format tsv."
        ) from None


def _row(line: int, cells: list[str], is_csv: bool = False) -> Row:
    filled = {column: text for column, cell in enumerate(cells) if (text := cell.strip())}
    return Row(line, filled, len(cells), is_csv)
