"""The three CEL formats, told apart by content: text (version 3), binary (version 4) and Command Console.

Messages say what is wrong with "it"; the caller adds the file's name.
"""

import codecs
import re
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from wherefrom.core.chips import CelHeader, check_chip_size
from wherefrom.core.errors import InputError
from wherefrom.core.threads import blocks
from wherefrom.core.types import Floats
from wherefrom.formats.affymetrix.binary import Cursor
from wherefrom.formats.tables.text_columns import NEWLINE, TextColumn

BINARY_MAGIC, COMMAND_CONSOLE_MAGIC = b"\x40\0\0\0\x04\0\0\0", b"\x3b\x01"
BINARY_CELL = np.dtype([("mean", "<f4"), ("deviation", "<f4"), ("pixels", "<i2")])
# By the code of a column's type and its size in bytes.
COMMAND_CONSOLE_TYPES: dict[tuple[int, ...], str] = {(2, 2): ">i2", (3, 2): ">u2", (6, 4): ">f4"}
HEADER_BYTES = 1 << 18
# Scanners report 16 bits; the margin allows for files that were rescaled afterwards.
MAX_INTENSITY = 1e7
_LINES_AT_ONCE = 1 << 15
# Eight bytes of text as one number, the first byte lowest, so that one operation deals with all eight.
Words = NDArray[Any]  # uint64, which NumPy's annotations lose in arithmetic


def parse_header(start: bytes) -> CelHeader:
    """The chip's type and size, from the first `HEADER_BYTES` of a file."""
    if start.startswith(BINARY_MAGIC):
        cursor = Cursor(start, "<")
        *sides, cells = cursor.unpack("8x3i")
        check_chip_size(*sides)
        header = _settings_header(cursor.string())  # Writers disagree on whether rows or columns come first in `sides`.
        _check_cell_count(cells, header)
        return header
    if start.startswith(COMMAND_CONSOLE_MAGIC):
        return _command_console_header(Cursor(start, ">"))
    if start.removeprefix(codecs.BOM_UTF8).lstrip().startswith(b"[CEL]"):
        return _settings_header(start.partition(b"[INTENSITY]")[0])
    raise InputError("it is not a text, binary or Command Console CEL file" if start else "it is empty")


def parse_intensities(content: bytes) -> Floats:
    """The mean intensity of every cell, by index x + columns * y. Masked and outlier cells are kept."""
    header = parse_header(content[:HEADER_BYTES])
    if content.startswith(BINARY_MAGIC):
        stored = _binary_intensities(Cursor(content, "<"), header)
    elif content.startswith(COMMAND_CONSOLE_MAGIC):
        stored = _command_console_intensities(Cursor(content, ">"), header)
    else:
        stored = _text_intensities(content, header)
    with np.errstate(invalid="ignore"):
        intensities = stored.astype(np.float64, copy=False)
    if not (intensities.min() >= 0 and intensities.max() <= MAX_INTENSITY):
        cell = int(np.argmin((intensities >= 0) & (intensities <= MAX_INTENSITY)))
        y, x = divmod(cell, header.columns)
        raise InputError(f"it is damaged: cell x={x}, y={y} has the impossible intensity {intensities[cell]:g}")
    return intensities


def _settings_header(settings: bytes) -> CelHeader:
    columns, rows = (re.search(rb"(?m)^%s=(-?\d{1,30})\s" % key, settings) for key in (b"Cols", b"Rows"))
    if not columns or not rows:
        raise InputError("it is truncated or damaged: its header does not give the chip's Cols and Rows")
    chip_type = re.search(rb"([^\s\x14]{1,100})\.1sq", settings)
    return CelHeader(chip_type[1].decode("latin-1") if chip_type else "", int(columns[1]), int(rows[1]))


def _check_cell_count(count: int, header: CelHeader) -> None:
    if count != header.cells:
        raise InputError(
            f"its header gives an absurd size: {count:,} cells on a chip of {header.columns} × {header.rows}"
        )


def _text_intensities(content: bytes, header: CelHeader) -> Floats:
    opening = re.search(
        rb"\[INTENSITY\]\s+NumberCells=(\d{1,30})\s+CellHeader=X\s+Y\s+MEAN.*\n", content[:HEADER_BYTES]
    )
    if not opening:
        raise InputError("it is truncated or damaged: it has no [INTENSITY] section with X, Y and MEAN")
    _check_cell_count(int(opening[1]), header)
    start, section = opening.end(), content.find(b"[", opening.end())
    end = max(start, content.rfind(b"\n", 0, len(content) if section < 0 else section) + 1)
    if (means := _as_scanners_write(content, start, end, header.columns, header.rows)) is not None:
        return means
    words = TextColumn.of_lines(content[start:end]).words(range(3))
    filled = np.flatnonzero(words[0].ends > words[0].starts)
    x, y, means = (word[filled].numbers() for word in words)
    cells = pd.Index(x + header.columns * y)
    sound = np.isin(x, range(header.columns)) & np.isin(y, range(header.rows)) & ~np.isnan(means) & ~cells.duplicated()
    if not sound.all():
        line = content.count(b"\n", 0, start) + filled[sound.argmin()] + 1
        raise InputError(f"it is damaged: line {line:,} is not the X, Y and MEAN of a new cell")
    if len(cells) < header.cells:
        raise InputError(f"it is truncated: it holds {len(cells):,} of its {header.cells:,} cells")
    return np.asarray(means[cells.argsort()])


def _as_scanners_write(content: bytes, start: int, end: int, columns: int, rows: int) -> Floats | None:
    """Ten times quicker, for cells in order with lines that begin "%3d\\t%3d\\t%.1f". None for any other form."""
    lines = np.flatnonzero(np.frombuffer(content, np.uint8, end - start + 1, start - 1) == NEWLINE)[:-1]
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


def _binary_intensities(cursor: Cursor, header: CelHeader) -> Floats:
    cursor.skip(20), cursor.string(), cursor.string(), cursor.string()  # Sizes, settings, algorithm and its parameters.
    outliers, masked = cursor.unpack("4xII4x")
    start = cursor.skip(header.cells * BINARY_CELL.itemsize)
    cursor.skip(4 * (outliers + masked))
    return np.frombuffer(cursor.content, BINARY_CELL, header.cells, start)["mean"]


def _parameters(cursor: Cursor) -> dict[str, bytes]:
    parameters = {}
    for _ in range(cursor.count()):
        name = cursor.wide_string()
        parameters[name] = cursor.string()
        cursor.wide_string()  # Its type.
    return parameters


def _command_console_header(cursor: Cursor) -> CelHeader:
    cursor.skip(10)
    kind = cursor.string().rstrip(b"\0")
    if kind != b"affymetrix-calvin-intensity":
        raise InputError(f"it is a Command Console file of kind {kind[:60].decode('latin-1')!r}, not a one-colour CEL")
    cursor.string(), cursor.wide_string(), cursor.wide_string()  # Identifier, date and locale.
    parameters = _parameters(cursor)
    columns, rows = (
        int.from_bytes(parameters.get(f"affymetrix-cel-{side}", b"")[:4], "big", signed=True)
        for side in ("cols", "rows")
    )
    chip_type = parameters.get("affymetrix-array-type", b"").decode("utf-16-be", "replace")
    return CelHeader(chip_type.partition("\0")[0], columns, rows)


def _command_console_intensities(cursor: Cursor, header: CelHeader) -> Floats:
    """Walks every data set of the first group, so that a file cut short anywhere is noticed."""
    (cursor.position,) = cursor.unpack("6xI")
    (following,) = cursor.unpack("4xI")
    intensities = None
    for _ in range(cursor.count()):
        if following < cursor.position:
            raise InputError("it is damaged: its data sets overlap")
        cursor.position = following
        first, following = cursor.unpack("II")
        name = cursor.wide_string()
        _parameters(cursor)
        columns = [(cursor.wide_string(), cursor.unpack("bi")) for _ in range(cursor.count())]
        rows = cursor.count()
        cursor.skip(first - cursor.position)
        cursor.skip(rows * sum(size for _, (_, size) in columns))
        if name == "Intensity" and len(columns) == 1 and (stored := COMMAND_CONSOLE_TYPES.get(columns[0][1])):
            _check_cell_count(rows, header)
            intensities = np.frombuffer(cursor.content, stored, rows, first)
    if intensities is None:
        raise InputError("it is damaged: it has no Intensity data set")
    return intensities
