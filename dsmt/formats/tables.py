"""Sentence pairs from the rows of a table: TSV, CSV, ``source ||| target`` or JSON Lines.

The first rows settle the layout. Where they leave it open, the error names the option that decides.
"""

import csv
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import Any, NamedTuple

from dsmt.core.errors import DsmtError
from dsmt.core.progress import log
from dsmt.formats.input_settings import Format, InputSettings, Pair, match_language

SAMPLE_LINES = 2_000
_DELIMITERS = "\t;,"
_SOURCE = re.compile(r"(source|src|original)([ _-]?(text|sentence|segment))?", re.IGNORECASE)
_TARGET = re.compile(r"(target|tgt|trg|translation)([ _-]?(text|sentence|segment))?", re.IGNORECASE)
_LANGUAGE = re.compile(
    r"([a-z]{2}|[A-Z]{2})([-_][A-Za-z]{2,4})?|(?i:eng|fra|deu|spa|english|french|français|german"
    r"|deutsch|spanish|español|italian|portuguese|dutch|czech|polish|russian|arabic|hindi|chinese"
    r"|japanese|korean|turkish)"
)
_CODES = {"EN", "DE", "FR", "ES", "IT", "PT", "NL", "CS", "PL", "RU", "ZH", "JA"}
_ONE_LANGUAGE = [{"deutsch", "german"}, {"français", "french"}, {"español", "spanish"}]
_NUMBER = re.compile(r"[-+]?\d+([.,]\d+)?")
_QUOTED_CELL = re.compile(r'(?<![^\t\n])"((?:[^"]|"")*+)"(?![^\t\n])')


class _Row(NamedTuple):
    line: int
    cells: list[str]

    @property
    def filled(self) -> list[int]:
        return [column for column, cell in enumerate(self.cells) if cell.strip()]

    def cell(self, column: int) -> str:
        return self.cells[column].strip() if column < len(self.cells) else ""


def read_table(
    lines: Iterator[str], name: str, format_: Format, settings: InputSettings
) -> Iterator[Pair]:
    rows = _rows(lines, name, format_, settings)
    sample = list(islice(rows, SAMPLE_LINES))
    header = next((row for row in sample if len(row.filled) > 1), None)
    if header is None:
        raise DsmtError(f"{name}: found no row with two columns. Is --format {format_} right?")
    # Cells past these betray a delimiter inside a sentence, which would shift the columns.
    width = len(header.cells)
    names = [cell.strip() for cell in header.cells]
    filled = sorted({column for row in sample for column in row.filled if column < width})
    body = sample[sample.index(header) + 1 :]
    numbered = [column for column in filled if _holds_numbers(row.cell(column) for row in body)]
    texts = [column for column in filled if column not in numbered]
    source, target = _choose_columns(names, texts, name, settings)
    is_labelled = any(names[column] and not _holds_numbers([names[column]]) for column in numbered)
    if is_labelled or _is_header(names[source], names[target], settings):
        log.info(f"{name}: translating column '{names[source]}' into '{names[target]}'.")
        sample = body
    for row in chain(sample, rows):
        if any(map(str.strip, row.cells[width:])) and not (settings.columns and format_ != "csv"):
            cure = "quote the cell that holds it" if format_ == "csv" else "choose two --columns"
            raise DsmtError(
                f"{name}, line {row.line}: {len(row.cells)} columns, but line {header.line} has "
                f"{width}. Remove the stray delimiter, or {cure}."
            )
        yield row.cell(source), row.cell(target)


def read_terms(lines: list[str], name: str) -> Iterator[Pair]:
    """A glossary's first two columns. Comments, a header and untranslated rows are passed over."""
    lines = ["" if re.match(r"#(\s|$)", line) else line for line in lines]
    format_: Format = "tsv" if any("\t" in line for line in lines) else "csv"
    format_ = "pipes" if any("|||" in line for line in lines) else format_
    rows = [row for row in _rows(iter(lines), name, format_, InputSettings()) if row.filled]
    if not any(len(row.filled) > 1 for row in rows):
        raise DsmtError(
            f"{name}: expected a term, a tab or comma, and its translation on each line."
        )
    columns = [0, 1]
    if _heads_terms(names := [cell.strip() for cell in rows[0].cells]):
        labels = [re.sub("(?i)^term$|[ _-]?terms?$", "", cell) or "source" for cell in names]
        sides = [
            i
            for side in (_SOURCE, _TARGET)
            for i, cell in enumerate(labels)
            if side.fullmatch(cell)
        ]
        rows, columns = rows[1:], sides if len(sides) == 2 else columns
    for row in rows:
        source, target = map(row.cell, columns)
        if source and target:
            yield source, target
        else:
            log.warning(f"{name}, line {row.line}: no term with a translation, so it is left out.")


def _heads_terms(cells: list[str]) -> bool:
    """Two labels or languages. KI and AI are acronyms, and Deutsch and German are one language."""
    kinds = (_SOURCE, _TARGET, _LANGUAGE, re.compile(r"(?i)((source|target)[ _-]?)?terms?"))
    labels = {cell.lower() for cell in cells if any(kind.fullmatch(cell) for kind in kinds)}
    acronyms = any(len(cell) == 2 and cell.isupper() and cell not in _CODES for cell in cells[:2])
    return len(labels) > 1 and not acronyms and labels not in _ONE_LANGUAGE


def read_json_lines(lines: Iterator[str], name: str, settings: InputSettings) -> Iterator[Pair]:
    """Objects or arrays, one a line. Nested fields go by their own names, or by ``outer.inner``."""
    keys: list[str] = []
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            fields = dict(_fields(json.loads(line, strict=False), ""))
            if not keys:
                keys = _choose_fields(fields, name, settings)
            source, target = (fields[key] for key in keys)
            yield _json_text(source), _json_text(target)
        except KeyError as error:
            raise DsmtError(f"{name}, line {number}: no field {error}. See --columns.") from None
        except (ValueError, RecursionError) as error:
            cause = getattr(error, "msg", error)
            raise DsmtError(
                f"{name}, line {number}: not one JSON record ({cause}). JSON Lines has one a line."
            ) from None


def _fields(value: Any, path: str) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict | list):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value, 1):
            yield from _fields(inner, f"{path}.{key}" if path else str(key))
    else:
        yield path, value


def _choose_fields(fields: dict[str, Any], name: str, settings: InputSettings) -> list[str]:
    paths = list(fields)
    names = [path.rpartition(".")[2] for path in paths]
    if len(set(names)) < len(names) or any("." in column for column in settings.columns or ()):
        names = paths
    texts = [column for column, path in enumerate(paths) if isinstance(fields[path], str | None)]
    source, target = (paths[column] for column in _choose_columns(names, texts, name, settings))
    log.info(f"{name}: translating field '{source}' into '{target}'.")
    return [source, target]


def _json_text(value: Any) -> str:
    text = "" if value is None else str(value)
    text.encode()  # JSON can spell half a surrogate pair, which no file could hold
    return text


def _choose_columns(
    names: list[str], filled: list[int], name: str, settings: InputSettings
) -> list[int]:
    """The source's and the target's column. `names` is the first row, which may be a header."""
    if settings.columns:
        chosen = [_find_column(wanted, names) for wanted in settings.columns]
    elif settings.languages:
        codes = [match_language(wanted, names) for wanted in settings.languages]
        chosen = [names.index(code) for code in codes if code]
    else:
        sides = [i for side in (_SOURCE, _TARGET) for i in filled if side.fullmatch(names[i])]
        tongues = [i for i in filled if _LANGUAGE.fullmatch(names[i]) and names[i].lower() != "id"]
        chosen = next((found for found in (sides, tongues) if len(found) == 2), filled)
    if len(chosen) == len(set(chosen) - {-1}) == 2:
        return chosen
    sought = " and ".join(settings.columns or settings.languages or ("the source", "the target"))
    listed = ", ".join(f"{i} '{cell[:30]}'" for i, cell in enumerate(names[:10], 1))
    raise DsmtError(
        f"{name}: cannot tell which columns hold {sought}. It has {listed}. "
        "Name or number the two, as in --columns 1,2."
    )


def _holds_numbers(cells: Iterable[str]) -> bool:
    """Whether a column holds ids or scores rather than text."""
    filled = list(filter(None, cells))
    return bool(filled) and all(map(_NUMBER.fullmatch, filled))


def _find_column(wanted: str, names: list[str]) -> int:
    """A column by its number or name; -1 unless there is exactly one."""
    found = [
        column
        for column, name in enumerate(names)
        if wanted.lower() == (str(column + 1) if wanted.isdecimal() else name.lower())
    ]
    return found[0] if len(found) == 1 else -1


def _is_header(source: str, target: str, settings: InputSettings) -> bool:
    if settings.columns and not all(map(str.isdecimal, settings.columns)):
        return True
    if settings.languages and not settings.columns:
        return True
    labels = (_SOURCE, _TARGET, _LANGUAGE)
    return source != target and all(
        any(label.fullmatch(cell) for label in labels) for cell in (source, target)
    )


def _rows(
    lines: Iterator[str], name: str, format_: Format, settings: InputSettings
) -> Iterator[_Row]:
    sample = list(islice(lines, SAMPLE_LINES))
    if format_ == "csv":
        if sample and re.fullmatch("sep=.", sample[0]):  # Excel's way of naming the delimiter
            return islice(
                _quoted_rows(chain([""], sample[1:], lines), name, sample[0][-1]), 1, None
            )
        delimiter = max(_DELIMITERS, key=lambda delimiter: _regularity(sample, delimiter))
        return _quoted_rows(chain(sample, lines), name, delimiter)
    if format_ == "tsv" and not settings.format and _is_quoted("\n".join(sample)):
        return _quoted_rows(chain(sample, lines), name, "\t")
    delimiter = "\t" if format_ == "tsv" else "|||"
    return (_Row(n, line.split(delimiter)) for n, line in enumerate(chain(sample, lines), 1))


def _quoted_rows(lines: Iterable[str], name: str, delimiter: str) -> Iterator[_Row]:
    ended = (line.replace("\r", " ") + "\n" for line in lines)
    reader = csv.reader(ended, delimiter=delimiter, skipinitialspace=True, strict=True)
    start = 1
    try:
        for cells in reader:
            yield _Row(start, cells)
            start = reader.line_num + 1
    except csv.Error as error:
        raise DsmtError(
            f"{name}, line {start}: a quoted cell is not closed properly ({error}). Double the "
            "quotes inside it; or, if tabs part the cells and quotes are text, use --format tsv."
        ) from None


def _regularity(sample: list[str], delimiter: str) -> int:
    """How many rows the delimiter cuts into the same number of cells, two or more."""
    widths: Counter[int] = Counter()
    with suppress(DsmtError):  # counting ends where the quotes stop making sense
        for row in _quoted_rows(sample, "", delimiter):
            widths[len(row.cells)] += len(row.cells) > 1
    return max(widths.values(), default=0)


def _is_quoted(text: str) -> bool:
    """Whether tab-separated text is quoted as a spreadsheet does it, rather than holding speech."""
    cells, rest = _QUOTED_CELL.findall(text), _QUOTED_CELL.sub("", text)
    were_needed = any(re.search('["\t\n]', cell) for cell in cells)
    are_habit = not rest.strip() or ("," not in rest and all("," in cell for cell in cells))
    return bool(cells) and '"' not in rest and (were_needed or are_habit)
