"""The accuracy of `assign` on simulated studies and on real mixtures, beside published PMCA."""

from pathlib import Path

import numpy as np
import pandas as pd
from timing import parser

import wherefrom
from wherefrom.simulate.testis import grade_calls, simulate_testis

SEEDS = range(100, 104)
SCENARIOS = {
    "Six stages, 30 mice, 400 cells each": {},
    "100 cells counted": {"cells": 100},
    "10 reads a gene": {"reads_per_gene": 10},
    "RNA per cell from 1 to 5": {"rna_content": np.array([1, 1, 1.5, 2, 3, 5])},
    "A hidden batch": {"batch_effect": 0.3},
    "2 populations, 8 samples": {"populations": 2, "samples": 8},
    "20 populations, 60 random mixtures": {
        "populations": 20,
        "samples": 60,
        "true_shares": np.random.default_rng(0).dirichlet(np.full(20, 2.0), 60),
    },
    "No markers": {"markers": 0},
}


def read(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, sep="\t", index_col=0, keep_default_na=False, na_values=[""])


def graded(expression: pd.DataFrame, cells: pd.DataFrame, pure: pd.DataFrame, method: str) -> pd.DataFrame:
    genes = wherefrom.assign(expression, cells, method=method).genes
    # A gene that PMCA lists only as negative is claimed to be high in all the rest.
    rest = genes["low"].map(lambda low: "; ".join(pure.columns.difference(low.split("; "))) if low else "")
    return grade_calls(genes.assign(high=genes["high"].where(genes["high"] != "", rest)), pure)


def print_row(name: str, studies: list[tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]]) -> None:
    cells = [name]
    for method in ("mixture", "pmca")[: 1 + (studies[0][1].shape[1] > 2)]:
        table = pd.concat([graded(*study, method) for study in studies])
        calls, markers = table[table["called"]], table[table["marker"]]
        cells += [f"{len(calls) / len(studies):,.0f}"]
        cells += [
            f"{share:.1%}" if np.isfinite(share) else ""
            for share in (1 - calls["right"].mean(), markers["right"].mean())
        ]
    print(f"| {' | '.join(cells + [''] * (7 - len(cells)))} |", flush=True)


def real_mixture(folder: Path, scale: str) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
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
        calls = wherefrom.assign(folder / "expression.tsv.gz", folder / "proportions.tsv.gz", method=method).calls
        lists = {name: rows["gene"] for name, rows in calls[calls["population"] == "LP_Dip"].groupby("direction")}
        for name, genes in {**lists, "uncalled": later.index.difference(calls["gene"])}.items():
            known = later[later.index.isin(genes)]
            print(f"{method}, {name}: {known.sum()} of {len(known)} ({known.mean():.0%}) are higher in pachytene")


if __name__ == "__main__":
    data = parser(__doc__).parse_args().data / "expression"
    print(
        "| Data | Calls | Wrong | Markers found | PMCA calls | Wrong | Markers found |\n|---|--:|--:|--:|--:|--:|--:|"
    )
    for name, options in SCENARIOS.items():
        studies = [simulate_testis(genes=3000, seed=seed, **options) for seed in SEEDS]
        print_row(name, [(study.counts, study.cells, study.pure) for study in studies])
    studies = [simulate_testis(genes=3000, seed=seed) for seed in SEEDS]
    for name, counted in (("The first, largest stage", slice(1, None)), ("The last stage", slice(-1))):
        seen = [(study.counts, study.cells.iloc[:, counted], study.pure.iloc[:, counted]) for study in studies]
        print_row(f"{name} not counted", seen)
    for name, scale in (
        ("gse19830_rat_tissues", "log2"),
        ("gse11058_cell_lines_subset", "linear"),
        ("gse118767_rnamix", "counts"),
    ):
        print_row(name, [real_mixture(data / name, scale)])
    meiosis(data)
