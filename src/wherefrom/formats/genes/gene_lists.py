"""Gene lists: plain, ranked, or several in one table."""

import itertools
import re

import numpy as np
import pandas as pd

from wherefrom.core.errors import InputError, counted, listing
from wherefrom.core.run import note
from wherefrom.core.samples import name_key, natural_order, one_spelling, resolve_names
from wherefrom.core.types import Flags, Floats
from wherefrom.formats.tables.numbers import looks_numeric, parse_numbers
from wherefrom.formats.tables.table import MISSING, TableSource, find_column, read_table, source_of

MOST_LISTS = 2000
# For every table of genes: lists, mappings, features, targets and motifs' factors.
_YES, _NO = ["TRUE", "YES", "1"], ["FALSE", "NO", "0"]
_ID_HEADER = re.compile(
    r"(ensembl|ens|entrez|ncbi|hgnc|mgi|external|official|feature)?(genes?|probes?|probesets?|transcripts?)?"
    r"(stable)?(ids?|symbols?|names?|identifiers?|list)?|x|v1"
)
_P_VALUE = re.compile(r"(adj|adjusted)?[pq](val|value)?(adj|adjust)?s?|fdr")
_SMALL_IS_BEST = re.compile(rf"{_P_VALUE.pattern}|rank|order")
_LIST_COLUMNS = ("list", "population", "cluster", "module")


def read_id_table(source: TableSource) -> pd.DataFrame:
    """A table whose first column is its gene ids. It may have no header, or be one line of ids."""
    table = read_table(source, name="the gene list")
    name, first_row = source_of(table), [str(cell) for cell in table.columns]
    named = [position for position, cell in enumerate(first_row) if cell and _ID_HEADER.fullmatch(name_key(cell))]
    if not isinstance(source, pd.DataFrame) and not named and first_row[0]:
        if table.empty and not any(looks_numeric(pd.Series([cell])) for cell in first_row[1:]):
            table = pd.DataFrame({"gene": first_row})
        elif len(first_row) == 1 or any(looks_numeric(pd.Series([cell])) for cell in first_row[1:] if cell):
            table = read_table(source, header=False).rename(columns=lambda position: f"column {position + 1}")
        elif _has_a_list_in_each_column(table):
            if "" in first_row:
                raise InputError(
                    f"{name} seems to have a list in each column, but its first row does not name them all."
                )
            table = table.melt(var_name="list", value_name="gene")[["gene", "list"]]
        else:
            note(f"Took the gene ids of {name} from its first column, under '{first_row[0]}', and no other.")
    # R's write.csv puts row numbers first, and row names in the same place.
    if named and (first_row[0] or looks_numeric(table.iloc[:, 0])):
        table = table.iloc[:, [named[0], *(at for at, cell in enumerate(first_row) if cell and at != named[0])]]
    ids = table.iloc[:, 0]
    keep = ~(ids.isin(MISSING) | ids.str.startswith("#")).to_numpy(dtype=bool)
    if table.shape[1] == 1 and (headings := _heading_rows(ids.tolist())):
        keep[:headings] = False
        note(f"Took {listing(ids.iloc[:headings], 3)} to be the heading of {name}.")
    if not keep.any():
        raise InputError(f"{name} holds no gene ids.")
    table = table[keep]
    table.attrs["source"] = name
    return table


def _has_a_list_in_each_column(table: pd.DataFrame) -> bool:
    """Lists side by side are of unequal length, and hold neither numbers nor repeats."""
    filled = ~table.isin(MISSING).to_numpy()
    if filled.all() or (filled[1:] & ~filled[:-1]).any() or table.columns.has_duplicates:
        return False
    columns = (cells[~cells.isin(MISSING)] for _, cells in table.items())
    return all(len(cells) and cells.nunique() > 0.9 * len(cells) and not looks_numeric(cells) for cells in columns)


def _heading_rows(cells: list[str]) -> int:
    """In one column, a title and a header look like any other row, except that no gene is called so."""
    for row, cell in enumerate(cells):
        is_header = len(cell) > 1 and _ID_HEADER.fullmatch(name_key(cell))
        if not (is_header or re.search(r"\w [A-Za-z]", cell)):
            return row
    return 0 if len(cells) > 2 else len(cells)


def called_rows(table: pd.DataFrame) -> Flags | None:
    """In a table of all tested genes with a column of calls, the rows that were called."""
    column = find_column(table.iloc[:, 1:], "called")
    if column is None:
        return None
    cells = table[column].str.upper()
    return cells.isin(_YES).to_numpy(dtype=bool) if cells.isin(_NO).any() else None


def list_labels(table: pd.DataFrame) -> pd.Series:
    """Each row's list. Genes that go against a population, or the other way in a comparison, are a list apart."""
    split, direction = find_column(table.iloc[:, 1:], *_LIST_COLUMNS), find_column(table.iloc[:, 1:], "direction")
    labels = one_spelling(table[split]) if split else pd.Series("genes", table.index)
    ways = table[direction].str.lower() if direction else pd.Series("", table.index)
    if ways.isin(["concordant", "negative"]).any():
        return labels.where(ways != "negative", "anti-" + labels)
    if ways.isin(["up", "down"]).any():
        return labels + ": " + ways if split else ways
    return labels


def lists_in(table: pd.DataFrame, *, ranked: bool, rank_by: str | None) -> dict[str, pd.Series]:
    """The table's lists by name. Each value is a gene's place: smaller ranks higher."""
    name = source_of(table)
    split = find_column(table.iloc[:, 1:], *_LIST_COLUMNS)
    others = table.iloc[:, 1:].drop(columns=[split] if split else [])
    scores = others.loc[:, [looks_numeric(column) and not column.isin(MISSING).all() for _, column in others.items()]]
    if scores.shape[1] and not ranked:
        _refuse_unfiltered(scores, name)
        note(f"Used every row of {name} as a plain list. To order it by {scores.columns[0]}, give --ranked.")
    if rank_by:
        scores = others[resolve_names([rank_by], others.columns, f"column of {name}")]
    scores.attrs["source"] = name
    labels = list_labels(table)
    lists = {}
    names = labels[labels != ""].unique().tolist()
    refuse_too_many_lists(len(names), f"The column {split} of {name} makes")
    if len(names) > 1:
        note(f"Split {name} into {len(names):,} lists: {listing(names)}.")
    rows_of = labels.groupby(labels.to_numpy()).indices
    for label in natural_order(names) if all(map(str.isdigit, names)) else names:
        rows = rows_of[label]
        if ranked and not scores.shape[1]:
            _refuse_alphabetical(table.iloc[rows, 0].tolist(), name)
        order = _order(scores.iloc[rows], chosen=bool(rank_by)) if ranked else np.arange(len(rows), dtype=float)
        lists[label] = pd.Series(order, table.iloc[rows, 0].tolist()).dropna()
    return lists


def refuse_too_many_lists(count: int, subject: str) -> None:
    if count > MOST_LISTS:
        raise InputError(f"{subject} {count:,} lists. The limit is {MOST_LISTS:,}.")


def _refuse_unfiltered(scores: pd.DataFrame, name: str) -> None:
    """A whole table of results, taken as a list, would be rich in whatever the tissue expresses."""
    for column, cells in scores.items():
        if _P_VALUE.fullmatch(name_key(column)) and (parse_numbers(cells.to_frame()) > 0.25).mean() > 0.25:
            raise InputError(
                f"{name} seems to hold every gene tested: many have a large {column}. Give --rank-by {column}, or "
                "keep only the significant rows and give the whole table as --background."
            )


def _refuse_alphabetical(ids: list[str], name: str) -> None:
    """The alphabet puts families of genes side by side, so thousands of terms would look enriched."""
    capitals = [gene.upper() for gene in ids]
    rising = sum(one <= following for one, following in itertools.pairwise(capitals))
    if len(ids) >= 20 and rising >= 0.95 * (len(ids) - 1) and len({gene[0] for gene in capitals}) >= 5:
        raise InputError(f"{name} is in alphabetical order, not ranked. Add a column of scores, or leave out --ranked.")


def _order(scores: pd.DataFrame, *, chosen: bool) -> Floats:
    """A sorted file keeps its order, and its scores only tell the ties. Otherwise the scores rank it."""
    name = source_of(scores)
    if not scores.shape[1]:
        return np.arange(len(scores), dtype=float)
    values = parse_numbers(scores)
    # Each reading gives places, smaller first. The first of a column's readings is the natural one.
    readings = []
    for column, cells in zip(scores.columns, values.T, strict=True):
        own = [
            (f"largest {column}", -cells),
            (f"smallest {column}", cells),
            (f"largest absolute {column}", -abs(cells)),
        ]
        readings += own[1:2] if _SMALL_IS_BEST.fullmatch(name_key(column)) else own
    steps = [np.diff(places[~np.isnan(places)]) for _, places in readings]
    levels = [0 if chosen or (step < 0).any() else int(np.count_nonzero(step)) for step in steps]
    if not any(levels) and scores.shape[1] > 1:
        raise InputError(f"{name} is not sorted. Sort it, or give --rank-by one of {listing(scores.columns, 8)}.")
    first, places = readings[int(np.argmax(levels))]
    note(f"Kept the order of {name}, which has the {first} first." if any(levels) else f"Ranked {name}, {first} first.")
    if missing := int(np.isnan(places).sum()):
        note(f"Left out {counted(missing, 'gene')} of {name} with no score.")
    return np.asarray(places)
