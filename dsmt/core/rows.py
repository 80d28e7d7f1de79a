"""Row access to a `Ragged` from compiled code."""

import numba

from dsmt.core.ragged import Array, Ragged


# Inlined by Numba before type inference, since our `inline` helpers cannot return an array.
@numba.njit(inline="always")
def row_of(ragged: Ragged, index: int) -> Array:
    return ragged.values[ragged.offsets[index] : ragged.offsets[index + 1]]
