"""Finished stages of training, kept on disk so that no work is done twice.

A stage's key is a digest of its settings and of the keys of the stages that it reads. Changing a
setting or an input therefore redoes exactly what depends on it. Results are read back as mapped
files, so a fold's models take memory only while they are in use.
"""

import hashlib
import json
import shutil
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any, Generic, TypeVar

from pydantic import BaseModel

from dsmt.core.errors import DsmtError
from dsmt.core.store import LOCK, UNREADABLE, exclusive, load, save, unwritable

Value = TypeVar("Value")
_MARKER = "dsmt-work"  # an empty file, which shows that a folder is ours to tidy


class Workspace:
    """The folder that holds stages. One process at a time may use it."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.seconds: dict[str, float] = defaultdict(float)  # spent in each kind of stage
        self._declared: set[str] = set()

    def stage(
        self, name: str, kind: type[Value], inputs: Any, compute: Callable[[], Value]
    ) -> "Stage[Value]":
        """Declare a stage. `inputs` holds the settings and stages that `compute` reads."""
        described = json.dumps([version("dsmt"), inputs], default=_describe)
        key = f"{name}-{hashlib.sha256(described.encode()).hexdigest()[:20]}"
        self._declared.add(key)
        return Stage(self, name, key, kind, compute)

    def scratch(self, name: str) -> Path:
        """A folder for files that are worthless once this run ends."""
        folder = self.folder / f"{name}.partial"
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        return folder

    @contextmanager
    def timing(self, name: str) -> Iterator[None]:
        """Add to `seconds[name]` the time spent here, less that of any stage within."""
        began = time.perf_counter() - sum(self.seconds.values())
        yield
        self.seconds[name] += time.perf_counter() - sum(self.seconds.values()) - began

    def discard_others(self) -> None:
        """Delete the stages that no one has declared: those of earlier settings or inputs."""
        for path in self.folder.glob("*-" + "[0-9a-f]" * 20):
            if path.name not in self._declared:
                _discard(path)


@dataclass
class Stage(Generic[Value]):
    workspace: Workspace
    name: str
    key: str
    kind: type[Value]
    compute: Callable[[], Value]

    def __call__(self) -> Value:
        """The stage's result, computed first if it is not on disk."""
        folder = self.workspace.folder / self.key
        if folder.exists():
            try:
                return load(self.kind, folder, "value")
            except UNREADABLE:  # someone has tidied up, perhaps to make room
                _discard(folder)
        with self.workspace.timing(self.name):
            self._keep(self.compute(), folder)
        return load(self.kind, folder, "value")

    def _keep(self, value: Value, folder: Path) -> None:
        try:
            partial = self.workspace.scratch(self.key)
            save(value, partial, "value")
            partial.rename(folder)
        except OSError as error:
            raise DsmtError(
                f"{unwritable(folder.parent, error)} Once that is mended, the same command resumes."
            ) from None


def is_workspace(folder: Path) -> bool:
    return (folder / _MARKER).is_file()


@contextmanager
def open_workspace(folder: Path) -> Iterator[Workspace]:
    is_free = not folder.exists() or (folder.is_dir() and set(folder.iterdir()) <= {folder / LOCK})
    if not (is_free or is_workspace(folder)):
        raise DsmtError(
            f"{folder} is needed for work in progress, but holds other files. "
            "Name another folder with --work."
        )
    with exclusive(folder):
        (folder / _MARKER).touch()
        _sweep(folder)  # after a run that was killed
        try:
            yield Workspace(folder)
        finally:
            _sweep(folder)


def _sweep(folder: Path) -> None:
    for path in folder.glob("*.partial"):
        shutil.rmtree(path, ignore_errors=True)


def _discard(stage: Path) -> None:
    """Rename it first, so that half a stage is never taken for a whole one."""
    shutil.rmtree(stage.rename(f"{stage}.old.partial"), ignore_errors=True)


def _describe(value: Any) -> Any:
    if isinstance(value, BaseModel):
        return value.model_dump(mode="json")
    return value.key
