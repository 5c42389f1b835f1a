"""What each sample is made of."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pandas as pd


@dataclass(frozen=True)
class Composition:
    shares: pd.DataFrame  # samples × populations; rows sum to one
    cells: pd.Series | None = None  # cells counted in each sample, where counts were given

    def select(self, samples: Sequence[str]) -> "Composition":
        return Composition(self.shares.loc[samples], None if self.cells is None else self.cells.loc[samples])

    def merged(self, groups: Mapping[str, Sequence[str]]) -> "Composition":
        """Add up each group's populations, under its name and in the place of its first member."""
        names = {member: name for name, members in groups.items() for member in members}
        shares = self.shares.T.groupby(lambda population: names.get(population, population), sort=False).sum().T
        return Composition(shares, self.cells)

    def without(self, populations: Sequence[str]) -> "Composition":
        rest = self.shares.drop(columns=list(populations))
        total = rest.sum(axis=1)
        return Composition(rest.div(total, axis=0), None if self.cells is None else self.cells * total)
