"""The same numbers as limma, which is run as a program where it is installed."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import wherefrom
from wherefrom.simulate.comparisons import simulate_comparison

ADDITIVE = {"design": "~ group + batch", "contrast": ("group", "B", "A")}
PLAIN = {"trend": False, "robust": False}
CASES = {
    "contrast": ("logs", {**ADDITIVE, "contrast": ("group", "C", "B")}),
    "combination": ("logs", {"design": "~ 0 + batch + group", "combine": ("group", "B - (A + C)/2")}),
    "interaction": ("logs", {"design": "~ group * batch", "term": "group:batch"}),
    "within": ("logs", {"contrast": ("group", "B", "A"), "within": {"batch": "day1"}}),
    "slope": ("logs", {"design": "~ age + group", "term": "age"}),
    "curve": ("logs", {"design": "~ poly(age, 2) + group", "term": "age"}),
    "f": ("logs", {"design": "~ group + batch", "term": "group", **PLAIN}),
    "gaps": ("gaps", {**ADDITIVE, "robust": False}),
    "gaps_robust": ("gaps", ADDITIVE),
    "even": ("even", {**ADDITIVE, "trend": False}),
    "plain_voom": ("counts", {**ADDITIVE, **PLAIN, "min_count": 0, "normalize": "none"}),
    "voom": ("counts", ADDITIVE),
}
COLUMNS = {"logFC": "log2_fold", "t": "t", "F": "f", "P.Value": "p", "adj.P.Val": "q", "CI.L": "lower", "CI.R": "upper"}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    libraries = ["Rscript", "-e", "stopifnot(nzchar(system.file(package='edgeR')), require(statmod))"]
    if not shutil.which("Rscript") or subprocess.run(libraries, capture_output=True).returncode:
        pytest.skip("R with limma, edgeR and statmod is not installed")
    folder, rng = tmp_path_factory.mktemp("limma"), np.random.default_rng(0)
    study = simulate_comparison(genes=1500, replicates=6)
    logs = study.expression
    logs.iloc[:15] += rng.normal(0, 4, (15, 12))
    even = logs * 0 + rng.uniform(6, 9, logs.shape)
    even.iloc[:5] *= 3
    counts = simulate_comparison(genes=1500, replicates=6, counts=True).expression
    counts.iloc[:400] //= 30
    tables = {
        "samples": study.samples.assign(group=list("AAAAABBBCCCC"), age=rng.uniform(20, 70, 12).round(1)),
        "logs": logs,
        "gaps": logs.mask((rng.random(logs.shape) < 0.15) & ~logs.columns.isin(["A1", "A2", "A6"])),
        "even": even,
        "counts": counts,
    }
    for name, table in tables.items():
        table.to_csv(folder / f"{name}.tsv", sep="\t")
    subprocess.run(["Rscript", Path(__file__).with_name("limma.R"), folder], check=True)
    return folder


@pytest.mark.parametrize("case", CASES)
def test_equals_limma(folder, case):
    table, options = CASES[case]
    scale = "counts" if table == "counts" else "log2"
    ours = wherefrom.compare(folder / f"{table}.tsv", folder / "samples.tsv", scale=scale, **options).differential
    theirs = pd.read_csv(folder / f"{case}.limma", sep="\t").filter(COLUMNS).rename(columns=COLUMNS)
    assert set(ours.index) == set(theirs.index)
    pd.testing.assert_frame_equal(
        ours.loc[theirs.index, theirs.columns],
        theirs,
        check_names=False,
        check_index_type=False,
        check_column_type=False,
        rtol=1e-6,
        atol=0,
    )


@pytest.mark.parametrize("mode", ["plain", "trend", "robust", "trend_robust"])
@pytest.mark.parametrize("name", ["u95a_lymphoma", "u95a_spikein"])
def test_equals_stored_limma_results_on_real_arrays(shared_data, name, mode):
    study = shared_data / "arrays" / name
    flags = {flag: flag in mode for flag in ("trend", "robust")}
    result = wherefrom.compare(study / "ref/rma.tsv.gz", study / "samples.tsv", scale="log2", **flags)
    theirs = pd.read_csv(study / f"ref/limma_{mode}.tsv.gz", sep="\t", index_col=0)
    np.testing.assert_allclose(result.differential.loc[theirs.index, "t"], theirs["t"], rtol=0, atol=1e-9)
