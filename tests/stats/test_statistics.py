import numpy as np
import pandas as pd
import pytest
from scipy import stats

from wherefrom.stats.factors import leading_factors
from wherefrom.stats.fdr import benjamini_hochberg, from_error_probabilities, storey


def test_benjamini_hochberg_skips_gaps():
    p = np.random.default_rng(0).random(50) ** 3
    np.testing.assert_allclose(benjamini_hochberg(np.append(p, np.nan)), [*stats.false_discovery_control(p), np.nan])


def test_storey_keeps_its_rate():
    rng, real = np.random.default_rng(0), np.arange(3000) < 900
    called = [storey(stats.norm.sf(rng.normal(3 * real))) <= 0.05 for _ in range(30)]
    assert np.mean([(~real[calls]).mean() for calls in called]) == pytest.approx(0.05, abs=0.008)


def test_storey_equals_the_qvalue_package(shared_data):
    table = pd.read_csv(shared_data / "arrays/u95a_lymphoma/ref/limma_plain.tsv.gz", sep="\t")
    np.testing.assert_allclose(storey(table["P.Value"].to_numpy()), table.filter(like="q").iloc[:, 0], rtol=1e-4)


def test_q_from_error_probabilities_treats_ties_alike():
    q = from_error_probabilities(np.array([0.3, 0.0, np.nan, 0.3]))
    np.testing.assert_allclose(q, [0.2, 0, np.nan, 0.2])


def test_factors_are_found_only_where_they_are():
    rng = np.random.default_rng(0)
    for genes in (60, 3000):
        assert not any(leading_factors(rng.normal(size=(genes, 20)), rank=20, limit=8)[1] for _ in range(20))
    planted = rng.normal(size=(1000, 20)) + rng.normal(size=(1000, 2)) @ rng.normal(0, 0.5, (2, 20))
    assert leading_factors(planted, rank=20, limit=8)[1] == 2
