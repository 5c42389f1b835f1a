"""A matrix that is written by rows and read by columns, on disk when it is too large to keep in memory."""

import tempfile
import threading
import weakref
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from wherefrom.core.errors import InputError

MEMORY_LIMIT = 400 << 20


class ScratchMatrix:
    """Safe to share between threads. The file has no name, so nothing is left behind however the process ends."""

    def __init__(self, rows: int, columns: int, dtype: DTypeLike) -> None:
        self.rows, self.columns, self._dtype = rows, columns, np.dtype(dtype)
        self._bytes = rows * columns * self._dtype.itemsize
        self._lock = threading.Lock()
        self._memory: NDArray[Any] | None = None
        if self._bytes <= MEMORY_LIMIT:
            self._memory = np.empty((rows, columns), dtype)
        else:
            self._file = tempfile.TemporaryFile()  # noqa: SIM115
            weakref.finalize(self, self._file.close)

    def write_row(self, row: int, values: NDArray[Any]) -> None:
        if self._memory is not None:
            self._memory[row] = values
            return
        try:
            with self._lock:
                self._file.seek(row * self.columns * self._dtype.itemsize)
                self._file.write(values.astype(self._dtype).data)
        except OSError as error:
            raise InputError(
                f"This many arrays need {self._bytes / 1e9:.1f} GB of temporary space in {tempfile.gettempdir()} "
                f"({error.strerror}). Set TMPDIR to a folder with more room."
            ) from error

    def row(self, row: int) -> NDArray[Any]:
        return self._read(range(row, row + 1), 0, self.columns)[0]  # type: ignore[no-any-return]

    def block(self, start: int, stop: int) -> NDArray[Any]:
        """Columns start to stop of every row."""
        return self._read(range(self.rows), start, stop)

    def _read(self, rows: range, start: int, stop: int) -> NDArray[Any]:
        if self._memory is not None:
            return self._memory[rows.start : rows.stop, start:stop]
        values = np.empty((len(rows), stop - start), self._dtype)
        with self._lock:
            for row, target in zip(rows, values, strict=True):
                self._file.seek((row * self.columns + start) * self._dtype.itemsize)
                self._file.readinto(target.data)
        return values
