"""The disk and memory that training will need, estimated before it starts.

The rates were fitted to runs on Multi30k and Europarl. They are rough: how much repeats in a text,
and how many of its words go unaligned, is not known until it has been counted.
"""

import shutil
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

lazy import psutil

from dsmt.btu.settings import TableSettings
from dsmt.core.errors import DsmtError
from dsmt.core.progress import log
from dsmt.lm.ensemble import LanguageModelSettings
from dsmt.model.recipe import Recipe
from dsmt.pipeline.stages import Workspace

_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")
_NOTABLE = 1e9  # smaller needs are not worth a message
# In bytes, for each word of the text, instance of a unit, or sparse weight.
_WORD_IN_STAGES, _WORD_IN_MODEL = 32, 10
_INSTANCE_ON_DISK, _INSTANCE_IN_MEMORY = 32, 16
_WEIGHT_IN_CHECKPOINTS, _WEIGHT_IN_MEMORY, _WEIGHT_IN_MODEL = 100, 180, 40


class Size(NamedTuple):
    words: int  # on a side of the bitext
    monolingual: int = 0  # more words for the LMs
    old_words: int = 0  # those of `words` that an earlier model has learnt from


class Needs(NamedTuple):
    """In bytes. Mapped files do not count as memory, since the system can drop their pages."""

    work: float
    model: float
    memory: float


def needs_of(recipe: Recipe, size: Size) -> Needs:
    words, folds = size.words, recipe.learn.folds if recipe.learn.epochs else 0
    instances = words * _instances_per_word(recipe.table)
    table = _table_bytes(recipe.table, words)
    lms = sum(
        _lm_bytes(lm, words + (0 if lm.source else size.monolingual)) for lm in recipe.lms.values()
    )
    weights = _weights(recipe, words - size.old_words)
    # A fold's table has only the source sides of its own pairs, but these have the most units.
    stages = _WORD_IN_STAGES * words + table * (1 + folds / 2)
    counting = _INSTANCE_ON_DISK * instances + table  # a table is copied as it is stored
    learning = lms * (1 + folds) + _WEIGHT_IN_CHECKPOINTS * weights
    kept = weights / (4 if recipe.least_weight else 1)
    return Needs(
        work=stages + max(counting, learning),
        model=_WORD_IN_MODEL * words + table + lms + _WEIGHT_IN_MODEL * kept,
        memory=max(_INSTANCE_IN_MEMORY * instances, 2.5 * lms, _WEIGHT_IN_MEMORY * weights),
    )


def check_room(needs: Needs, workspace: Workspace, output: Path) -> None:
    """Raise an error unless the `needs` can be met. Finished stages count as room."""
    work, is_temporary = workspace.folder, workspace.is_temporary
    held = sum(path.stat().st_size for path in work.rglob("*") if path.is_file())
    disks = {work: needs.work - held, output: needs.model}
    if work.stat().st_dev == output.stat().st_dev:
        # A temporary folder has lost its folds by the time that the model is written.
        total = max(needs.work, 2 * needs.model) if is_temporary else needs.work + needs.model
        disks = {work: total - held}
    rooms: list[tuple[str, float, float, str]] = [
        (f"disk in {folder}", needed, shutil.disk_usage(folder).free, "name another place")
        for folder, needed in disks.items()
    ]
    rooms.append(("memory", needs.memory, free_memory(), "lower learn.pairs"))
    for what, needed, free, cure in rooms:
        if needed > free:
            raise DsmtError(
                f"Training needs about {_amount(needed)} of {what}, and {_amount(free)} is free. "
                f"Free some, {cure}, or use less text. --set check_room=false tries anyway."
            )
        if needed > _NOTABLE:
            log.info("Training will need about %s of %s", _amount(needed), what)


def free_memory() -> float:
    """Swap included, and within a container's limit."""
    free = psutil.virtual_memory().available + psutil.swap_memory().free
    for path in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):  # there is no such limit
            free = min(free, int(Path(path).read_bytes()) - psutil.Process().memory_info().rss)
    return float(max(free, 0))


def _instances_per_word(table: TableSettings) -> float:
    return 1 if table.blocks else 1.1 * table.max_length


def _distinct(words: int) -> float:
    """Distinct phrases and n-grams grow more slowly than the text (Heaps' law)."""
    return float(min(words, 16 * words**0.8))


def _table_bytes(table: TableSettings, words: int) -> float:
    longest = 1 if table.blocks else min(table.singleton_length, table.max_length)
    units = _distinct(words) * (0.45 if table.keep else 0.6) * longest**1.2
    return float(units * (55 if table.quantise else 105))


def _lm_bytes(lm: LanguageModelSettings, words: int) -> float:
    return _distinct(words) * min(lm.order - 1, 4) * (15 if lm.min_count == 1 else 3)


def _weights(recipe: Recipe, words: int) -> float:
    if recipe.learn.pairs:
        words = min(words, 25 * recipe.learn.pairs)
    templates = len(recipe.features.parsed_templates) if recipe.learn.epochs else 0
    return float(templates * min(words / 16, 13 * words**0.6))


def _amount(size: float) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{size / 1e6:.0f} MB"
