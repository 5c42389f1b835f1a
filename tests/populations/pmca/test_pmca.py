"""PMCA against a direct reading of the paper, and against the authors' own output."""

import numpy as np
import pandas as pd
import pytest

from tests.populations.grading import read
from wherefrom import InputError, OptionError, assign
from wherefrom.populations.pmca.analysis import pmca
from wherefrom.simulate.testis import simulate_testis


def patterns(x, y):
    """Equations 0.2 to 0.5."""
    centred_x, centred_y = (table - table.mean(axis=1, keepdims=True) for table in (x, y))
    projection = np.linalg.svd(centred_x @ centred_y.T / x.shape[1], full_matrices=False)[0].T @ centred_x
    regressions = x @ projection.T, y @ projection.T
    return [(z / np.sqrt((z**2).sum(axis=1, keepdims=True) / (len(x) - 1)))[:, :-1] for z in regressions]


def matched(zx, zy, window):
    return np.logical_and.accumulate(np.abs(zx - zy[:, None]) <= window, axis=2)


@pytest.fixture(scope="module")
def tables():
    study = simulate_testis(genes=500, populations=5, samples=20)
    return (study.cells / 400).to_numpy().T, np.log2(study.tpm + 1).to_numpy()


@pytest.mark.parametrize("null", ["each", "overall"])
def test_matches_and_rates_follow_the_published_procedure(tables, null):
    x, y = tables
    found = pmca(x, y, null=null, permutations=600, fpr=0.05, by=3, seed=1)
    zx, zy = patterns(x, y)
    widths = zx.std(axis=0, ddof=1)
    for depths, sign in zip(found.depths, (1, -1), strict=True):
        np.testing.assert_array_equal(depths, matched(sign * zx, zy, widths / found.tau).sum(axis=2))
    rng = np.random.default_rng(0)
    if null == "each":
        nulls = [patterns(x, rng.permuted(y, axis=1)) for _ in range(600)]
    else:
        nulls = [(zx[:1], zy) for zx, zy in (patterns(rng.permuted(x, axis=0), y) for _ in range(600))]
    here, wider = (
        np.mean([matched(*z, widths / tau).mean(axis=0) for z in nulls], 0) for tau in (found.tau, found.tau - 0.2)
    )
    np.testing.assert_allclose(found.fpr, np.broadcast_to(here, found.fpr.shape), rtol=0.05, atol=0.005)
    assert found.fpr[:, 2].max() <= 0.05 < wider[:, 2].max()


def test_expected_false_matches_are_calibrated_on_null_data():
    study = simulate_testis(genes=4000, markers=0)
    result = assign(study.tpm, study.cells, method="pmca", components=3, permutations=100)
    assert len(result.calls) == pytest.approx(2 * result.populations["expected_false_each"].sum(), rel=0.15)


def test_threads_do_not_change_the_result():
    study = simulate_testis(genes=300)
    one, two = (assign(study.tpm, study.cells, method="pmca", permutations=120, threads=n) for n in (1, 2))
    pd.testing.assert_frame_equal(one.fpr, two.fpr, check_exact=True)


def test_few_populations():
    three, two = (simulate_testis(genes=300, populations=count) for count in (3, 2))
    assert assign(three.tpm, three.cells, method="pmca", permutations=50).summary["by"] == 2
    with pytest.raises(OptionError, match="from 1 to 2"):
        assign(three.tpm, three.cells, method="pmca", by=3)
    with pytest.raises(InputError, match="two populations"):
        assign(two.tpm, two.cells, method="pmca")


def test_the_authors_matches_are_reproduced(shared_data):
    folder = shared_data / "expression/gse72833_subset"
    result = assign(folder / "expression.tsv.gz", folder / "proportions.tsv.gz", method="pmca")
    theirs = read(folder / "ref/matches.tsv.gz").reset_index()
    assert result.summary["tau"] == 1.9
    assert set(result.matches[theirs.columns].itertuples(index=False)) == set(theirs.itertuples(index=False))
