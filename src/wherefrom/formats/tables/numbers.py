"""Numbers as people write them: decimal commas, thousands separators and percent signs."""

import itertools
import re

import numpy as np
import pandas as pd

from wherefrom.core.errors import InputError
from wherefrom.core.types import Floats
from wherefrom.formats.tables.table import MISSING, source_of

_NUMBER_LIKE = re.compile(r"[+\-−]?[\d.,][\d.,'’\s]*([eE][+-]?\d+)?\s*%?")
_DECORATION = str.maketrans({"−": "-", "%": None, " ": None, "\u00a0": None, "\u202f": None, "'": None, "’": None})
_ENOUGH_TO_TELL = 8


def looks_numeric(column: pd.Series) -> bool:
    """Whether a column is meant to hold numbers, even if one of them is mistyped."""
    if column.dtype.kind in "fiu":
        return True
    cells = list(itertools.islice((cell for cell in column.to_numpy() if cell not in MISSING), 500))
    return 2 * sum(bool(_NUMBER_LIKE.fullmatch(cell)) for cell in cells) >= len(cells)


def parse_numbers(table: pd.DataFrame) -> Floats:
    """Columns of a `read_table` result as floats, with NaN for a missing value. `12%` is 12."""
    as_text = np.array([dtype.kind not in "fiu" for dtype in table.dtypes], dtype=bool)
    if not as_text.any():
        values = table.to_numpy(dtype=float, na_value=np.nan)
    else:
        values = np.empty(table.shape)
        values[:, ~as_text] = table.loc[:, ~as_text].to_numpy(dtype=float, na_value=np.nan)
        values[:, as_text] = _parse_text(table.loc[:, as_text])
    if np.isinf(values).any():
        raise _bad_cell(table, int(np.isinf(values).argmax()), "is not a finite number")
    return np.asarray(values)


def _parse_text(table: pd.DataFrame) -> Floats:
    codes, distinct = pd.factorize(table.to_numpy(dtype=object).ravel())
    cells = ["nan" if cell in MISSING else cell.translate(_DECORATION) for cell in distinct]
    decimal = _decimal_mark(cells)
    if decimal is None:
        doubtful = next(index for index, cell in enumerate(cells) if "," in cell or "." in cell)
        problem = "could be a decimal or a number of thousands; save the table without thousands separators"
        raise _bad_cell(table, int(np.argmax(codes == doubtful)), problem)
    grouping = "," if decimal == "." else "."
    numbers = np.empty(len(cells))
    for index, cell in enumerate(cells):
        plain = cell.replace(grouping, "") if grouping in cell and _is_grouped(cell, grouping) else cell
        try:
            numbers[index] = float(plain.replace(decimal, ".").replace("_", "?"))
        except ValueError:
            raise _bad_cell(table, int(np.argmax(codes == index)), "is not a number") from None
    return np.asarray(numbers[codes].reshape(table.shape))


def _is_grouped(cell: str, mark: str) -> bool:
    decimal = r"\." if mark == "," else ","
    return bool(re.fullmatch(rf"[+-]?[1-9]\d{{0,2}}(\{mark}\d{{3}})+({decimal}\d+)?", cell))


def _decimal_mark(cells: list[str]) -> str | None:
    """The table's decimal mark, or None where its marks could be either kind."""
    commas, points = ([cell for cell in cells if mark in cell] for mark in ",.")
    if any(cell.count(".") > 1 and _is_grouped(cell, ".") for cell in points):
        return ","
    # Decimals would not all have three places while other numbers have none.
    some_whole = any(cell.isdecimal() and int(cell) > 0 for cell in cells)
    if not commas and some_whole and len(points) >= _ENOUGH_TO_TELL and all(_is_grouped(cell, ".") for cell in points):
        return None
    if not commas or not all(_is_grouped(cell, ".") for cell in points):
        return "."
    if not all(_is_grouped(cell, ",") for cell in commas):
        return ","
    return (
        "." if any(cell.count(",") > 1 for cell in commas) or (some_whole and len(commas) >= _ENOUGH_TO_TELL) else None
    )


def _bad_cell(table: pd.DataFrame, position: int, problem: str) -> InputError:
    row, column = divmod(position, table.shape[1])
    place = f"row {table.index[row]}, column {table.columns[column]}"
    return InputError(f"{source_of(table)}, {place}: '{table.iat[row, column]}' {problem}.")
