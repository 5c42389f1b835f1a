"""From tests to calls: the false discovery rate, and the fold-change and intensity filters of Becker et al. 2017."""

from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from wherefrom.core.errors import OptionError
from wherefrom.core.types import Flags, Floats
from wherefrom.stats.linear import gene_blocks


@dataclass(frozen=True)
class Thresholds:
    fdr: float = 0.05
    min_fold: float = 1
    min_intensity: float = 0  # on the linear scale

    def __post_init__(self) -> None:
        if not 0 < self.fdr < 1:
            raise OptionError("--fdr must lie between 0 and 1, such as 0.05.")
        if not self.min_fold >= 1:
            raise OptionError("--min-fold is a ratio in either direction, not a logarithm: give 1 or more, such as 2.")
        if not self.min_intensity >= 0:
            raise OptionError("--min-intensity is on the linear scale, so it cannot be negative.")

    def __str__(self) -> str:
        rules = [f"q ≤ {self.fdr:g}"]
        rules += [f"fold change ≥ {self.min_fold:g}"] if self.min_fold > 1 else []
        rules += [f"intensity ≥ {self.min_intensity:g}"] if self.min_intensity else []
        return ", ".join(rules)


def fold_column(table: Container[str]) -> str:
    """An F test has no one fold change, so its largest stands in."""
    return "log2_fold" if "log2_fold" in table else "largest_log2_fold"


def brightest_median(values: Floats, groups: Iterable[Flags]) -> Floats:
    """The median of each group's replicates, in the group where it is highest: a gene may be off in the others."""
    brightest = np.full(len(values), np.nan)
    for samples in filter(len, map(np.flatnonzero, groups)):
        for rows in gene_blocks(values):
            ordered = values[rows][:, samples].copy(order="C")
            ordered.sort()  # gaps sort last
            median = (ordered[:, (len(samples) - 1) // 2] + ordered[:, len(samples) // 2]) / 2
            gappy = np.flatnonzero(np.isnan(ordered[:, -1]))
            present = np.isfinite(ordered[gappy]).sum(axis=1)
            median[gappy] = (ordered[gappy, (present - 1) // 2] + ordered[gappy, present // 2]) / 2
            brightest[rows] = np.fmax(brightest[rows], median)
    return brightest


def with_calls(tests: Mapping[str, Floats], genes: pd.Index, thresholds: Thresholds) -> pd.DataFrame:
    """The genes that could be tested, most significant first. `tests` has an `intensity` column in log2."""
    called = (tests["q"] <= thresholds.fdr) & (np.abs(tests[fold_column(tests)]) >= np.log2(thresholds.min_fold))
    if thresholds.min_intensity:
        called &= tests["intensity"] >= np.log2(thresholds.min_intensity)
    order = np.argsort(p := tests["p"])
    if (np.diff(p[order]) == 0).any():
        order = np.lexsort([-np.abs(tests["t" if "t" in tests else "f"]), p])
    order = order[: np.count_nonzero(~np.isnan(p))]
    table = pd.DataFrame({name: column[order] for name, column in tests.items()}, genes[order], copy=False)
    table.insert(table.columns.get_loc("q") + 1, "called", called[order])
    return table
