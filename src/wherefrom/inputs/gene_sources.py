"""Genes as callers give them: a file, a table, another command's result, or any of Python's collections."""

import os
from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any, TypeAlias

import pandas as pd

from wherefrom.core.findings import Findings
from wherefrom.core.options import as_list
from wherefrom.formats.genes.id_tables import read_id_table
from wherefrom.formats.tables.table import TableSource

GeneSource: TypeAlias = TableSource | Findings | pd.Series | Mapping[str, Iterable[str] | float] | Iterable[str]
# A series of text with this many genes to each value names their groups, and is not a column of ids.
_GENES_PER_GROUP = 5


def id_table(genes: GeneSource) -> pd.DataFrame:
    """A table whose first column holds the ids. A result goes through `find_upstream` instead."""
    return read_id_table(genes if isinstance(genes, str | os.PathLike | pd.DataFrame) else _frame(genes))


def _frame(genes: Any) -> pd.DataFrame:
    if isinstance(genes, Mapping):
        if all(isinstance(value, Real) for value in genes.values()):
            return pd.DataFrame({"gene": list(genes), "score": list(genes.values())})
        lists = [_frame(members).assign(list=name) for name, members in genes.items()]
        return pd.concat([table for table in lists if len(table)] or lists, ignore_index=True)
    if isinstance(genes, pd.Series) and (column := _meaning_of_values(genes)):
        return pd.DataFrame({"gene": genes.index, column: genes.to_numpy()})
    return pd.DataFrame({"gene": sorted(genes) if isinstance(genes, set | frozenset) else as_list(genes)}, dtype=object)


def _meaning_of_values(series: pd.Series) -> str | None:
    """What a series says of the genes in its index; None if its values are the genes."""
    by_row_number = series.index.dtype.kind in "iu" and series.index.name is None
    if series.dtype.kind == "b":
        return "called"
    if series.dtype.kind in "fiu":
        # Whole numbers beside a table's row numbers are Entrez ids, which those row numbers would pass for too.
        return None if by_row_number and (series.dropna() % 1 == 0).all() else str(series.name or "score")
    named = series[series.astype(str) != ""].dropna()
    return "list" if not by_row_number and 0 < _GENES_PER_GROUP * named.nunique() <= len(named) else None
