"""Quantile normalisation of arrays that are read one at a time."""

from functools import cached_property

import numpy as np

from wherefrom.arrays.probesets import ProbeMatrix
from wherefrom.core.chips import Layout
from wherefrom.core.types import Floats
from wherefrom.stats.quantiles import Ranked, by_double_rank


class QuantileNormalised:
    """Takes arrays one at a time and keeps their ranks alone; values are looked up once all are in."""

    def __init__(self, layout: Layout, arrays: int) -> None:
        self.ranks = ProbeMatrix(layout, arrays, np.uint32)
        self._total = np.zeros(len(layout.pm))

    def add(self, array: int, ranked: Ranked) -> None:
        self.ranks.write(array, ranked.double_ranks)
        self._total += ranked.ordered

    @cached_property
    def log2_target(self) -> Floats:
        """The normalised value for each double rank."""
        return np.log2(by_double_rank(self._total / self.ranks.arrays))
