"""Sample sheets: one row per sample."""

from collections.abc import Iterable

import pandas as pd

from wherefrom.core.errors import InputError, listing
from wherefrom.core.samples import match_names
from wherefrom.formats.tables.table import TableSource, find_column, read_table, source_of

SAMPLE_COLUMNS = ("sample", "sample_id", "sample_name", "samples")


def read_sample_sheet(source: TableSource, *, known: Iterable[str] = ()) -> pd.DataFrame:
    """Text columns by sample name. The names are in the column that best matches `known`, else in `sample`."""
    table = read_table(source, name="the sample sheet")
    if table.empty:
        raise InputError(f"{source_of(table)} has a header but no rows.")
    if table.columns.has_duplicates:
        raise InputError(f"{source_of(table)} has two columns named '{table.columns[table.columns.duplicated()][0]}'.")
    names, headed = list(known), find_column(table, *SAMPLE_COLUMNS)
    matches = {column: len(match_names(table[column], names)) for column in table.columns}
    column = max(table.columns, key=lambda column: (matches[column], column == headed))
    table = table[table[column] != ""]
    if (repeated := table[column].duplicated()).any():
        raise InputError(f"{source_of(table)} lists the sample {listing(table[column][repeated].unique())} twice.")
    sheet = table.drop(columns=column).set_axis(pd.Index(table[column].tolist(), dtype=object, name="sample"))
    return sheet.rename(columns={"sample": "sample_label"})
