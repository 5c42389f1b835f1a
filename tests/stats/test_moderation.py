import numpy as np
import pytest
from scipy import stats

from wherefrom.core.errors import InputError
from wherefrom.stats.moderation import squeeze_variances
from wherefrom.stats.smoothing import lowess, natural_spline_basis


def draw_variances(rng, df=4, prior_df=6, scale=0.3, genes=20_000):
    true = scale * prior_df / rng.chisquare(prior_df, genes)
    return true, true * rng.chisquare(df, genes) / df


@pytest.mark.parametrize("robust", [False, True])
def test_recovers_the_prior_with_unequal_degrees_of_freedom(robust):
    rng = np.random.default_rng(0)
    df = rng.integers(2, 7, 20_000).astype(float)
    fit = squeeze_variances(draw_variances(rng, df)[1], df, robust=robust)
    assert np.median(fit.prior_df) == pytest.approx(6, rel=0.12)
    assert fit.prior_variance == pytest.approx(0.3, rel=0.04)


@pytest.mark.parametrize("robust", [False, True])
def test_follows_a_trend_and_gives_uniform_null_p_values(robust):
    rng = np.random.default_rng(1)
    level = rng.uniform(2, 12, 20_000)
    true, observed = draw_variances(rng, scale=np.exp(-level / 3))
    fit = squeeze_variances(observed, 4, trend=level, robust=robust)
    assert fit.prior_variance == pytest.approx(np.exp(-level / 3), rel=0.1)
    p = 2 * stats.t.sf(np.abs(rng.normal(0, np.sqrt(true))) / np.sqrt(fit.variance), fit.df)
    assert stats.kstest(p, "uniform").statistic < 0.012


def test_robust_fit_isolates_outliers():
    _, observed = draw_variances(np.random.default_rng(2), prior_df=20)
    observed[:200] *= 200
    plain, robust = (squeeze_variances(observed, 4, robust=choice) for choice in (False, True))
    assert np.median(robust.prior_df[200:]) > 2 * plain.prior_df[0]
    assert np.median(robust.prior_df[:200]) < 2


@pytest.mark.parametrize("robust", [False, True])
def test_gene_without_a_variance_gets_the_prior(robust):
    _, observed = draw_variances(np.random.default_rng(3), genes=200)
    observed[0] = np.nan
    fit = squeeze_variances(observed, 4, trend=np.arange(200.0), robust=robust)
    assert fit.variance[0] == fit.prior_variance[0] > 0
    assert fit.df[0] == fit.prior_df[0]


def test_equal_variances_pool_completely():
    fit = squeeze_variances(np.full(50, 2.0), 3)
    assert np.isinf(fit.prior_df).all()
    assert fit.variance == pytest.approx(2)
    assert fit.df == pytest.approx(150)


def test_all_zero_variances_are_refused():
    with pytest.raises(InputError, match="copies"):
        squeeze_variances(np.zeros(50), 3)


def test_lowess_ignores_outliers():
    rng = np.random.default_rng(4)
    x = rng.uniform(0, 3, 2000)
    y = np.sin(x) + rng.normal(0, 0.05, 2000)
    y[:100] += 20
    corners, curve = lowess(x, y, 0.1)
    assert curve == pytest.approx(np.sin(corners), abs=0.04)


def test_spline_is_linear_beyond_its_knots():
    basis = natural_spline_basis(np.array([5.0, 6, 7]), np.array([0.0, 1, 2, 4]))
    assert np.diff(basis, 2, axis=0) == pytest.approx(0, abs=1e-12)
