"""What each sample is made of, and what each population expresses."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import pandas as pd


@dataclass(frozen=True)
class Composition:
    shares: pd.DataFrame  # samples × populations; rows sum to one over the populations that were measured
    cells: pd.Series | None = None  # cells counted in each sample, where counts were given
    total: pd.Series | None = None  # the fraction of each sample that they make up, where fractions were given
    estimated_from: frozenset[str] | None = None  # the marker genes, where the shares came from expression
    of: str = "cells"  # or "RNA", as shares from expression may be

    def select(self, samples: Sequence[str], *, named: Sequence[str] | None = None) -> "Composition":
        names = pd.Index(samples if named is None else named, name="sample")
        cells, total = (None if part is None else part[samples].set_axis(names) for part in (self.cells, self.total))
        return replace(self, shares=self.shares.loc[samples].set_axis(names), cells=cells, total=total)

    def merged(self, groups: Mapping[str, Sequence[str]]) -> "Composition":
        """Add up each group's populations, under its name and in the place of its first member."""
        names = {member: name for name, members in groups.items() for member in members}
        shares = self.shares.T.groupby(lambda population: names.get(population, population), sort=False).sum().T
        return replace(self, shares=shares)

    def with_remainder(self, name: str) -> "Composition":
        """With the cells that were not measured as one more population."""
        total = 1.0 if self.total is None else self.total.clip(upper=1)
        return replace(self, shares=self.shares.mul(total, axis=0).assign(**{name: 1 - total}), total=None)


@dataclass(frozen=True)
class PopulationReference:
    profiles: pd.DataFrame  # genes × populations: mean linear expression
    errors: pd.DataFrame  # the standard errors of those means; zero where they are not known
    source: str
    annotation: pd.DataFrame  # other names of the genes
    members: pd.Series | None = None  # the cells or samples behind each profile
    rna_content: dict[str, float] | None = None  # RNA per cell, where a counted study gave the profiles
