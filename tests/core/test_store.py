import numpy as np
import pytest

from dsmt.core.ragged import Array
from dsmt.core.store import load, save

resource = pytest.importorskip("resource")


def test_more_arrays_are_mapped_than_macos_lets_a_process_open_at_first(tmp_path):
    save(np.arange(3), tmp_path, "numbers")
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, limits[1]))
    try:
        arrays = [load(Array, tmp_path, "numbers") for _ in range(300)]
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    assert np.sum(arrays) == 900
