"""Training and scoring the hybridisation model, beside scikit-learn's cross-validated LASSO, and the bench output."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from timing import parser, print_header, print_row, time_call, time_command

from wherefrom.api.bench import bench_files
from wherefrom.api.models import load_model
from wherefrom.core.sequences import unpack
from wherefrom.core.threads import thread_count, using_threads
from wherefrom.core.tsv import write_tsv
from wherefrom.formats.hybridisations import read_intensities
from wherefrom.probes.training import published
from wherefrom.probes.training.measurements import measurements
from wherefrom.probes.training.validation import assign_folds
from wherefrom.simulate.training import simulate_training


def lasso(table: pd.DataFrame) -> None:
    """The peer gets our matrix, penalties and folds, and our final θ, so it skips the alternation."""
    probes, intensities, _ = read_intensities(table, "linear")
    data = measurements(probes, intensities.to_numpy())
    folds, job = assign_folds(data.probesets, 0), f"published PEHM, 10-fold LASSO, {len(data):,} probes"
    with using_threads(None):
        fit = published.fit_published(data, "RNA", folds)
        ours = time_call(lambda: published.fit_published(data, "RNA", folds))
    try:
        from sklearn.linear_model import LassoCV
        from sklearn.model_selection import PredefinedSplit
    except ImportError:
        print_row(job, ours)
        return
    design = published._Design(data, "RNA")
    path = published._Path(published._levelled(data), design, folds >= 0)
    path.affinities = fit.held_out
    response, weights = path.regression()
    # Weighted and centred beforehand: with its own intercept, scikit-learn loses the sparsity and takes far longer.
    roots = np.sqrt(weights * len(weights))
    matrix = design.matrix[:, 1:].multiply(roots[:, None]).tocsc()
    centred = roots * (response - weights @ response)
    peer = LassoCV(
        alphas=fit.penalties, cv=PredefinedSplit(folds), fit_intercept=False, tol=1e-3, n_jobs=thread_count()
    )
    theirs = time_call(lambda: peer.fit(matrix, centred))
    print_row(job, ours, "scikit-learn LassoCV", theirs)


def training(folder: Path, table: pd.DataFrame, kind: str) -> None:
    write_tsv(table, folder / "training.tsv")
    job = f"`train`, {len(table):,} {kind} probes, four models validated"
    print_row(job, time_command("train", folder / "training.tsv"))


def tiling(count: int) -> None:
    model, codes = load_model(), np.random.default_rng(0).integers(4, size=count, dtype=np.uint8)
    model.tiles(codes[:100], 25)
    print_row(f"affinity of {count:,} tiles, one thread", time_call(lambda: model.tiles(codes, 25)))


def scoring(folder: Path, pairs: int) -> None:
    rng = np.random.default_rng(0)
    probes = rng.integers(4**25, size=pairs, dtype=np.uint64)
    sites = probes ^ np.uint64(1) << rng.integers(50, size=pairs, dtype=np.uint64)
    write_tsv(pd.DataFrame({"probe": unpack(probes, 25), "target": unpack(sites, 25)}), folder / "pairs.tsv")
    print_row(f"`affinity`, {pairs:,} pairs", time_command("affinity", folder / "pairs.tsv"))


def bench_output(folder: Path, count: int) -> None:
    sequences = unpack(np.random.default_rng(0).integers(4**25, size=count, dtype=np.uint64), 25)
    names = {"probe": [f"p{row}" for row in range(count)], "probeset": [f"L{row // 6}_at" for row in range(count)]}
    probes = pd.DataFrame({**names, "sequence": sequences, "orientation": "sense"})

    def write() -> None:
        bench = bench_files(probes, has_site=lambda candidates: np.zeros(len(candidates), bool))
        write_tsv(bench.tables["order"], folder / "order.tsv")
        for name, writer in bench.files.items():
            writer(folder / name)

    print_row(f"order sheet and layout, {count:,} probes", time_call(write))


def main() -> None:
    options = parser(__doc__).parse_args()
    print_header()
    with tempfile.TemporaryDirectory() as scratch:
        folder, path = Path(scratch), options.data / "design/hyb/u95a_train.tsv.gz"
        if path.exists():
            table = pd.read_csv(path, sep="\t")
            if not options.large:
                table = table[pd.factorize(table["probeset"])[0] % 10 == 0]
            lasso(table)
            training(folder, table, "U95A")
        if options.large or not path.exists():
            training(folder, simulate_training(20 if options.large else 4).table, "simulated degenerate")
        scale = 10 if options.large else 1
        tiling(1_000_000 * scale)
        for pairs in (20_000, 200_000):
            scoring(folder, pairs * scale)
        bench_output(folder, 500_000 * scale)


if __name__ == "__main__":
    main()
