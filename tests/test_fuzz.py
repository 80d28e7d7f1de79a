import pytest

from experiments.fuzz import TARGETS, fuzz


@pytest.mark.parametrize("target", TARGETS)
def test_a_damaged_file_gives_a_result_or_a_message(target, tmp_path):
    assert "refused" in list(fuzz(target, tmp_path, rounds=40, seed=0))
