"""Training and scoring the hybridisation model, beside scikit-learn's cross-validated LASSO, and the bench output."""

import tempfile
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
from installed import has_data
from timing import Timing, benchmark, parser, print_header, print_row, time_call, time_command

import wherefrom
from wherefrom.api.models import load_model
from wherefrom.core.sequences import Words, unpack
from wherefrom.core.threads import thread_count, using_threads
from wherefrom.core.tsv import write_tsv
from wherefrom.core.types import Floats, Integers
from wherefrom.formats.tables.hybridisations import read_intensities
from wherefrom.inputs.order_sheet import layout_files
from wherefrom.probes.design.bench import control_candidates, order_sheet
from wherefrom.probes.training import published
from wherefrom.probes.training.measurements import Measurements, measurements
from wherefrom.probes.training.validation import assign_folds
from wherefrom.simulate.training import simulate_training


def random_probes(count: int) -> Words:
    return np.random.default_rng(0).integers(4**25, size=count, dtype=np.uint64)


def saved(table: pd.DataFrame, folder: Path) -> Path:
    write_tsv(table, path := folder / "table.tsv")
    return path


def lasso(table: pd.DataFrame) -> None:
    probes, intensities, _ = read_intensities(table, "linear")
    data = measurements(probes, intensities.to_numpy())
    folds = assign_folds(data, 0)
    with using_threads(None):
        _, held_out, tried = published.fit_published(data, "RNA", folds)
        ours = time_call(lambda: published.fit_published(data, "RNA", folds))
        peers = (
            {"scikit-learn LassoCV": lasso_cv(data, folds, held_out, tried["penalty"])} if find_spec("sklearn") else {}
        )
    print_row(f"published PEHM, 10-fold LASSO, {len(data):,} probes", library=ours, session_peers=peers)


def lasso_cv(data: Measurements, folds: Integers, held_out: Floats, penalties: pd.Series) -> Timing:
    """The peer gets our matrix, penalties and folds, and our final θ, so it skips the alternation."""
    from sklearn.linear_model import LassoCV
    from sklearn.model_selection import PredefinedSplit

    design = published._Design(data, "RNA")
    path = published._Path(published._levelled(data), design, folds >= 0)
    path.affinities = held_out
    response, weights = path.regression()
    # Weighted and centred beforehand: with its own intercept, scikit-learn loses the sparsity and takes far longer.
    roots = np.sqrt(weights * len(weights))
    matrix = design.matrix[:, 1:].multiply(roots[:, None]).tocsc()
    centred = roots * (response - weights @ response)
    peer = LassoCV(alphas=penalties, cv=PredefinedSplit(folds), fit_intercept=False, tol=1e-3, n_jobs=thread_count())
    return time_call(lambda: peer.fit(matrix, centred))


def training(folder: Path, table: pd.DataFrame, kind: str) -> None:
    job = f"`train`, {len(table):,} {kind} probes, four models validated"
    benchmark(job, ["train", saved(table, folder)], partial(wherefrom.train, table))


def whole_array(folder: Path, count: int) -> None:
    """Perfect matches as bright as the default model expects, with noise, in probesets of 16 on seven arrays."""
    probes, probesets, rng = random_probes(count), np.arange(count) // 16, np.random.default_rng(1)
    affinities = load_model().perfect(probes, 25) * rng.lognormal(0, 0.3, count)
    intensities = affinities[:, None] * rng.lognormal(-1, 0.5, (probesets[-1] + 1, 7))[probesets]
    table = pd.DataFrame({"probeset": probesets, "probe": unpack(probes, 25), "target": unpack(probes, 25)})
    path = saved(table.join(pd.DataFrame(intensities.round(1)).add_prefix("array")), folder)
    print_row(f"`train`, {count:,} simulated perfect matches", with_report=time_command("train", path))


def degenerate(folder: Path, count: int) -> None:
    table = pd.DataFrame({"probeset": np.arange(count) // 10, "sequence": unpack(random_probes(count), 25)})
    job, arguments = f"`train --degenerate`, {count:,} perfect probes", ["train", saved(table, folder), "--degenerate"]
    benchmark(job, arguments, partial(wherefrom.train, table, degenerate=True))


def perfect_matches(count: int) -> None:
    scoring = partial(load_model().perfect, random_probes(count), 25)
    print_row(f"affinity of {count:,} packed probes, one thread", library=time_call(scoring, repeats=2))


def pairs(folder: Path, count: int) -> None:
    probes = random_probes(count)
    sites = probes ^ np.uint64(1) << np.random.default_rng(1).integers(50, size=count, dtype=np.uint64)
    table = pd.DataFrame({"probe": unpack(probes, 25), "target": unpack(sites, 25)})
    job, arguments = f"`affinity`, {count:,} pairs", ["affinity", saved(table, folder)]
    benchmark(job, arguments, partial(wherefrom.affinity, table), repeats=2 if count <= 100_000 else 1)


def bench_output(folder: Path, count: int) -> None:
    sequences = unpack(random_probes(count), 25)
    names = {"probe": [f"p{row}" for row in range(count)], "probeset": [f"L{row // 6}_at" for row in range(count)]}
    probes = pd.DataFrame({**names, "sequence": sequences, "orientation": "sense"})

    def write() -> None:
        order = order_sheet(probes, control_candidates(25, 0), None, 0)
        write_tsv(order, folder / "order.tsv")
        for name, writer in layout_files(order).items():
            writer(folder / name)

    print_row(f"order sheet and layout, {count:,} probes", library=time_call(write))


def usual(folder: Path, u95a: Path) -> None:
    if has_data(u95a):
        whole = pd.read_csv(u95a, sep="\t")
        lasso(tenth := whole[pd.factorize(whole["probeset"])[0] % 10 == 0])
        training(folder, tenth, "U95A")
        training(folder, whole, "U95A")
    else:
        training(folder, simulate_training(4).table, "simulated degenerate")
    for scale in (1, 10):
        degenerate(folder, 200 * scale)
        pairs(folder, 100_000 * scale)
    perfect_matches(1_000_000)
    bench_output(folder, 500_000)


def largest(folder: Path, u95a: Path) -> None:
    if has_data(u95a):
        lasso(pd.read_csv(u95a, sep="\t"))
    training(folder, simulate_training(20).table, "simulated degenerate")
    whole_array(folder, 800_000)
    bench_output(folder, 5_000_000)


if __name__ == "__main__":
    options = parser(__doc__).parse_args()
    print_header()
    with tempfile.TemporaryDirectory() as scratch:
        (largest if options.large else usual)(Path(scratch), options.data / "design/hyb/u95a_train.tsv.gz")
