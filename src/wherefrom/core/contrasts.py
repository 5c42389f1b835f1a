"""What a comparison of whole tissue shares with one of its populations: the thresholds, and a contrast's two sides."""

from dataclasses import dataclass

import pandas as pd

from wherefrom.core.types import Floats, Integers


@dataclass(frozen=True)
class Thresholds:
    fdr: float = 0.05
    min_fold: float = 1
    min_intensity: float = 0  # on the linear scale

    def __str__(self) -> str:
        rules = [f"q ≤ {self.fdr:g}"]
        rules += [f"fold change ≥ {self.min_fold:g}"] if self.min_fold > 1 else []
        rules += [f"intensity ≥ {self.min_intensity:g}"] if self.min_intensity else []
        return ", ".join(rules)


@dataclass(frozen=True)
class Sides:
    name: str
    test: str  # the hypothesis that it is, or is a part of
    tests: pd.DataFrame  # of that hypothesis, in the whole tissue
    position: pd.Series  # by sample: 0 on the reference side and 1 on the other, or a number in the contrast's units
    labels: pd.Series  # by sample: its level, or for a number whether it is above the median
    covariates: Floats  # samples × columns: the rest of the design
    subjects: Integers | None
