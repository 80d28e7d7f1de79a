"""The plots of an experiment, as SVG files beside its tables."""

from typing import Any

import numpy as np

from dsmt.core.ragged import Array
from dsmt.report.columns import heading_of, value_of
from dsmt.report.curves import learning_curve
from dsmt.report.figures import drawing, look, picture
from dsmt.report.grid import Plot, slug
from dsmt.report.results import Results, Runs
from dsmt.report.tables import Table

Numbered = list[tuple[int, Runs]]  # with its system's place in the design, which sets its colour


def write_plots(results: Results) -> None:
    """Draw each plot of the design that has something to show."""
    systems = list(results.design.systems)
    rows = [(systems.index(row.system), row) for row in results.rows.values()]
    by_task = {task: [r for r in rows if r[1].task == task] for task, _ in results.rows}
    for plot in results.design.plots if rows else ():
        across = plot.kind == "lines" and len(by_task) > 1
        panels = {"": rows} if across else by_task
        draw = {"seeds": _seeds, "epochs": _epochs, "lines": _lines, "pca": _pca}[plot.kind]
        height = max(3.2, 0.9 + 0.28 * len(systems)) if plot.kind != "pca" else 5
        with drawing(8, height * len(panels)) as figure:
            grid = figure.subplots(len(panels), squeeze=False)[:, 0]
            for axes, (task, panel) in zip(grid, panels.items()):
                axes.set_title(task, loc="left")
                draw(axes, panel, plot)
                if labelled := [line for line in axes.lines if line.get_gid()]:
                    names = [systems[int(line.get_gid().split("-")[1])] for line in labelled]
                    axes.legend(labelled, names, loc="upper left", bbox_to_anchor=(1.02, 1))
            if any(axes.has_data() for axes in grid):
                shown = {"seeds": [plot.y], "lines": [plot.y, plot.x]}.get(plot.kind, [])
                name = "-".join([plot.kind, *map(slug, shown)])
                picture(figure).save(results.folder / f"{name}.svg")


def principal_components(vectors: Array) -> tuple[Array, Array, Array]:
    """For the first two components of standardised `vectors` [run, feature]: each run's position,
    each feature's correlation with the component (its loading), and the shares of variance."""
    standard = (vectors - vectors.mean(axis=0)) / vectors.std(axis=0)
    left, sizes, right = np.linalg.svd(standard, full_matrices=False)
    loadings = right[:2].T * sizes[:2] / np.sqrt(len(vectors))
    return left[:, :2] * sizes[:2], loadings, sizes[:2] ** 2 / (sizes**2).sum()


def _series(system: int) -> dict[str, Any]:
    """The look of a line that the legend names."""
    return look(system) | {"gid": f"system-{system}"}


def _numbers(row: Runs, column: str) -> list[float]:
    return [value for value in row.values(column) if not isinstance(value, str)]


def _seeds(axes: Any, rows: Numbered, plot: Plot) -> None:
    """A dot for each seed, and a bar at their mean."""
    for place, (system, row) in enumerate(rows):
        if values := _numbers(row, plot.y):
            colour = look(system)["color"]
            axes.plot(values, [place] * len(values), "o", color=colour, alpha=0.55)
            axes.plot(np.mean(values), place, "|", color=colour, markersize=18, markeredgewidth=2)
    axes.set_yticks(range(len(rows)), [row.system for _, row in rows])
    axes.set(xlabel=heading_of(plot.y), ylim=(len(rows) - 0.5, -0.5))
    axes.grid(axis="x", alpha=0.3)


def _epochs(axes: Any, rows: Numbered, plot: Plot) -> None:
    """Learning curves: mean dev BLEU from the start on, within the range of the seeds."""
    for system, row in rows:
        curves = [
            [epoch["dev_bleu"] for epoch in learning_curve(run["record"]) if "dev_bleu" in epoch]
            for run in row.runs.values()
        ]
        if len(scores := np.array(list(zip(*curves)))):  # [epoch, seed]
            epochs, style = np.arange(len(scores)), _series(system)
            axes.plot(epochs, scores.mean(axis=1), **style)
            axes.fill_between(epochs, scores.min(1), scores.max(1), fc=style["color"], alpha=0.15)
    axes.set(xlabel="Epoch", ylabel="Dev BLEU")
    axes.locator_params(axis="x", integer=True)


def _lines(axes: Any, rows: Numbered, plot: Plot) -> None:
    """One column against another: a line for each system, with a point for each task."""
    sizes: list[float] = []
    for system in dict.fromkeys(system for system, _ in rows):
        points = sorted(
            (np.mean(xs), np.mean(ys), row.summary(plot.y)[1] or 0.0)
            for which, row in rows
            if which == system and (xs := _numbers(row, plot.x)) and (ys := _numbers(row, plot.y))
        )
        if points:
            x, y, spread = zip(*points)
            axes.plot(x, y, **_series(system))
            axes.errorbar(x, y, spread, fmt="none", ecolor=look(system)["color"], capsize=3)
            sizes += x
    if sizes and 0 < 20 * min(sizes) < max(sizes):
        axes.set_xscale("log")
        axes.xaxis.set_major_formatter("{x:,.10g}")
    axes.set(xlabel=heading_of(plot.x), ylabel=heading_of(plot.y))


def _pca(axes: Any, rows: Numbered, plot: Plot) -> None:
    """Tuned weights in their first two principal components, with each feature's loadings."""
    runs = [(system, run) for system, row in rows for run in row.runs.values()]
    shared = [name for name in runs[0][1]["weights"] if all(name in r["weights"] for _, r in runs)]
    weights = np.array([[value_of(run, f"weights.{name}") for name in shared] for _, run in runs])
    tuned = np.flatnonzero(np.ptp(weights, axis=0) > 0)
    if len(runs) < 3 or len(tuned) < 2:
        return
    # Only the direction of a weight vector affects decoding, so normalise them.
    weights = weights[:, tuned] / np.abs(weights[:, tuned]).sum(axis=1, keepdims=True)
    positions, loadings, shares = principal_components(weights)
    cells = [[shared[f], *(f"{value:+.2f}" for value in row)] for f, row in zip(tuned, loadings)]
    table = str(Table(["Loadings", "First", "Second"], cells, labels=1))
    table = table.replace(" ", "\N{NO-BREAK SPACE}")  # SVG collapses other spaces
    axes.text(1.04, 0, table, transform=axes.transAxes, family="monospace", fontsize=7)
    for system, _ in rows:
        mine = np.array([which == system for which, _ in runs])
        axes.plot(*positions[mine].T, linestyle="none", **_series(system))
    axes.set_xlabel(f"First component, {shares[0]:.0%} of the variance")
    axes.set_ylabel(f"Second component, {shares[1]:.0%}")
