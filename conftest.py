import os
from pathlib import Path

import pytest

# Set before Numba is imported. Checked and unchecked kernels are cached apart.
os.environ.setdefault("NUMBA_BOUNDSCHECK", "1")


@pytest.fixture(scope="session")
def shared():
    """The folder of real corpora and reference outputs."""
    if "DSMT_DATA" not in os.environ:
        pytest.skip("DSMT_DATA is not set")
    return Path(os.environ["DSMT_DATA"]).resolve()
