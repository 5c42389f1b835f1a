"""Columns of a large tab-separated text whose lines are of several kinds, without a Python object for each line."""

import codecs

import numpy as np

from wherefrom.core.errors import InputError
from wherefrom.core.types import Integers
from wherefrom.formats.text_kernels import NEWLINE, TAB, fields_at, whole_numbers_at


class TabbedText:
    """Lines and fields are given as arrays of the byte positions at which they begin."""

    def __init__(self, content: bytes) -> None:
        # The added newlines end the last line, and let a few bytes be read past the start of any field.
        self.content = content.removeprefix(codecs.BOM_UTF8) + b"\n" * 16
        self.text = np.frombuffer(self.content, np.uint8)
        self.lines = np.append(0, np.flatnonzero(self.text[:-16] == NEWLINE) + 1)

    def starting(self, prefix: bytes, positions: Integers) -> Integers:
        """The positions at which the text begins with `prefix`."""
        for offset, letter in enumerate(prefix):
            positions = positions[self.text[positions + offset] == letter]
        return positions

    def fields(self, lines: Integers, column: int, separator: int = TAB) -> Integers:
        return fields_at(self.text, lines, column, separator)

    def numbers(self, fields: Integers, what: str) -> Integers:
        numbers = whole_numbers_at(self.text, fields)
        if (numbers < 0).any():
            line = np.searchsorted(self.lines, fields[numbers.argmin()], "right")
            raise InputError(f"it is truncated or damaged: line {line:,} has no whole number for {what}")
        return numbers

    def words(self, fields: Integers) -> list[str]:
        return [self.line(start).partition("\t")[0].strip() for start in fields.tolist()]

    def line(self, start: int) -> str:
        return self.content[start : self.content.index(b"\n", start)].decode("utf-8", "replace").rstrip()
