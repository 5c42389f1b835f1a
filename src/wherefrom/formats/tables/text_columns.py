"""Columns of text without a Python object for each cell, to read and write files of millions of lines."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from wherefrom.core.types import Flags, Floats, Integers
from wherefrom.formats.tables import text_column_kernels as kernels

_WIDEST_NUMBER = 20
_EXACT = np.zeros(256, dtype=np.uint8)
_SHAPE = _EXACT.copy()
_SHAPE[list(b"0123456789")], _SHAPE[ord(" ")] = ord("0"), ord(" ")


@dataclass(frozen=True)
class TextColumn:
    """Cell `n` is the UTF-8 text `data[starts[n]:ends[n]]`."""

    data: kernels.Bytes
    starts: Integers
    ends: Integers

    @staticmethod
    def of_texts(texts: Iterable[str]) -> TextColumn:
        encoded = list(map(str.encode, texts))
        sizes = np.fromiter(map(len, encoded), np.int64, len(encoded))
        ends = np.cumsum(sizes)
        return TextColumn(np.frombuffer(bytearray().join(encoded), np.uint8), ends - sizes, ends)

    @staticmethod
    def of_labels(labels: pd.Series) -> TextColumn:
        codes, distinct = pd.factorize(labels)
        return TextColumn.of_texts(distinct.tolist())[codes]

    @staticmethod
    def of_numbers(numbers: Integers) -> TextColumn:
        """From whole numbers, none negative."""
        ends = _WIDEST_NUMBER * np.arange(1, len(numbers) + 1)
        column = TextColumn(np.empty(_WIDEST_NUMBER * len(numbers), np.uint8), np.empty_like(ends), ends)
        kernels.write_whole_numbers(numbers.astype(np.int64), column.data, column.starts, column.ends)
        return column

    @staticmethod
    def of_lines(text: str) -> TextColumn:
        data = np.frombuffer(bytearray(text if text.endswith("\n") else text + "\n", "utf-8"), np.uint8)
        ends = np.flatnonzero(data == ord("\n")) + 1
        return TextColumn(data, np.append(0, ends[:-1]), ends - 1)

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, cells: Integers | Flags) -> TextColumn:
        return TextColumn(self.data, self.starts[cells], self.ends[cells])

    def texts(self) -> list[str]:
        view = self.data.data
        return [
            str(view[start:end], "utf-8") for start, end in zip(self.starts.tolist(), self.ends.tolist(), strict=True)
        ]

    def fields(self, count: int, *, tabbed: bool) -> list[TextColumn]:
        """The first fields of each cell, parted by one tab or else by any white space."""
        edges = np.empty((count, 2, len(self)), np.int64)
        kernels.split(self.starts, self.ends, self.data, tabbed, edges)
        return [TextColumn(self.data, starts, ends) for starts, ends in edges]

    def distinct(self, *, by_shape: bool = False) -> tuple[Integers, list[str]]:
        """The code of each cell, and a text for each code. Texts of one shape differ only within runs of digits
        and of spaces."""
        hashes = np.empty(len(self), np.uint64)
        kernels.hashes(self.starts, self.ends, self.data, _SHAPE if by_shape else _EXACT, hashes)
        codes, kinds = pd.factorize(hashes)
        examples = np.empty(len(kinds), np.int64)
        examples[codes] = np.arange(len(self))
        return codes, self[examples].texts()

    def labels(self) -> pd.Categorical:
        codes, texts = self.distinct()
        return pd.Categorical.from_codes(codes, pd.Index(texts, dtype=object))

    def numbers(self) -> Floats:
        """NaN for a cell that is no number. A whole number may stand in parentheses."""
        values = np.empty(len(self))
        kernels.read_whole_numbers(self.starts, self.ends, self.data, values)
        if (others := np.isnan(values)).any():
            codes, texts = self[others].distinct()
            values[others] = pd.to_numeric(np.array(texts, dtype=object), errors="coerce")[codes]
        return values


def joined(*parts: TextColumn | str) -> TextColumn:
    """Each row's parts end to end; a plain string is the same in every row. The rows follow each other in `data`."""
    same = np.zeros(next(len(part) for part in parts if isinstance(part, TextColumn)), np.int64)
    columns = [TextColumn.of_texts([part])[same] if isinstance(part, str) else part for part in parts]
    sizes = sum((column.ends - column.starts for column in columns), same)
    starts = np.cumsum(sizes) - sizes
    data, cursors = np.empty(sizes.sum(), np.uint8), starts.copy()
    for column in columns:
        kernels.append(column.starts, column.ends, column.data, data, cursors)
    return TextColumn(data, starts, cursors)


def listed(items: TextColumn, bounds: Integers) -> TextColumn:
    """The items between each two bounds, at least one, with commas between them."""
    items = joined(items, ",")
    return TextColumn(items.data, items.starts[bounds[:-1]], items.ends[bounds[1:] - 1] - 1)
