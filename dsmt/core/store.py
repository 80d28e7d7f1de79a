"""Values on disk: arrays as ``.npy`` files that are mapped rather than read, the rest as JSON.

A value is an array, a named tuple of values, an object with ``to_json`` and ``from_json``, or plain
JSON data. A named tuple may be optional. The caller says which type to load, so a folder never
names code to run.

Windows will not replace, move or delete a file that is open or mapped, nor a folder that holds one.
So new files are moved in one by one, and what cannot be deleted is left for a later run to delete.
"""

import filecmp
import gc
import json
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace, UnionType
from typing import Any, get_args, get_type_hints

import numpy as np
lazy from filelock import FileLock, Timeout

from dsmt.core.errors import DsmtError
from dsmt.core.ragged import Array

LOCK = ".dsmt.lock"
# What `load` raises for files that are not as `save` left them.
UNREADABLE = (OSError, ValueError, EOFError, LookupError, TypeError, RecursionError)
_OPEN_FILES = 4096  # a model keeps about 65 open, and counting a large corpus 128 more


def save(value: Any, folder: Path, name: str) -> None:
    """The files have reached the disk when this returns."""
    if isinstance(value, np.ndarray):
        with _writing(folder / f"{name}.npy") as write:
            # Given a real file, NumPy would write it in one go, and not say why that failed.
            np.save(SimpleNamespace(write=write), value, allow_pickle=False)
    elif hasattr(value, "_fields"):
        for field, part in zip(value._fields, value):
            save(part, folder, f"{name}.{field}")
    else:
        data = value.to_json() if hasattr(value, "to_json") else value
        with _writing(folder / f"{name}.json") as write:
            write(json.dumps(data, default=_plain).encode())


def load[Value](kind: type[Value], folder: Path, name: str) -> Value:
    loaded: Any
    if kind in (Array, np.ndarray):
        _allow_open_files()
        # Copy-on-write, because Numba compiles a second copy of a kernel for read-only arrays.
        loaded = np.asarray(np.load(folder / f"{name}.npy", mmap_mode="c", allow_pickle=False))
    elif isinstance(kind, UnionType):
        is_none = (folder / f"{name}.json").exists()
        loaded = None if is_none else load(get_args(kind)[0], folder, name)
    elif hasattr(kind, "_fields"):
        hints = get_type_hints(kind)
        loaded = kind(*(load(hint, folder, f"{name}.{field}") for field, hint in hints.items()))
    else:
        loaded = json.loads((folder / f"{name}.json").read_bytes())
        if from_json := getattr(kind, "from_json", None):
            loaded = from_json(loaded)
    return loaded


def move_files(paths: Iterable[Path], folder: Path) -> None:
    """Move files into a folder, but spare any there that has the same bytes: it may be mapped."""
    folder.mkdir(exist_ok=True)
    for path in list(paths):
        final = folder / path.name
        if final.is_file() and filecmp.cmp(path, final, shallow=False):
            path.unlink()
        else:
            path.replace(final)


@contextmanager
def temporary_folder(parent: Path | None = None) -> Iterator[Path]:
    """A folder that is deleted after the block. By then, hold no value that was loaded from it."""
    with TemporaryDirectory(prefix="dsmt-", dir=parent, ignore_cleanup_errors=True) as folder:
        try:
            yield Path(folder)
        finally:
            gc.collect()  # arrays in reference cycles keep their files mapped


@contextmanager
def exclusive(folder: Path) -> Iterator[None]:
    """Make a folder this thread's alone, until it is done or killed. Uses may nest.

    A folder that is made for the purpose and stays empty is removed again.
    """
    is_new = not folder.exists()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(folder.resolve() / LOCK, is_singleton=True)
        lock.acquire(blocking=False)
    except Timeout:
        raise DsmtError(
            f"Another run is using {folder}. Wait for it, or choose another place."
        ) from None
    except OSError as error:
        raise unwritable(folder, error) from None
    try:
        yield
    finally:
        if lock.lock_counter == 1:
            with suppress(OSError):  # on Windows it is `release` that deletes the file
                (folder / LOCK).unlink()
        lock.release()
        if is_new:
            with suppress(OSError):
                folder.rmdir()


def unwritable(folder: Path, error: OSError) -> DsmtError:
    return DsmtError(f"Cannot write in {folder}: {error.strerror or error}.")


def _allow_open_files() -> None:
    """Each mapped array keeps its file open, and macOS allows only 256 until asked for more."""
    if sys.platform != "win32":
        import resource

        allowed, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        if allowed < _OPEN_FILES:
            resource.setrlimit(resource.RLIMIT_NOFILE, (min(_OPEN_FILES, most), most))


@contextmanager
def _writing(path: Path) -> Iterator[Callable[[bytes], int]]:
    with path.open("wb") as file:
        yield file.write
        file.flush()
        os.fsync(file.fileno())


def _plain(number: np.generic) -> Any:
    return number.item()
