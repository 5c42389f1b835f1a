"""Simulated comparisons with their truth: two groups, a titration, and blood in which cells and genes both differ."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from wherefrom.simulate.common import numbered, write_files

POPULATIONS = ("Neutrophils", "T cells", "Monocytes", "B cells", "NK cells", "Eosinophils")
_SHARES = (0.36, 0.3, 0.2, 0.14, 0.1, 0.08)
_CONCENTRATION = 25  # of the Dirichlet distribution of shares between donors
_MODULES = 5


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


@dataclass(frozen=True)
class BloodStudy:
    counts: pd.DataFrame  # reads, genes × samples
    cells: pd.DataFrame  # counted, samples × populations
    samples: pd.DataFrame  # group and batch
    pure: pd.DataFrame  # each gene's level in each population, in controls
    log2_fold: pd.DataFrame  # the true change in patients, genes × populations

    def write(self, folder: Path) -> tuple[Path, ...]:
        """Write the counts, the sample sheet and the cell counts, and return their paths."""
        return write_files(folder, {"counts.tsv": self.counts, "samples.tsv": self.samples, "cells.tsv": self.cells})


def simulate_blood(
    *,
    genes: int = 3000,
    samples: int = 40,
    populations: int = 4,
    changed: float = 0.08,
    neutrophilia: float = 1.8,
    cells: int = 1000,
    seed: int = 0,
) -> BloodStudy:
    """Patients have more neutrophils, and some of their genes change two- to fivefold in one population or in all.

    Donors differ in each population's genes, partly in modules that move together.

    Args:
        genes: How many genes.
        samples: How many donors, half of them patients.
        populations: How many populations, up to six.
        changed: The share of genes that are regulated.
        neutrophilia: How many times as many neutrophils the patients have.
        cells: How many cells are counted in each sample.
        seed: Fixes the study.

    Returns:
        The `counts`, `cells` and `samples`, with the truth in `log2_fold`.

    Example:
        >>> simulate_blood(genes=100).cells.shape
        (40, 4)
    """
    rng, names = np.random.default_rng(seed), list(POPULATIONS[:populations])
    patient, batch = np.arange(samples) >= samples // 2, np.arange(samples) % 2
    means = np.outer(np.where(patient, neutrophilia, 1), np.eye(populations)[0] * _SHARES[0])
    means[:, 1:] = _SHARES[1:populations]
    shares = np.array([rng.dirichlet(_CONCENTRATION * row / row.sum()) for row in means])
    pure = rng.lognormal(4, 1.2, (genes, 1))
    pure = pure * rng.lognormal(0, rng.choice([0.15, 0.5], (genes, 1)), (genes, populations))
    markers = np.flatnonzero(rng.random(genes) < 0.35)
    pure[markers, rng.integers(populations, size=len(markers))] *= rng.lognormal(2.3, 0.8, len(markers))

    folds, supply = np.zeros(pure.shape), pure * shares.mean(axis=0)
    for gene in np.flatnonzero(rng.random(genes) < changed):
        where = rng.choice(populations, p=supply[gene] / supply[gene].sum()) if rng.random() < 0.8 else slice(None)
        folds[gene, where] = rng.choice([-1, 1]) * rng.uniform(1, np.log2(5))
    levels = pure[:, None] * 2 ** (patient[:, None] * folds[:, None])
    levels *= rng.lognormal(0, rng.uniform(0.08, 0.25, (genes, 1, 1)), levels.shape)
    loadings = rng.normal(0, 0.2, (genes, _MODULES)) * (rng.random((genes, _MODULES)) < 0.1)
    shared = loadings @ rng.normal(size=(_MODULES, samples)) + rng.normal(0, 0.1, (genes, 1)) * batch
    reads = rng.poisson(5 * np.vecdot(levels, shares) * np.exp(shared) * rng.lognormal(0, 0.2, samples))

    donors, index = numbered("donor", samples, 2, "sample"), numbered("Gene", genes, name="gene")
    return BloodStudy(
        pd.DataFrame(reads, index, list(donors)),
        pd.DataFrame(rng.multinomial(cells, shares), donors, names),
        pd.DataFrame({"group": np.where(patient, "patient", "control"), "batch": np.where(batch, "B", "A")}, donors),
        pd.DataFrame(pure, index, names),
        pd.DataFrame(folds, index, names),
    )
