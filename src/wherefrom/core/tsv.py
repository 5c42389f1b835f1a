"""Writing tables so that a spreadsheet shows users' text as text."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from wherefrom.core.threads import blocks
from wherefrom.core.types import Integers

_FLOAT = "%.8g"
_CELLS_PER_BLOCK = 1_000_000
# A bare sign is a strand and a signed number is a number; anything else that starts this way would be run.
_FORMULA = re.compile(r"[=@]|[+-](?![\d.]*(?:[eE][+-]?\d+)?$)")
_NEEDS_CARE = re.compile(r'\0[=@]|\0[+-][^\0]|[\t\r\n"]')


def as_text(cell: str) -> str:
    """Put the spreadsheet's own mark for text, an apostrophe, before what it would take for a formula."""
    return "'" + cell if _FORMULA.match(cell) else cell


def as_typed(cell: str) -> str:
    """Undo `as_text`."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell, 1) else cell


def write_tsv(table: pd.DataFrame, path: Path, *, header: bool = True) -> None:
    """Write a table, led by its index if that has a name. Missing values are empty cells."""
    if any(name is not None for name in table.index.names):
        table = table.reset_index(allow_duplicates=True)
    with path.open("w", encoding="utf-8", newline="") as stream:
        if header:
            stream.write("\t".join(_cell(str(name)) for name in table.columns) + "\n")
        # One format operation per row is several times faster than DataFrame.to_csv.
        for rows in blocks(len(table), max(1000, _CELLS_PER_BLOCK // max(table.shape[1], 1))):
            formats, columns = zip(*(_prepare(column) for _, column in table.iloc[rows].items()), strict=True)
            stream.writelines(map(("\t".join(formats) + "\n").__mod__, zip(*columns, strict=True)))


def _prepare(column: pd.Series) -> tuple[str, list[Any]]:
    """A column's printf format, and values that suit it."""
    kind = column.dtype.kind
    if kind in "fiu" and not column.hasnans:
        return _FLOAT if kind == "f" else "%d", column.tolist()
    codes, texts = cell_texts(column)
    return "%s", np.array(texts, dtype=object)[codes].tolist()


def cell_texts(column: pd.Series) -> tuple[Integers, list[str]]:
    """Each distinct value as it is written, and each cell's place among them. A gap is -1: the last, empty text."""
    kind = column.dtype.kind
    codes, distinct = pd.factorize(column)
    convert = {"f": _FLOAT.__mod__, "b": lambda flag: "TRUE" if flag else "FALSE"}.get(kind, str)
    texts = list(map(convert, distinct.tolist()))
    if kind not in "fiub" and _NEEDS_CARE.search("\0" + "\0".join(texts)):
        texts = [_cell(text) for text in texts]
    return codes, [*texts, ""]


def _cell(text: str) -> str:
    text = as_text(text)
    return '"' + text.replace('"', '""') + '"' if any(mark in text for mark in '\t\r\n"') else text
