"""What each population expresses, from an atlas, sorted samples or a table of profiles."""

from dataclasses import dataclass

import pandas as pd


@dataclass(frozen=True)
class PopulationReference:
    profiles: pd.DataFrame  # genes × populations: mean linear expression
    errors: pd.DataFrame  # the standard errors of those means; zero where they are not known
    source: str
    annotation: pd.DataFrame  # other names of the genes
    members: pd.Series | None = None  # the cells or samples behind each profile
    rna_content: dict[str, float] | None = None  # RNA per cell, where a counted study gave the profiles
