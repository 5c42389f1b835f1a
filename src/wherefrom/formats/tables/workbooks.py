"""Spreadsheet workbooks, read as the text that their cells show."""

import csv
import datetime
import io
from pathlib import Path
from typing import Any

from wherefrom.core.errors import InputError, listing
from wherefrom.core.samples import resolve_names
from wherefrom.formats.files import PathLike, open_binary, plain_name

_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_MAX_BYTES = 200 * 10**6


def split_workbook(path: PathLike) -> tuple[Path, str | None] | None:
    """The file and sheet of `book.xlsx` or `book.xlsx#Sheet`; None for any other kind of file."""
    book, _, sheet = str(path).rpartition("#")
    if plain_name(path).lower().endswith(_SUFFIXES):
        return Path(path), None
    return (Path(book), sheet) if plain_name(book).lower().endswith(_SUFFIXES) else None


def workbook_text(path: Path, sheet: str | None) -> str:
    """One sheet as tab-separated text."""
    from python_calamine import CalamineError, CalamineWorkbook

    with open_binary(path) as stream:
        content = io.BytesIO(stream.read(_MAX_BYTES + 1))
    if content.getbuffer().nbytes > _MAX_BYTES:
        raise InputError(f"{path} is over the limit of {_MAX_BYTES // 10**6} MB for a workbook. Save it as CSV.")
    try:
        book = CalamineWorkbook.from_filelike(content)
        names = book.sheet_names if sheet is None else resolve_names([sheet], book.sheet_names, f"sheet of {path}")
        sheets = {name: book.get_sheet_by_name(name, load_merged_cells=False) for name in names}
        used = [name for name in names if sheets[name].height > 1]
        tables = [name for name in used if sheets[name].width > 1] or used
        if len(tables) > 1:
            raise InputError(f"{path} has the sheets {listing(tables)}. Name one, as in '{path}#{tables[0]}'.")
        rows = sheets[tables[0]].to_python(skip_empty_area=False) if tables else []
    except CalamineError as error:
        raise InputError(f"{path} cannot be opened as a workbook ({error}).") from error
    text = io.StringIO()
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows([_shown(cell) for cell in row] for row in rows)
    return text.getvalue()


def _shown(cell: Any) -> str:
    if isinstance(cell, float):
        return str(int(cell)) if cell.is_integer() else repr(cell)
    if isinstance(cell, datetime.datetime) and cell.time() == datetime.time():
        return cell.date().isoformat()
    return " ".join(str(cell).splitlines())
