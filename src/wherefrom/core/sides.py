"""One contrast, as the samples on its two sides."""

from dataclasses import dataclass

import pandas as pd

from wherefrom.core.types import Floats, Integers


@dataclass(frozen=True)
class Sides:
    name: str
    test: str  # the hypothesis that it is, or is a part of
    position: pd.Series  # by sample: 0 on the reference side and 1 on the other, or a number in the contrast's units
    labels: pd.Series  # by sample: its level, or for a number whether it is above the median
    covariates: Floats  # samples × columns: the rest of the design
    subjects: Integers | None
