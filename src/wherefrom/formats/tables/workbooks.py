"""Spreadsheet workbooks, read as the text that their cells show."""

import csv
import io
import re
import zipfile
import zlib
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from wherefrom.core.errors import InputError, listing
from wherefrom.core.run import note
from wherefrom.core.samples import resolve_names
from wherefrom.formats.files import PathLike, open_binary, plain_name

_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
MAX_BYTES, MAX_UNPACKED_BYTES, MAX_CELLS = 200 * 10**6, 10**9, 25_000_000
# The column of a cell that holds something; one that is only formatted closes its own tag.
_FILLED_CELL = re.compile(rb' r="([A-Z]{1,3})\d+"[^/>]*+>')
_LAST_ROW = re.compile(rb'.* r="[A-Z]{1,3}(\d{1,9})"[^/>]*+>', re.DOTALL)
_GAP_BEFORE_CELL = re.compile(rb'columns-repeated="(\d{1,9})"[^>]*/>\s*<table:table-cell[^>]*value-type')
_DIMENSION = re.compile(rb'dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"')


def split_workbook(path: PathLike) -> tuple[Path, str | None] | None:
    """The file and sheet of `book.xlsx` or `book.xlsx#Sheet`; None for any other kind of file."""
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
    try:
        parts = _sheet_parts(content, path)
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        names = book.sheet_names if sheet is None else resolve_names([sheet], book.sheet_names, f"sheet of {path}")
        sheets = {}
        for name in names:
            # xls has no parts to look at, and ods does not give its merged cells.
            merged = _measure(parts[name], f"{path}#{name}") if name in parts else path.suffix.lower() == ".xls"
            loaded = book.get_sheet_by_name(name, load_merged_cells=merged)
            if loaded.height > 1:
                sheets[name] = loaded, loaded.merged_cell_ranges if merged else []
    except (CalamineError, zipfile.BadZipFile, zlib.error, ElementTree.ParseError, KeyError) as error:
        raise InputError(f"{path} cannot be opened as a workbook ({error}).") from error
    tables = [name for name, (loaded, _) in sheets.items() if loaded.width > 1] or list(sheets)
    if len(tables) > 1:
        raise InputError(f"{path} has the sheets {listing(tables)}. Name one, as in '{path}#{tables[0]}'.")
    if len(sheets) > 1:
        note(f"Read the sheet {tables[0]} of {path}, its only one with several columns.")
    return _as_text(*sheets[tables[0]]) if tables else ""


def _sheet_parts(content: bytes, path: Path) -> dict[str, zipfile.Path]:
    """Where an xlsx file keeps each sheet. Other kinds of workbook give none."""
    if not content.startswith(b"PK"):
        return {}
    archive = zipfile.ZipFile(io.BytesIO(content))
    if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
        raise InputError(
            f"{path} is too large: a workbook may hold {MAX_UNPACKED_BYTES // 10**9} GB unpacked, and a sheet "
            f"{MAX_CELLS:,} cells. Save the table as CSV."
        )
    if "content.xml" in archive.namelist():
        _measure_ods(archive.read("content.xml"), str(path))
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
            letters, last_row = max(columns, key=_column_number), max(last_row, row)
            values += block.count(b"</v>")
            if max(_column_number(letters) * last_row, values) > MAX_CELLS:
                raise _too_far(source, f"column {letters.decode()} and row {last_row:,}" if last else "its limit")
    return merged


def _measure_ods(content: bytes, source: str) -> None:
    """An ods file writes a run of empty rows or cells once, with their number."""
    for sheet in content.split(b"<table:table "):
        filled = b"".join(sheet.rpartition(b"value-type")[:2])
        rows = filled.count(b"<table:table-row") + sum(map(int, re.findall(rb'rows-repeated="(\d{1,9})"', filled)))
        if rows * (columns := max(map(int, _GAP_BEFORE_CELL.findall(filled)), default=1)) > MAX_CELLS:
            raise _too_far(source, f"about column {columns:,} and row {rows:,}")


def _too_far(source: str, place: str) -> InputError:
    return InputError(
        f"{source} has cells as far as {place}. The limit for a sheet is {MAX_CELLS:,} cells, counting the empty ones "
        "between. Delete any stray cells beyond the table, or save it as CSV."
    )


def _column_number(letters: bytes) -> int:
    return int(sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters))))


def _as_text(sheet: Any, merged: list[tuple[tuple[int, int], tuple[int, int]]]) -> str:
    top, left = sheet.start
    rows = sheet.to_python()
    for (first, column), (last, _) in merged:
        if 0 <= first - top < len(rows) and 0 <= column - left < sheet.width:
            for row in rows[first - top + 1 : last - top + 1]:
                row[column - left] = rows[first - top][column - left]
    rows = [row if any(row) or row.count("") < len(row) else [] for row in rows]
    filled = [row for row in rows if row]
    used = [column for column in range(sheet.width) if any(row[column] != "" for row in filled)]
    if len(used) < sheet.width:
        rows = [row and [row[column] for column in used] for row in rows]
    # Text is quoted, so a number's `.0` and a date's midnight can be taken off all cells at once.
    text, quoting = io.StringIO(), csv.QUOTE_NONNUMERIC if len(used) > 1 else csv.QUOTE_MINIMAL
    csv.writer(text, delimiter="\t", lineterminator="\f", quoting=quoting).writerows(rows)  # type: ignore[arg-type]
    cells = text.getvalue().replace("\r", "").replace("\n", " ").replace("\f", "\n").replace(' 00:00:00"', '"')
    return "\n" * int(top) + cells.replace(".0\t", "\t").replace(".0\n", "\n")
