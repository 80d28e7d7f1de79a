"""Append-only arrays, kept in memory or in a temporary file."""

import tempfile
import weakref
from pathlib import Path

import numpy as np

from dsmt.btu.table import OFFSET, narrowed
from dsmt.core.errors import DsmtError
from dsmt.core.ragged import Array, Ragged


class Spool:
    """Rows shaped like those of `like`. Append them all before asking for the `array`."""

    def __init__(self, like: Array, scratch: Path | None) -> None:
        self.size, self._like, self._scratch = 0, like[:0].copy(), scratch
        self._memory = bytearray()
        if scratch is not None:
            try:
                self._file = tempfile.TemporaryFile(dir=scratch)  # noqa: SIM115
            except OSError as error:
                raise self._unwritable(error) from None
            weakref.finalize(self, self._file.raw.close)

    def append(self, rows: Array) -> None:
        self.size += len(rows)
        data = rows.astype(self._like.dtype, copy=False).ravel().view(np.uint8).data
        if self._scratch is None:
            self._memory += data
            return
        try:
            self._file.write(data)
            self._file.flush()
        except OSError as error:
            raise self._unwritable(error) from None

    def array(self) -> Array:
        """The rows, to read or change. Rows in a file use memory only while this array exists."""
        dtype, shape = self._like.dtype, (self.size, *self._like.shape[1:])
        if 0 in shape:
            return np.empty(shape, dtype)
        if self._scratch is None:
            return np.frombuffer(self._memory, dtype).reshape(shape)
        return np.asarray(np.memmap(self._file, dtype, "r+", shape=shape))

    def _unwritable(self, error: OSError) -> DsmtError:
        return DsmtError(f"Cannot keep scratch files in {self._scratch}: {error.strerror}.")


class OffsetSpool(Spool):
    """The offsets of rows whose lengths arrive in pieces."""

    def __init__(self, scratch: Path | None) -> None:
        super().__init__(np.empty(0, OFFSET), scratch)
        self.append(np.zeros(1, OFFSET))
        self._end = 0

    def append_lengths(self, lengths: Array) -> None:
        self.append(narrowed(self._end + np.cumsum(lengths)))
        self._end += int(lengths.sum())


class RaggedSpool:
    def __init__(self, dtype: np.dtype, scratch: Path | None) -> None:
        self.values, self.offsets = Spool(np.empty(0, dtype), scratch), OffsetSpool(scratch)

    def append(self, rows: Ragged) -> None:
        self.values.append(rows.values)
        self.offsets.append_lengths(rows.lengths)

    def ragged(self) -> Ragged:
        return Ragged(self.values.array(), self.offsets.array())
