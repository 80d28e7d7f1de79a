"""A table of text, escaped and laid out for a terminal, Markdown, CSV or LaTeX.

>>> print(Table(["System", "BLEU"], [["a|b", "30.1"]], labels=1).markdown())
| System   |   BLEU |
|:---------|-------:|
| a\\|b     |   30.1 |
"""

import csv
import io
import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from tabulate import tabulate

_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {character: f"{{{character}}}" for character in "[]*"}  # these may follow a row's \\
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "±": r"$\pm$"}
)


class Table(NamedTuple):
    headings: Sequence[str]
    rows: Sequence[Sequence[Any]]
    labels: int  # this many leading columns are aligned left, and the rest right

    def __str__(self) -> str:
        return self._laid_out("simple", str)

    def markdown(self) -> str:
        return self._laid_out("pipe", markdown_text)

    def latex(self) -> str:
        return self._laid_out("latex_raw", lambda text: text.translate(_LATEX))

    def csv(self) -> str:
        """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
        stream = io.StringIO()
        for row in (self.headings, *self.rows):
            csv.writer(stream, lineterminator="\n").writerow(
                re.sub(r"^(?=\s*[=+\-@])", "'", one_line(cell)) if isinstance(cell, str) else cell
                for cell in row
            )
        return stream.getvalue().removesuffix("\n")

    def _laid_out(self, style: str, escape: Callable[[str], str]) -> str:
        headings, *rows = (
            [escape(one_line(str(cell))) for cell in row] for row in (self.headings, *self.rows)
        )
        sides = ["left" if place < self.labels else "right" for place in range(len(headings))]
        return tabulate(rows, headings, style, disable_numparse=True, colalign=rows and sides)


def markdown_text(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~$])", r"\\\1", text)


def one_line(text: str) -> str:
    """Without the control characters that would break a row or command a terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text)
