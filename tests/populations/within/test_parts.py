"""The test of shares on null data, and the kernel against a readable version."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import logit

from wherefrom.populations.within.groups import Groups, share_tests
from wherefrom.populations.within.likelihood import LOG_FOLD_SDS, LOG_FOLDS
from wherefrom.populations.within.likelihood_kernels import integrate_folds


def groups_of(shares, side, cells=None):
    return Groups(np.empty(0), np.empty(0), pd.DataFrame(shares), cells, None, side, 1, np.empty((len(side), 0)))


@pytest.mark.parametrize("spread", [1, 3])
def test_shares_are_calibrated_when_a_small_group_varies_more(spread):
    rng, side, p = np.random.default_rng(0), np.repeat([-1.0, 1], [18, 6]), []
    for _ in range(400):
        first = 1 / (1 + np.exp(rng.normal(1, 0.25 * np.where(side > 0, spread, 1))))
        cells = rng.multinomial(300, np.column_stack([first, 1 - first]))
        p.append(share_tests(groups_of(cells / 300, side, np.full(24, 300.0)), 0.05)["p"].iloc[0])
    assert 0.02 < np.mean(np.array(p) < 0.05) < 0.08


def test_equal_groups_have_welchs_t():
    shares, side = np.random.default_rng(0).dirichlet([5, 3, 2], 20), np.repeat([-1.0, 1], 10)
    t = stats.ttest_ind(logit(shares[10:]), logit(shares[:10]), equal_var=False).statistic
    assert np.allclose(share_tests(groups_of(shares, side), 0.05)["p"], 2 * stats.t.sf(np.abs(t), 18))


@pytest.mark.parametrize("df", [13, 110])
def test_the_kernel_matches_its_formula(df):
    rng = np.random.default_rng(0)
    fits = rng.uniform([0.1, -0.8, 0.1, -0.3], [1, 0.8, 5, 0.3], (3, 4, 6, 4)).transpose(3, 0, 1, 2).copy()
    cells, sums = rng.integers(-1, 5, (3, 4, 6)), np.zeros((3, 3, 5, len(LOG_FOLDS)))
    integrate_folds(fits, cells, np.stack([LOG_FOLDS, LOG_FOLD_SDS]), df, sums)

    weight, best, curvature, tilt = fits[..., None]
    size = np.tanh(LOG_FOLDS / 2)
    gap, slope = best - size / (1 + size * tilt), (1 - size**2) / 2 / (1 + size * tilt) ** 2
    kept = 1 / (1 + df * curvature * (slope * LOG_FOLD_SDS) ** 2)
    likelihood = weight * np.sqrt(kept) * (1 + kept * curvature * gap**2) ** (-df / 2)
    mean = LOG_FOLDS + (1 - kept) * gap / slope
    terms = np.stack([likelihood * term for term in (1, mean, mean**2 + kept * LOG_FOLD_SDS**2)])
    expected = np.einsum("mgsdf,gsdc->gmcf", terms, cells[..., None] == np.arange(5))
    assert np.allclose(sums, expected, rtol=1e-6, atol=1e-100)
