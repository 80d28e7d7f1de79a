"""The decorators that compile this package's loops: lazily, without the GIL, cached on disk.

``routine``  is a kernel that Python or other kernels call. It counts no references, so tuples of
             arrays cost nothing to pass around and threads do not contend. It neither allocates nor
             returns arrays.
``inline``   is a routine that only compiled code calls; it is pasted into its callers.
``portable`` is pasted into compiled callers likewise, and stays plain Python for the others.

None checks bounds, so validate in Python. Only a constant index may be negative.
"""

import functools
import hashlib
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.extending import register_jitable

from dsmt.core.indexing import Compiler
from dsmt.core.progress import log

# Widens an integer to 64 bits, so that a kernel is not compiled again for each width.
wide: Callable[[Any], int] = np.int64  # type: ignore[assignment]

_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "_nrt": False,
    "no_cfunc_wrapper": True,
    "error_model": "numpy",
    "pipeline_class": Compiler,
}
_ROOT = Path(__file__).parents[2]
_IMPORT = re.compile(rb"^from (dsmt\.[\w.]+) import", re.MULTILINE)


def routine[Function: Callable[..., Any]](function: Function) -> Function:
    return _cached(_compile(function))


def inline[Function: Callable[..., Any]](function: Function) -> Function:
    return _compile(function, forceinline=True, no_cpython_wrapper=True)


def portable[Function: Callable[..., Any]](function: Function) -> Function:
    return register_jitable(forceinline=True, **_OPTIONS)(function)


def _compile(function: Callable[..., Any], **options: bool) -> Any:
    return numba.njit(**_OPTIONS, **options)(function)


def _cached(dispatcher: Any) -> Any:
    if not numba.config.DISABLE_JIT:
        dispatcher._cache = _Cache(dispatcher.py_func)
    return dispatcher


class _Cache(FunctionCache):
    """Numba's cache, made to notice an edit to any module that the function's module imports."""

    def __init__(self, function: Any) -> None:
        super().__init__(function)
        self._cache_file._source_stamp = _fingerprint(Path(function.__code__.co_filename))

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        return super()._index_key(signature, codegen), bool(numba.config.BOUNDSCHECK)

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba would first import its whole compiler, which takes a second. Code needs only this.
        rtsys.initialize(context)
        compiled = None
        with self._guard_against_spurious_io_errors():
            compiled = self._load_overload(signature, context)
        if compiled is None:
            _announce_compilation()
        return compiled


@functools.cache
def _fingerprint(module: Path) -> bytes:
    """A digest of a module's source and of every module of ours that it imports, however deep."""
    source = module.read_bytes()
    imported = [_ROOT / f"{name.decode().replace('.', '/')}.py" for name in _IMPORT.findall(source)]
    digests = [_fingerprint(path) for path in imported if path.exists()]
    return hashlib.sha256(b"".join([source, *digests])).digest()


@functools.cache
def _announce_compilation() -> None:
    log.info("Compiling to machine code. This happens once; later runs start at once.")
