"""The three CEL formats, told apart by content: text (version 3), binary (version 4) and Command Console.

Messages say what is wrong with "it"; the caller adds the file's name.
"""

import codecs
import re

import numpy as np

from wherefrom.core.chips import MAX_INTENSITY, CelHeader, check_chip_size
from wherefrom.core.errors import InputError
from wherefrom.core.types import Floats
from wherefrom.formats.affymetrix.binary import Cursor
from wherefrom.formats.affymetrix.cel_text import read_cells

BINARY_MAGIC = b"\x40\0\0\0\x04\0\0\0"
COMMAND_CONSOLE_MAGIC = b"\x3b\x01"
INTENSITY_FILE = b"affymetrix-calvin-intensity"
BINARY_CELL = np.dtype([("mean", "<f4"), ("deviation", "<f4"), ("pixels", "<i2")])
COMMAND_CONSOLE_TYPES = {2: ">i2", 3: ">u2", 6: ">f4"}
HEADER_BYTES = 1 << 18
SHORTEST_TEXT_LINE, LONGEST_TEXT_LINE = 6, 64


def largest_file(header: CelHeader) -> int:
    """More bytes than any CEL file of this chip can hold."""
    return 4 * HEADER_BYTES + LONGEST_TEXT_LINE * header.cells


def parse_header(start: bytes) -> CelHeader:
    """The chip's type and size, from the first `HEADER_BYTES` of a file."""
    if start.startswith(BINARY_MAGIC):
        return _binary_header(Cursor(start, "<"))
    if start.startswith(COMMAND_CONSOLE_MAGIC):
        return _command_console_header(Cursor(start, ">"))
    if start.removeprefix(codecs.BOM_UTF8).lstrip().startswith(b"[CEL]"):
        return _settings_header(start.partition(b"[INTENSITY]")[0])
    raise InputError("it is not a text, binary or Command Console CEL file" if start else "it is empty")


def parse_intensities(content: bytes) -> Floats:
    """The mean intensity of every cell, by index x + columns * y. Masked and outlier cells are kept."""
    header = parse_header(content[:HEADER_BYTES])
    if content.startswith(BINARY_MAGIC):
        stored = _binary_intensities(Cursor(content, "<"))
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


def _text_intensities(content: bytes, header: CelHeader) -> Floats:
    opening = re.search(
        rb"\[INTENSITY\]\s+NumberCells=(\d{1,30})\s+CellHeader=X\s+Y\s+MEAN.*\n", content[:HEADER_BYTES]
    )
    if not opening:
        raise InputError("it is truncated or damaged: it has no [INTENSITY] section with X, Y and MEAN")
    _check_cell_count(int(opening[1]), header)
    if len(content) - opening.end() < SHORTEST_TEXT_LINE * header.cells:
        raise InputError(f"it is truncated: {len(content):,} bytes cannot hold {header.cells:,} cells")
    return read_cells(content, opening.end(), header.columns, header.rows)


def _check_cell_count(count: int, header: CelHeader) -> None:
    if count != header.cells:
        raise InputError(
            f"its header gives an absurd size: {count:,} cells on a chip of {header.columns} × {header.rows}"
        )


def _binary_header(cursor: Cursor) -> CelHeader:
    """Writers disagree on whether rows or columns come first, so the settings text decides."""
    *sides, cells = cursor.unpack("8x3i")
    check_chip_size(*sides)
    header = _settings_header(cursor.string())
    _check_cell_count(cells, header)
    return header


def _binary_intensities(cursor: Cursor) -> Floats:
    header = _binary_header(cursor)
    cursor.string(), cursor.string()  # The algorithm and its parameters.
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


def _column_type(cursor: Cursor) -> tuple[int, ...]:
    """The code of a column's type, and its size in bytes."""
    cursor.wide_string()
    return cursor.unpack("bi")


def _command_console_header(cursor: Cursor) -> CelHeader:
    cursor.skip(10)
    kind = cursor.string().rstrip(b"\0")
    if kind != INTENSITY_FILE:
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
        columns = [_column_type(cursor) for _ in range(cursor.count())]
        rows = cursor.count()
        cursor.skip(first - cursor.position)
        cursor.skip(rows * sum(size for _, size in columns))
        stored = COMMAND_CONSOLE_TYPES.get(columns[0][0]) if len(columns) == 1 else None
        if name == "Intensity" and stored and np.dtype(stored).itemsize == columns[0][1]:
            _check_cell_count(rows, header)
            intensities = np.frombuffer(cursor.content, stored, rows, first)
    if intensities is None:
        raise InputError("it is damaged: it has no Intensity data set")
    return intensities
