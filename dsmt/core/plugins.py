"""Functions that a recipe calls by name: the built-in ones, and a user's own.

A decorator registers each under its name. A model stores only such names, so opening one never
runs code: the user loads the file that defines them.
"""

import os
import runpy
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from secrets import token_hex
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator

from dsmt.core.errors import DsmtError
from dsmt.core.files import PathLike
from dsmt.core.ragged import Array
from dsmt.core.sources import digest_of, users_files

PluginFiles = PathLike | Iterable[PathLike]
# A setting that lists functions. Names between commas need no brackets.
Names = Annotated[
    tuple[str, ...],
    BeforeValidator(lambda x: x.replace(",", " ").split() if isinstance(x, str) else x),
]
_registered: list[Plugin] = []


@dataclass
class Plugin:
    kind: str
    name: str
    function: Callable[..., Any]
    # Changes whenever the user's code may have. Only code from a plug-in file can be digested.
    version: str = field(default_factory=token_hex)

    @contextmanager
    def blamed(self) -> Iterator[None]:
        with _blaming(f"The {self.kind} '{self.name}'"):
            yield

    def numbers(self, count: int, *arguments: Any) -> Array:
        """Call the function, which must return `count` numbers."""
        with self.blamed():
            return self._checked(self.function(*arguments), count)

    def number_for_each(self, items: list[Any], *others: Iterable[Any]) -> Array:
        """Call the function on each item. It must return a number."""
        with self.blamed():
            return self._checked(list(map(self.function, items, *others)), len(items))

    def _checked(self, result: Any, count: int) -> Array:
        numbers = np.asarray(result, np.float64)
        if numbers.shape != (count,) or not np.isfinite(numbers.sum()):
            raise DsmtError(
                f"The {self.kind} '{self.name}' must give {count} finite numbers here, one for "
                f"each thing that it scores, but gave {result!r:.60}."
            )
        return numbers


class Registry[Entry: Plugin]:
    """A decorator that keeps functions by name. Hyphens and underscores in a name are alike."""

    def __init__(
        self,
        decorator: str,
        entry: type[Entry],
        is_reserved: Callable[[str], object] = ().__contains__,
    ) -> None:
        self.decorator, self.kind = decorator, decorator.replace("_", " ")
        self._entry, self._is_reserved = entry, is_reserved
        self._entries: dict[str, Entry] = {}

    def __call__(self, function: Any = None, /, **traits: Any) -> Any:
        """Use it as ``@registry``, or as ``@registry(trait=...)`` to set fields of the entry."""
        if function is None:
            return partial(self, **traits)
        name = function.__name__.replace("_", "-")
        if self._is_reserved(name):
            raise DsmtError(f"There is a built-in {self.kind} '{name}'. Rename your function.")
        entry = self._entries[name] = self._entry(self.kind, name, function, **traits)
        if str(function.__module__).startswith("dsmt."):
            entry.version = ""
        _registered.append(entry)
        return function

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def __contains__(self, name: str) -> bool:
        return name.replace("_", "-") in self._entries

    def __getitem__(self, name: str) -> Entry:
        if name not in self:
            known = f" These are defined: {', '.join(self)}." if self._entries else ""
            raise DsmtError(
                f"The {self.kind} '{name}' is not defined.{known} Define it with "
                f"@dsmt.{self.decorator}, and load that file with --plugin FILE.py."
            )
        return self._entries[name.replace("_", "-")]


def load_plugins(files: PluginFiles) -> list[Plugin]:
    """Run some Python files, and return what they registered. They may import their neighbours."""
    first = len(_registered)
    for path in map(Path, [files] if isinstance(files, str | os.PathLike) else files):
        if not path.is_file():
            raise DsmtError(f"There is no plug-in file {path}.")
        own, folder = len(_registered), path.resolve().parent
        sys.path += [] if str(folder) in sys.path else [str(folder)]
        with _blaming(f"The plug-in file {path}"):
            runpy.run_path(str(path))
        for plugin in _registered[own:]:
            plugin.version = digest_of(users_files(path))
    return _registered[first:]


@contextmanager
def _blaming(culprit: str) -> Iterator[None]:
    """Turn an exception in a user's code into a message that says where it was raised."""
    try:
        yield
    except DsmtError, MemoryError:
        raise
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        theirs = [frame for frame in frames if "<frozen" not in frame.filename]
        theirs = [frame for frame in theirs if frame.filename != __file__]
        place = f" at line {theirs[0].lineno} of {theirs[0].filename}" if theirs else ""
        raise DsmtError(f"{culprit} failed{place}: {type(error).__name__}: {error}") from error
