"""The gene lists in the result or output folder of `assign`, `cycle`, `cluster` or `compare`."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from wherefrom.core.errors import InputError, OptionError, listing
from wherefrom.core.findings import Findings
from wherefrom.core.output import read_record
from wherefrom.core.samples import natural_order
from wherefrom.formats.genes.gene_lists import list_labels
from wherefrom.formats.tables.table import TableSource, find_column, read_table, require_column

_LIST_TABLES = {"assign": "calls", "cycle": "genes", "cluster": "clusters", "compare": "differential"}
_TESTED_TABLES = _LIST_TABLES | {"assign": "genes", "cluster": "background"}
_CONTRAST_TABLE = re.compile(r"contrast(\d+)_(.*)")


@dataclass(frozen=True)
class Upstream:
    command: str
    tables: Mapping[str, TableSource]
    contrast_names: list[str]

    def calls(self) -> pd.DataFrame:
        """The table that the lists come from, with the ids first. It may have a column named called."""
        return self._read(_LIST_TABLES[self.command])

    def tested(self) -> pd.DataFrame:
        """A row for every gene that the command tested, with its id first."""
        return self._read(_TESTED_TABLES[self.command])

    def sheet(self) -> pd.DataFrame | None:
        return self._read("samples") if "samples" in self.tables else None

    def lists(self, ranked: bool) -> dict[str, pd.Series]:
        """Each list that has genes. A gene's value is its place: smaller ranks higher."""
        table = self.calls()
        if self.command == "assign":
            labels = list_labels(table)
            lists = _split(pd.Series(np.arange(len(table), dtype=float), _ids(table)), labels, list(labels.unique()))
        elif self.command == "cluster":
            labels = "cluster " + table[require_column(table, "cluster")]
            lists = _split(-_numbers(table, "probability"), labels, natural_order(labels))
        elif self.command == "cycle":
            lists = {"cycling": _chosen(table, "p", ranked)}
        else:
            lists = _differences(table, ranked) | self._contrast_lists(ranked)
        if not any(map(len, lists.values())):
            can_rank = self.command in ("cycle", "compare")
            hint = " --ranked uses all of them in order, with no cut-off." if can_rank else ""
            raise InputError(f"`{self.command}` called no genes, so there is no list to explain.{hint}")
        return {name: order for name, order in lists.items() if len(order)}

    def _contrast_lists(self, ranked: bool) -> dict[str, pd.Series]:
        files = {int(found[1]): found[0] for found in map(_CONTRAST_TABLE.fullmatch, self.tables) if found}
        return {
            f"{contrast}: {side}": order
            for number, contrast in enumerate(self.contrast_names, 1)
            if number in files
            for side, order in _differences(self._read(files[number]), ranked).items()
        }

    def _read(self, name: str) -> pd.DataFrame:
        if name not in self.tables:
            raise InputError(f"The folder of `{self.command}` has lost its {name}.tsv. Run `{self.command}` again.")
        return read_table(self.tables[name], name=f"the {name} table of `{self.command}`")


def find_upstream(genes: object, rank_by: str | None = None) -> Upstream | None:
    """A result, an output folder, or the main table in one. Anything else is a plain list, and gives None."""
    tables: Mapping[str, TableSource]
    if isinstance(genes, Findings):
        command, summary, tables = genes.run.command, genes.summary, genes.tables()
    elif isinstance(genes, str | os.PathLike):
        path = Path(genes)
        folder = path if path.is_dir() else path.parent
        record = read_record(folder) or {}
        command, summary = record.get("command", ""), record.get("summary", {})
        if not path.is_dir() and (rank_by or not record or path.name != f"{_LIST_TABLES.get(command)}.tsv"):
            return None
        if not record:
            raise InputError(
                f"{path} is a folder with no run.json. Give a gene list, or a folder that a command wrote."
            )
        tables = {file.stem: file for file in folder.glob("*.tsv")}
    else:
        return None
    if command not in _LIST_TABLES:
        raise InputError(f"The result of `{command}` holds no gene lists. Give that of {listing(_LIST_TABLES)}.")
    if rank_by:
        raise OptionError("--rank-by needs a table, not a whole result. Give one of its tables.")
    return Upstream(command, tables, list(summary.get("contrasts", ())))


def _ids(table: pd.DataFrame) -> list[str]:
    return list(table.iloc[:, 0])


def _numbers(table: pd.DataFrame, column: str) -> pd.Series:
    values = pd.to_numeric(table[require_column(table, column)], errors="coerce")
    return pd.Series(values.to_numpy(dtype=float), _ids(table))


def _split(order: pd.Series, labels: pd.Series, names: list[str]) -> dict[str, pd.Series]:
    return {name: order[(labels == name).to_numpy(dtype=bool)] for name in names}


def _chosen(table: pd.DataFrame, column: str, ranked: bool) -> pd.Series:
    """A column's values for the called genes, or for all genes if they are to be ranked."""
    called = (table[require_column(table, "called")].str.upper() == "TRUE").to_numpy(dtype=bool)
    return _numbers(table, column)[called | ranked].dropna()


def _differences(table: pd.DataFrame, ranked: bool) -> dict[str, pd.Series]:
    if find_column(table, "largest_log2_fold"):  # an F test has no direction
        return {"differential": _chosen(table, "p", ranked)}
    t = _chosen(table, "t", ranked)
    return {"up": -t[ranked | (t > 0)], "down": t[ranked | (t < 0)]}
