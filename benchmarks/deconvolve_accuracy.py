"""`deconvolve` against measured shares, beside dtangle, and what a few counted samples add. Needs the public data."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from deconvolve import run_peer
from installed import has_data, has_r_packages
from timing import parser

import wherefrom

COUNTED, DRAWS = 5, 4
Study = tuple[str, pd.DataFrame, pd.DataFrame, pd.DataFrame, pd.Series | None]  # name, bulk, shares, reference, labels


def read(folder: Path, name: str) -> pd.DataFrame:
    table = pd.read_csv(folder / f"{name}.tsv.gz", sep="\t", index_col=0)
    return table[~table.index.duplicated() & table.index.notna()]


def studies(data: Path) -> Iterator[Study]:
    cohorts, references = data / "cohorts", data / "cohorts/references"
    cells, labels = read(references, "zheng_cells"), read(references, "zheng_labels")["cell_type"]
    means = read(references, "linsley_healthy_means").eval("T = 0.62 * CD4T + 0.38 * CD8T")

    def study(folder: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
        return read(folder, "expression"), read(folder, "proportions")

    for name in ("sdy420", "finotello", "hoek", "monaco", "cmipb_2021"):
        bulk, shares = study(cohorts / name)
        named = labels.replace({"CD4T": "T", "CD8T": "T"}) if "T" in shares else labels
        yield f"{name}, single cells", bulk, shares, cells, named
        yield f"{name}, sorted cells", bulk, shares, means[shares.columns.intersection(means.columns)], None
    donors = read(references, "linsley_labels").query("group != 'Sepsis'")["cell_type"]
    yield "gse130824, sorted cells", *study(cohorts / "gse130824"), read(references, "linsley_sorted"), donors
    yield "gse20300, sorted cells", *study(cohorts / "gse20300"), read(cohorts / "gse20300", "reference"), None
    tian = cohorts / "tian"
    yield "tian, single cells", *study(tian), read(tian, "reference_cells"), read(tian, "reference_labels")["cell_type"]
    for name in ("gse19830_rat_tissues", "gse11058_cell_lines_subset", "gse118767_rnamix", "gse47774_seqc"):
        folder = data / "expression" / name
        (bulk, shares), pure = study(folder), read(folder, "pure_expression")
        bulk, pure = (np.exp2(table) if "rat" in name else table for table in (bulk, pure))
        yield f"{name}, pure samples", bulk, shares, pure, read(folder, "samples")["group"][pure.columns]


def scores(estimated: pd.DataFrame, measured: pd.DataFrame) -> tuple[float, float]:
    """The RMSE of the shares, and each population's correlation across samples, averaged."""
    misses = (estimated.loc[measured.index, measured.columns] - measured).to_numpy()
    return float(np.sqrt((misses**2).mean())), float(estimated.corrwith(measured).mean())


def covered(intervals: pd.DataFrame, measured: pd.DataFrame) -> float:
    truth = measured.stack()
    ends = intervals.set_index(["sample", "population"]).loc[truth.index]
    return float(truth.between(ends["lower"], ends["upper"]).mean())


def row(bulk: pd.DataFrame, shares: pd.DataFrame, reference: pd.DataFrame, labels: pd.Series | None) -> list[float]:
    result = wherefrom.deconvolve(bulk, reference, labels=labels)
    shares = shares[result.composition.columns].pipe(lambda table: table.div(table.sum(axis=1), axis=0))
    peer, calibrated = (np.nan, np.nan), []
    if has_r_packages("dtangle"):
        profiles = reference if labels is None else reference[labels.index].T.groupby(labels).mean().T
        peer = scores(run_peer("dtangle", bulk, profiles)[0], shares)
    for seed in range(DRAWS if len(shares) >= COUNTED + 3 else 0):
        known = shares.sample(COUNTED, random_state=seed)
        found, rest = wherefrom.deconvolve(bulk, reference, labels=labels, counted=known), shares.drop(known.index)
        calibrated.append((scores(found.composition, rest)[0], covered(found.intervals, rest)))
    rmse, r = scores(result.composition, shares)
    width = (result.intervals["upper"] - result.intervals["lower"]).mean()
    after = np.mean(calibrated, axis=0) if calibrated else (np.nan, np.nan)
    return [rmse, peer[0], r, peer[1], covered(result.intervals, shares), width, *after]


if __name__ == "__main__":
    data = parser(__doc__).parse_args().data
    if has_data(data / "cohorts"):
        print("| Study, reference | RMSE | dtangle | r | dtangle | Covered | Width | 5 counted: RMSE | Covered |")
        print("|---|" + "--:|" * 8)
        for name, *tables in studies(data):
            print(f"| {name} | {' | '.join(f'{value:.3f}' for value in row(*tables))} |", flush=True)
