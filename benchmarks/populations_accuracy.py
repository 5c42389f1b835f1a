"""The accuracy of `assign` on donors, lab-made mixtures and simulated studies, beside least squares and PMCA."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats
from timing import parser

import wherefrom
from wherefrom.simulate.testis import grade_calls, simulate_testis

SEEDS = range(100, 104)
SCENARIOS = {
    "six stages, 30 mice, 400 cells each": {},
    "no co-expressed modules": {"modules": 0},
    "100 cells counted": {"cells": 100},
    "10 reads a gene": {"reads_per_gene": 10},
    "RNA per cell from 1 to 5": {"rna_content": np.array([1, 1, 1.5, 2, 3, 5])},
    "a hidden batch": {"batch_effect": 0.3},
    "20 populations, 60 mixtures": {
        "populations": 20,
        "samples": 60,
        "true_shares": np.random.default_rng(0).dirichlet(np.full(20, 2.0), 60),
    },
    "4 populations, 8 mixtures": {
        "populations": 4,
        "samples": 8,
        "true_shares": np.random.default_rng(0).dirichlet(np.full(4, 3.0), 8),
    },
    "no markers": {"markers": 0},
}
COHORTS = ("sdy420", "gse130824", "cmipb_2021", "gse20300", "monaco", "finotello")
LYMPHOCYTES = {"CD4T": 0.45, "CD8T": 0.27, "B": 0.13, "NK": 0.15}
Study = tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]


def read(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, sep="\t", index_col=0, keep_default_na=False, na_values=[""])


def default(expression: pd.DataFrame, cells: pd.DataFrame) -> pd.DataFrame:
    return wherefrom.assign(expression, cells).genes


def least_squares(expression: pd.DataFrame, cells: pd.DataFrame) -> pd.DataFrame:
    """Each gene's top population against every other that a t test puts below it, at a 5% FDR."""
    values = expression[cells.index].to_numpy(float)
    values = np.exp2(values) if values.max() < 30 else values / values.sum(axis=0)
    shares = cells.div(cells.sum(axis=1), axis=0).to_numpy()
    inverse, df = np.linalg.inv(shares.T @ shares), len(shares) - shares.shape[1]
    levels = values @ shares @ inverse
    top, variance = levels.argmax(axis=1), ((values - levels @ shares.T) ** 2).sum(axis=1) / df
    spread = np.diag(inverse)[top, None] + np.diag(inverse) - 2 * inverse[top]
    t = (levels.max(axis=1, keepdims=True) - levels) / np.sqrt(variance[:, None] * spread + 1e-30)
    low = stats.false_discovery_control(2 * stats.t.sf(t, df), axis=None).reshape(t.shape) <= 0.05
    return pd.DataFrame(
        {"high": cells.columns[top], "low": ["; ".join(cells.columns[row]) for row in low]}, expression.index
    )


def pmca(expression: pd.DataFrame, cells: pd.DataFrame) -> pd.DataFrame:
    """A gene that PMCA lists on one side only is taken to have all other populations on the other."""
    genes = wherefrom.assign(expression, cells, method="pmca").genes.query("called")
    rest = {
        side: ["; ".join(cells.columns.difference(names.split("; "))) for names in genes[side]]
        for side in ("high", "low")
    }
    return genes.assign(
        high=genes["high"].where(genes["high"] != "", rest["low"]),
        low=genes["low"].where(genes["low"] != "", rest["high"]),
    )


def against_pure(genes: pd.DataFrame, pure: pd.DataFrame) -> list[int]:
    """Calls, wrong ones, markers found with every population placed, and markers."""
    graded = grade_calls(genes, pure)
    return [len(graded.query(rule)) for rule in ("called", "called & ~right", "marker & right & complete", "marker")]


def against_sorted(genes: pd.DataFrame, pure: pd.DataFrame) -> list[int]:
    """Another lab's cells are a noisy truth, so only a reversal is wrong, and a marker needs a fourfold step."""
    named = (genes[side].reindex(pure.index).fillna("").str.split("; ") for side in ("high", "low"))
    high, low = (np.array([pure.columns.isin(names) for names in side]) for side in named)
    levels, called = pure.to_numpy(), high.any(axis=1) & low.any(axis=1)
    right = called & (np.where(high, levels, np.inf).min(axis=1) > np.where(low, levels, 0).max(axis=1))
    ordered = np.sort(levels, axis=1)
    marker = ((ordered[:, 1:] / ordered[:, :-1]).max(axis=1) >= 4) & (ordered[:, -1] >= 20)
    placed = high[np.arange(len(levels)), levels.argmax(axis=1)] & ((high | low).mean(axis=1) >= 0.5)
    return [called.sum(), (called & ~right).sum(), (right & marker & placed).sum(), marker.sum()]


def graded(studies: list[Study], grade: Callable[[pd.DataFrame, pd.DataFrame], list[int]]) -> np.ndarray:
    methods = (default, least_squares, pmca)
    return np.mean(
        [[grade(method(values, cells), pure) for method in methods] for values, cells, pure in studies], axis=0
    )


def print_row(name: str, grades: np.ndarray, *, as_share: bool = True) -> None:
    cells = [name]
    for calls, wrong, found, markers in grades:
        cells.append(f"{wrong / calls:.1%} of {calls:,.0f}" if calls else "no calls")
        cells.append(f"{found:,.0f}" if not as_share else f"{found / markers:.0%}" if markers else "")
    print(f"| {' | '.join(cells)} |", flush=True)


def cohorts(data: Path) -> None:
    levels, labels = (read(data / f"references/linsley_{part}.tsv.gz") for part in ("sorted", "labels"))
    labels = labels[labels["group"] != "Sepsis"]
    pure = (levels / levels.sum() * 1e6)[labels.index].T.groupby(labels["cell_type"]).median().T
    pure["Lymph"] = pure[list(LYMPHOCYTES)] @ pd.Series(LYMPHOCYTES)
    rows, studies = [], []
    for name in COHORTS:
        expression, shares = (read(data / name / f"{part}.tsv.gz") for part in ("expression", "proportions"))
        truth = pure[pure.columns.intersection(shares.columns)] + 1
        studies.append((expression, shares, truth[truth.max(axis=1) >= 10]))
        rows.append(graded(studies[-1:], against_sorted))
        print_row(f"{name}, {len(shares)} donors", rows[-1], as_share=False)
    print_row("All six", sum(rows), as_share=False)
    for donors in (20, 10):
        drawn = [
            (expression[few.index], few, truth)
            for expression, shares, truth in studies[:4]
            for few in (shares.sample(donors, random_state=seed) for seed in SEEDS)
        ]
        print_row(f"{donors} donors of each of the first four", 4 * graded(drawn, against_sorted), as_share=False)


def real_mixture(folder: Path, scale: str) -> Study:
    names = ("expression", "proportions", "pure_expression", "samples", "truth")
    expression, shares, pure, sheet, truth = (read(folder / f"{name}.tsv.gz") for name in names)
    pure = (np.exp2(pure) if scale == "log2" else pure).T.groupby(sheet["group"]).mean().T
    if scale == "counts":
        pure = pure / pure.sum() * 1e6 + 1
    return expression, shares, np.log2(pure[truth["label"] != "low"])


def meiosis(data: Path) -> None:
    """Are late-pachytene calls higher in Green et al.'s pachytene and diplotene cells than in their earlier ones?"""
    folder = data / "gse72833_subset"
    centroids = np.expm1(read(data / "green2018_testis/centroids.tsv.gz"))
    later = centroids[["GC3", "GC4", "GC5"]].mean(axis=1) > centroids[["GC1", "GC2"]].mean(axis=1)
    later = read(folder / "genes.tsv.gz")["symbol"].map(later[~later.index.duplicated()]).dropna().astype(bool)
    for method in ("mixture", "pmca"):
        genes = wherefrom.assign(folder / "expression.tsv.gz", folder / "proportions.tsv.gz", method=method).genes
        lists = {side: genes.index[genes[side].str.contains("LP_Dip")] for side in ("high", "low")}
        for name, listed in {**lists, "uncalled": genes.index[~genes["called"]]}.items():
            known = later[later.index.isin(listed)]
            print(f"{method}, {name}: {known.sum()} of {len(known)} ({known.mean():.0%}) are higher in pachytene")


if __name__ == "__main__":
    data = parser(__doc__).parse_args().data
    print("| Data | Wrong | Found | Least squares: wrong | Found | PMCA: wrong | Found |\n|---" + "|--:" * 6 + "|")
    cohorts(data / "cohorts")
    for name, scale in (
        ("gse19830_rat_tissues", "log2"),
        ("gse11058_cell_lines_subset", "linear"),
        ("gse118767_rnamix", "counts"),
    ):
        print_row(name, graded([real_mixture(data / "expression" / name, scale)], against_pure))
    for name, options in SCENARIOS.items():
        studies = [simulate_testis(genes=3000, seed=seed, **options) for seed in SEEDS]
        print_row(
            f"Simulated: {name}", graded([(each.counts, each.cells, each.pure) for each in studies], against_pure)
        )
    studies = [simulate_testis(genes=3000, seed=seed) for seed in SEEDS]
    for name, counted in (("largest", slice(1, None)), ("last", slice(-1))):
        seen = [(study.counts, study.cells.iloc[:, counted], study.pure.iloc[:, counted]) for study in studies]
        print_row(f"Simulated: the {name} stage not counted", graded(seen, against_pure))
    meiosis(data / "expression")
