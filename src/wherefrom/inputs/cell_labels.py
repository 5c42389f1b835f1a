"""Which population each cell or sorted sample of a reference belongs to."""

import os
import re
from functools import cached_property
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from wherefrom.core.errors import InputError, counted, listing
from wherefrom.core.run import note
from wherefrom.core.samples import match_names, name_key, one_spelling, resolve_names
from wherefrom.formats.tables.single_cells import Atlas
from wherefrom.formats.tables.table import MISSING, TableSource, read_table, source_of
from wherefrom.formats.tables.workbooks import split_workbook

Labels: TypeAlias = TableSource | pd.Series  # or the name of a column that the reference itself holds
_HEADINGS = ("population", "celltype", "celltypes", "annotation", "label", "labels", "type", "cellontologyclass")
_NO_POPULATION = re.compile(r"doublets?|multiplets?|unknown|unassigned|unlabell?ed|lowquality")


class CellLabels:
    """From a table of their own, or from a column of the reference, such as one of an h5ad file's `obs`."""

    def __init__(self, labels: Labels | None, column: str | None) -> None:
        names_column = isinstance(labels, str | os.PathLike) and not (Path(labels).exists() or split_workbook(labels))
        self._source = None if names_column else labels
        self._column = str(labels) if names_column else column
        self._may_be_file = names_column

    @cached_property
    def _table(self) -> pd.DataFrame:
        source = self._source
        if isinstance(source, pd.Series):
            source = source.rename("population").rename_axis("cell").reset_index()
        return read_table(source, name="the table of labels")

    def lists_more_of(self, names: pd.Index, *, than: pd.Index) -> bool:
        """Whether a table's rows, and not its columns, are what is labelled."""
        return self._source is not None and self._best_column(names)[1] > self._best_column(than)[1]

    def of(self, atlas: Atlas) -> pd.Series:
        """A label for each cell, in order; "" for one that is not to be used."""
        described, source = (atlas.cells, atlas.source) if self._source is None else self._matched(atlas)
        labels = described[self._label_column(described, source)].astype(str).str.strip().reset_index(drop=True)
        vague = [label for label in labels.unique() if _NO_POPULATION.fullmatch(name_key(label))]
        if (unused := labels.isin([*MISSING, *vague, ""])).any():
            also = f", or with the label {listing(vague)}" if vague else ""
            note(f"Left out {int(unused.sum()):,} of the {len(labels):,} cells or samples, with no label{also}.")
        labels = labels.mask(unused, "")
        return labels.map(one_spelling(labels.value_counts().index.to_series()))  # the commonest spelling wins

    def _best_column(self, names: pd.Index) -> tuple[int, int]:
        exact = [int(names.isin(cells).sum()) for _, cells in self._table.items()]
        return exact.index(max(exact)), max(exact)

    def _matched(self, atlas: Atlas) -> tuple[pd.DataFrame, str]:
        names, source = atlas.cells.index, source_of(self._table)
        if self._table.ne("").any().sum() < 2:
            raise InputError(f"{source} needs two columns: the name of each cell or sample, and its population.")
        position, table = self._best_column(names)[0], self._table
        if table.columns[position] in names:  # the table has no header
            table = pd.DataFrame([table.columns, *table.to_numpy()]).rename(columns=lambda at: f"column {at + 1}")
        table = table.drop_duplicates()
        ids = table.iloc[:, position]
        if (repeated := ids.duplicated() & (ids != "")).any():
            raise InputError(f"{source} lists {listing(ids[repeated].unique(), 3)} more than once.")
        pairs = match_names(names, ids)
        if len(pairs) < len(names) / 2:
            # Seurat and Scanpy may drop the -1 that ends a 10x barcode.
            stems = {name.removesuffix("-1"): name for name in ids}
            pairs = {name: stems[stem] for name in names if (stem := name.removesuffix("-1")) in stems} | pairs
        if not pairs:
            raise InputError(
                f"The labels match no cell or sample. {source} lists {listing(ids, 3)}, but {atlas.source} has "
                f"{listing(names, 3)}."
            )
        if absent := len(ids) - len(set(pairs.values())):
            note(f"{counted(absent, 'row')} of {source} named nothing in {atlas.source}.")
        others = table.iloc[:, [at for at in range(table.shape[1]) if at != position]].set_axis(ids)[ids.ne("").values]
        return others.reindex([pairs.get(name) for name in names], fill_value=""), source

    def _label_column(self, described: pd.DataFrame, source: str) -> str:
        columns = [name for name in described.columns.unique() if name]
        if self._may_be_file and not match_names([str(self._column)], columns):
            choices = f" Its columns are {listing(columns, 12)}." if columns else ""
            raise InputError(f"{self._column} is not a file, nor a column of {source}.{choices}")
        if self._column is not None:
            return resolve_names([self._column], columns, f"column of {source}")[0]
        if not columns:
            raise InputError(
                f"{source} holds {len(described):,} cells or samples. Give --labels a table of their populations."
            )
        headed = [name for heading in _HEADINGS for name in columns if name_key(name) == heading]
        if not headed and (len(columns) > 1 or self._source is None):
            raise InputError(
                f"Say which column of {source} holds the populations, with --label-column. "
                f"It has {listing(columns, 12)}."
            )
        if len(columns) > 1:
            note(f"Took the populations from the column {headed[0]} of {source} (--label-column overrides this).")
        return str((headed or columns)[0])
