"""A set's expression over time, against all other genes: Ball et al.'s view of X-linked genes (their Fig. 3)."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from wherefrom.core.types import Flags, Floats

PATTERNS = ("decreasing", "transient", "increasing", "dip", "flat")
SMALLEST_CHANGE = 0.5  # log2


@dataclass(frozen=True)
class Timecourse:
    name: str
    means: pd.DataFrame  # genes × times
    inside: Flags

    def changes(self) -> Floats:
        """Each gene's difference from its own mean at the first time."""
        values = self.means.to_numpy()
        return np.asarray(values - values[:, :1])

    def by_time(self) -> pd.DataFrame:
        changes = self.changes()
        inside, outside = (np.median(changes[rows], axis=0) for rows in (self.inside, ~self.inside))
        columns = {"set_change": inside, "other_change": outside, "difference": inside - outside}
        return pd.DataFrame({"time": self.means.columns, **columns})

    def by_gene(self) -> pd.DataFrame:
        """The set's genes, grouped by pattern and then from the most expressed down."""
        members = self.means[self.inside]
        pattern = classify(members.to_numpy())
        order = np.lexsort((-members.mean(axis=1), pattern))
        table = members.iloc[order].rename_axis("gene")
        table.insert(0, "pattern", np.array(PATTERNS)[pattern[order]], allow_duplicates=True)
        return table


def mean_by_time(values: pd.DataFrame, times: pd.Series) -> pd.DataFrame:
    """Genes × times. `times` is an ordered categorical, by sample."""
    return pd.DataFrame({time: values.loc[:, (times == time).to_numpy()].mean(axis=1) for time in times.cat.categories})


def classify(means: Floats) -> np.ndarray:
    """Each row's place in PATTERNS. A peak or a dip must clear both ends by half of the whole range."""
    first, last, spread = means[:, 0], means[:, -1], np.ptp(means, axis=1)
    peak = means.max(axis=1) - np.maximum(first, last)
    dip = np.minimum(first, last) - means.min(axis=1)
    tests = [spread < SMALLEST_CHANGE, peak > spread / 2, dip > spread / 2, last > first]
    return np.select(tests, [PATTERNS.index(name) for name in ("flat", "transient", "dip", "increasing")], 0)
