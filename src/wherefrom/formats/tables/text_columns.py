"""Columns of text without a Python object for each cell, to read files of millions of lines that a program wrote.

The cells are found here and converted by Arrow. Splitting the lines with Arrow or pandas too takes 1.7 to 2 times as
long on RepeatMasker and PGF files. Tabs are found in NumPy: loading numba would nearly double a small `summarize`.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from wherefrom.core.errors import InputError
from wherefrom.core.threads import blocks
from wherefrom.core.types import Flags, Floats, Integers

Bytes = NDArray[np.uint8]
TAB, NEWLINE, RETURN = b"\t\n\r"
_CELLS_AT_ONCE = 1 << 14


@dataclass(frozen=True)
class TextColumn:
    """Cell `n` is the UTF-8 text `data[starts[n]:ends[n]]`."""

    data: Bytes
    starts: Integers
    ends: Integers

    @staticmethod
    def of_lines(content: bytes) -> TextColumn:
        content = content if content.isascii() else content.decode("utf-8-sig", "replace").encode()
        data = np.frombuffer(content if content.endswith(b"\n") else content + b"\n", np.uint8)
        ends = np.flatnonzero(data == NEWLINE)
        return TextColumn(data, np.append(0, ends[:-1] + 1), ends - (data[ends - 1] == RETURN))

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, cells: Integers | Flags | slice) -> TextColumn:
        return TextColumn(self.data, self.starts[cells], self.ends[cells])

    def texts(self) -> list[str]:
        return list(self._arrow().to_numpy(zero_copy_only=False).tolist())

    def letters(self, place: int = 0) -> Bytes:
        """The byte at a place in each cell; past its end, whatever follows."""
        return self.data.take(self.starts + place, mode="clip")

    def starting(self, prefix: bytes) -> TextColumn:
        """What follows the prefix, in the cells that have it."""
        cells = self[self.letters() == prefix[0]]
        for place, letter in enumerate(prefix[1:], 1):
            cells = cells[cells.letters(place) == letter]
        return TextColumn(self.data, cells.starts + len(prefix), cells.ends)

    def fields(self, columns: Iterable[int], *, separator: int = TAB) -> list[TextColumn]:
        """These fields of cells that are in order. A field that a cell lacks is empty."""
        edges = {column: np.empty((2, len(self)), np.int64) for column in columns}
        for part in blocks(len(self), _CELLS_AT_ONCE):
            starts, ends = self.starts[part], self.ends[part]
            text = self.data[starts[0] : ends[-1]]
            marks = np.concatenate([[-1], np.flatnonzero(text == separator), [len(text)]]) + starts[0]
            passed = np.searchsorted(marks, starts) - 1
            for column, edge in edges.items():
                np.minimum(marks.take(passed + column, mode="clip") + 1 if column else starts, ends, out=edge[0, part])
                np.minimum(marks.take(passed + (column + 1), mode="clip"), ends, out=edge[1, part])
        return [TextColumn(self.data, starts, ends) for starts, ends in edges.values()]

    def words(self, columns: Iterable[int]) -> list[TextColumn]:
        """`fields` for cells that are parted by any white space."""
        from wherefrom.formats.tables.text_column_kernels import split_words

        wanted = list(columns)
        edges = np.empty((max(wanted) + 1, 2, len(self)), np.int64)
        split_words(self.starts, self.ends, self.data, edges)
        return [TextColumn(self.data, *edges[column]) for column in wanted]

    def labels(self) -> pd.Categorical:
        from wherefrom.formats.tables.text_column_kernels import hash_texts

        hash_texts(self.starts, self.ends, self.data, hashes := np.empty(len(self), np.uint64))
        codes, kinds = pd.factorize(hashes)
        examples = np.empty(len(kinds), np.int64)
        examples[codes] = np.arange(len(self))
        return pd.Categorical.from_codes(codes, pd.Index(self[examples].texts(), dtype=object))

    def numbers(self) -> Floats:
        """NaN for a cell that is no number. A number may stand in parentheses."""
        bare = pc.ascii_trim(self._arrow(gaps=self.starts == self.ends), "()")
        try:
            # Arrow is slow to fail, and quicker at whole numbers.
            return np.array(bare.cast(pa.float64() if b"." in bytes(bare.buffers()[2]) else pa.int64()), dtype=float)
        except pa.ArrowInvalid:
            return np.asarray(pd.to_numeric(bare.to_numpy(zero_copy_only=False), errors="coerce"), dtype=float)

    def positions(self) -> Floats:
        """`numbers`, for runs that load numba anyway: its kernel reads whole ones in less than half the time."""
        from wherefrom.formats.tables.text_column_kernels import read_whole_numbers

        read_whole_numbers(self.starts, self.ends, self.data, values := np.full(len(self), np.nan))
        if (rest := np.isnan(values)).any():
            values[rest] = self[rest].numbers()
        return values

    def whole_numbers(self, what: str) -> Integers:
        """For the cells of a file's lines. The message speaks of "it", and the caller adds the file's name."""
        values = self.numbers()
        if (wrong := ~((values >= 0) & (values < 1e15) & (values == np.floor(values)))).any():
            line = np.count_nonzero(self.data[: self.starts[wrong.argmax()]] == NEWLINE) + 1
            raise InputError(f"it is truncated or damaged: line {line:,} has no whole number for {what}")
        return values.astype(np.int64)

    def _arrow(self, gaps: Flags | None = None) -> pa.Array:
        """Arrow's strings lie end to end, so every other one is made a cell, and those between are never read."""
        bounds = np.zeros(2 * len(self) + 1, np.int64)
        bounds[:-1:2], bounds[1::2], bounds[-1] = self.starts, self.ends, len(self.data)
        stretches = pa.LargeStringArray.from_buffers(2 * len(self), pa.py_buffer(bounds), pa.py_buffer(self.data))
        return stretches.take(pa.array(np.arange(0, 2 * len(self), 2), mask=gaps))
