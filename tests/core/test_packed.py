import numpy as np
import pytest

from dsmt.align.links import LINK
from dsmt.core.packed import Packed
from dsmt.core.ragged import Ragged, offsets_of
from dsmt.core.store import load, save
from dsmt.features.weights import NAME


@pytest.mark.parametrize("kind", [np.dtype(np.uint8), np.dtype(np.int32), LINK, NAME])
@pytest.mark.parametrize(("size", "block"), [(0, 4), (1, 1), (8, 4), (9, 4), (9, 100), (9, None)])
def test_rows_come_back_from_disk_as_they_were(kind, size, block, tmp_path):
    random = np.random.default_rng(size)
    offsets = offsets_of(random.integers(0, 3, size))
    rows = Ragged(np.frombuffer(random.bytes(offsets[-1] * kind.itemsize), kind), offsets)
    save(Packed.of(rows, block) if block else Packed(rows), tmp_path, "rows")
    packed, expected = load(Packed, tmp_path, "rows"), [row.tobytes() for row in rows.rows()]
    assert [packed.row(row).tobytes() for row in range(packed.size)] == expected
    assert [row.tobytes() for row in packed.unpacked().rows()] == expected
    assert packed.unpacked().values.dtype == kind
