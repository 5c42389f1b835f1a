"""The gene lists in the result or output folder of `assign`, `cycle`, `cluster` or `compare`."""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from wherefrom.core.errors import InputError, OptionError, listing
from wherefrom.core.findings import Outputs, find_outputs
from wherefrom.core.samples import natural_order
from wherefrom.formats.genes.gene_lists import list_labels
from wherefrom.formats.tables.table import read_table

_LIST_TABLES = {"assign": "calls", "cycle": "genes", "cluster": "clusters", "compare": "differential"}
_TESTED_TABLES = _LIST_TABLES | {"assign": "genes", "cluster": "background"}
_FURTHER_TABLES = {"cycle": ("rhythms", "differences"), "compare": ("within",)}
_PEAK_BINS = 6
_NOT_ONE_POPULATION = {"all": "all populations", "unclear": "population unclear"}
_NUMBERS = ["p", "q", "t", "probability", "peak", "log2_fold"]
Lists = dict[str, pd.Series]


@dataclass(frozen=True)
class Upstream:
    made: Outputs
    only: str | None  # the one further table that was asked for

    def calls(self) -> pd.DataFrame:
        """The table that the lists come from, with the ids first. It may have a column named called."""
        return self._read(self.only or _LIST_TABLES[self.made.command])

    def tested(self) -> pd.DataFrame:
        """A row for every gene that the command tested, with its id first."""
        return self._read(_TESTED_TABLES[self.made.command])

    def lists(self, ranked: bool) -> Lists:
        """Each list that has genes. A gene's value is its place: smaller ranks higher."""
        command, tables = self.made.command, self.made.tables
        prefixes = {_LIST_TABLES[command]: ""}
        for number, contrast in enumerate(self.made.facts.get("contrasts", ()), 1):
            prefixes |= {name: f"{contrast}: " for name in tables if name.startswith(f"contrast{number}_")}
        prefixes |= {name: "" for name in _FURTHER_TABLES.get(command, ()) if name in tables}
        lists: Lists = {}
        for name, prefix in ({self.only: ""} if self.only else prefixes).items():
            try:
                lists |= {prefix + label: order for label, order in self._lists_in(name, ranked).items() if len(order)}
            except KeyError as error:
                raise InputError(f"The {name} table of `{command}` has lost its column {error}.") from error
        if "rhythmic" in lists:  # with one condition these are the same genes
            lists.pop("cycling", None)
        if not lists:
            hint = " --ranked uses all of them in order, with no cut-off." * (command in ("cycle", "compare"))
            raise InputError(f"`{command}` called no genes, so there is no list to explain.{hint}")
        return lists

    def _lists_in(self, name: str, ranked: bool) -> Lists:
        table = self._read(name)
        table.index = pd.Index(table.get("gene", table.iloc[:, 0]).tolist())
        if name == "calls":
            places = pd.Series(np.arange(len(table), dtype=float), table.index)
            return dict(list(places.groupby(list_labels(table.reset_index(drop=True)).to_numpy(), sort=False)))
        table = table.assign(**table.filter(_NUMBERS).apply(pd.to_numeric, errors="coerce"))
        if name == "clusters":
            labels = natural_order(table["cluster"])
            return {f"cluster {label}": -table["probability"][table["cluster"] == label] for label in labels}
        table["called"] = table["called"].str.upper() == "TRUE"
        if name == "rhythms":
            return _by_peak(table, float(self.made.facts["cycle_length"]), ranked)
        chosen = table["called"] | ranked
        if name == "within":
            return _by_population(table, ranked)
        if self.made.command == "cycle" or "largest_log2_fold" in table:  # an F test has no direction
            label = {"genes": "cycling", "differences": "differs between conditions"}.get(name, "differential")
            return {label: table["p"][chosen].dropna()}
        t = table["t"][chosen].dropna()
        return {"up": -t[ranked | (t > 0)], "down": t[ranked | (t < 0)]}

    def _read(self, name: str) -> pd.DataFrame:
        return read_table(self.made.table(name), name=f"the {name} table of `{self.made.command}`")


def find_upstream(genes: object, rank_by: str | None = None) -> Upstream | None:
    """A result, an output folder, or a table of calls in one. Anything else is a plain list, and gives None."""
    made, only = find_outputs(genes), None
    if made is None and isinstance(genes, str | os.PathLike):
        path = Path(genes)
        if path.is_dir():
            raise InputError(f"{path} is a folder with no run.json. Give a gene list, or a command's output folder.")
        made = None if rank_by or path.suffix != ".tsv" else find_outputs(path.parent)
        if made and path.stem in _FURTHER_TABLES.get(made.command, ()):
            only = path.stem
        elif made and path.stem != _LIST_TABLES.get(made.command):
            return None
    if made and made.command not in _LIST_TABLES:
        raise InputError(f"The result of `{made.command}` holds no gene lists. Give that of {listing(_LIST_TABLES)}.")
    if made and rank_by:
        raise OptionError("--rank-by needs a table, not a whole result. Give one of its tables.")
    return Upstream(made, only) if made else None


def _parts(table: pd.DataFrame, column: str) -> dict[str, pd.DataFrame]:
    """The rows of each condition or contrast, by what the names of its lists start with."""
    if column not in table or table[column].nunique() < 2:
        return {"": table}
    return {f"{name}: ": rows for name, rows in table.groupby(column, sort=False)}


def _by_peak(table: pd.DataFrame, length: float, ranked: bool) -> Lists:
    """Each condition's rhythmic genes, those of them that peak in each sixth of the cycle, and the changed rhythms."""
    lists, width = {}, length / _PEAK_BINS
    for prefix, rows in _parts(table, "condition").items():
        lists[f"{prefix}rhythmic"] = rows["p"][rows["called"] | ranked].dropna()
        for at in range(_PEAK_BINS):
            peaking = rows["called"] & (rows["peak"] // width % _PEAK_BINS == at)
            lists[f"{prefix}peak {at * width:.3g} to {(at + 1) * width:.3g}"] = rows["p"][peaking]
        for change in ("gained", "lost", "shifted") if "change" in rows else ():
            lists[f"{prefix}rhythm {change}"] = pd.Series(0.0, rows.index[rows["change"] == change])
    return lists


def _by_population(table: pd.DataFrame, ranked: bool) -> Lists:
    """The genes that go up, and down, within each population."""
    lists = {}
    for prefix, part in _parts(table, "contrast").items():
        for population, rows in part.groupby("population", sort=False):
            fold, p = rows["log2_fold"], rows["p" if "p" in rows else "q"]
            known = (rows["called"] | ranked) & (fold + p).notna()
            for side, agrees in (("up", fold > 0), ("down", fold < 0)):
                # A ranking ends with the genes that most surely go the other way.
                order = p.where(agrees, 2 - p)[known & (agrees | ranked)]
                lists[f"{prefix}{_NOT_ONE_POPULATION.get(population, population)}: {side}"] = order
    return lists
