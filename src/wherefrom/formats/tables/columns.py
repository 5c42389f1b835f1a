"""The columns of a table: finding one by its heading, and reading numbers with errors that name the cell."""

import itertools

import numpy as np
import pandas as pd

from wherefrom.core.errors import InputError, listing
from wherefrom.core.numbers import NumberError, is_gap, is_number, read_numbers
from wherefrom.core.samples import name_key
from wherefrom.core.types import Floats
from wherefrom.formats.tables.table import source_of


def find_column(table: pd.DataFrame, *names: str) -> str | None:
    """The column that goes by the first of these names that any does, whatever its case or punctuation."""
    for name in names:
        found = [column for column in table.columns if name_key(column) == name_key(name)]
        if len(found) > 1:
            raise InputError(f"{source_of(table)} has {len(found)} columns named {name}.")
        if found:
            return str(found[0])
    return None


def require_column(table: pd.DataFrame, *names: str) -> str:
    column = find_column(table, *names)
    if column is None:
        raise InputError(f"{source_of(table)} needs a column named {names[0]}. It has {listing(table.columns, 8)}.")
    return column


def are_row_numbers(cells: pd.Series) -> bool:
    """R and pandas write them in a first column with no name, which the next program calls X or `Unnamed: 0`."""
    headings = ("", "x", "x1", "v1", "1", "unnamed0", "index", "row", "rownames", "no", "nr", "sno")
    top = cells.iloc[: min(100, len(cells) // 2 + 1)]  # notes may follow
    return name_key(cells.name) in headings and all(str(cell).isdigit() for cell in top if cell != "")


def looks_numeric(column: pd.Series) -> bool:
    """Whether a column is meant to hold numbers, even if one of them is mistyped."""
    if column.dtype.kind in "fiu":
        return True
    cells = list(itertools.islice((cell for cell in column.to_numpy() if not is_gap(cell)), 500))
    return 2 * sum(map(is_number, cells)) >= len(cells)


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
    try:
        return np.asarray(read_numbers(distinct.tolist())[codes].reshape(table.shape))
    except NumberError as error:
        raise _bad_cell(table, int(np.argmax(codes == error.position)), str(error)) from None


def _bad_cell(table: pd.DataFrame, position: int, problem: str) -> InputError:
    row, column = divmod(position, table.shape[1])
    place = f"row {table.index[row]}, column {table.columns[column]}"
    return InputError(f"{source_of(table)}, {place}: '{table.iat[row, column]}' {problem}.")
