"""The rows of the table in an Excel workbook."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from itertools import islice
from typing import Any

lazy from openpyxl import load_workbook

from dsmt.core.errors import DsmtError
from dsmt.core.files import PathLike, check_expansion, display_name, read_blocks
from dsmt.core.progress import log
from dsmt.formats.input_settings import InputSettings
from dsmt.formats.rows import Row
from dsmt.formats.tables import find_header

MAX_COLUMNS = 1_000
_MAX_ROWS = 1 << 20  # Excel's own limit
_CONTROL = re.compile("_x00[01][0-9A-F]_")  # how Excel spells a CR and its like
_PLAIN_NUMBERS = ("General", "0", "@")


def workbook_rows(path: PathLike, settings: InputSettings) -> Iterator[Row]:
    """The only visible sheet with a table on it, or else the only one that has a header."""
    name = display_name(path)
    sheets = _read_sheets(b"".join(read_blocks(path)), name)
    tables = [title for title, rows in sheets.items() if any(len(row.cells) > 1 for row in rows)]
    if len(tables) > 1:
        headed = [title for title in tables if find_header(sheets[title], settings)]
        listed = ", ".join(map(repr, tables[:10]))
        if len(headed) != 1:
            raise DsmtError(
                f"{name}: the sheets {listed} each hold a table. Hide all but one, or give "
                "--columns with names that only its header has."
            )
        log.warning(f"{name}: of the sheets {listed}, only {headed[0]!r} is read, for its header.")
        tables = headed
    return iter(sheets[tables[0]] if tables else ())


def _read_sheets(data: bytes, name: str) -> dict[str, list[Row]]:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:  # which holds a part to its stated size
            check_expansion(sum(part.file_size for part in archive.infolist()), len(data), name)
        with warnings.catch_warnings(action="ignore"):  # of features that saving would lose
            results, formulas = (
                load_workbook(io.BytesIO(data), read_only=True, data_only=only, keep_links=False)
                for only in (True, False)
            )
            return {
                sheet.title: list(_rows(sheet, written, name))
                for sheet, written in zip(results.worksheets, formulas.worksheets)
                if sheet.sheet_state == "visible"
            }
    except DsmtError:
        raise
    except Exception as error:  # openpyxl passes on whatever a damaged part makes Python raise
        raise DsmtError(
            f"{name}: not an .xlsx workbook, or damaged, or locked by a password ({error!s:.80})."
        ) from None


def _rows(results: Any, formulas: Any, name: str) -> Iterator[Row]:
    """The rows that are not empty, from one sheet read with and without its formulas' results."""
    for sheet in results, formulas:
        sheet.reset_dimensions()  # some programs state them wrongly
    rows = islice(zip(results.iter_rows(), formulas.iter_rows()), _MAX_ROWS)
    for line, (row, written) in enumerate(rows, 1):
        cells, typed = {}, []
        for column, (cell, formula) in enumerate(zip(row[:MAX_COLUMNS], written)):
            if cell.value is None:
                # A result of "" is stored too, with the type "str".
                if formula.data_type == "f" and cell.data_type != "str":
                    raise DsmtError(
                        f"{name}, cell {formula.coordinate}: a formula that was never computed. "
                        "Open the workbook in a spreadsheet program and save it."
                    )
            elif text := _CONTROL.sub(" ", _spelt(cell.value)).strip():
                cells[column] = text
                if not _is_text(cell):
                    typed.append(column)
        if cells:
            yield Row(line, cells, typed=tuple(typed))


def _spelt(value: Any) -> str:
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _is_text(cell: Any) -> bool:
    """Whether a cell looks the same in every locale, as 3.5, 50% and a date do not."""
    if cell.data_type == "n":
        return cell.value == int(cell.value) and cell.number_format in _PLAIN_NUMBERS
    return cell.data_type == "s"
