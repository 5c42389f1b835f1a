"""A simulated maturing tissue like Ball et al.'s: bulk expression, counted cells, and another lab's single cells."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from wherefrom.core.types import Floats, Integers
from wherefrom.simulate.common import numbered, write_files

STAGES = ("Spermatogonia", "Preleptotene", "Leptotene", "Zygotene", "Early pachytene", "Late pachytene")
_AGES = np.arange(8, 20, 2)


@dataclass(frozen=True)
class TestisStudy:
    """`counts`, `tpm`, `cells` and `samples` are what a lab would have; the other fields are the truth."""

    __test__ = False  # pytest would collect it by its name

    counts: pd.DataFrame  # reads, genes × samples
    tpm: pd.DataFrame
    cells: pd.DataFrame  # counted, samples × populations
    samples: pd.DataFrame  # age and batch
    true_shares: pd.DataFrame  # of cells
    pure: pd.DataFrame  # log2 level of each gene in each population, over its baseline
    baseline: pd.Series

    def write(self, folder: Path) -> tuple[Path, Path, Path]:
        """Write a folder of RSEM results, the cell counts and the sample sheet, and return their paths."""
        for sample, reads in self.counts.items():
            table = pd.DataFrame({"effective_length": 1500, "expected_count": reads, "TPM": self.tpm[sample].round(2)})
            write_files(folder / "rsem", {f"{sample}.genes.results": table.rename_axis("gene_id")})
        cells, samples = write_files(folder, {"cells.tsv": self.cells, "samples.tsv": self.samples})
        return folder / "rsem", cells, samples


def simulate_testis(
    *,
    genes: int = 4000,
    samples: int = 30,
    populations: int = len(STAGES),
    markers: float = 0.3,
    cells: int = 400,
    reads_per_gene: float = 1000,
    rna_content: Floats | None = None,
    batch_effect: float = 0.0,
    modules: int = 8,
    true_shares: Floats | None = None,
    seed: int = 0,
) -> TestisStudy:
    """Later populations appear with age. Markers are 3- to 50-fold high in a run of stages; a few are low in one.

    As in real tissue, genes also move together in `modules` that have nothing to do with the composition.

    Args:
        genes: How many genes.
        samples: How many mice, spread over six ages.
        populations: How many populations. Up to six are named as stages of spermatogenesis.
        markers: The share of genes that differ between populations.
        cells: How many cells are counted in each sample.
        reads_per_gene: The mean depth.
        rna_content: Each population's RNA per cell; equal by default.
        batch_effect: The standard deviation, in log2, of each gene's shift up in one batch and down in the other.
        modules: How many groups of genes move together.
        true_shares: Shares of cells, samples × populations, in place of those that follow age.
        seed: Fixes the simulation.

    Returns:
        The reads, counted cells and sample sheet, with the true shares and profiles.

    Example:
        >>> from wherefrom.simulate.testis import simulate_testis
        >>> study = simulate_testis(genes=200, samples=12, populations=3)
        >>> study.counts.shape, list(study.cells)
        ((200, 12), ['Spermatogonia', 'Preleptotene', 'Leptotene'])
    """
    rng = np.random.default_rng(seed)
    names = list(STAGES[:populations] if populations <= len(STAGES) else numbered("Type ", populations))
    ages = _AGES[np.arange(samples) * len(_AGES) // samples]
    mice, batch = numbered("mouse", samples, 2, "sample"), rng.permutation(np.resize(["A", "B"], samples))
    sheet = pd.DataFrame({"age": [f"{age} dpp" for age in ages], "batch": batch}, mice)
    shares = _shares(ages, populations, rng) if true_shares is None else true_shares
    rna = shares * (1 if rna_content is None else rna_content)
    pure = _profiles(genes, populations, markers, rng)
    baseline = np.exp2(rng.normal(5, 1.8, genes))
    noise = rng.normal(size=(genes, samples)) * rng.uniform(0.08, 0.3, (genes, 1))
    noise += batch_effect * rng.normal(size=(genes, 1)) * np.where(sheet["batch"] == "A", 1, -1)
    noise += _module_noise(genes, samples, modules, seed)
    amounts = baseline[:, None] * (np.exp2(pure) @ rna.T) * np.exp2(noise)
    depth = reads_per_gene * genes * rng.lognormal(0, 0.25, samples)
    index = numbered("Gene", genes, name="gene")
    counts = pd.DataFrame(rng.poisson(amounts / amounts.sum(axis=0) * depth), index, list(sheet.index))
    return TestisStudy(
        counts,
        counts / counts.sum() * 1e6,
        pd.DataFrame(rng.multinomial(cells, shares), sheet.index, names),
        sheet,
        pd.DataFrame(shares, sheet.index, names),
        pd.DataFrame(pure, index, names),
        pd.Series(baseline, index),
    )


def grade_calls(genes: pd.DataFrame, pure: pd.DataFrame) -> pd.DataFrame:
    """Judge `assign`'s gene table against log2 pure profiles: by gene, `marker`, `called`, `right`, `complete`.

    A marker has a twofold step in its sorted profile. A call is right if every population that it names as high
    is truly 1.2-fold above every one that it names as low, and `complete` if it leaves none undecided.
    """
    named = (genes[side].reindex(pure.index).fillna("").str.split("; ") for side in ("high", "low"))
    high, low = (np.array([pure.columns.isin(names) for names in side]) for side in named)
    levels, called = pure.to_numpy(), high.any(axis=1) & low.any(axis=1)
    step = np.where(high, levels, np.inf).min(axis=1) - np.where(low, levels, -np.inf).max(axis=1)
    marker = np.diff(np.sort(levels, axis=1), axis=1).max(axis=1) >= 1
    grades = {"marker": marker, "called": called, "right": called & (step >= np.log2(1.2))}
    return pd.DataFrame({**grades, "complete": (high | low).all(axis=1)}, pure.index)


def _shares(ages: Integers, populations: int, rng: np.random.Generator) -> Floats:
    onset = np.linspace(2, 15, populations)
    amounts = 1 / (1 + np.exp((onset - ages[:, None]) / 1.2)) * rng.lognormal(0, 0.45, (len(ages), populations))
    amounts[:, 0] *= 3
    return np.asarray(amounts / amounts.sum(axis=1, keepdims=True))


def _module_noise(genes: int, samples: int, modules: int, seed: int) -> Floats:
    """On the log2 scale. Each module holds 2 to 8% of the genes, and most of them rise with it."""
    rng = np.random.default_rng([seed, 1])
    members = rng.random((genes, modules)) < rng.uniform(0.02, 0.08, modules)
    return np.asarray(members * rng.normal(0.3, 0.2, members.shape) @ rng.normal(size=(modules, samples)))


def _profiles(genes: int, populations: int, markers: float, rng: np.random.Generator) -> Floats:
    first = rng.integers(populations, size=(genes, 1))
    run = np.minimum(rng.choice([1, 2, 3], (genes, 1), p=[0.75, 0.18, 0.07]), populations - 1)
    marked = (np.arange(populations) >= first) & (np.arange(populations) < first + run)
    fold = rng.uniform(1.6, 5.6, (genes, 1)) * np.where(rng.random((genes, 1)) < 0.1, -0.6, 1)
    varied = marked * fold + rng.normal(0, 0.15, (genes, populations))
    return np.asarray(varied * (rng.random((genes, 1)) < markers))


@dataclass(frozen=True)
class SimulatedAtlas:
    counts: pd.DataFrame  # UMIs, genes × cells
    labels: pd.Series  # each cell's population

    def write(self, folder: Path) -> tuple[Path, ...]:
        """Write the counts and the labels, and return their paths."""
        return write_files(folder, {"atlas.tsv": self.counts, "atlas_labels.tsv": self.labels.to_frame()})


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
        >>> from wherefrom.simulate.testis import simulate_atlas, simulate_testis
        >>> simulate_atlas(simulate_testis(genes=500), cells=10).counts.shape
        (500, 60)
    """
    rng = np.random.default_rng([seed, 1])
    levels = np.exp2(study.pure).mul(study.baseline, axis=0)
    levels = levels[rng.random(len(levels)) < measured]
    levels *= rng.lognormal(0, bias, (len(levels), 1)) * rng.lognormal(0, bias / 5, levels.shape)
    names = numbered("cell", cells * levels.shape[1], name="cell")
    labels = pd.Series(levels.columns.repeat(cells), names, name="population")
    expected = (levels / levels.mean())[labels].to_numpy() * rng.lognormal(0, 0.3, len(names))
    counts = rng.poisson(expected * rng.gamma(4, 1 / 4, expected.shape))
    return SimulatedAtlas(pd.DataFrame(counts, levels.index, list(names)), labels)
