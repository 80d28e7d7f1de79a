"""Symmetrisation: one word alignment from the posteriors of the two directions.

``intersection``, ``union`` and ``grow-diag-final-and`` (Koehn, Och and Marcu 2003) start from each
direction's own links: every emitted word takes its most probable given word, if that is probable
enough. ``posterior`` keeps the cells whose mean posterior is above the threshold.
"""

import numpy as np

from dsmt.align.batches import Batch, Cells
from dsmt.align.links import LINK, MAX_SENTENCE_LENGTH
from dsmt.align.settings import Symmetrisation
from dsmt.core.compile import inline, routine
from dsmt.core.ragged import Array, Ragged

# Sides first, then corners: (source step, target step).
_NEIGHBOURS = np.array([(0, -1), (-1, 0), (0, 1), (1, 0), (-1, -1), (1, -1), (-1, 1), (1, 1)])


def symmetrise(batch: Batch, posteriors: Cells, method: Symmetrisation, threshold: float) -> Ragged:
    """The batch's links, a `Ragged` of `LINK`."""
    sources, targets = batch.source.lengths, batch.target.lengths
    if method == "posterior":
        mean = (batch.transposed(posteriors.forward) + posteriors.backward) / 2
        return _links(batch, mean > threshold)
    forward = batch.transposed(_best(posteriors.forward, targets, sources, threshold)) > 0
    backward = _best(posteriors.backward, sources, targets, threshold) > 0
    chosen = forward | backward if method == "union" else forward & backward
    if method == "grow-diag-final-and":
        linked = np.empty((2, MAX_SENTENCE_LENGTH), np.bool_)
        _grow_diag_final_and(chosen, forward, backward, sources, targets, *linked)
    return _links(batch, chosen)


def _best(cells: Array, heights: Array, widths: Array, threshold: float) -> Array:
    """Each row's greatest cell, if it is above `threshold`, and zeros elsewhere."""
    best = np.zeros_like(cells)
    _copy_best(best, cells, np.repeat(widths, heights), float(threshold))
    return best


def _links(batch: Batch, chosen: Array) -> Ragged:
    """The links of the chosen cells, which are laid out as [source word, target word]."""
    cells = np.flatnonzero(chosen)
    offsets = np.searchsorted(cells, batch.cell_offsets)
    pairs = np.repeat(np.arange(batch.source.size), np.diff(offsets))
    links = np.empty(len(cells), LINK)
    within = cells - batch.cell_offsets[pairs]
    links["source"], links["target"] = np.divmod(within, batch.target.lengths[pairs])
    return Ragged(links, offsets)


@routine
def _copy_best(best: Array, cells: Array, row_widths: Array, threshold: float) -> None:
    start = 0
    for width in row_widths:
        top = start
        for cell in range(start, start + width):
            if cells[cell] > cells[top]:
                top = cell
        if width and cells[top] > threshold:
            best[top] = cells[top]
        start += width


@routine
def _grow_diag_final_and(
    chosen: Array,
    forward: Array,
    backward: Array,
    sources: Array,
    targets: Array,
    source_linked: Array,
    target_linked: Array,
) -> None:
    """Add links of either direction to `chosen`, which starts as their intersection."""
    stop = 0
    for pair in range(len(sources)):
        start, stop = stop, stop + sources[pair] * targets[pair]
        links, first, second = chosen[start:stop], forward[start:stop], backward[start:stop]
        rows, columns = source_linked[: sources[pair]], target_linked[: targets[pair]]
        _mark_linked(links, rows, columns)
        while _grow(links, first, second, rows, columns):
            pass
        _link_the_unlinked(links, first, rows, columns)
        _link_the_unlinked(links, second, rows, columns)


@inline
def _mark_linked(links: Array, rows: Array, columns: Array) -> None:
    for j in range(len(columns)):
        columns[j] = False
    for i in range(len(rows)):
        rows[i] = False
        for j in range(len(columns)):
            if links[i * len(columns) + j]:
                rows[i] = columns[j] = True


@inline
def _grow(links: Array, forward: Array, backward: Array, rows: Array, columns: Array) -> bool:
    """Add neighbouring links of the union that align a new word. Return whether any were added."""
    grown = False
    for i in range(len(rows)):
        for j in range(len(columns)):
            if not links[i * len(columns) + j]:
                continue
            for neighbour in range(len(_NEIGHBOURS)):
                row, column = i + _NEIGHBOURS[neighbour, 0], j + _NEIGHBOURS[neighbour, 1]
                if 0 <= row < len(rows) and 0 <= column < len(columns):
                    cell = row * len(columns) + column
                    if (forward[cell] or backward[cell]) and not (rows[row] and columns[column]):
                        links[cell] = rows[row] = columns[column] = grown = True
    return grown


@inline
def _link_the_unlinked(links: Array, proposed: Array, rows: Array, columns: Array) -> None:
    for i in range(len(rows)):
        for j in range(len(columns)):
            if proposed[i * len(columns) + j] and not (rows[i] or columns[j]):
                links[i * len(columns) + j] = rows[i] = columns[j] = True
