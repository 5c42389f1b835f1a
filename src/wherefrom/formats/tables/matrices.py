"""Tables of numbers with an id for each row, and perhaps some columns that describe the rows."""

import re
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from wherefrom.core.errors import InputError, counted, listing
from wherefrom.core.expression import Scale
from wherefrom.core.numbers import is_gap, is_number
from wherefrom.core.run import note, note_left_out
from wherefrom.core.samples import name_key, name_words
from wherefrom.core.types import Flags
from wherefrom.formats.tables.columns import are_row_numbers, looks_numeric, parse_numbers
from wherefrom.formats.tables.table import source_of, with_rows

# Columns that describe a gene even where they hold numbers.
_DESCRIPTIVE = re.compile(
    r"(gene|tx|transcript|effective|eff)?(length|start|end|strand|name|symbol|description|identifier|id)"
    r"|chr|chrom|chromosome(name)?|seqnames?|width|(entrez|ncbi)(gene)?(id)?|(start|end)position"
)
_ID_HEADING = re.compile(
    r"((gene|probe ?set|probe|transcript|feature|locus|sample|mouse|animal|patient|donor|subject)s? ?)?"
    r"(ids?|names?|symbol|identifier)?|.*\b(ids?|entrez\w*|ncbi)\b.*"
)


@dataclass(frozen=True)
class Matrix:
    """Numbers as a file holds them: ids may repeat, and the table may be turned either way."""

    values: pd.DataFrame
    source: str
    annotation: pd.DataFrame  # text columns, row for row with `values`
    scale: Scale | None = None  # where the format says
    is_tpm: bool = False
    sample_info: pd.DataFrame = field(default_factory=pd.DataFrame)
    description: str = ""  # what the file says of its values, in a title or the like


def heads_ids(heading: object) -> bool:
    """Whether a heading is one that ids go by, or empty. `Gene001` is an id itself."""
    return not re.search(r"\d", str(heading)) and bool(_ID_HEADING.fullmatch(name_words(heading or "")))


def as_matrix(table: pd.DataFrame) -> Matrix:
    """Split a `read_table` result into ids, descriptions, numbers, and rows of words that describe the columns."""
    source, table = source_of(table), _ids_first(with_rows(table))
    numeric = np.zeros(table.shape[1], dtype=bool)
    for position, (name, dtype) in enumerate(table.dtypes.items()):
        if position and name and not _DESCRIPTIVE.fullmatch(name_key(name)):
            numeric[position] = dtype.kind in "fiu" or looks_numeric(table.iloc[:, position])
    if not numeric.any():
        raise InputError(f"{source} has no named column of numbers beside its first column.")
    note_left_out((table.columns[1:] == "").sum(), "column", f"of {source} with no name")
    table, notes = split_notes(table, numeric)
    ids = table.iloc[:, 0]
    # A gap among ids that are numbers makes floats of them all.
    ids = ids.map("{:.15g}".format).replace("nan", "") if ids.dtype.kind == "f" else ids.astype(str)
    ids = pd.Index(ids.tolist(), dtype=object, name=table.columns[0])
    values = pd.DataFrame(parse_numbers(table.loc[:, numeric]), ids, table.columns[numeric], copy=False)
    annotation = table.loc[:, ~numeric].iloc[:, 1:].set_axis(ids)
    annotation = annotation.loc[:, ~annotation.columns.duplicated() & (annotation.columns != "")]
    facts = pd.DataFrame()
    if notes is not None:
        facts = notes.loc[:, numeric].set_axis([name or "title" for name in notes.iloc[:, 0]]).fillna("").astype(str)
        facts = facts[(facts != "").all(axis=1).to_numpy() & ~facts.index.duplicated()]
    description = f"{table.attrs.get('titles', '')}\n{table.columns[0]}"
    return Matrix(values, source, annotation, sample_info=facts.T, description=description)


def _ids_first(table: pd.DataFrame) -> pd.DataFrame:
    """Where a table opens with row numbers or with a column of values, its ids are in the first column of text."""
    first = table.iloc[:, 0]
    counts_rows = name_key(first.name) == "id" and first.iloc[-1] in (str(len(first)), str(len(first) - 1))
    numbered = table.shape[1] > 2 and (are_row_numbers(first) or (counts_rows and first.iloc[0] in ("0", "1")))
    if not numbered and (heads_ids(first.name) or not looks_numeric(first.astype(str))):
        return table
    for position in range(1, table.shape[1]):
        cells = table.iloc[:, position]
        if (cells.name and heads_ids(cells.name)) or not looks_numeric(cells):
            # R also writes Entrez ids with no heading, and symbols may be missing beside them. No table has 10^6 rows.
            are_entrez = numbered and not first.name and first.astype(str).str.fullmatch(r"\d{7,}").any()
            if are_entrez or cells.nunique() < len(cells) / 2:
                return table
            order = [position, *(other for other in range(numbered, table.shape[1]) if other != position)]
            return table.iloc[:, order]
    return table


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
