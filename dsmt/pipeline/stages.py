"""Finished stages of training, kept on disk so that no work is done twice.

A stage's key is a digest of its settings, of its source code and of the keys of the stages that it
reads. Changing a setting, an input or the code therefore redoes what depends on it. Results are
read back as mapped files, so a fold's models take memory only while they are in use. Each file of a
stage appears whole, and a stage that lacks one is computed again.
"""

import gc
import hashlib
import json
import shutil
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

import numpy as np
from pydantic import BaseModel

from dsmt.core.errors import DsmtError
from dsmt.core.plugins import Plugin
from dsmt.core.ragged import Array
from dsmt.core.sources import package_digest
from dsmt.core.store import LOCK, UNREADABLE, exclusive, load, move_files, save, unwritable
from dsmt.model.directory import WORK_MARKER, is_workspace

# The packages whose code each stage runs. They import nothing else that could change its result.
_ALIGNING = ("core", "text", "align", "model", "pipeline")
_COUNTING = (*_ALIGNING, "btu", "lm")
_TUNING = (*_COUNTING, "metrics", "features", "search", "tune")
ALL_CODE = (*_TUNING, "learn")
_CODE: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(
        ["text", "split", "align", "bitext", "complete", "views", "rarities"], _ALIGNING
    ),
    **dict.fromkeys(["table", "lms"], _COUNTING),
    "precedents": (*_ALIGNING, "search"),
    "tune": _TUNING,
}
UNFINISHED = "unfinished-"  # before a stage's key, it names the folder of its checkpoints
_ANY_STAGE = "*-" + "[0-9a-f]" * 20
_COSTS = ("seconds", "cpu_seconds")


class Workspace:
    """The folder that holds stages. One process at a time may use it."""

    def __init__(self, folder: Path, is_temporary: bool) -> None:
        self.folder, self.is_temporary = folder, is_temporary
        self._declared: dict[str, str] = {}  # each stage's key, and its name
        self._code = cache(package_digest)
        self._spent = np.zeros(len(_COSTS))  # in the stages that this run has computed

    def stage[Value](
        self, name: str, kind: type[Value], inputs: Any, compute: Callable[[], Value]
    ) -> Stage[Value]:
        """Declare a stage. `inputs` holds the settings and stages that `compute` reads."""
        described = json.dumps([self._code(_CODE.get(name, ALL_CODE)), inputs], default=_describe)
        key = f"{name}-{hashlib.sha256(described.encode()).hexdigest()[:20]}"
        self._declared[key] = name
        return Stage(self, key, kind, compute)

    def scratch(self, name: str) -> Path:
        """A new folder for files that are worthless once this run ends."""
        return Path(mkdtemp(prefix=f"{name}.", suffix=".partial", dir=self.folder))

    def clocks(self) -> Array:
        """Wall and CPU time, less what has been charged: a stage does not pay for those within."""
        return np.array([time.perf_counter(), time.process_time()]) - self._spent

    def charge(self, began: Array) -> list[float]:
        """The cost of a stage that began at these `clocks`."""
        cost = self.clocks() - began
        self._spent += cost
        return list(cost.tolist())

    def costs(self) -> dict[str, dict[str, float]]:
        """What each kind of declared stage took to compute, in this run or in an earlier one."""
        totals: dict[str, Array] = defaultdict(lambda: np.zeros(len(_COSTS)))
        for key, name in self._declared.items():
            with suppress(*UNREADABLE):  # not every stage is needed
                cost = load(list, self.folder / key, "cost")
                totals[name] += cost
        return {
            kind: {name: round(float(total[place]), 2) for name, total in totals.items()}
            for place, kind in enumerate(_COSTS)
        }

    def discard_others(self) -> None:
        """In a temporary folder, delete the stages of earlier settings or inputs."""
        for path in self.folder.glob(_ANY_STAGE) if self.is_temporary else ():
            if path.name.removeprefix(UNFINISHED) not in self._declared:
                shutil.rmtree(path, ignore_errors=True)


@dataclass
class Stage[Value]:
    workspace: Workspace
    key: str
    kind: type[Value]
    compute: Callable[[], Value]

    def __call__(self) -> Value:
        """The stage's result, computed first if it is not on disk."""
        folder = self.workspace.folder / self.key
        with suppress(*UNREADABLE):
            return load(self.kind, folder, "value")
        began = self.workspace.clocks()
        value = self.compute()
        self._keep(value, self.workspace.charge(began), folder)
        return load(self.kind, folder, "value")

    @property
    def is_done(self) -> bool:
        with suppress(*UNREADABLE):
            load(self.kind, self.workspace.folder / self.key, "value")
            return True
        return False

    def discard(self) -> None:
        """In a temporary folder, free the disk of a result that is no longer needed."""
        if self.workspace.is_temporary:
            for path in (self.workspace.folder / self.key).glob("value.*"):
                with suppress(OSError):
                    path.unlink()

    def _keep(self, value: Value, cost: list[float], folder: Path) -> None:
        try:
            partial = self.workspace.scratch(self.key)
            save(value, partial, "value")
            save(cost, partial, "cost")
            move_files(sorted(partial.iterdir()), folder)  # the cost first
        except OSError as error:
            raise DsmtError(
                f"{unwritable(folder.parent, error)} Once that is mended, the same command resumes."
            ) from None


@contextmanager
def open_workspace(folder: Path, is_temporary: bool = False) -> Iterator[Workspace]:
    """A temporary folder goes if the block succeeds. By then, hold no stage's result."""
    is_free = not folder.exists() or (folder.is_dir() and not any(folder.iterdir()))
    if not (is_free or is_workspace(folder)):
        raise DsmtError(
            f"{folder} is needed for work in progress, but holds other files. "
            "Name another folder with --work."
        )
    try:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / WORK_MARKER).touch()
    except OSError as error:
        raise unwritable(folder, error) from None
    with exclusive(folder):
        _sweep(folder)  # after a run that was killed
        try:
            yield Workspace(folder, is_temporary)
        finally:
            _sweep(folder)
        if is_temporary:
            _empty(folder)
    if is_temporary:
        with suppress(OSError):
            folder.rmdir()


def _empty(folder: Path) -> None:
    """Delete all that training writes. If anything else is left, so is the folder's marker."""
    gc.collect()  # arrays in reference cycles keep their files mapped
    for path in folder.glob(_ANY_STAGE):
        shutil.rmtree(path, ignore_errors=True)
    if {path.name for path in folder.iterdir()} <= {WORK_MARKER, LOCK}:
        (folder / WORK_MARKER).unlink(missing_ok=True)


def _sweep(folder: Path) -> None:
    for path in folder.glob("*.partial"):
        shutil.rmtree(path, ignore_errors=True)


def _describe(value: Any) -> Any:
    if isinstance(value, BaseModel):
        return value.model_dump(mode="json")
    return [value.name, value.version] if isinstance(value, Plugin) else value.key
