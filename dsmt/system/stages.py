"""Finished stages of training, kept on disk so that no work is done twice.

A stage's key is a digest of its settings and of the keys of the stages that it reads. Changing a
setting or an input therefore redoes exactly what depends on it. Results are read back as mapped
files, so a fold's models take memory only while they are in use.
"""

import hashlib
import json
import os
import shutil
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any, Generic, TypeVar

from filelock import FileLock, Timeout
from pydantic import BaseModel

from dsmt.core.errors import DsmtError
from dsmt.core.store import load, save

Value = TypeVar("Value")
_LOCK = "dsmt-work.lock"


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

    def discard_others(self) -> None:
        """Delete the stages that no one has declared: those of earlier settings or inputs."""
        for path in self.folder.glob("*-" + "[0-9a-f]" * 20):
            if path.name not in self._declared:
                shutil.rmtree(path, ignore_errors=True)


@dataclass
class Stage(Generic[Value]):
    workspace: Workspace
    name: str
    key: str
    kind: type[Value]
    compute: Callable[[], Value]

    def __call__(self) -> Value:
        """The stage's result, computed first if it is not on disk."""
        folder, seconds = self.workspace.folder / self.key, self.workspace.seconds
        if not folder.exists():
            began = time.perf_counter() - sum(
                seconds.values()
            )  # stages that it calls time themselves
            value = self.compute()
            partial = self.workspace.scratch(self.key)
            save(value, partial, "value")
            for path in partial.iterdir():
                with path.open("rb+") as file:
                    os.fsync(file.fileno())
            partial.rename(folder)
            seconds[self.name] += time.perf_counter() - sum(seconds.values()) - began
        return load(self.kind, folder, "value")


@contextmanager
def open_workspace(folder: Path) -> Iterator[Workspace]:
    if (
        folder.exists()
        and not (folder / _LOCK).exists()
        and (folder.is_file() or any(folder.iterdir()))
    ):
        raise DsmtError(f"{folder} is needed for work in progress, but holds other files.")
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / _LOCK).acquire(blocking=False)
    except Timeout:
        raise DsmtError(
            f"Another run is using {folder}. Wait for it, or choose another place."
        ) from None
    try:
        with lock:
            try:
                yield Workspace(folder)
            finally:
                for path in folder.glob("*.partial"):
                    shutil.rmtree(path, ignore_errors=True)
    finally:
        (folder / _LOCK).touch()  # it also marks the folder as ours


def _describe(value: Any) -> Any:
    if isinstance(value, BaseModel):
        return value.model_dump(mode="json")
    return value.key
