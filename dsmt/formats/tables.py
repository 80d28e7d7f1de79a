"""Which two columns of a table hold the source and the target, of sentences or of terms.

The options decide, or else the header, or else there must be just two columns of text. Where that
leaves doubt, the error names the option that settles it.
"""

import locale
import re
from collections.abc import Collection, Iterator
from itertools import chain, islice

from dsmt.core.errors import DsmtError
from dsmt.core.progress import log
from dsmt.formats.input_settings import InputSettings, match_language
from dsmt.formats.rows import Row

_TITLE_ROWS = 20  # that may come before a header
_SAMPLE_ROWS = 1_000  # that show which columns hold text
_SIDES = ("source", "target")
_LABEL = re.compile(
    r"(?:(?P<source>source|src|original|terms?)|(?P<target>target|tgt|trg|translation))"
    r"([ _-]?(text|sentence|segment|terms?))?( \(.*\))?"
    r"|(?P<language>\w\w(?=[-_])|\w+)([-_]\w{2,4}){0,2}( \(.*\))?"
)
# Python's own table gives the code of "de", "german" and "deutsch", and so of "ger" and "deu".
_LANGUAGES = {
    spelling: code.partition("_")[0]
    for alias, code in locale.locale_alias.items()
    if "_" in code and len(name := re.split("[-_.@]", alias)[0]) not in (1, 3)
    for spelling in (name, name[:3])
}
_CODE = re.compile(r"[a-z]{2,3}([-_]\w{2,4})?")
_NO_TEXT = re.compile(r"[-+]?\d+([.,]\d+)?|True|False")
_NOT_FUZZY = ("", "false", "no", "0")


def read_table(rows: Iterator[Row], name: str, settings: InputSettings) -> Iterator[Row]:
    """Each row below the header, with its source in column 0 and its target in column 1."""
    top = list(islice(rows, _SAMPLE_ROWS))
    header = find_header(top, settings)
    head = header or next((row for row in top if len(row.cells) > 1), None)
    if head is None:
        raise DsmtError(f"{name}: found no row with two columns. Name its layout with --format.")
    body = top[top.index(header) + 1 :] if header else top
    sides = _choose_columns(head, body, name, settings)
    if not settings.columns:
        _check_header(header, top, sides, name, settings)
    shown = " into ".join(f"'{head.cell(column):.30}'" for column in sides)
    log.info(f"{name}: {'translating column' if header else 'no header, so translating'} {shown}.")
    marks = _named("fuzzy", header) if header else []
    fuzzy, typed = [], []
    for row in chain(body, rows):
        is_ragged = row.width > head.width and max(row.cells, default=0) > max(head.cells)
        if is_ragged and (row.is_csv or not settings.columns):
            cure = "quote its cell, or name every column" if row.is_csv else "choose two --columns"
            raise DsmtError(
                f"{name}, line {row.line}: {row.width} columns, but line {head.line} has "
                f"{head.width}. Remove the stray delimiter, or {cure}."
            )
        if any(row.cell(column).lower() not in _NOT_FUZZY for column in marks):
            fuzzy.append(row.line)
        elif any(column in row.typed for column in sides):
            typed.append(row.line)
        else:
            yield Row(row.line, dict(enumerate(map(row.cell, sides))))
    no_text = "with a date, a formatted number or a formula's error in place of text"
    for lines, why in (fuzzy, "marked fuzzy"), (typed, no_text):
        if lines:
            log.warning(f"{name}: left out {len(lines):,} row(s) {why} (first: line {lines[0]}).")


def find_header(rows: list[Row], settings: InputSettings) -> Row | None:
    """The first row with the names that the options give, or with two names of sides or languages;
    or else a first row that has a name above a column of numbers."""
    wide = [row for row in rows[:_SAMPLE_ROWS] if len(row.cells) > 1]
    top, numbered = wide[:_TITLE_ROWS], []
    if settings.columns and all(map(str.isdecimal, settings.columns)):
        numbered = _wanted(Row(0, {}), settings)
        top = [row for row in top if all(map(row.cell, numbered))][:1]
    elif settings.columns or settings.languages:
        return next((row for row in top if len(_wanted(row, settings)) > 1), None)
    for row in top:
        if row.line == 0 or _are_labels(row, numbered or row.cells):
            return row
    numbers = _without_text(wide[1:]) - _without_text(wide[:1]) - set(numbered)
    is_named = any(all(row.cell(c) and row.width <= wide[0].width for row in wide) for c in numbers)
    return wide[0] if is_named else None


def _choose_columns(head: Row, body: list[Row], name: str, settings: InputSettings) -> list[int]:
    rows = [row for row in body if row.line >= head.line]
    filled = {column for row in (head, *rows) for column in row.cells if column < head.width}
    if settings.columns or settings.languages:
        choices = [[column for column in _wanted(head, settings) if column in filled]]
    else:
        labels = {c: _label(head.cell(c)) for c in sorted(filled - _without_text(rows))}
        texts = sorted(labels, key=lambda c: (labels[c] == "target") - (labels[c] == "source"))
        sides = [column for column in texts if labels[column] in _SIDES]
        languages = [column for column in texts if labels[column] not in (*_SIDES, "id", None)]
        choices = [*(found for found in (sides, languages) if _are_labels(head, found)), texts]
    for chosen in choices:
        if len(chosen) == len(set(chosen)) == 2:
            return chosen
    sought = " and ".join(settings.columns or settings.languages or ("the source", "the target"))
    listed = ", ".join(f"{c + 1} '{cell:.30}'" for c, cell in islice(head.cells.items(), 10))
    raise DsmtError(
        f"{name}: cannot tell which columns hold {sought}. It has {listed}. "
        "Name or number the two, as in --columns 1,2."
    )


def _check_header(
    header: Row | None, top: list[Row], sides: list[int], name: str, settings: InputSettings
) -> None:
    """Stop where a header could be taken for a pair, or a pair for a header or a title."""
    pairs = [row for row in top if all(map(row.cell, sides))]
    below = [row for row in pairs if not header or row.line > header.line]
    has_codes = any(_are_codes([row.cell(column) for row in below]) for column in sides)
    if header and below and (has_codes or _are_labels(below[0], sides)):
        raise DsmtError(
            f"{name}, line {below[0].line}: '{below[0].cell(sides[0]):.30}' and "
            f"'{below[0].cell(sides[1]):.30}' look like labels, not text. "
            "Choose the columns of text with --columns."
        )
    if not pairs or settings.languages:
        return
    row = header or pairs[0]
    labels = list(filter(_label, row.cells.values()))
    is_half_header = len(labels) == 1 and len(labels[0]) > 3  # a code alone is too like a word
    if pairs[0].line < row.line or (not header and is_half_header):
        names = ",".join(f"{row.cell(column):.30}" for column in sides)
        raise DsmtError(
            f'{name}, line {row.line}: if this is the header, give --columns "{names}". '
            f"If there is none, give --columns {sides[0] + 1},{sides[1] + 1}."
        )


def _wanted(header: Row, settings: InputSettings) -> list[int]:
    """The columns that the options ask for."""
    found = []
    for wanted in settings.columns or settings.languages or ():
        if settings.columns:
            found += [int(wanted) - 1] if wanted.isdecimal() else _named(wanted, header)
        elif code := match_language(wanted, list(header.cells.values())):
            found += _named(code, header)
        else:
            found += [c for c, cell in header.cells.items() if _label(cell) == wanted.lower()]
    return found


def _named(name: str, header: Row) -> list[int]:
    return [column for column, cell in header.cells.items() if cell.lower() == name.lower()]


def _without_text(rows: list[Row]) -> set[int]:
    """The columns of ids, scores and dates."""
    cells = [(row, column, cell) for row in rows for column, cell in row.cells.items()]
    texts = {c for row, c, cell in cells if c not in row.typed and not _NO_TEXT.fullmatch(cell)}
    return {column for _, column, _ in cells} - texts


def _are_codes(cells: list[str]) -> bool:
    """Whether a column repeats what could be languages' codes, known or not."""
    return 2 * len(set(cells)) <= len(cells) and all(map(_CODE.fullmatch, cells))


def _are_labels(row: Row, columns: Collection[int]) -> bool:
    """Whether two of these cells label different things. Deutsch and German are only a term."""
    return len({_label(row.cell(column)) for column in columns} - {None}) > 1


def _label(cell: str) -> str | None:
    """The side that a header's cell names, or the code of the language."""
    match = _LABEL.fullmatch(cell.lower())
    if not match:
        return None
    return next(filter(match.group, _SIDES), None) or _LANGUAGES.get(match["language"])
