"""Gene lists as callers give them: a file, a table, another command's result, or any of Python's collections."""

import os
from collections.abc import Iterable, Mapping
from numbers import Real
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from wherefrom.core.errors import InputError, OptionError, counted
from wherefrom.core.findings import Findings
from wherefrom.core.options import as_list
from wherefrom.core.run import note
from wherefrom.enrichment.lists import GeneLists
from wherefrom.enrichment.species import find_species
from wherefrom.formats.affymetrix.probeset_annotation import read_chip_table
from wherefrom.formats.files import plain_name
from wherefrom.formats.genes.gene_lists import called_rows, lists_in
from wherefrom.formats.genes.gmt import read_gmt
from wherefrom.formats.genes.id_tables import holds_ids, read_id_table
from wherefrom.formats.tables.columns import looks_numeric
from wherefrom.formats.tables.gene_ids import joined_symbols
from wherefrom.formats.tables.table import TableSource, source_of
from wherefrom.inputs.upstream_lists import find_upstream

GeneSource: TypeAlias = TableSource | Findings | pd.Series | Mapping[str, Iterable[str] | float] | Iterable[str]
# A series of text with this many genes to each value names their groups, and is not a column of ids.
_GENES_PER_GROUP = 5


def load_lists(
    genes: GeneSource,
    ranked: bool = False,
    rank_by: str | None = None,
    top: int | None = None,
    background: GeneSource | None = None,
    mapping: TableSource | None = None,
    species: str | None = None,
) -> GeneLists:
    species = find_species(species).name if species else None
    suffix = Path(plain_name(genes)).suffix.lower() if isinstance(genes, str | os.PathLike) else ""
    if suffix == ".rnk" and not (ranked or rank_by):
        note(f"Took {genes} to be a ranked list, from its name.")
    ranked = ranked or bool(rank_by) or suffix == ".rnk"
    if top is not None and not ranked:
        raise OptionError("--top needs a ranked list.")
    if suffix == ".gmt" and ranked:
        raise OptionError("The lists in a GMT file have no order. Leave out --ranked.")
    tested = None
    if upstream := find_upstream(genes, rank_by):
        lists, table = upstream.lists(ranked), upstream.tested()
        tested, taken = table.iloc[:, 0].tolist(), counted(len(lists), "list")
        note(f"Took {taken} from `{upstream.made.command}`, against the {len(tested):,} genes it tested.")
    else:
        table = _gmt_table(str(genes)) if suffix == ".gmt" else id_table(genes)
        called = None if ranked else called_rows(table)
        if called is not None:
            tested = table.iloc[:, 0].tolist()
            note(f"Took the {called.sum():,} called genes of {source_of(table)}, out of {len(table):,}.")
        lists = lists_in(table if called is None else table[called], ranked=ranked, rank_by=rank_by)
        if not any(map(len, lists.values())):
            raise InputError(f"{source_of(table)} holds no genes that can be used.")
    tables = id_columns(table)
    if background is not None:
        table = earlier.tested() if (earlier := find_upstream(background)) else id_table(background)
        tested, tables = table.iloc[:, 0].unique().tolist(), id_columns(table) + tables
    if mapping is not None:
        tables.insert(0, mapping_table(read_chip_table(mapping, "the mapping table")))
    return GeneLists(lists, tested, ranked, tables, species)


def _gmt_table(path: str) -> pd.DataFrame:
    sets = read_gmt(path)
    genes = np.array(sets.catalogue.genes, dtype=object)[sets.gene_rows]
    return read_id_table(pd.DataFrame({"gene": genes, "list": sets.terms["term"].to_numpy()[sets.term_rows]}))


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


def mapping_table(table: pd.DataFrame) -> pd.DataFrame:
    """With its header as a row too, since a two-column table often has none."""
    names = [f"{name} ({at + 1})" if name in table.columns[:at] else name for at, name in enumerate(table.columns)]
    mapping = pd.DataFrame(np.vstack([table.columns.to_numpy(), table.to_numpy()]), columns=names, dtype=object)
    mapping.attrs["source"] = source_of(table)
    return mapping


def id_columns(table: pd.DataFrame) -> list[pd.DataFrame]:
    """A table of genes maps its own ids if it has others beside them, such as symbols."""
    if symbols := joined_symbols(table.iloc[:, 0]):
        accessions = [gene.partition("|")[0] for gene in table.iloc[:, 0]]
        table = table.assign(**{"id before the bar": accessions, "joined symbol": symbols})
    varied = [
        at
        for at, (name, cells) in enumerate(table.items())
        if at and (not looks_numeric(cells) or holds_ids(name, cells)) and cells.nunique() > len(table) / 10
    ]
    return [mapping_table(table.iloc[:, [0, *varied]])] if varied else []
