"""Values on disk: arrays as ``.npy`` files that are mapped rather than read, the rest as JSON.

A value is an array, a named tuple of values, an object with ``to_json`` and ``from_json``, or plain
JSON data. The caller says which type to load, so a folder never names code to run.
"""

import json
from pathlib import Path
from typing import Any, TypeVar, get_type_hints

import numpy as np

from dsmt.core.ragged import Array

Value = TypeVar("Value")


def save(value: Any, folder: Path, name: str) -> None:
    if isinstance(value, np.ndarray):
        with (folder / f"{name}.npy").open("wb") as file:
            np.save(file, value, allow_pickle=False)
    elif hasattr(value, "_fields"):
        for field, part in zip(value._fields, value):
            save(part, folder, f"{name}.{field}")
    else:
        data = value.to_json() if hasattr(value, "to_json") else value
        (folder / f"{name}.json").write_text(json.dumps(data, default=_plain), "utf-8")


def load(kind: type[Value], folder: Path, name: str) -> Value:
    loaded: Any
    if kind in (Array, np.ndarray):
        # Copy-on-write, because Numba compiles a second copy of a kernel for read-only arrays.
        loaded = np.asarray(np.load(folder / f"{name}.npy", mmap_mode="c", allow_pickle=False))
    elif hasattr(kind, "_fields"):
        hints = get_type_hints(kind)
        loaded = kind(*(load(hint, folder, f"{name}.{field}") for field, hint in hints.items()))
    else:
        loaded = json.loads((folder / f"{name}.json").read_bytes())
        loaded = kind.from_json(loaded) if hasattr(kind, "from_json") else loaded
    return loaded


def _plain(number: np.generic) -> Any:
    return number.item()
