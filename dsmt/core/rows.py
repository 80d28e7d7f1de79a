"""Row access to a `Ragged` from compiled code."""

import numba

from dsmt.core.ragged import Array, Ragged


@numba.njit(
    inline="always"
)  # pasted before typing, since an `inline` helper cannot return an array
def row_of(ragged: Ragged, index: int) -> Array:
    return ragged.values[ragged.offsets[index] : ragged.offsets[index + 1]]
