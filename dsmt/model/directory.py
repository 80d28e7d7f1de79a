"""The model directory: ``model.json``, and a folder of arrays that it names.

A new model's arrays are written beside the old ones, and replacing ``model.json`` is the one step
that switches over. So at any moment the directory holds a whole model, if it ever did. The arrays'
folder is named after a digest of its content, so equal models have equal names.
"""

import hashlib
import json
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from dsmt.core.errors import DsmtError
from dsmt.core.files import PathLike
from dsmt.core.store import LOCK, UNREADABLE, exclusive, load, move_files, save, unwritable
from dsmt.model.journal import read_corrections
from dsmt.model.migration import from_format_1
from dsmt.model.model import Model, Parts
from dsmt.model.recipe import Recipe, validated

FORMAT = 2
MANIFEST = "model.json"
WORK_MARKER = "dsmt-work"  # an empty file that marks a work folder, which may lie inside a model's
MAX_MANIFEST_BYTES = 16 << 20
_ARRAYS = re.compile(r"arrays-([0-9a-f]+|partial)")
_FILE = re.compile(r"[\w.]+\.(npy|json)")
# Checked files are dated this long before the manifest, as no copy or edit would date them.
_CHECKED_NS = 2_000_000_000


@contextmanager
def claim_destination(folder: Path) -> Iterator[None]:
    """Keep other runs out of the place where a model will be saved."""
    check_destination(folder)
    with exclusive(folder):
        yield


def check_destination(folder: Path) -> None:
    """Refuse a place that holds anything but a model, whole or unfinished."""
    if not folder.exists():
        return
    if not folder.is_dir():
        raise DsmtError(f"{folder} is a file. Name a new folder for the model.")
    if (folder / MANIFEST).exists():
        _read_manifest(folder)
        if count := len(read_corrections(folder)):
            raise DsmtError(
                f"The model in {folder} has learnt corrections ({count:,}), which a new one would "
                "lack. Name another folder, with train --from to fold them in; or export and "
                "withdraw them with dsmt corrections."
            )
    elif not all(
        path.name == LOCK or _ARRAYS.fullmatch(path.name) or is_workspace(path)
        for path in folder.iterdir()
    ):
        raise DsmtError(f"{folder} holds other files. Name a new or empty folder for the model.")


def is_workspace(folder: Path) -> bool:
    return (folder / WORK_MARKER).is_file()


def save_model(model: Model, folder: PathLike) -> None:
    content = {"recipe": model.recipe.model_dump(mode="json"), "record": model.record}
    with claim_destination(Path(folder)):
        save_checked(model.parts, content, Path(folder))


def save_checked(parts: Any, content: dict[str, Any], folder: Path) -> None:
    """Save a named tuple of `parts`, with some more `content` for the manifest."""
    draft = folder / "arrays-partial"
    try:
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir(parents=True)
        arrays = _switch_over(folder, draft, _write(parts, content, draft))
    except OSError as error:
        raise unwritable(folder, error) from None
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    for path in list(folder.iterdir()):
        if _ARRAYS.fullmatch(path.name) and path != arrays:
            # What a translator still maps may stay until the next model is saved here.
            shutil.rmtree(path, ignore_errors=True)


def load_model(folder: PathLike) -> Model:
    """Map a model into memory, without its corrections. Nothing is read until it is needed."""
    with _opened(Path(folder)) as (manifest, arrays):
        recipe, parts = validated(Recipe, manifest["recipe"]), dict[str, Any]()
        if manifest["dsmt_format"] == 1:
            recipe, parts = from_format_1(recipe, arrays)
        return Model(
            recipe,
            _loaded(Parts, manifest, arrays, parts),
            manifest["record"],
            manifest["checksum"],
        )


def load_checked[Value](kind: type[Value], folder: Path) -> tuple[Value, dict[str, Any]]:
    """What `save_checked` saved."""
    with _opened(folder) as (manifest, arrays):
        return _loaded(kind, manifest, arrays, {}), manifest


@contextmanager
def _opened(folder: Path) -> Iterator[tuple[dict[str, Any], Path]]:
    """The manifest, and the folder of arrays."""
    manifest = _read_manifest(folder)
    if (version := manifest["dsmt_format"]) not in range(1, FORMAT + 1):
        raise DsmtError(
            f"{folder} is in model format {version!r:.20}, and this release reads formats 1 to "
            f"{FORMAT}. Upgrade dsmt, or train the model again."
        )
    content = {
        key: value for key, value in manifest.items() if key not in ("dsmt_format", "checksum")
    }
    if manifest.get("checksum") != _checksum_of(content):
        raise _damaged(folder / MANIFEST, "has been altered")
    try:
        yield manifest, _verified(folder, manifest)
    except UNREADABLE as error:
        raise _damaged(folder, f"cannot be read ({error})") from None


def _loaded(kind: Any, manifest: dict[str, Any], arrays: Path, known: dict[str, Any]) -> Any:
    """A part that did not exist when the files were written has its default."""
    stored = {name.partition(".")[0] for name in manifest["files"]} - known.keys()
    hints = kind.__annotations__.items()
    return kind(
        **known, **{name: load(hint, arrays, name) for name, hint in hints if name in stored}
    )


def _write(parts: Any, content: dict[str, Any], draft: Path) -> dict[str, Any]:
    """Write the arrays and, beside them, the manifest, whose content is returned."""
    for name, part in parts._asdict().items():
        save(part, draft, name)
    files = {
        path.name: {"size": path.stat().st_size, "sha256": _sha256(path)}
        for path in sorted(draft.iterdir())
    }
    content = {"arrays": f"arrays-{_checksum_of(files)[:12]}", **content, "files": files}
    with (draft / MANIFEST).open("w", encoding="utf-8") as manifest:
        header = {"dsmt_format": FORMAT, "checksum": _checksum_of(content)}
        json.dump(header | content, manifest, indent=1, ensure_ascii=False)
        manifest.flush()
        os.fsync(manifest.fileno())
    return content


def _switch_over(folder: Path, draft: Path, content: dict[str, Any]) -> Path:
    arrays: Path = folder / content["arrays"]
    move_files((draft / name for name in content["files"]), arrays)
    checked = _checked_time(draft)
    for name in content["files"]:
        with suppress(OSError):  # without this date, it is checked at every load
            os.utime(arrays / name, ns=(checked, checked))
    (draft / MANIFEST).replace(folder / MANIFEST)
    return arrays


def _read_manifest(folder: Path) -> dict[str, Any]:
    path = folder / MANIFEST
    if not path.is_file():
        why = f"it has no {MANIFEST}" if folder.is_dir() else "there is no such folder"
        raise DsmtError(f"{folder} is not a model: {why}.")
    manifest = None
    with path.open("rb") as file, suppress(ValueError, RecursionError):
        manifest = json.loads(file.read(MAX_MANIFEST_BYTES))
    if not isinstance(manifest, dict) or "dsmt_format" not in manifest:
        raise DsmtError(f"{path} is damaged, or is not a dsmt model's.")
    return manifest


def _verified(folder: Path, manifest: dict[str, Any]) -> Path:
    """The folder of arrays. Kernels trust its files, so any that may have changed is checked."""
    files, checked = dict(manifest["files"]), _checked_time(folder)
    if not _ARRAYS.fullmatch(manifest["arrays"]) or not all(map(_FILE.fullmatch, files)):
        raise _damaged(folder / MANIFEST, "names files that are not a model's")
    arrays: Path = folder / manifest["arrays"]
    for name, expected in files.items():
        path = arrays / name
        if not path.is_file():
            raise _damaged(path, "is missing")
        status = path.stat()
        if status.st_size != expected["size"]:
            raise _damaged(path, f"has {status.st_size:,} bytes instead of {expected['size']:,}")
        if status.st_mtime_ns != checked and _sha256(path) != expected["sha256"]:
            raise _damaged(path, "has been altered")
    return arrays


def _checked_time(folder: Path) -> int:
    return (folder / MANIFEST).stat().st_mtime_ns - _CHECKED_NS


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _checksum_of(content: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()


def _damaged(path: Path, how: str) -> DsmtError:
    return DsmtError(f"The model is damaged: {path} {how}. Copy it afresh, or train it again.")
