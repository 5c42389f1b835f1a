"""Writing tables so that a spreadsheet shows users' text as text."""

import itertools
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from wherefrom.core.threads import blocks, thread_imap
from wherefrom.core.types import Floats

DIGITS = 8
_CELLS_PER_BLOCK, _FEWEST_ROWS = 500_000, 500
_EXACT_POWERS = np.array([float(10**power) for power in range(23)])
# A bare sign is a strand and a signed number is a number; anything else that starts this way would be run.
_FORMULA = re.compile(r"[=@]|[+-](?![\d.]*(?:[eE][+-]?\d+)?$)")


def as_text(cell: str) -> str:
    """Put the spreadsheet's own mark for text, an apostrophe, before what it would take for a formula."""
    return "'" + cell if _FORMULA.match(cell) else cell


def as_typed(cell: str) -> str:
    """Undo `as_text`."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell, 1) else cell


def write_tsv(table: pd.DataFrame, path: Path, *, header: bool = True) -> None:
    """Write a table, led by its index if that has a name. Missing values are empty cells."""
    unnamed = all(name is None for name in table.index.names)
    pieces = blocks(len(table), max(_FEWEST_ROWS, _CELLS_PER_BLOCK // max(table.shape[1], 1)))

    def block(rows: slice) -> pd.DataFrame:  # a whole table would be copied to give it its index
        return table.iloc[rows] if unnamed else table.iloc[rows].reset_index(allow_duplicates=True)

    def text(rows: slice) -> pa.Buffer:
        return as_lines(joined(*_parts(block(rows)), separator="\t"))

    names = block(slice(0)).columns
    with path.open("wb") as stream:
        if header:
            stream.write(("\t".join(_cell(str(name)) for name in names) + "\n").encode())
        stream.writelines(thread_imap(text, pieces if len(names) else []))


def joined(*parts: pa.Array | str, separator: str = "") -> pa.Array:
    """Each row's parts end to end. A plain string is the same in every row, and a gap is empty."""
    texts = (part if isinstance(part, str) else part.cast(pa.string()) for part in parts)
    return pc.binary_join_element_wise(*texts, separator, null_handling="replace")


def as_lines(rows: pa.Array) -> pa.Buffer:
    """Arrow holds its strings end to end, so the lines of a file are their bytes as they stand."""
    lines = joined(rows, "\n")
    return lines.buffers()[2][: pc.sum(pc.binary_length(lines)).as_py()]


def _parts(table: pd.DataFrame) -> Iterator[pa.Array]:
    """The rows a column at a time, except that neighbouring columns of floats come joined."""
    for are_floats, run in itertools.groupby(enumerate(table.dtypes), lambda column: column[1].kind == "f"):
        columns = table.iloc[:, [position for position, _ in run]]
        if are_floats:
            values = _rounded(columns.to_numpy(dtype=float, na_value=np.nan).ravel())
            texts = pa.array(values, from_pandas=True).cast(pa.string()).fill_null("")
            yield pc.binary_join(pa.ListArray.from_arrays(np.arange(len(table) + 1) * columns.shape[1], texts), "\t")
        else:
            yield from (_cells(column) for _, column in columns.items())


def _cells(column: pd.Series) -> pa.Array:
    if column.dtype.kind in "iu":
        return pa.array(column)
    if column.dtype.kind == "b":
        return pc.if_else(pa.array(column), "TRUE", "FALSE")
    if column.dtype == object and pd.api.types.infer_dtype(column, skipna=False) == "string":
        return _escaped(pa.array(column.to_numpy(), pa.string()))  # mostly ids, which are slow to factorize
    codes, distinct = pd.factorize(column)
    return _escaped(pa.array(map(str, distinct.tolist()), pa.string())).take(pa.array(codes, mask=codes < 0))


def _rounded(values: Floats) -> Floats:
    """The floats nearest to `DIGITS` significant digits, which Arrow then writes with no more than those."""
    sizes = np.where(np.isfinite(values) & (values != 0), np.abs(values), 1)
    places = DIGITS - 1 - np.floor(np.log10(sizes)).astype(int)
    scale = _EXACT_POWERS.take(places, mode="clip")
    rounded = np.rint(values * scale) / scale
    extreme = (places < 0) | (places >= len(_EXACT_POWERS))
    rounded[extreme] = [float(f"{value:.{DIGITS}g}") for value in values[extreme].tolist()]
    return np.asarray(rounded)


def _escaped(texts: pa.Array) -> pa.Array:
    """A search of all the bytes at once nearly always shows that no cell needs care."""
    content = texts.buffers()[2].to_pybytes()
    longer = texts.filter(pc.greater(pc.binary_length(texts), 1)) if b"+" in content or b"-" in content else texts[:0]
    if any(mark in content for mark in b'=@\t\r\n"') or any(pc.starts_with(longer, sign).true_count for sign in "+-"):
        return pa.array(map(_cell, texts.to_pylist()), pa.string())
    return texts


def _cell(text: str) -> str:
    text = as_text(text)
    return '"' + text.replace('"', '""') + '"' if any(mark in text for mark in '\t\r\n"') else text
