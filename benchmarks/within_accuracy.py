"""How often `compare --composition` is right, with changes planted in real profiles and in real cohorts.

The peer is least squares with share × group terms, which is the model of TOAST and csSAM.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from installed import has_data
from scipy import stats
from timing import parser

import wherefrom

GENES = 3000
SHARES = {"Neutro": (0.3, 0.45), "CD4T": (0.35, 0.22), "Mono": (0.2, 0.21), "B": (0.15, 0.12)}


@dataclass(frozen=True)
class Study:
    values: np.ndarray
    cells: np.ndarray
    case: np.ndarray
    log2_fold: np.ndarray  # genes × populations
    scale: str


def read(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, sep="\t", index_col=0)


def planted(supply: np.ndarray, rng: np.random.Generator, changed: float, varied: bool = False) -> np.ndarray:
    """Threefold, in all populations or in one that supplies a fifth of the gene. Or any fold in any one, two or all."""
    folds, count = np.zeros(supply.shape), supply.shape[1]
    for gene in np.flatnonzero(rng.random(len(supply)) < changed):
        if varied:
            where = rng.permutation(count)[: rng.choice([1, 2, count], p=[0.6, 0.25, 0.15])]
            folds[gene, where] = rng.choice([-1, 1]) * rng.lognormal(0.2, 0.6)
        else:
            large = np.flatnonzero(supply[gene] >= min(0.2 * supply[gene].sum(), supply[gene].max()))
            folds[gene, rng.choice(large) if rng.random() < 0.75 else slice(None)] = rng.choice([-1, 1]) * np.log2(3)
    return folds


def remixed(
    pure: np.ndarray, rng: np.random.Generator, changed: float, *, varied: bool = False, cells: int = 1000
) -> Study:
    """`pure` is genes × donors × populations, per million. The groups differ in composition."""
    pure = pure[rng.permutation(np.flatnonzero(pure.mean(axis=(1, 2)) > 20))[:GENES]]
    case = rng.permutation(pure.shape[1]) % 2
    shares = np.array([rng.dirichlet(20 * np.array(list(SHARES.values()))[: pure.shape[2], each]) for each in case])
    folds = planted(pure.mean(axis=1) * shares.mean(axis=0), rng, changed, varied)
    reads = rng.poisson(20 * np.vecdot(pure * 2 ** (case[:, None] * folds[:, None]), shares))
    return Study(reads, rng.multinomial(cells, shares), case, folds, "counts")


def sorted_donors(folder: Path) -> np.ndarray:
    counts, labels = read(folder / "linsley_sorted.tsv.gz"), read(folder / "linsley_labels.tsv.gz")
    names = labels.reset_index().pivot(index="donor", columns="cell_type", values="column")[list(SHARES)].dropna()
    return (counts / counts.sum() * 1e6)[names.to_numpy().ravel()].to_numpy().reshape(len(counts), *names.shape)


def pooled_cells(counts: pd.DataFrame, kinds: pd.Series, cells: int, rng: np.random.Generator) -> np.ndarray:
    """Sixteen samples whose populations are each a few single cells: profiles as shallow as a brain atlas's."""
    pools = [counts[kinds.index[kinds == kind]].to_numpy() for kind in kinds.value_counts().index[:4]]
    pure = np.stack([pool[:, rng.integers(pool.shape[1], size=(16, cells))].sum(axis=2) for pool in pools], axis=2)
    return pure / pure.sum(axis=0) * 1e6


def cohort(folder: Path, means: pd.DataFrame, rng: np.random.Generator, changed: float) -> Study:
    """Real donors, split at random. Sorted cells say how much of a gene each population supplies."""
    shares, values = read(folder / "proportions.tsv.gz"), read(folder / "expression.tsv.gz")
    genes = values.index[values.min(axis=1) > 0].intersection(means.index[means[shares.columns].max(axis=1) > 10])
    genes, case = rng.permutation(genes)[:GENES], rng.permutation(len(shares)) % 2
    supply = (means.loc[genes, shares.columns].to_numpy()[:, None] + 1e-3) * shares.to_numpy()
    supply /= supply.sum(axis=2, keepdims=True)
    folds = planted(supply.mean(axis=1), rng, changed)
    gains = np.vecdot(supply, 2 ** (case[:, None] * folds[:, None]))
    return Study(values.loc[genes, shares.index].to_numpy() * gains, shares.to_numpy(), case, folds, "linear")


def least_squares_signs(study: Study) -> np.ndarray:
    shares = study.cells / study.cells.sum(axis=1, keepdims=True)
    design, count = np.hstack([shares, shares * study.case[:, None]]), shares.shape[1]
    slopes, squares = np.linalg.lstsq(design, study.values.T)[:2]
    variances = np.diag(np.linalg.inv(design.T @ design))[:, None] * squares / (df := len(design) - 2 * count)
    t = (slopes / np.sqrt(variances))[count:].T
    return np.sign(t) * (stats.false_discovery_control(2 * stats.t.sf(np.abs(t), df), axis=0) <= 0.05)


def graded(study: Study) -> pd.Series:
    genes, samples, kinds = (
        [f"{letter}{number}" for number in range(size)]
        for letter, size in zip("gsp", (*study.values.shape, study.cells.shape[1]), strict=True)
    )
    result = wherefrom.compare(
        pd.DataFrame(study.values, genes, samples),
        pd.DataFrame({"group": np.where(study.case, "B", "A")}, samples),
        composition=pd.DataFrame(study.cells, samples, kinds),
        scale=study.scale,
    )
    calls, truth = result.within.query("called"), study.log2_fold
    fold, lower, upper = (
        calls.pivot(columns="population", values=name).reindex(index=genes, columns=kinds).to_numpy(float)
        for name in ("log2_fold", "lower", "upper")
    )
    signs, changed, cause = np.sign(np.nan_to_num(fold)), truth.any(axis=1), result.differential["cause"].reindex(genes)
    regulated, shifted = cause.isin(["regulation", "both"]), cause == "composition"

    def placed(made: np.ndarray) -> np.ndarray:
        return made.any(axis=1) & ((made == 0) | (made == np.sign(truth))).all(axis=1)

    counts = {
        "changed": changed,
        "placed": placed(signs),
        "peer": placed(least_squares_signs(study)),
        "calls": signs != 0,
        "wrong": (signs != 0) & (signs != np.sign(truth)),
        "covered": (lower <= truth) & (truth <= upper),
        "regulated": regulated,
        "not_regulated": regulated & ~changed,
        "shifted": shifted,
        "not_shifted": shifted & changed,
    }
    return pd.Series({name: int(flags.sum()) for name, flags in counts.items()})


def sources(folder: Path) -> dict[str, Callable[[np.random.Generator, float], Study]]:
    references, labels = folder / "references", read(folder / "references/linsley_labels.tsv.gz")
    donors, counts = sorted_donors(references), read(references / "linsley_sorted.tsv.gz")
    means = (counts / counts.sum() * 1e6).T.groupby(labels["cell_type"]).median().T
    means["Lymph"] = means[["CD4T", "CD8T", "B", "NK"]] @ [0.45, 0.27, 0.13, 0.15]
    blood = read(references / "zheng_cells.tsv.gz"), read(references / "zheng_labels.tsv.gz")["cell_type"], 20
    lines = read(folder / "tian/reference_cells.tsv.gz"), read(folder / "tian/reference_labels.tsv.gz").iloc[:, 0], 4
    return {
        "Sorted blood, 20 donors": partial(remixed, donors),
        "The same, any fold in any populations": partial(remixed, donors, varied=True),
        "The same, 60 cells counted": partial(remixed, donors, cells=60),
        "The same, RNA per cell tenfold apart": partial(remixed, donors * [0.3, 1, 3, 1]),
        "Pools of 20 blood cells": lambda rng, changed: remixed(pooled_cells(*blood, rng), rng, changed),
        "Pools of 4 cells of three lines": lambda rng, changed: remixed(pooled_cells(*lines, rng), rng, changed),
        **{name: partial(cohort, folder / name, means) for name in ("sdy420", "gse130824", "cmipb_2021", "gse20300")},
        "The same, neutrophils with 0.3 of the RNA": partial(
            cohort, folder / "gse20300", means.eval("Neutro = 0.3 * Neutro")
        ),
    }


def cells_of_row(found: pd.Series, nulls: list[pd.Series]) -> list[str]:
    return [
        f"{found.placed / found.changed:.0%}",
        f"{found.peer / found.changed:.0%}",
        f"{found.wrong / max(found.calls, 1):.1%}",
        f"{found.covered / max(found.calls, 1):.0%}",
        f"{found.not_regulated / max(found.regulated, 1):.1%}",
        f"{found.not_shifted / found.shifted:.1%}" if found.shifted >= 50 else "",
        f"{np.mean([null.regulated for null in nulls]):.1f}",
    ]


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--runs", type=int, default=4, help="studies of each kind, with changes and without")
    chosen = options.parse_args()
    if has_data(cohorts := chosen.data / "cohorts"):
        print(
            "| Study | Placed | Least squares | Wrong calls | Covered | False regulation | False composition | Null |"
        )
        print("|---|--:|--:|--:|--:|--:|--:|--:|")
        for name, source in sources(cohorts).items():
            with_changes, without = (
                [graded(source(np.random.default_rng([run, 7]), changed)) for run in range(chosen.runs)]
                for changed in (0.1, 0)
            )
            print(f"| {' | '.join([name, *cells_of_row(sum(with_changes), without)])} |", flush=True)
