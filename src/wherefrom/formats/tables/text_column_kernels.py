"""Loops over texts that are stretches of one array of bytes. Unsigned indices spare the test for negative ones."""

import numpy as np
from numpy.typing import NDArray

from wherefrom.core.jit import kernel
from wherefrom.core.types import Integers

Bytes = NDArray[np.uint8]
SPACE = ord(" ")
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
def shape_hashes(starts: Integers, ends: Integers, data: Bytes, symbols: Bytes, found: NDArray[np.uint64]) -> None:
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
