"""Writing tables so that a spreadsheet shows users' text as text."""

import itertools
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from wherefrom.core.digits import float_rows
from wherefrom.core.threads import blocks
from wherefrom.core.types import Integers

_CELLS_PER_BLOCK = 1_000_000
_FLOATS_PER_PIECE = 8000  # few enough for the processor's cache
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
        for rows in blocks(len(table), max(1000, _CELLS_PER_BLOCK // max(table.shape[1], 1))):
            stream.write("\n".join(map("\t".join, zip(*_parts(table.iloc[rows]), strict=True))) + "\n")


def _parts(table: pd.DataFrame) -> Iterator[list[str]]:
    """The rows as text, a column at a time, except that neighbouring columns of floats come joined."""
    dtypes = list(table.dtypes)
    for are_floats, run in itertools.groupby(range(len(dtypes)), lambda position: dtypes[position].kind == "f"):
        positions = list(run)
        if are_floats:
            values = table.iloc[:, positions[0] : positions[-1] + 1].to_numpy(dtype=float, na_value=np.nan)
            pieces = blocks(len(values), max(_FLOATS_PER_PIECE // len(positions), 1))
            yield [row for piece in pieces for row in float_rows(np.ascontiguousarray(values[piece]))]
        else:
            yield from (_texts(table.iloc[:, position]) for position in positions)


def _texts(column: pd.Series) -> list[str]:
    if column.dtype == object and pd.api.types.infer_dtype(column, skipna=False) == "string":
        return _escaped(column.tolist())
    codes, texts = cell_texts(column)
    return list(np.array(texts, dtype=object)[codes].tolist())


def cell_texts(column: pd.Series) -> tuple[Integers, list[str]]:
    """Each distinct value as it is written, and each cell's place among them. A gap is -1: the last, empty text."""
    kind = column.dtype.kind
    codes, distinct = pd.factorize(column)
    if kind == "f":
        texts = float_rows(distinct.to_numpy(dtype=float)[:, None])
    elif kind == "b":
        texts = ["TRUE" if flag else "FALSE" for flag in distinct]
    else:
        texts = list(map(str, distinct.tolist()))
    return codes, [*(texts if kind in "fiub" else _escaped(texts)), ""]


def _escaped(texts: list[str]) -> list[str]:
    joined = "\0" + "\0".join(texts)
    # A plain search for each mark is far quicker than the pattern, and nearly always enough.
    if any(mark in joined for mark in '=@+-\t\r\n"') and _NEEDS_CARE.search(joined):
        return [_cell(text) for text in texts]
    return texts


def _cell(text: str) -> str:
    text = as_text(text)
    return '"' + text.replace('"', '""') + '"' if any(mark in text for mark in '\t\r\n"') else text
