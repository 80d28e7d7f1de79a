"""The model directory: ``model.json``, and a folder of arrays that it names.

A new model's arrays are written beside the old ones, and replacing ``model.json`` is the one step
that switches over. So at any moment the directory holds a whole model, if it ever did.
"""

import contextlib
import hashlib
import json
import os
import re
import shutil
from pathlib import Path
from typing import Any

from dsmt.core.errors import DsmtError
from dsmt.core.files import write_text
from dsmt.core.store import load, save
from dsmt.system.model import Model, Parts
from dsmt.system.recipe import Recipe, validated

FORMAT = 1
MANIFEST = "model.json"
_ARRAYS = re.compile(r"arrays-(\d+)")


def check_destination(folder: Path) -> None:
    """Refuse a place that holds anything but a model, whole or unfinished."""
    if not folder.exists():
        return
    if not folder.is_dir():
        raise DsmtError(f"{folder} is a file. Name a new folder for the model.")
    if (folder / MANIFEST).exists():
        _read_manifest(folder)
    elif not all(_ARRAYS.fullmatch(path.name) for path in folder.iterdir()):
        raise DsmtError(f"{folder} holds other files. Name a new or empty folder for the model.")


def save_model(model: Model, folder: str | Path) -> None:
    folder = Path(folder)
    check_destination(folder)
    folder.mkdir(parents=True, exist_ok=True)
    old = {
        int(match[1]): path for path in folder.iterdir() if (match := _ARRAYS.fullmatch(path.name))
    }
    arrays = folder / f"arrays-{max(old, default=0) + 1}"
    arrays.mkdir()
    try:
        for name, part in model.parts._asdict().items():
            save(part, arrays, name)
        content = {
            "arrays": arrays.name,
            "recipe": model.recipe.model_dump(mode="json"),
            "record": model.record,
            "files": {path.name: _describe(path) for path in sorted(arrays.iterdir())},
        }
        with write_text(folder / MANIFEST) as manifest:
            header = {"dsmt_format": FORMAT, "checksum": _checksum_of(content)}
            json.dump(header | content, manifest, indent=1, ensure_ascii=False)
    except Exception:
        shutil.rmtree(arrays, ignore_errors=True)
        raise
    for path in old.values():
        shutil.rmtree(path, ignore_errors=True)


def load_model(folder: str | Path) -> Model:
    """Map a model into memory. Nothing is read until it is needed."""
    folder = Path(folder)
    manifest = _read_manifest(folder)
    if (version := manifest.pop("dsmt_format")) != FORMAT:
        raise DsmtError(
            f"{folder} is in model format {version}, and this release reads up to {FORMAT}. "
            "Upgrade dsmt."
        )
    if manifest.pop("checksum", None) != _checksum_of(manifest):
        raise _damaged(folder / MANIFEST, "has been altered")
    arrays = folder / manifest["arrays"]
    for name, expected in manifest["files"].items():
        _verify(arrays / name, expected)
    parts = Parts(*(load(kind, arrays, name) for name, kind in Parts.__annotations__.items()))
    return Model(validated(Recipe, manifest["recipe"]), parts, manifest["record"])


def _read_manifest(folder: Path) -> dict[str, Any]:
    path = folder / MANIFEST
    if not path.is_file():
        why = f"it has no {MANIFEST}" if folder.is_dir() else "there is no such folder"
        raise DsmtError(f"{folder} is not a model: {why}.")
    try:
        manifest = json.loads(path.read_bytes())
    except ValueError:
        manifest = None
    if not isinstance(manifest, dict) or "dsmt_format" not in manifest:
        raise DsmtError(f"{path} is damaged, or is not a dsmt model's.")
    return manifest


def _describe(path: Path) -> dict[str, Any]:
    with path.open("rb+") as file:
        os.fsync(file.fileno())
    status = path.stat()
    return {"size": status.st_size, "modified": status.st_mtime_ns, "sha256": _sha256(path)}


def _verify(path: Path, expected: dict[str, Any]) -> None:
    """Kernels trust these files, so any that may have changed is checked in full."""
    if not path.is_file():
        raise _damaged(path, "is missing")
    status = path.stat()
    if status.st_size != expected["size"]:
        raise _damaged(path, f"has {status.st_size:,} bytes instead of {expected['size']:,}")
    if status.st_mtime_ns != expected["modified"]:
        if _sha256(path) != expected["sha256"]:
            raise _damaged(path, "has been altered")
        with contextlib.suppress(OSError):  # it was only copied: spare the next load this check
            os.utime(path, ns=(status.st_atime_ns, expected["modified"]))


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _checksum_of(content: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()


def _damaged(path: Path, how: str) -> DsmtError:
    return DsmtError(f"The model is damaged: {path} {how}. Copy it afresh, or train it again.")
