"""Tables of numbers with an id for each row, and perhaps some columns that describe the rows."""

import re
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from wherefrom.core.errors import InputError
from wherefrom.core.expression import Scale
from wherefrom.core.samples import name_key
from wherefrom.formats.tables.numbers import looks_numeric, parse_numbers
from wherefrom.formats.tables.table import source_of

# Columns that describe a gene even where they hold numbers.
_DESCRIPTIVE = re.compile(
    r"(gene|tx|transcript|effective|eff)?(length|start|end|strand|name|symbol|description|identifier|id)"
    r"|chr|chrom|chromosome(name)?|seqnames?|width|entrez(gene)?(id)?|(start|end)position"
)
_ID_HEADING = re.compile(r"^$|^id|id$|gene|entrez|probe|transcript|name|^sample$|^mouse$")


@dataclass(frozen=True)
class Matrix:
    """Numbers as a file holds them: ids may repeat, and the table may be turned either way."""

    values: pd.DataFrame
    source: str
    annotation: pd.DataFrame  # text columns, row for row with `values`
    scale: Scale | None = None  # where the format says
    is_tpm: bool = False
    sample_info: pd.DataFrame = field(default_factory=pd.DataFrame)


def as_matrix(table: pd.DataFrame) -> Matrix:
    """Split a `read_table` result into ids, descriptions and numbers."""
    source = source_of(table)
    if table.empty:
        raise InputError(f"{source} has a header but no rows.")
    if _starts_with_row_numbers(table):
        table = table.iloc[:, 1:]
    table = _ids_first(table)
    numeric = np.zeros(table.shape[1], dtype=bool)
    for position, (name, dtype) in enumerate(table.dtypes.items()):
        if position and not _DESCRIPTIVE.fullmatch(name_key(name)):
            numeric[position] = dtype.kind in "fiu" or looks_numeric(table.iloc[:, position])
    if not numeric.any():
        raise InputError(f"{source} has no column of numbers beside its first column.")
    ids = pd.Index(table.iloc[:, 0].astype(str).tolist(), dtype=object, name=table.columns[0])
    values = pd.DataFrame(parse_numbers(table.loc[:, numeric]), ids, table.columns[numeric], copy=False)
    annotation = table.loc[:, ~numeric].iloc[:, 1:].set_axis(ids)
    return Matrix(values, source, annotation.loc[:, ~annotation.columns.duplicated()])


def _starts_with_row_numbers(table: pd.DataFrame) -> bool:
    """R and pandas write the row numbers in an unnamed first column, ahead of the real ids."""
    if table.shape[1] < 3 or name_key(table.columns[0]) not in ("", "x", "unnamed0", "index", "row", "no"):
        return False
    return all(str(cell).isdigit() for cell in table.iloc[:100, 0]) and not looks_numeric(table.iloc[:, 1])


def _ids_first(table: pd.DataFrame) -> pd.DataFrame:
    """Where a table opens with a column of values, its ids are in the first column of text."""
    heading = name_key(table.columns[0])
    if _ID_HEADING.search(heading) or not looks_numeric(table.iloc[:, 0].astype(str)):
        return table
    texts = [index for index, (_, cells) in enumerate(table.items()) if not looks_numeric(cells)]
    if not texts or table.iloc[:, texts[0]].nunique() < len(table) / 2:
        return table
    return table.iloc[:, [texts[0], *(index for index in range(table.shape[1]) if index != texts[0])]]
