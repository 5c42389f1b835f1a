"""Loops over texts that are stretches of one array of bytes. Unsigned indices spare the test for negative ones."""

import numpy as np
from numpy.typing import NDArray

from wherefrom.core.jit import kernel
from wherefrom.core.types import Floats, Integers

Bytes = NDArray[np.uint8]
SPACE, OPEN, CLOSE, MINUS, ZERO, NINE = b" ()-09"
_FNV_BASIS, _FNV_PRIME = np.uint64(0xCBF29CE484222325), np.uint64(0x100000001B3)


@kernel
def split_words(starts: Integers, ends: Integers, data: Bytes, edges: Integers) -> None:
    """Fill `edges[word, 0 or 1, line]` with the start and end of each word. Words that a line lacks are empty."""
    for line in range(len(starts)):
        place, end = starts[line], ends[line]
        for word in range(len(edges)):
            while place < end and data[np.uint64(place)] <= SPACE:
                place += 1
            edges[word, 0, line] = place
            while place < end and data[np.uint64(place)] > SPACE:
                place += 1
            edges[word, 1, line] = place


@kernel
def hash_texts(starts: Integers, ends: Integers, data: Bytes, found: NDArray[np.uint64]) -> None:
    """The 64-bit FNV-1a hash of each text."""
    for text in range(len(starts)):
        value = _FNV_BASIS
        for place in range(np.uint64(starts[text]), np.uint64(ends[text])):
            value = (value ^ data[place]) * _FNV_PRIME
        found[text] = value


@kernel
def read_whole_numbers(starts: Integers, ends: Integers, data: Bytes, found: Floats) -> None:
    """Fill in each text that is a whole number of up to 15 digits, in parentheses or not."""
    for text in range(len(starts)):
        enclosed = data[starts[text]] == OPEN and data[ends[text] - 1] == CLOSE
        negative = data[starts[text] + enclosed] == MINUS
        place, end, value = starts[text] + enclosed + negative, ends[text] - enclosed, 0
        if 0 < end - place <= 15:
            while place < end and ZERO <= data[np.uint64(place)] <= NINE:
                place, value = place + 1, 10 * value + data[np.uint64(place)] - ZERO
            if place == end:
                found[text] = -value if negative else value
