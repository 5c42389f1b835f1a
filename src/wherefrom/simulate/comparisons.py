"""Simulated group comparisons and titrations, with their truth."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from wherefrom.simulate.common import write_files


@dataclass(frozen=True)
class SimulatedStudy:
    expression: pd.DataFrame
    samples: pd.DataFrame
    log2_fold: pd.Series  # the true change of B over A, by gene

    def write(self, folder: Path) -> tuple[Path, ...]:
        return write_files(folder, {"expression.tsv": self.expression, "samples.tsv": self.samples})


def _genes(count: int) -> pd.Index:
    return pd.Index([f"gene{number:05}" for number in range(count)], name="gene")


def simulate_comparison(
    *, genes: int = 2000, replicates: int = 4, changed: float = 0.1, counts: bool = False, seed: int = 0
) -> SimulatedStudy:
    """Groups A and B in two batches, as log2 intensities or as negative binomial counts of uneven depth."""
    rng = np.random.default_rng(seed)
    names = pd.Index([f"{group}{number + 1}" for group in "AB" for number in range(replicates)], name="sample")
    is_b, batch = np.repeat([0, 1], replicates), np.tile(np.arange(replicates) % 2, 2)
    fold = np.where(rng.random(genes) < changed, rng.choice([-1, 1], genes) * rng.uniform(0.5, 2.5, genes), 0)
    level = rng.normal(7, 2, genes)
    logs = level[:, None] + np.outer(fold, is_b) + np.outer(rng.normal(0, 0.2, genes), batch)
    variability = 6 / rng.chisquare(6, (genes, 1))
    if counts:
        dispersion = 0.03 * variability
        rates = 2**logs * rng.uniform(0.4, 1.6, len(names)) * rng.gamma(1 / dispersion, dispersion, logs.shape)
        values = rng.poisson(rates).astype(float)
    else:
        deviation = 0.1 + 0.3 / (1 + 2 ** (level[:, None] - 6))
        values = logs + rng.normal(size=logs.shape) * np.sqrt(variability) * deviation
    sheet = pd.DataFrame({"group": np.where(is_b, "B", "A"), "batch": [f"day{day + 1}" for day in batch]}, names)
    return SimulatedStudy(pd.DataFrame(values, _genes(genes), names), sheet, pd.Series(fold, _genes(genes)))


def simulate_titration(
    *, genes: int = 2000, replicates: int = 3, cv: float = 0.08, background: float = 20, seed: int = 0
) -> SimulatedStudy:
    """Linear intensities of RNAs A and B and of their 3:1 and 1:3 mixtures C and D, on a noisy background."""
    rng = np.random.default_rng(seed)
    level, fold = rng.normal(8, 2, genes), rng.laplace(0, 0.8, genes)
    names = pd.Index([f"{rna}{number + 1}" for rna in "ABCD" for number in range(replicates)], name="sample")
    share_of_b = np.repeat([0, 1, 0.25, 0.75], replicates)
    signal = np.outer(2 ** (level - fold / 2), 1 - share_of_b) + np.outer(2 ** (level + fold / 2), share_of_b)
    values = signal * rng.lognormal(0, cv, signal.shape) + background * rng.lognormal(0, 0.25, signal.shape)
    sheet = pd.DataFrame({"rna": np.repeat(list("ABCD"), replicates)}, names)
    return SimulatedStudy(pd.DataFrame(values, _genes(genes), names), sheet, pd.Series(fold, _genes(genes)))
