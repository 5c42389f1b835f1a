"""Scanners for the millions of short lines in text CEL, CDF and PGF files."""

import numpy as np

from wherefrom.core.jit import kernel
from wherefrom.core.types import Floats, Integers

TAB, NEWLINE, SPACE, PLUS, MINUS, POINT, ZERO, NINE, UPPER_E, LOWER_E = b"\t\n +-.09Ee"
MAX_DIGITS = 18
POWERS_OF_TEN = 10.0 ** np.arange(MAX_DIGITS + 1)


@kernel(inline="always")
def _at(text: Integers, position: int) -> int:
    """An unsigned index spares the test for counting from the end."""
    return text[np.uint64(position)]  # type: ignore[no-any-return]


@kernel(inline="always")
def _digits(text: Integers, position: int, value: int) -> tuple[int, int]:
    """Append the digits at `position` to `value`. The text must end in something else."""
    while ZERO <= _at(text, position) <= NINE:
        if value < 10 ** (MAX_DIGITS - 1):
            value = 10 * value + _at(text, position) - ZERO
        position += 1
    return value, position


@kernel(inline="always")
def _blanks(text: Integers, position: int) -> int:
    while _at(text, position) == SPACE or _at(text, position) == TAB:
        position += 1
    return position


@kernel(inline="always")
def _decimal(text: Integers, position: int) -> tuple[float, int]:
    """Whole digits over a power of ten, which rounds as `float` does."""
    digits, position = _digits(text, position, 0)
    places = 0
    if _at(text, position) == POINT:
        position += 1
        while ZERO <= _at(text, position) <= NINE:
            if digits < 10 ** (MAX_DIGITS - 1) and places < MAX_DIGITS:
                digits, places = 10 * digits + _at(text, position) - ZERO, places + 1
            position += 1
    value = digits / POWERS_OF_TEN[places]
    if _at(text, position) == LOWER_E or _at(text, position) == UPPER_E:
        sign = _at(text, position + 1)
        exponent, position = _digits(text, position + 1 + (sign == PLUS) + (sign == MINUS), 0)
        value *= 10.0 ** float(-exponent if sign == MINUS else exponent)
    return value, position


@kernel
def read_cells(text: Integers, position: int, columns: int, intensities: Floats) -> tuple[int, int]:
    """Fill an array of NaN from lines of X, Y and MEAN. Returns the cells read and where reading stopped."""
    end, rows, found = len(text), len(intensities) // columns, 0
    while end > 0 and text[end - 1] != NEWLINE:
        end -= 1
    while position < end and found < len(intensities):
        line = position
        position = _blanks(text, position)
        if _at(text, position) > SPACE:
            x, position = _digits(text, position, 0)
            y, position = _digits(text, _blanks(text, position), 0)
            start = _blanks(text, position)
            mean, position = _decimal(text, start)
            misread = not ZERO <= _at(text, start) <= NINE or _at(text, position) > SPACE
            if misread or x >= columns or y >= rows or not np.isnan(intensities[x + columns * y]):
                return found, line
            intensities[x + columns * y] = mean
            found += 1
        while _at(text, position) != NEWLINE:
            position += 1
        position += 1
    return found, position


@kernel
def fields_at(text: Integers, lines: Integers, column: int, separator: int) -> Integers:
    """Where the text after the `column`-th separator begins on each line; the line's end if it has too few."""
    starts = np.empty(len(lines), np.int64)
    for line in range(len(lines)):
        position, passed = lines[line], 0
        while passed < column and _at(text, position) != NEWLINE:
            passed += _at(text, position) == separator
            position += 1
        starts[line] = position
    return starts


@kernel
def whole_numbers_at(text: Integers, starts: Integers) -> Integers:
    """The number in each field, or -1 where it holds anything else."""
    numbers = np.empty(len(starts), np.int64)
    for field in range(len(starts)):
        start = starts[field]
        while _at(text, start) == SPACE:
            start += 1
        value, end = _digits(text, start, 0)
        numbers[field] = value if end > start and _at(text, end) <= SPACE else -1
    return numbers
