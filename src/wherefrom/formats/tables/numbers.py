"""A table's columns as numbers, with errors that name the cell."""

import itertools

import numpy as np
import pandas as pd

from wherefrom.core.errors import InputError, counted, listing
from wherefrom.core.numbers import NumberError, is_gap, is_number, read_numbers
from wherefrom.core.run import note
from wherefrom.core.types import Flags, Floats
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


def split_notes(table: pd.DataFrame, numeric: Flags) -> tuple[pd.DataFrame, pd.DataFrame | None]:
    """Part the data from rows that have words but no number in the `numeric` columns: notes, units, sample facts.

    Beside an id, a lone word in the only such column is a typo, and stays to be refused as one.
    """
    if all(dtype.kind in "fiu" for dtype in table.dtypes[numeric]):
        return table, None
    cells = [table.iloc[:, position] for position in np.flatnonzero(numeric)]
    rows = np.arange(len(table)) if len(cells) > 1 else np.flatnonzero(table.iloc[:, 0].to_numpy() == "")
    worded = np.zeros(len(table), dtype=bool)
    for column in cells:
        held = column.to_numpy()[rows]
        if column.dtype.kind in "fiu":
            rows = rows[pd.isna(held)]
        else:
            rows = rows[np.array([not (is_number(cell) or cell.lower().lstrip("+-") == "inf") for cell in held], bool)]
            worded[rows] |= np.array([not is_gap(cell) for cell in column.to_numpy()[rows]], dtype=bool)
    is_note = np.isin(np.arange(len(table)), rows) & worded
    if not is_note.any() or is_note.all():
        return table, None
    notes = table[is_note]
    firsts = (next(cell for cell in row if isinstance(cell, str) and cell)[:40] for row in notes.head(3).to_numpy())
    note(
        f"Left out {counted(len(notes), 'row')} of {source_of(table)} with words in place of numbers, "
        f"such as {listing(map(repr, firsts))}."
    )
    return table[~is_note], notes
