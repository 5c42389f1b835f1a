"""The same numbers as limma, whose outputs are stored in tests/reference."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import wherefrom

FOLDER = Path(__file__).parents[1] / "reference/limma"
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
COLUMNS = {"logFC": "log2_fold", "t": "t", "F": "f", "P.Value": "p", "adj.P.Val": "q", "CI.L": "lower"}


def stored(name):
    return pd.read_csv(FOLDER / f"{name}.out.tsv.gz", sep="\t", index_col=0).rename(columns=COLUMNS)


@pytest.mark.parametrize("case", CASES)
def test_equals_limma(case):
    table, options = CASES[case]
    scale = "counts" if table == "counts" else "log2"
    ours = wherefrom.compare(FOLDER / f"{table}.tsv.gz", FOLDER / "samples.tsv.gz", scale=scale, **options).differential
    theirs = stored(case)
    assert set(ours.index) == set(theirs.index)
    np.testing.assert_allclose(ours.loc[theirs.index, theirs.columns], theirs, rtol=1e-6, atol=1e-12)


@pytest.mark.parametrize(
    ("table", "scale", "tolerance"),
    # limma's weights scale a patient's effect too, and ours only the noise.
    [("repeated", "log2", 1e-4), ("repeated_gaps", "log2", 1e-4), ("repeated_counts", "counts", 0.03)],
)
def test_the_correlation_and_fold_changes_are_those_of_duplicate_correlation(table, scale, tolerance):
    files = FOLDER / f"{table}.tsv.gz", FOLDER / "repeated_samples.tsv.gz"
    options = {"design": "~ group + visit + (1|patient)", "term": "group", "min_count": 0, "normalize": "none"}
    result, theirs = wherefrom.compare(*files, scale=scale, **options, **PLAIN), stored(f"{table}_group")
    correlation = stored("correlations")["correlations"][table]
    assert result.summary["subject"]["correlation"] == pytest.approx(correlation, abs=tolerance)
    ours = result.differential.loc[theirs.index]
    assert (ours["log2_fold"] - theirs["log2_fold"]).abs().quantile(0.95 if scale == "counts" else 1) < tolerance
    assert ours["t"].corr(theirs["t"]) > 0.97


@pytest.mark.parametrize("mode", ["plain", "trend", "robust", "trend_robust"])
@pytest.mark.parametrize("name", ["u95a_lymphoma", "u95a_spikein"])
def test_equals_stored_limma_results_on_real_arrays(shared_data, name, mode):
    study = shared_data / "arrays" / name
    flags = {flag: flag in mode for flag in ("trend", "robust")}
    result = wherefrom.compare(study / "ref/rma.tsv.gz", study / "samples.tsv", scale="log2", **flags)
    theirs = pd.read_csv(study / f"ref/limma_{mode}.tsv.gz", sep="\t", index_col=0)
    np.testing.assert_allclose(result.differential.loc[theirs.index, "t"], theirs["t"], rtol=0, atol=1e-9)
