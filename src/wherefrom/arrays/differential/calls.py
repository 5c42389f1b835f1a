"""From tests to calls: the false discovery rate, and the fold-change and intensity filters of Becker et al. 2017."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from wherefrom.core.errors import OptionError
from wherefrom.core.types import Flags, Floats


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


def fold_column(table: pd.DataFrame) -> str:
    """An F test has no one fold change, so its largest stands in."""
    return "log2_fold" if "log2_fold" in table else "largest_log2_fold"


def brightest_median(values: Floats, groups: Iterable[Flags]) -> Floats:
    """The median of each group's replicates, in the group where it is highest: a gene may be off in the others."""
    medians = []
    for samples in filter(np.any, groups):
        ordered = np.sort(values[:, samples], axis=1)  # gaps sort last
        present = np.isfinite(ordered).sum(axis=1, keepdims=True)
        medians.append(np.take_along_axis(ordered, np.hstack([(present - 1) // 2, present // 2]), axis=1).mean(axis=1))
    return np.asarray(np.fmax.reduce(medians))


def with_calls(tests: pd.DataFrame, thresholds: Thresholds) -> pd.DataFrame:
    """The genes that could be tested, most significant first. `tests` has an `intensity` column in log2."""
    called = (tests["q"] <= thresholds.fdr) & (tests[fold_column(tests)].abs() >= np.log2(thresholds.min_fold))
    if thresholds.min_intensity:
        called &= tests["intensity"] >= np.log2(thresholds.min_intensity)
    table = tests.copy()
    table.insert(table.columns.get_loc("q") + 1, "called", called)
    statistic = table["t" if "t" in table else "f"].abs()
    return table.iloc[np.lexsort([-statistic, table["p"]])].dropna(subset="p")
