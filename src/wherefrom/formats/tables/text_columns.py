"""Columns of text without a Python object for each cell, to read and write files of millions of lines.

Fields and whole numbers are read in NumPy: loading numba would nearly double the time of a small `summarize`.
"""

from __future__ import annotations

import codecs
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from wherefrom.core.errors import InputError
from wherefrom.core.threads import blocks
from wherefrom.core.types import Flags, Floats, Integers

Bytes = NDArray[np.uint8]
# Eight bytes of text as one number, the first byte lowest, so that one operation deals with all eight.
Words = NDArray[Any]  # uint64, which NumPy's annotations lose in arithmetic
TAB, NEWLINE, RETURN, OPEN, CLOSE, MINUS = b"\t\n\r()-"
_PADDING = b"\n" * 16  # lets a few bytes be read past the start of any cell
_BYTES_AT_ONCE, _CELLS_AT_ONCE = 1 << 20, 1 << 14
_WIDEST_NUMBER = 20
_EXACT = np.zeros(256, dtype=np.uint8)
_SHAPE = _EXACT.copy()
_SHAPE[list(b"0123456789")], _SHAPE[ord(" ")] = ord("0"), ord(" ")


@dataclass(frozen=True)
class TextColumn:
    """Cell `n` is the UTF-8 text `data[starts[n]:ends[n]]`."""

    data: Bytes
    starts: Integers
    ends: Integers

    @staticmethod
    def of_texts(texts: Iterable[str]) -> TextColumn:
        encoded = list(map(str.encode, texts))
        sizes = np.fromiter(map(len, encoded), np.int64, len(encoded))
        ends = np.cumsum(sizes)
        return TextColumn(np.frombuffer(bytearray().join([*encoded, _PADDING]), np.uint8), ends - sizes, ends)

    @staticmethod
    def of_labels(labels: pd.Series) -> TextColumn:
        codes, distinct = pd.factorize(labels)
        return TextColumn.of_texts(distinct.tolist())[codes]

    @staticmethod
    def of_numbers(numbers: Integers) -> TextColumn:
        """From whole numbers, none negative."""
        from wherefrom.formats.tables.text_column_kernels import write_whole_numbers

        ends = _WIDEST_NUMBER * np.arange(1, len(numbers) + 1)
        column = TextColumn(np.empty(_WIDEST_NUMBER * len(numbers), np.uint8), np.empty_like(ends), ends)
        write_whole_numbers(numbers.astype(np.int64), column.data, column.starts, column.ends)
        return column

    @staticmethod
    def of_lines(text: str | bytes) -> TextColumn:
        content = text.encode() if isinstance(text, str) else text.removeprefix(codecs.BOM_UTF8)
        data = np.frombuffer(bytearray().join([content, _PADDING]), np.uint8)
        ends = positions_of(NEWLINE, data[: len(content) + (not content.endswith(b"\n"))]).astype(np.int64)
        return TextColumn(data, np.append(0, ends[:-1] + 1), ends - (data[ends - 1] == RETURN))

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, cells: Integers | Flags | slice) -> TextColumn:
        return TextColumn(self.data, self.starts[cells], self.ends[cells])

    def texts(self) -> list[str]:
        view = self.data.data
        return [
            str(view[start:end], "utf-8", "replace")
            for start, end in zip(self.starts.tolist(), self.ends.tolist(), strict=True)
        ]

    def letters(self, place: int = 0) -> Bytes:
        """The byte at a place in each cell; past its end, whatever follows."""
        return self.data.take(self.starts + place)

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
            marks = np.concatenate([[-1], positions_of(separator, text), [len(text)]]) + starts[0]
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

    def distinct(self, *, by_shape: bool = False) -> tuple[Integers, list[str]]:
        """The code of each cell, and a text for each code. Texts of one shape differ only within runs of digits
        and of spaces."""
        from wherefrom.formats.tables import text_column_kernels as kernels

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
        first, digits = self.letters(), self
        if (enclosed := (first == OPEN) & (self.ends > self.starts)).any():
            enclosed &= self.data.take(self.ends - 1) == CLOSE
            digits = TextColumn(self.data, self.starts + enclosed, self.ends - enclosed)
            first = digits.letters()
        if (negative := first == MINUS).any():
            digits = TextColumn(self.data, digits.starts + negative, digits.ends)
        values = digits._plain_numbers()
        np.negative(values, out=values, where=negative)
        if (rest := np.isnan(values)).any():
            codes, texts = self[rest].distinct()
            values[rest] = pd.to_numeric(np.array(texts, dtype=object), errors="coerce")[codes]
        return values

    def whole_numbers(self, what: str) -> Integers:
        """For the cells of a file's lines. The message speaks of "it", and the caller adds the file's name."""
        values = self._plain_numbers()
        if (padded := np.isnan(values)).any():
            values[padded] = TextColumn.of_texts(map(str.strip, self[padded].texts()))._plain_numbers()
        if (wrong := np.isnan(values)).any():
            line = np.count_nonzero(self.data[: self.starts[wrong.argmax()]] == NEWLINE) + 1
            raise InputError(f"it is truncated or damaged: line {line:,} has no whole number for {what}")
        return values.astype(np.int64)

    def _plain_numbers(self) -> Floats:
        """NaN for any cell but those of 1 to 15 digits."""
        word_at = np.ndarray(len(self.data) - 7, "<u8", self.data, strides=(1,))
        values = np.empty(len(self))
        for part in blocks(len(self), _CELLS_AT_ONCE):
            starts, sizes = self.starts[part], self.ends[part] - self.starts[part]
            if sizes.min() > 0 and sizes.max() <= 8:
                values[part] = _first_digits(word_at[starts], sizes)
                continue
            leading = (sizes - 8).clip(0, 8)
            values[part] = _first_digits(word_at[starts + leading], sizes.clip(0, 8))
            values[part] += 1e8 * _first_digits(word_at[starts], leading)
            values[part][(sizes < 1) | (sizes > 15)] = np.nan
        return values


def positions_of(byte: int, text: Bytes) -> NDArray[np.int32]:
    """Where a byte occurs in a text of under 2 GB."""
    positions = [np.empty(0, np.int32)]
    for part in blocks(len(text), _BYTES_AT_ONCE):
        found = text[part] == byte
        # If it never occurs twice in eight bytes, looking at eight at a time is three times quicker.
        eights = np.packbits(found, bitorder="little")
        if np.count_nonzero(eights) == np.count_nonzero(found):
            occupied = np.flatnonzero(eights != 0)
            places = 8 * occupied.astype(np.int32) + np.bitwise_count(eights.take(occupied) - 1)
        else:
            places = np.flatnonzero(found).astype(np.int32)
        positions.append(places + part.start)
    return np.concatenate(positions)


def eight_digits(words: Words) -> Words:
    """The number that each word's bytes, from 0 to 9, spell: neighbours are joined in twos, fours, and then eights."""
    words = (words * (10 << 8 | 1) >> 8) & 0x00FF_00FF_00FF_00FF
    words = (words * (100 << 16 | 1) >> 16) & 0x0000_FFFF_0000_FFFF
    return np.asarray(words * (10_000 << 32 | 1) >> 32)


def _first_digits(words: Words, counts: Integers) -> NDArray[Any]:
    """The number in the first bytes of each word, or NaN if one of them is no digit."""
    digits = (words ^ 0x3030_3030_3030_3030) << (64 - 8 * counts).view(np.uint64)
    above_nine = (digits + 0x7676_7676_7676_7676 | digits) & 0x8080_8080_8080_8080
    numbers = eight_digits(digits).view(np.int64)
    return np.where(above_nine, np.nan, numbers) if above_nine.any() else numbers


def joined(*parts: TextColumn | str) -> TextColumn:
    """Each row's parts end to end; a plain string is the same in every row. The rows follow each other in `data`."""
    from wherefrom.formats.tables import text_column_kernels as kernels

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
