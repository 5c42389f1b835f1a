"""A table's columns as numbers, with errors that name the cell."""

import itertools

import numpy as np
import pandas as pd

from wherefrom.core.errors import InputError
from wherefrom.core.numbers import NumberError, is_gap, is_number, read_numbers
from wherefrom.core.types import Floats
from wherefrom.formats.tables.table import source_of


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
