"""Columns of a large tab-separated text whose lines are of several kinds, without a Python object for each line."""

import codecs
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from wherefrom.core.errors import InputError
from wherefrom.core.threads import blocks
from wherefrom.core.types import Integers

TAB, NEWLINE, SPACE, ZERO = b"\t\n 0"
_WIDEST_NUMBER = 18
_BYTES_AT_ONCE, _FIELDS_AT_ONCE = 1 << 20, 1 << 16


def positions_of(byte: int, text: NDArray[np.uint8]) -> NDArray[np.int32]:
    """Where a byte occurs in a text of under 2 GB."""
    positions = []
    for part in blocks(len(text), _BYTES_AT_ONCE):
        found = text[part] == byte
        # If it never occurs twice in eight bytes, looking at eight at a time is three times quicker.
        eights = np.packbits(found, bitorder="little")
        occupied = np.flatnonzero(eights != 0)
        if len(occupied) == np.count_nonzero(found):
            places = 8 * occupied.astype(np.int32) + np.bitwise_count(eights.take(occupied) - 1)
        else:
            places = np.flatnonzero(found).astype(np.int32)
        positions.append(places + part.start)
    return np.concatenate(positions)


class TabbedText:
    """Lines and fields are given as arrays of the byte positions at which they begin."""

    def __init__(self, content: bytes) -> None:
        # The added newlines end the last line, and let a few bytes be read past the start of any field.
        self.content = content.removeprefix(codecs.BOM_UTF8) + b"\n" * 16
        self.text = np.frombuffer(self.content, np.uint8)
        self._ends = positions_of(NEWLINE, self.text)[:-15]
        self.lines = np.append(0, self._ends[:-1] + 1)

    @cached_property
    def _tabs(self) -> NDArray[np.int32]:
        return np.append(positions_of(TAB, self.text), self._ends[-1])

    def starting(self, prefix: bytes, positions: Integers) -> Integers:
        """The positions at which the text begins with `prefix`."""
        for offset, letter in enumerate(prefix):
            positions = positions[self.text[positions + offset] == letter]
        return positions

    def fields(self, lines: Integers, *columns: int) -> list[Integers]:
        """For each column, where it begins on each line; the line's end if it has too few."""
        starts = lines.astype(np.int32)
        passed = np.searchsorted(self._tabs, starts)
        ends = self._ends.take(np.searchsorted(self._ends, starts), mode="clip")
        return [
            np.minimum(self._tabs.take(passed + (column - 1), mode="clip") + 1, ends) if column else lines
            for column in columns
        ]

    def numbers(self, fields: Integers, what: str) -> Integers:
        numbers = np.empty(len(fields), np.int64)
        for part in blocks(len(fields), _FIELDS_AT_ONCE):
            numbers[part], ends = self.digits(fields[part])
            wrong = (ends == fields[part]) | (self.text[ends - 1] - ZERO > 9) | (self.text[ends] > SPACE)
            if wrong.any():
                line = np.searchsorted(self.lines, fields[part][wrong.argmax()], "right")
                raise InputError(f"it is truncated or damaged: line {line:,} has no whole number for {what}")
        return numbers

    def digits(self, starts: Integers) -> tuple[Integers, Integers]:
        """The number that the digits at each start spell, after any spaces, and where they end."""
        numbers, ends, begun = np.zeros(len(starts), np.int64), starts.astype(np.intp), np.zeros(len(starts), bool)
        for _ in range(_WIDEST_NUMBER):
            byte = self.text.take(ends)
            is_digit = byte - ZERO <= 9
            begun |= is_digit
            if not (reading := is_digit | ((byte == SPACE) & ~begun)).any():
                break
            numbers *= is_digit * np.uint8(9) + 1
            numbers += (byte - ZERO) * is_digit
            ends += reading
        return numbers, ends

    def words(self, fields: Integers) -> list[str]:
        return [self.line(start).partition("\t")[0].strip() for start in fields.tolist()]

    def line(self, start: int) -> str:
        return self.content[start : self.content.index(b"\n", start)].decode("utf-8", "replace").rstrip()
