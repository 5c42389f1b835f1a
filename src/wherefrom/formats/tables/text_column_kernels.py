"""Loops over texts that are stretches of one array of bytes. Unsigned indices spare the test for negative ones."""

import numpy as np
from numpy.typing import NDArray

from wherefrom.core.tiered import tiered
from wherefrom.core.types import Floats, Integers

Bytes = NDArray[np.uint8]
TAB, SPACE, OPEN, CLOSE, MINUS, ZERO, NINE = b"\t ()-09"
MAX_DIGITS = 15
_FNV_BASIS, _FNV_PRIME = np.uint64(0xCBF29CE484222325), np.uint64(0x100000001B3)


@tiered(microseconds=40)
def split(starts: Integers, ends: Integers, data: Bytes, tabbed: bool, edges: Integers) -> None:
    """Fill `edges[field, 0 or 1, line]` with the start and end of each field. Fields that a line lacks are empty."""
    for line in range(len(starts)):
        place, end = starts[line], ends[line]
        for field in range(len(edges)):
            while not tabbed and place < end and data[np.uint64(place)] <= SPACE:
                place += 1
            edges[field, 0, line] = place
            while place < end and (data[np.uint64(place)] != TAB if tabbed else data[np.uint64(place)] > SPACE):
                place += 1
            edges[field, 1, line] = place
            place += place < end


@tiered(microseconds=10)
def hashes(starts: Integers, ends: Integers, data: Bytes, symbols: Bytes, found: NDArray[np.uint64]) -> None:
    """The 64-bit FNV-1a hash of each text. A run of bytes with the same non-zero `symbols` counts as that symbol."""
    for text in range(len(starts)):
        value, previous = _FNV_BASIS, 0
        for place in range(np.uint64(starts[text]), np.uint64(ends[text])):
            byte = data[place]
            symbol = symbols[byte]
            if symbol == 0:
                value = (value ^ byte) * _FNV_PRIME
            elif symbol != previous:
                value = (value ^ symbol) * _FNV_PRIME
            previous = symbol
        found[text] = value


@tiered(microseconds=3)
def read_whole_numbers(starts: Integers, ends: Integers, data: Bytes, found: Floats) -> None:
    """Each text as a whole number, in parentheses or not, or NaN."""
    for text in range(len(starts)):
        place, end = starts[text], ends[text]
        if end - place > 2 and data[place] == OPEN and data[end - 1] == CLOSE:
            place, end = place + 1, end - 1
        negative = place < end and data[place] == MINUS
        place += negative
        value, plausible = 0, 0 < end - place <= MAX_DIGITS
        while place < end and ZERO <= data[np.uint64(place)] <= NINE:
            value = 10 * value + data[np.uint64(place)] - ZERO
            place += 1
        found[text] = (-value if negative else value) if plausible and place == end else np.nan


@tiered(microseconds=3)
def write_whole_numbers(numbers: Integers, data: Bytes, starts: Integers, ends: Integers) -> None:
    """Write each number, none negative, so that its digits stop at its end, and note where they start."""
    for text in range(len(numbers)):
        value, place = np.uint64(numbers[text]), ends[text]
        while value or place == ends[text]:
            place -= 1
            data[np.uint64(place)] = np.uint64(ZERO) + value % np.uint64(10)
            value //= np.uint64(10)
        starts[text] = place


@tiered(microseconds=3)
def append(starts: Integers, ends: Integers, data: Bytes, target: Bytes, cursors: Integers) -> None:
    """Copy each text to its cursor in `target`, and move the cursor past it."""
    for text in range(len(starts)):
        source, cursor, size = np.uint64(starts[text]), np.uint64(cursors[text]), ends[text] - starts[text]
        for step in range(np.uint64(size)):
            target[cursor + step] = data[source + step]
        cursors[text] += size
