import shutil
import subprocess
import sys

import numba
import numpy as np
import pytest

import dsmt.core
from dsmt.core.hashing import fingerprints, index_of, lookup
from dsmt.core.heap import HEAP, pop, push
from dsmt.core.parallel import parallel_map
from dsmt.core.ragged import Ragged


@numba.njit
def heap_sort(priorities):
    heap, size = np.empty(len(priorities), HEAP), 0
    for item in range(len(priorities)):
        size = push(heap, size, priorities[item], item)
    order = np.empty(size, np.int64)
    for rank in range(len(order)):
        order[rank] = heap[0].item
        size = pop(heap, size)
    return order


@numba.njit
def look_up_all(table, keys):
    return [lookup(table, key, -1) for key in keys]


@pytest.mark.parametrize("count", [1, 2, 3, 10, 257])
def test_heap_sorts(count):
    priorities = np.random.default_rng(count).integers(0, 20, count).astype(float)
    order = heap_sort(priorities)
    assert sorted(order) == list(range(count))
    assert priorities[order].tolist() == sorted(priorities, reverse=True)


def test_index_finds_its_keys_and_no_others():
    keys = fingerprints(Ragged.from_rows([a, b] for a in range(40) for b in range(40)))
    assert len(set(keys)) == 1600
    assert look_up_all(index_of(keys[:1000]), keys) == [*range(1000)] + [-1] * 600


def test_take_equals_list_indexing():
    rows = [[1, 2], [], [3], [4, 5, 6]]
    taken = Ragged.from_rows(rows).take(np.array([3, 1, 3, 0]))
    assert [row.tolist() for row in taken.rows()] == [rows[3], rows[1], rows[3], rows[0]]


def test_parallel_map_keeps_order():
    assert list(parallel_map(lambda x: x * x, range(100), jobs=3)) == [x * x for x in range(100)]


def test_cache_notices_an_edit_to_a_callee_in_another_file(tmp_path):
    shutil.copytree(dsmt.core.__path__[0], tmp_path / "dsmt/core")
    (tmp_path / "dsmt/__init__.py").touch()
    header = "from dsmt.core.compile import routine\n"
    (tmp_path / "dsmt/caller.py").write_text(
        f"{header}from dsmt.callee import value\n@routine\ndef call(): return value()\n"
    )
    for answer in ("1", "22"):
        (tmp_path / "dsmt/callee.py").write_text(
            f"{header}@routine\ndef value(): return {answer}\n"
        )
        command = [sys.executable, "-c", "from dsmt.caller import call; print(call())"]
        assert subprocess.check_output(command, cwd=tmp_path, text=True).strip() == answer
