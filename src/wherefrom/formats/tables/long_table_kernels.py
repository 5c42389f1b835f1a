"""Rows of numbers and labels as tab-separated text."""

import numpy as np
from numpy.typing import NDArray

from wherefrom.core.jit import kernel
from wherefrom.core.types import Integers

Bytes = NDArray[np.uint8]
LABEL = -1
_ZERO, _ONE, _TEN = np.uint64(0), np.uint64(1), np.uint64(10)
_TAB, _NEWLINE, _POINT, _DIGIT = (np.uint64(code) for code in b"\t\n.0")


@kernel(_nrt=False)
def write_rows(values: Integers, decimals: Integers, labels: Bytes, bounds: Integers, text: Bytes) -> int:
    """Fill `text` from its end, and return where the rows begin. The first two arrays are columns × rows.

    A cell is its value with that many decimals, less trailing zeros; or, with `LABEL`, the label of that number.
    """
    start = np.uint64(len(text))
    for row in range(values.shape[1] - 1, -1, -1):
        separator = _NEWLINE
        for column in range(len(values) - 1, -1, -1):
            start -= _ONE
            text[start], separator = separator, _TAB
            value, places = values[column, row], decimals[column, row]
            if places == LABEL:
                first, last = bounds[value], bounds[value + _ONE]
                while last > first:
                    start, last = start - _ONE, last - _ONE
                    text[start] = labels[last]
                continue
            while places > 0 and value % _TEN == _ZERO:
                value, places = value // _TEN, places - 1
            while value or places >= 0:
                start -= _ONE
                text[start], value, places = _DIGIT + value % _TEN, value // _TEN, places - 1
                if places == 0:
                    start -= _ONE
                    text[start] = _POINT
    return int(start)
