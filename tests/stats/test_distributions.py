import numpy as np
import pytest
from scipy import special, stats

from wherefrom.stats.distributions import digamma, f_quantile, f_tail, log_f_density, trigamma

DFS = [0.05, 1, 2, 9.3, 24, 1000]
RATIOS = np.concatenate([np.geomspace(1e-9, 1e30, 80), np.linspace(0.05, 12, 80)])


@pytest.mark.parametrize("df", DFS)
def test_tails_equal_scipys_even_when_tiny(df):
    other_df = np.random.default_rng(0).choice([*DFS, 1e6], len(RATIOS))
    expected = special.betainc(other_df / 2, df / 2, other_df / (other_df + df * RATIOS))
    expected[RATIOS < 20] = special.fdtrc(df, other_df, RATIOS)[RATIOS < 20]
    np.testing.assert_allclose(f_tail(RATIOS, df, other_df), expected, rtol=1e-8, atol=1e-290)
    np.testing.assert_allclose(f_tail(RATIOS, df, np.inf), special.chdtrc(df, df * RATIOS), rtol=1e-8, atol=1e-290)


def test_the_ends_and_what_is_missing():
    tails = f_tail(np.array([0, np.inf, np.nan, 1]), 1, np.array([3, 3, 3, np.nan]))
    np.testing.assert_array_equal(tails, [1, 0, np.nan, np.nan])


@pytest.mark.parametrize("df", [*DFS, np.inf])
@pytest.mark.parametrize("other_df", [3, 200])
def test_quantiles_undo_tails(df, other_df):
    tails = np.array([1e-300, 1e-20, 0.05, 0.5])
    np.testing.assert_allclose(f_tail(f_quantile(tails, df, other_df), df, other_df), tails, rtol=1e-9)


def test_the_t_interval_is_a_special_case():
    np.testing.assert_allclose(f_quantile(0.05, 1, np.array(DFS[1:])) ** 0.5, stats.t.isf(0.025, DFS[1:]), rtol=1e-10)


def test_density_and_gamma_functions():
    x = np.geomspace(1e-5, 1e9, 50)
    np.testing.assert_allclose(log_f_density(np.log(x), 4, 7.5), x * stats.f.pdf(x, 4, 7.5), rtol=1e-11)
    np.testing.assert_allclose(digamma(x), special.digamma(x), rtol=1e-12)
    np.testing.assert_allclose(trigamma(x), special.polygamma(1, x), rtol=1e-12)
