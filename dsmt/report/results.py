"""The finished runs of an experiment, gathered over seeds into tables."""

import json
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from dsmt.core.files import write_text
from dsmt.report.columns import heading_of, places_of, value_of
from dsmt.report.grid import Cell, Grid
from dsmt.report.significance import paired_bootstrap
from dsmt.report.tables import Table, markdown_text

Run = dict[str, Any]  # what one cell measured; a column is a path into it

OTHER_TEXT = "The public text is not that of dsmt's manual, so scores will differ: {}."


def run_path(folder: Path, cell: Cell) -> Path:
    return folder / "runs" / f"{cell.name}.json"


def read_run(folder: Path, cell: Cell) -> Run | None:
    """A cell's result, if it is there and whole."""
    try:
        return json.loads(run_path(folder, cell).read_bytes())
    except FileNotFoundError, ValueError:
        return None


class Runs(NamedTuple):
    """One system on one task."""

    task: str
    system: str
    runs: dict[int, Run]  # by seed

    def values(self, column: str) -> list[Any]:
        values = (value_of(run, column) for run in self.runs.values())
        return [value for value in values if value is not None]

    def summary(self, column: str) -> tuple[Any, float | None]:
        """The mean over seeds and their standard deviation, as far as there are any."""
        values = self.values(column)
        if not values or isinstance(values[0], str):
            return ", ".join(dict.fromkeys(values)) or None, None
        return float(np.mean(values)), float(np.std(values, ddof=1)) if len(values) > 1 else None


class Results:
    def __init__(self, grid: Grid, folder: Path) -> None:
        self.grid, self.design, self.folder = grid, grid.design, folder
        rows: dict[tuple[str, str], Runs] = {}
        for cell in grid.cells:
            row = rows.setdefault((cell.task, cell.system), Runs(cell.task, cell.system, {}))
            if run := read_run(folder, cell):
                row.runs[cell.seed] = run
        self.rows = {key: row for key, row in rows.items() if row.runs}  # by task and system
        self.finished = sum(len(row.runs) for row in self.rows.values())
        columns = self.design.columns
        self.columns = columns if isinstance(columns, dict) else {heading_of(c): c for c in columns}

    @cached_property
    def gains(self) -> dict[tuple[str, str], tuple[float, float]]:
        """Each row's gain in test BLEU over its baseline and its p, on the seeds that both have."""
        gains = {}
        for key, row in self.rows.items():
            baseline = self.rows.get((row.task, self.design.baseline_of(row.system)))
            if baseline is None or baseline is row:
                continue
            seeds = [seed for seed in row.runs if seed in baseline.runs]
            pairs = [(row.runs[seed]["test"], baseline.runs[seed]["test"]) for seed in seeds]
            if pairs:
                statistics = np.array([[side["statistics"] for side in pair] for pair in pairs])
                gain = np.mean([ours["bleu"] - theirs["bleu"] for ours, theirs in pairs])
                gains[key] = float(gain), paired_bootstrap(*statistics.astype(float).swapaxes(0, 1))
        return gains

    def table(self) -> Table:
        """For people: mean ± standard deviation, rounded."""
        rows = self.rows.values()
        columns = {"Task": [row.task for row in rows], "System": [row.system for row in rows]}
        columns["Seeds"] = [str(len(row.runs)) for row in rows]
        for heading, column in self.columns.items():
            columns[heading] = self._formatted(column)
        if gains := [self.gains.get(key) for key in self.rows if self.gains]:
            if any(system.baseline for system in self.design.systems.values()):
                baselines = [self.design.baseline_of(row.system) for row in rows]
                columns["Against"] = [name if gain else "" for name, gain in zip(baselines, gains)]
            columns["Gain"] = [f"{gain[0]:+.2f}" if gain else "" for gain in gains]
            columns["p"] = [f"{gain[1]:.3f}" if gain else "" for gain in gains]
        published = [self.design.systems[row.system].published for row in rows]
        if any(published) and not self.grid.quick:
            columns["Published"] = published
        return Table(list(columns), list(zip(*columns.values())), labels=2)

    def numbers(self) -> Table:
        """For programs: unrounded, with each deviation in a column of its own."""
        measured = [name for heading in self.columns for name in (heading, f"{heading} sd")]
        rows = []
        for key, row in self.rows.items():
            summaries = [part for column in self.columns.values() for part in row.summary(column)]
            gain, p = self.gains.get(key, (None, None))
            against = self.design.baseline_of(row.system)
            published = "" if self.grid.quick else self.design.systems[row.system].published
            cells = [row.task, row.system, len(row.runs), *summaries, against, gain, p, published]
            rows.append(cells)
        headings = ["Task", "System", "Seeds", *measured, "Against", "Gain", "p", "Published"]
        return Table(headings, rows, labels=2)

    def features(self) -> Table:
        """The best and worst features of the groups that the design asks for, by the first seed."""
        rows = [
            [row.task, row.system, feature, f"{weight:+.3f}"]
            for row in self.rows.values()
            for group in self.design.features
            for feature, weight in next(iter(row.runs.values()))["extremes"].get(group, ())
        ]
        return Table(["Task", "System", "Feature", "Weight"], rows, labels=3)

    def write(self) -> None:
        table = self.table()
        texts = {"md": self._repr_markdown_(), "csv": self.numbers().csv(), "tex": table.latex()}
        for suffix, text in texts.items():
            with write_text(self.folder / f"table.{suffix}") as stream:
                stream.write(f"{text}\n")

    def __str__(self) -> str:
        caveat = [self._description] if self.grid.quick else []
        return "\n\n".join([self._title, *caveat, *map(str, self._tables), self._note])

    def _repr_markdown_(self) -> str:
        parts = [f"# {markdown_text(self._title)}", markdown_text(self._description)]
        parts += [*(table.markdown() for table in self._tables), markdown_text(self._note)]
        return "\n\n".join(filter(None, parts))

    @property
    def _title(self) -> str:
        return self.design.title + (" (quick size)" if self.grid.quick else "")

    @property
    def _description(self) -> str:
        """The design's own is of the full size, so a quick table says what it was run on."""
        if not self.grid.quick:
            return self.design.description.strip()
        tasks = (
            f"{task.toy:,} synthetic pairs" if task.toy else name
            for name, task in self.grid.tasks.items()
        )
        return (
            f"This is a trial on {' and '.join(dict.fromkeys(tasks))}. It shows that the "
            "experiment runs, and says nothing of its result at full size."
        )

    @property
    def _tables(self) -> list[Table]:
        return [table for table in (self.table(), self.features()) if table.rows]

    @property
    def _note(self) -> str:
        note = f"{self.finished} of {len(self.grid.cells)} runs are finished."
        if any(len(row.runs) > 1 for row in self.rows.values()):
            note += " Mean ± standard deviation over seeds."
        if self.gains:
            note += " Gain is in test BLEU over the baseline, and p by paired bootstrap."
        runs = (run for row in self.rows.values() for run in row.runs.values())
        differences = sorted({each for run in runs for each in run["differences"]})
        return " ".join([note, *map(OTHER_TEXT.format, differences)])

    def _formatted(self, column: str) -> list[str]:
        values = [value for row in self.rows.values() for value in row.values(column)]
        places = places_of(column, [value for value in values if not isinstance(value, str)])
        return [
            " ± ".join(
                part if isinstance(part, str) else f"{part:,.{places}f}"
                for part in row.summary(column)
                if part is not None
            )
            for row in self.rows.values()
        ]
