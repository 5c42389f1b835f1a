"""`deconvolve` on simulated studies, beside the R packages dtangle, EPIC and DWLS."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from installed import has_module, has_r_packages
from scipy import sparse
from timing import Timing, benchmark, parser, print_header, print_row, time_command

import wherefrom
from wherefrom.core.tsv import write_tsv
from wherefrom.simulate.testis import simulate_atlas, simulate_testis

DWLS_SAMPLES = 3  # it fits each sample on its own, so it is timed on a few and scaled to all


def run_peer(name: str, bulk: pd.DataFrame, profiles: pd.DataFrame, repeats: int = 1) -> tuple[pd.DataFrame, Timing]:
    """A peer's shares, and the time of its call in an R session that has the tables in memory."""
    genes = bulk.index.intersection(profiles.index[profiles.sum(axis=1) > 0])
    with tempfile.TemporaryDirectory() as scratch:
        paths = [Path(scratch, f"{part}.tsv") for part in ("bulk", "profiles", "shares")]
        for table, path in zip((bulk, profiles), paths, strict=False):
            write_tsv(table.loc[genes].rename_axis("gene"), path)
        script = Path(__file__).with_name("deconvolve_peers.R")
        done = subprocess.run(["Rscript", script, name, *paths, str(repeats)], capture_output=True, check=True)
        shares = pd.read_csv(paths[2], sep="\t", index_col=0).set_axis(bulk.columns)
        return shares, Timing(*map(float, done.stdout.split()))


def usual(samples: int, populations: int, folder: Path) -> None:
    shares = np.random.default_rng(0).dirichlet(np.full(populations, 2.0), samples)
    study = simulate_testis(genes=20_000, samples=samples, populations=populations, true_shares=shares)
    atlas, bulk = simulate_atlas(study, cells=30), study.tpm.round(2)
    profiles = 100 * atlas.counts.T.groupby(atlas.labels).mean().T
    peers = {name: run_peer(name, bulk, profiles, 2)[1] for name in ("dtangle", "EPIC") if has_r_packages(name)}
    if has_r_packages("DWLS"):
        few = run_peer("DWLS", bulk.iloc[:, :DWLS_SAMPLES], profiles)[1]
        peers["DWLS"] = Timing(*(samples / DWLS_SAMPLES * part for part in (few.seconds, few.cpu_seconds)))
    write_tsv(bulk, folder / "bulk.tsv")
    write_tsv(profiles, folder / "profiles.tsv")
    benchmark(
        f"`deconvolve`, 20,000 genes × {samples} × {populations} populations",
        ["deconvolve", folder / "bulk.tsv", folder / "profiles.tsv"],
        partial(wherefrom.deconvolve, bulk, profiles),
        session_peers=peers,
        repeats=3,
    )


def largest(folder: Path) -> None:
    import anndata

    shares = np.random.default_rng(0).dirichlet(np.full(20, 2.0), 1000)
    study = simulate_testis(genes=20_000, samples=1000, populations=20, true_shares=shares)
    write_tsv(study.tpm.round(2), folder / "bulk.tsv")
    rng, levels = np.random.default_rng(1), np.exp2(study.pure).mul(study.baseline, axis=0).to_numpy()
    levels = levels * rng.lognormal(0, 0.8, (len(levels), 1))
    cells, umis = [], 3000
    for level in levels.T:
        # A thousand cells of each population are drawn, and used five times.
        drawn = rng.multinomial(umis, level / level.sum(), 1000).astype("float32")
        cells += [sparse.csr_matrix(drawn)] * 5
    obs = pd.DataFrame({"cell_type": pd.Categorical(study.pure.columns.repeat(5000))}).rename(index=str)
    anndata.AnnData(sparse.vstack(cells), obs, study.pure.iloc[:, :0]).write_h5ad(folder / "atlas.h5ad")
    print_row(
        "`deconvolve`, 1,000 samples × 20 populations, 100,000 cells in h5ad",
        with_report=time_command("deconvolve", folder / "bulk.tsv", folder / "atlas.h5ad"),
    )


if __name__ == "__main__":
    large = parser(__doc__).parse_args().large
    print_header()
    with tempfile.TemporaryDirectory() as scratch:
        if not large:
            usual(24, 6, Path(scratch))
            usual(240, 10, Path(scratch))
        elif has_module(sys.executable, "anndata"):
            largest(Path(scratch))
