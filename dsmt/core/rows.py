"""Row access to a `Ragged` from compiled code."""

import numba

from dsmt.core.ragged import Array, Ragged


# Pasted before typing, since an `inline` helper cannot return an array.
@numba.njit(inline="always")
def row_of(ragged: Ragged, index: int) -> Array:
    return ragged.values[ragged.offsets[index] : ragged.offsets[index + 1]]
