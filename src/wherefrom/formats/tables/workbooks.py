"""Spreadsheet workbooks, read as the text that their cells show."""

import io
import re
import struct
import zipfile
import zlib
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wherefrom.core.errors import InputError, listing
from wherefrom.core.run import note
from wherefrom.core.samples import resolve_names
from wherefrom.formats.files import PathLike, open_binary, plain_name, refusing, text_start

_BINARY = (".xls", ".xlsb")
_SUFFIXES = (".xlsx", ".xlsm", ".ods", *_BINARY)
MAX_BYTES, MAX_UNPACKED_BYTES, MAX_CELLS = 200 * 10**6, 10**9, 25_000_000
_TABBED = re.compile(r"[^\0<]*\t")
# The column of a cell that holds something; one that is only formatted closes its own tag.
_FILLED_CELL = re.compile(rb' r="([A-Z]{1,3})\d+"[^/>]*+>')
_LAST_ROW = re.compile(rb'.* r="[A-Z]{1,3}(\d{1,9})"[^/>]*+>', re.DOTALL)
_GAP_BEFORE_CELL = re.compile(rb'columns-repeated="(\d{1,9})"[^>]*/>\s*<table:table-cell[^>]*value-type')
# xlsb is a series of records: a type and a size, each in groups of seven bits, and then the content.
_RECORD = re.compile(rb"([\x80-\xff]?[\0-\x7f])([\x80-\xff]{0,3}[\0-\x7f])")
_ROW_RECORD, _VALUE_RECORDS, _DIMENSION_RECORD = 0, range(2, 12), 148
_DIMENSION = re.compile(rb'dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"')


def split_workbook(path: PathLike) -> tuple[Path, str | None] | None:
    """The file and sheet of `book.xlsx` or `book.xlsx#Sheet`; None for any other kind of file."""
    # Sequencing services give their tab-separated tables the suffix .xls, so that Excel opens them.
    if plain_name(path).lower().endswith(".xls") and Path(path).is_file() and _TABBED.match(text_start(Path(path))):
        return None
    book, _, sheet = str(path).rpartition("#")
    if plain_name(path).lower().endswith(_SUFFIXES):
        return Path(path), None
    return (Path(book), sheet) if plain_name(book).lower().endswith(_SUFFIXES) else None


def workbook_text(path: Path, sheet: str | None) -> str:
    """One sheet as tab-separated text. A cell that is merged down several rows stands in each of them."""
    from python_calamine import CalamineError, CalamineWorkbook

    with open_binary(path) as stream:
        content = stream.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_BYTES // 10**6} MB for a workbook. Save it as CSV.")
    errors = CalamineError, zipfile.BadZipFile, zlib.error, ElementTree.ParseError, struct.error, KeyError
    with refusing(f"{path} cannot be opened as a workbook", *errors):
        parts = _sheet_parts(content, path)
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        names = book.sheet_names if sheet is None else resolve_names([sheet], book.sheet_names, f"sheet of {path}")
        sheets = {}
        for name in names:
            # Looking for merged cells reads an xlsx sheet a second time, and ods does not give them.
            merged = _measure(parts[name], f"{path}#{name}") if name in parts else path.suffix.lower() in _BINARY
            loaded = book.get_sheet_by_name(name, load_merged_cells=merged)
            if loaded.height > 1:
                sheets[name] = loaded, loaded.merged_cell_ranges if merged else []
    tables = [name for name, (loaded, _) in sheets.items() if loaded.width > 1] or list(sheets)
    if len(tables) > 1:
        raise InputError(f"{path} has the sheets {listing(tables)}. Name one, as in '{path}#{tables[0]}'.")
    if len(sheets) > 1:
        note(f"Read the sheet {tables[0]} of {path}, its only one with several columns.")
    return _as_text(*sheets[tables[0]]) if tables else ""


def _sheet_parts(content: bytes, path: Path) -> dict[str, zipfile.Path]:
    """Where an xlsx file keeps each sheet. An ods or xlsb file is measured whole, and xls cannot reach the limit."""
    if not content.startswith(b"PK"):
        return {}
    archive = zipfile.ZipFile(io.BytesIO(content))
    if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
        raise InputError(
            f"{path} is too large: a workbook may hold {MAX_UNPACKED_BYTES // 10**9} GB unpacked, and a sheet "
            f"{MAX_CELLS:,} cells. Save the table as CSV."
        )
    for name in archive.namelist():
        if name == "content.xml":
            _measure_ods(archive.read(name), str(path))
        elif re.fullmatch(r"xl/worksheets/sheet\w*\.bin", name):
            _measure_xlsb(archive.read(name), str(path))
    if "xl/workbook.xml" not in archive.namelist():
        return {}
    book, links = (ElementTree.fromstring(archive.read(f"xl/{n}")) for n in ("workbook.xml", "_rels/workbook.xml.rels"))
    targets = {link.attrib["Id"]: "xl/" + link.attrib["Target"].lstrip("/").removeprefix("xl/") for link in links}
    return {
        sheet.attrib["name"]: zipfile.Path(archive, targets[link])
        for sheet in book.iterfind(".//{*}sheet")
        for key, link in sheet.items()
        if key.endswith("}id") and link
    }


def _measure(part: zipfile.Path, source: str) -> bool:
    """Refuse a sheet that reaches too far, since it is loaded as a full grid. Say whether it has merged cells."""
    columns, last_row, values, merged, rest, stated = {b"A"}, 0, 0, False, b"", None
    with part.open("rb") as stream:
        while block := stream.read(1 << 22):
            stated = stated if rest else _DIMENSION.search(block)
            block, rest = rest + block, block[-200:]
            merged |= b"mergeCell" in block
            row = int(last[1]) if (last := _LAST_ROW.match(block)) else 0
            # The stated size may be missing, out of date, or swollen by formatting. Only then are the cells looked at.
            if stated and last and row <= int(stated[2]) <= MAX_CELLS / _column_number(stated[1]):
                continue
            columns.update(_FILLED_CELL.findall(block))
            last_row, values = max(last_row, row), values + block.count(b"</v>")
            _refuse_far(source, max(map(_column_number, columns)), last_row, values)
    return merged


def _measure_ods(content: bytes, source: str) -> None:
    """An ods file writes a run of empty rows or cells once, with their number."""
    for sheet in content.split(b"<table:table "):
        filled = b"".join(sheet.rpartition(b"value-type")[:2])
        rows = filled.count(b"<table:table-row") + sum(map(int, re.findall(rb'rows-repeated="(\d{1,9})"', filled)))
        _refuse_far(source, max(map(int, _GAP_BEFORE_CELL.findall(filled)), default=0) + 1, rows)


def _measure_xlsb(content: bytes, source: str) -> None:
    """As in xlsx, the cells are looked at only if the stated size is too large, since formatting swells it."""
    place = row = columns = 0
    while record := _RECORD.match(content, place):
        kind, size = (sum((byte & 127) << 7 * n for n, byte in enumerate(group)) for group in record.groups())
        place = record.end() + size
        if kind == _DIMENSION_RECORD:
            last_row, last_column = struct.unpack_from("<4xI4xI", content, record.end())
            if 1 < (last_row + 1) * (last_column + 1) <= MAX_CELLS:
                return
        elif kind == _ROW_RECORD:
            row = struct.unpack_from("<I", content, record.end())[0] + 1
        elif kind in _VALUE_RECORDS:
            columns = max(columns, struct.unpack_from("<I", content, record.end())[0] + 1)
            _refuse_far(source, columns, row)


def _refuse_far(source: str, columns: int, rows: int, values: int = 0) -> None:
    if max(columns * rows, values) > MAX_CELLS:
        letters = ""
        while columns:
            columns, letter = divmod(columns - 1, 26)
            letters = chr(ord("A") + letter) + letters
        place = f"column {letters} and row {rows:,}" if rows else "its limit"
        raise InputError(
            f"{source} has cells as far as {place}. The limit for a sheet is {MAX_CELLS:,} cells, counting the empty "
            "ones between. Delete any stray cells beyond the table, or save it as CSV."
        )


def _column_number(letters: bytes) -> int:
    return int(sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters))))


def _as_text(sheet: Any, merged: list[tuple[tuple[int, int], tuple[int, int]]]) -> str:
    top, left = sheet.start
    cells = np.array(sheet.to_python(), dtype=object)
    for (first, column), (last, _) in merged:
        if 0 <= first - top < sheet.height and 0 <= column - left < sheet.width:
            cells[first - top : last - top + 1, column - left] = cells[first - top, column - left]
    used = [column for column in range(sheet.width) if any(cell != "" for cell in cells[:, column])]
    cells = cells[:, used].ravel()
    # Arrow writes numbers several times sooner, but would give an exponent to a long one, which may be an id.
    numbers = np.array([cell if type(cell) is float else np.inf for cell in cells.tolist()])
    other = np.abs(numbers) >= 1e10
    shown = pa.array(["" if cell == "" else _shown(cell) for cell in cells[other]], pa.string())
    texts = pc.replace_with_mask(pa.array(numbers, mask=other).cast(pa.string()), other, shown)
    rows = pc.binary_join(pa.ListArray.from_arrays(np.arange(sheet.height + 1) * len(used), texts), "\t")
    return "\n" * int(top) + "\n".join(rows.to_pylist())


def _shown(cell: object) -> str:
    text = f"{cell:.15g}" if isinstance(cell, float) else str(cell).removesuffix(" 00:00:00")
    text = text.replace("\r", "").replace("\n", " ")
    return '"' + text.replace('"', '""') + '"' if '"' in text or "\t" in text else text
