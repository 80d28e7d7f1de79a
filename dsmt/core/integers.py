"""Widening integers in compiled code, where ``int`` would keep a narrow or unsigned type."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np

int64 = cast(Callable[[Any], int], np.int64)  # type checkers may take its results for ints
