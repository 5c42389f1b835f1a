"""A simulated single-cell atlas of a simulated tissue, as another lab would measure it."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from wherefrom.core.tsv import write_tsv
from wherefrom.simulate.testis import TestisStudy


@dataclass(frozen=True)
class SimulatedAtlas:
    counts: pd.DataFrame  # UMIs, genes × cells
    labels: pd.Series  # each cell's population

    def write(self, folder: Path) -> tuple[Path, Path]:
        """Write the counts and the labels, and return their paths."""
        paths = folder / "atlas.tsv", folder / "atlas_labels.tsv"
        folder.mkdir(parents=True, exist_ok=True)
        write_tsv(self.counts, paths[0])
        write_tsv(self.labels.to_frame(), paths[1])
        return paths


def simulate_atlas(
    study: TestisStudy, *, cells: int = 60, measured: float = 1.0, bias: float = 0.8, seed: int = 0
) -> SimulatedAtlas:
    """Draw single cells from the study's populations, on a platform that favours some genes.

    Args:
        study: The tissue.
        cells: How many of each population.
        measured: The part of the genes that the atlas holds.
        bias: The standard deviation of the natural log of a gene's capture, against the bulk's.
        seed: Fixes every random choice.

    Returns:
        The counts and the labels. Each population also differs a little from its kind in the study.

    Example:
        >>> from wherefrom.simulate.atlas import simulate_atlas
        >>> from wherefrom.simulate.testis import simulate_testis
        >>> simulate_atlas(simulate_testis(genes=500), cells=10).counts.shape
        (500, 60)
    """
    rng = np.random.default_rng([seed, 1])
    levels = np.exp2(study.pure).mul(study.baseline, axis=0)
    levels = levels[rng.random(len(levels)) < measured]
    levels *= rng.lognormal(0, bias, (len(levels), 1)) * rng.lognormal(0, bias / 5, levels.shape)
    names = pd.Index([f"cell{number + 1}" for number in range(cells * levels.shape[1])], name="cell")
    labels = pd.Series(levels.columns.repeat(cells), names, name="population")
    expected = (levels / levels.mean())[labels].to_numpy() * rng.lognormal(0, 0.3, len(names))
    counts = rng.poisson(expected * rng.gamma(4, 1 / 4, expected.shape))
    return SimulatedAtlas(pd.DataFrame(counts, levels.index, list(names)), labels)
