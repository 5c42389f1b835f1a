"""The lines of X, Y and MEAN in a text CEL file."""

import io
import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wherefrom.core.errors import InputError
from wherefrom.core.threads import blocks
from wherefrom.core.types import Floats
from wherefrom.formats.tables.text_columns import NEWLINE, positions_of

# Eight bytes of text as one number, the first byte lowest, so that one operation deals with all eight.
Words = NDArray[Any]  # uint64, which NumPy's annotations lose in arithmetic
_LINES_AT_ONCE = 1 << 15
_CELL = np.dtype([("x", np.uint32), ("y", np.uint32), ("mean", float)])
_CELL_LINE = re.compile(rb"\s*(\d{1,9})\s+(\d{1,9})\s+\d+(?:\.\d*)?(?:[eE][+-]?\d+)?\s")


def read_cells(content: bytes, start: int, columns: int, rows: int) -> Floats:
    """Every cell's mean, by index x + columns * y, from the whole lines between `start` and the next section."""
    section = content.find(b"[", start)
    end = max(start, content.rfind(b"\n", 0, len(content) if section < 0 else section) + 1)
    for read in (_as_scanners_write, _in_any_form):
        if (means := read(content, start, end, columns, rows)) is not None:
            return means
    raise InputError(_fault(content, start, end, columns, rows))


def _as_scanners_write(content: bytes, start: int, end: int, columns: int, rows: int) -> Floats | None:
    """Ten times quicker, for cells in order with lines that begin "%3d\\t%3d\\t%.1f". None for any other form."""
    lines = positions_of(NEWLINE, np.frombuffer(content, np.uint8, end - start + 1, start - 1))[:-1]
    if len(lines) < columns * rows or lines[columns * rows - 1] + 32 > len(content) - start:
        return None
    if content[start + lines[columns * rows - 1] : end].partition(b"\n")[2].strip():
        return None
    lines, means = lines[: columns * rows].reshape(rows, columns), np.empty((rows, columns))
    labels = [b"%3d\t" % number for number in range(max(columns, rows))]
    widths = np.array([len(label) for label in labels])
    endings = np.frombuffer(b"".join(label.rjust(8, b"\0") for label in labels), "<u8")
    two_words_at = np.ndarray(len(content) - start - 15, "V16", content, start, strides=(1,))
    for part in blocks(rows, max(1, _LINES_AT_ONCE // columns)):
        y_widths = widths[part, None]
        words = two_words_at[lines[part] + widths[:columns] + (y_widths - 8)].view("<u8")
        expected = endings[:columns] >> (8 * y_widths).astype(np.uint64) | endings[part, None]
        tenths = _tenths(words[:, 1::2])
        if tenths is None or (words[:, ::2] != expected).any():
            return None
        np.divide(tenths.view(np.int64), 10, out=means[part])
    return means.ravel()


def _tenths(words: Words) -> Words | None:
    """Ten times each number, if all are up to five digits, a point, one digit, and then a tab or the line's end."""
    words = words ^ 0x3030_3030_3030_3030  # Digits become their values, and the point 0x1E.
    others = words & 0x1010_1010_1010_1010
    words <<= 44 - np.bitwise_count((others & -others) - 1)  # The point is now the sixth byte,
    words ^= 0x3000_1E00_0000_0000  # and zero.
    if np.bitwise_or.reduce(words + 0x7076_7F76_7676_7676 | words, axis=None) & 0x8080_8080_8080_8080:
        return None  # Some byte was above what its place allows.
    # Neighbouring digits are joined in twos, fours, and then eights.
    words = ((words << 24 >> 8 | words >> 48 << 56) * (10 << 8 | 1) >> 8) & 0x00FF_00FF_00FF_00FF
    words = (words * (100 << 16 | 1) >> 16) & 0x0000_FFFF_0000_FFFF
    return np.asarray(words * (10_000 << 32 | 1) >> 32)


def _in_any_form(content: bytes, start: int, end: int, columns: int, rows: int) -> Floats | None:
    """None unless the lines give each cell once."""
    if not (text := content[start:end].strip()):
        return None
    try:
        cells = np.loadtxt(io.BytesIO(text), _CELL, comments=None, usecols=(0, 1, 2), ndmin=1, encoding="latin-1")
    except ValueError:
        return None
    if len(cells) != columns * rows or cells["x"].max() >= columns or cells["y"].max() >= rows:
        return None
    means = np.full((rows, columns), np.nan)
    means[cells["y"], cells["x"]] = cells["mean"]
    return None if np.isnan(means).any() else means.ravel()


def _fault(content: bytes, start: int, end: int, columns: int, rows: int) -> str:
    seen = np.zeros((rows, columns), bool)
    for number, line in enumerate(io.BytesIO(content[start:end]), content.count(b"\n", 0, start) + 1):
        if not line.strip():
            continue
        x, y = map(int, cell.groups()) if (cell := _CELL_LINE.match(line)) else (columns, rows)
        if x >= columns or y >= rows or seen[y, x]:
            text = line[:60].decode("latin-1").strip()
            return f"it is damaged: line {number:,} is not the X, Y and MEAN of a new cell: {text!r}"
        seen[y, x] = True
    if seen.all():
        return "it is damaged: there are stray characters among its intensities"
    return f"it is truncated: it holds {seen.sum():,} of its {seen.size:,} cells"
