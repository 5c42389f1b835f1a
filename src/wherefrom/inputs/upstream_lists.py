"""The gene lists in the result or output folder of `assign`, `cycle`, `cluster` or `compare`."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from wherefrom.core.errors import InputError, OptionError, listing
from wherefrom.core.findings import Findings
from wherefrom.core.output import read_record
from wherefrom.core.samples import natural_order
from wherefrom.core.types import Flags
from wherefrom.formats.genes.gene_lists import list_labels
from wherefrom.formats.tables.table import TableSource, find_column, read_table, require_column

_LIST_TABLES = {"assign": "calls", "cycle": "genes", "cluster": "clusters", "compare": "differential"}
_TESTED_TABLES = _LIST_TABLES | {"assign": "genes", "cluster": "background"}
_FURTHER_TABLES = {"cycle": ("rhythms", "differences"), "compare": ("within",)}
_PEAK_BINS = 6
_NOT_ONE_POPULATION = {"all": "all populations", "unclear": "population unclear"}
_CONTRAST_TABLE = re.compile(r"contrast(\d+)_(.*)")


@dataclass(frozen=True)
class Upstream:
    command: str
    tables: Mapping[str, TableSource]
    facts: Mapping[str, Any] = field(default_factory=dict)  # its options and summary
    only: str | None = None  # the one further table that was asked for

    def calls(self) -> pd.DataFrame:
        """The table that the lists come from, with the ids first. It may have a column named called."""
        return self._read(self.only or _LIST_TABLES[self.command])

    def tested(self) -> pd.DataFrame:
        """A row for every gene that the command tested, with its id first."""
        return self._read(_TESTED_TABLES[self.command])

    def sheet(self) -> pd.DataFrame | None:
        return self._read("samples") if "samples" in self.tables else None

    def lists(self, ranked: bool) -> dict[str, pd.Series]:
        """Each list that has genes. A gene's value is its place: smaller ranks higher."""
        lists = {} if self.only else self._main_lists(ranked)
        further = [name for name in _FURTHER_TABLES.get(self.command, ()) if self.only in (None, name)]
        for name in filter(self.tables.__contains__, further):
            table = self._read(name)
            if name == "rhythms":
                lists |= _by_peak(table, float(self.facts["cycle_length"]), ranked)
                if "rhythmic" in lists:  # with one condition these are the same genes
                    lists.pop("cycling", None)
            elif name == "within":
                lists |= _by_population(table, ranked)
            else:
                lists["differs between conditions"] = _chosen(table, "p", ranked)
        if not any(map(len, lists.values())):
            can_rank = self.command in ("cycle", "compare")
            hint = " --ranked uses all of them in order, with no cut-off." if can_rank else ""
            raise InputError(f"`{self.command}` called no genes, so there is no list to explain.{hint}")
        return {name: order for name, order in lists.items() if len(order)}

    def _main_lists(self, ranked: bool) -> dict[str, pd.Series]:
        table = self.calls()
        if self.command == "assign":
            labels = list_labels(table)
            return _split(pd.Series(np.arange(len(table), dtype=float), _ids(table)), labels, list(labels.unique()))
        if self.command == "cluster":
            labels = "cluster " + table[require_column(table, "cluster")]
            return _split(-_numbers(table, "probability"), labels, natural_order(labels))
        if self.command == "cycle":
            return {"cycling": _chosen(table, "p", ranked)}
        return _differences(table, ranked) | self._contrast_lists(ranked)

    def _contrast_lists(self, ranked: bool) -> dict[str, pd.Series]:
        files = {int(found[1]): found[0] for found in map(_CONTRAST_TABLE.fullmatch, self.tables) if found}
        return {
            f"{contrast}: {side}": order
            for number, contrast in enumerate(self.facts.get("contrasts", ()), 1)
            if number in files
            for side, order in _differences(self._read(files[number]), ranked).items()
        }

    def _read(self, name: str) -> pd.DataFrame:
        if name not in self.tables:
            raise InputError(f"The folder of `{self.command}` has lost its {name}.tsv. Run `{self.command}` again.")
        return read_table(self.tables[name], name=f"the {name} table of `{self.command}`")


def find_upstream(genes: object, rank_by: str | None = None) -> Upstream | None:
    """A result, an output folder, or a table of calls in one. Anything else is a plain list, and gives None."""
    tables: Mapping[str, TableSource]
    only = None
    if isinstance(genes, Findings):
        command, facts, tables = genes.run.command, {**genes.run.options, **genes.summary}, genes.tables()
    elif isinstance(genes, str | os.PathLike):
        path = Path(genes)
        folder = path if path.is_dir() else path.parent
        record = read_record(folder) or {}
        command, facts = record.get("command", ""), record.get("options", {}) | record.get("summary", {})
        only = next((name for name in _FURTHER_TABLES.get(command, ()) if path.name == f"{name}.tsv"), None)
        if not path.is_dir() and (
            rank_by or not (only or (record and path.name == f"{_LIST_TABLES.get(command)}.tsv"))
        ):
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
    return Upstream(command, tables, facts, only)


def _ids(table: pd.DataFrame) -> list[str]:
    return list(table["gene"] if "gene" in table else table.iloc[:, 0])


def _numbers(table: pd.DataFrame, column: str) -> pd.Series:
    values = pd.to_numeric(table[require_column(table, column)], errors="coerce")
    return pd.Series(values.to_numpy(dtype=float), _ids(table))


def _split(order: pd.Series, labels: pd.Series, names: list[str]) -> dict[str, pd.Series]:
    return {name: order[(labels == name).to_numpy(dtype=bool)] for name in names}


def _called(table: pd.DataFrame) -> Flags:
    return np.asarray(table[require_column(table, "called")].str.upper() == "TRUE", dtype=bool)


def _chosen(table: pd.DataFrame, column: str, ranked: bool) -> pd.Series:
    """A column's values for the called genes, or for all genes if they are to be ranked."""
    return _numbers(table, column)[_called(table) | ranked].dropna()


def _parts(table: pd.DataFrame, column: str) -> dict[str, pd.DataFrame]:
    """The rows of each condition or contrast, by what the names of its lists start with."""
    if column not in table or table[column].nunique() < 2:
        return {"": table}
    return {f"{name}: ": rows for name, rows in table.groupby(column, sort=False)}


def _by_peak(table: pd.DataFrame, length: float, ranked: bool) -> dict[str, pd.Series]:
    """Each condition's rhythmic genes, those of them that peak in each sixth of the cycle, and the changed rhythms."""
    lists, width = {}, length / _PEAK_BINS
    for prefix, rows in _parts(table, "condition").items():
        lists[f"{prefix}rhythmic"] = _chosen(rows, "p", ranked)
        called = rows[_called(rows)]
        p, bins = _numbers(called, "p"), _numbers(called, "peak").to_numpy() // width % _PEAK_BINS
        lists |= {f"{prefix}peak {at * width:.3g} to {(at + 1) * width:.3g}": p[bins == at] for at in range(_PEAK_BINS)}
        for change in ("gained", "lost", "shifted") if "change" in rows else ():
            changed = rows[rows["change"] == change]
            lists[f"{prefix}rhythm {change}"] = pd.Series(0.0, _ids(changed))
    return lists


def _by_population(table: pd.DataFrame, ranked: bool) -> dict[str, pd.Series]:
    """The genes that go up, and down, within each population."""
    lists = {}
    for prefix, part in _parts(table, "contrast").items():
        for population, rows in part.groupby(require_column(part, "population"), sort=False):
            fold, p = _numbers(rows, "log2_fold"), _numbers(rows, "p" if "p" in rows else "q")
            known = (_called(rows) | ranked) & (fold + p).notna().to_numpy()
            for side, agrees in (("up", fold.to_numpy() > 0), ("down", fold.to_numpy() < 0)):
                # A ranking ends with the genes that most surely go the other way.
                order = p.where(agrees, 2 - p)[known & (agrees | ranked)]
                lists[f"{prefix}{_NOT_ONE_POPULATION.get(population, population)}: {side}"] = order
    return lists


def _differences(table: pd.DataFrame, ranked: bool) -> dict[str, pd.Series]:
    if find_column(table, "largest_log2_fold"):  # an F test has no direction
        return {"differential": _chosen(table, "p", ranked)}
    t = _chosen(table, "t", ranked)
    return {"up": -t[ranked | (t > 0)], "down": t[ranked | (t < 0)]}
