"""Each of Numba's private names that ``compile.py`` uses still does its job.

Numba would accept most of them in silence if they did nothing. Run these before raising its bound.
"""

import errno
import os
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import numba
import numpy as np
import pytest

from dsmt.core import compile as compilation

pytestmark = pytest.mark.skipif(numba.config.DISABLE_JIT, reason="nothing is compiled")

KERNELS = """
from dsmt.core.compile import inline, routine
'''
from dsmt.outer import anything
'''

@inline
def last(values):
    return values[-1]

@routine
def double_last(values):
    return 2 * last(values)
"""
VALUES = np.arange(4)


@pytest.fixture
def kernels(tmp_path, monkeypatch):
    """Imports the kernels afresh. They seem to import `outer`, which imports `inner`."""
    (tmp_path / "dsmt").mkdir()
    (tmp_path / "dsmt/outer.py").write_text("from dsmt.inner import anything")
    (tmp_path / "dsmt/inner.py").write_text("anything = 1")
    (tmp_path / "some_kernels.py").write_text(KERNELS)
    monkeypatch.setattr(compilation, "_ROOT", tmp_path)
    monkeypatch.syspath_prepend(tmp_path)

    def fresh():
        compilation._fingerprint.cache_clear()
        sys.modules.pop("some_kernels", None)
        return import_module("some_kernels")

    yield fresh
    sys.modules.pop("some_kernels", None)


def is_cached(module):
    assert module.double_last(VALUES) == 6
    return bool(module.double_last.stats.cache_hits)


def test_code_is_cached_until_an_imported_module_changes(kernels, tmp_path):
    """`_cache`, `_load_overload`, `_cache_file` and `_source_stamp`"""
    assert [is_cached(kernels()) for _ in range(2)] == [False, True]
    os.utime(tmp_path / "some_kernels.py", (0, 0))
    assert is_cached(kernels())
    (tmp_path / "dsmt/inner.py").write_text("anything = 2")
    assert [is_cached(kernels()) for _ in range(2)] == [False, True]


def test_checked_and_unchecked_code_are_cached_apart(kernels, monkeypatch):
    """`_index_key`"""
    found = []
    for checks in (0, 1, 0, 1):
        monkeypatch.setattr(numba.config, "BOUNDSCHECK", checks)
        found.append(is_cached(kernels()))
    assert found == [False, False, True, True]


def test_a_new_process_runs_cached_code_without_the_compiler(kernels, tmp_path):
    """`load_overload` and `rtsys`"""
    is_cached(kernels())
    code = """
import sys, numpy, pathlib, dsmt.core.compile
dsmt.core.compile._ROOT = pathlib.Path(sys.argv[1])
sys.path.append(sys.argv[1])
from some_kernels import double_last
from numba.core.runtime import rtsys
print(double_last(numpy.arange(4)), "numba.np.linalg" in sys.modules, rtsys.library is not None)
"""
    root = Path(__file__).parents[2]
    output = subprocess.check_output([sys.executable, "-c", code, tmp_path], cwd=root, text=True)
    assert output.split() == ["6", "False", "True"]
    assert "numba.np.linalg" in sys.modules  # as it is wherever something was compiled


def test_a_cache_that_windows_has_locked_is_a_miss(kernels, monkeypatch):
    """`_guard_against_spurious_io_errors`"""

    def locked(*_):
        raise PermissionError(errno.EACCES, "in use")

    cache = kernels().double_last._cache
    context = numba.core.registry.cpu_target.target_context
    monkeypatch.setattr(cache, "_load_overload", locked)
    with monkeypatch.context() as patch:
        patch.setattr("numba.core.caching.os", type("Windows", (), {"name": "nt"}))
        assert cache.load_overload((), context) is None


def test_kernels_count_no_references_and_have_only_the_wrappers_they_need(kernels):
    """`_nrt`, `no_cfunc_wrapper` and `no_cpython_wrapper`"""
    module = kernels()
    module.double_last(VALUES)
    (outer,), (inner,) = (f.inspect_llvm().values() for f in (module.double_last, module.last))
    assert "NRT_" not in outer and "cfunc." not in outer
    assert "cpython" in outer and "cpython" not in inner
