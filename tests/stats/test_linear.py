import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wherefrom.stats.linear import estimable, fit_linear
from wherefrom.stats.voom import tmm_library_sizes


def readable_fit(y, design, contrast, weights):
    seen = ~np.isnan(y)
    x, y = design[seen] * np.sqrt(weights[seen, None]), y[seen] * np.sqrt(weights[seen])
    inverse, df = np.linalg.pinv(x, rcond=1e-10), seen.sum() - np.linalg.matrix_rank(x)
    determined = np.allclose(contrast @ inverse @ x, contrast)
    variance = np.sum((y - x @ inverse @ y) ** 2) / df if df else np.nan
    return contrast @ inverse @ y if determined else np.nan, np.sum((contrast @ inverse) ** 2), variance, df


@given(st.integers(0, 1000), st.booleans(), st.sampled_from([0, 0.3]))
def test_equals_a_gene_by_gene_fit(seed, weighted, gaps):
    rng = np.random.default_rng(seed)
    design = np.column_stack([np.ones(9), np.repeat(np.eye(3), 3, axis=0), rng.normal(size=9)])
    contrast = np.array([0, 1, -1, 0, 0.0])
    values = np.where(rng.random((20, 9)) < gaps, np.nan, rng.normal(size=(20, 9)))
    weights = rng.uniform(0.2, 5, values.shape) if weighted else np.ones(values.shape)
    fit = fit_linear(values, design, contrast[None], weights if weighted else None)
    estimate, unscaled, variance, df = np.transpose(
        [readable_fit(y, design, contrast, w) for y, w in zip(values, weights, strict=True)]
    )
    known = ~np.isnan(estimate)
    np.testing.assert_allclose(fit.estimates[:, 0], estimate, rtol=1e-6, atol=1e-9)
    np.testing.assert_allclose(np.broadcast_to(fit.covariance[:, 0, 0], 20)[known], unscaled[known], rtol=1e-6)
    np.testing.assert_allclose(fit.variance, variance, rtol=1e-6, atol=1e-12)
    np.testing.assert_array_equal(fit.df, df)


def test_estimability_does_not_depend_on_units():
    group = np.repeat([0.0, 1], 3)
    design = np.column_stack([np.ones(6), group, group * 1e9, np.arange(6) ** 2 * 1e-9])
    assert list(estimable(design, np.eye(4))) == [True, False, False, True]


def test_library_sizes_see_through_a_few_huge_genes():
    counts = np.random.default_rng(0).poisson(np.outer(np.geomspace(20, 2000, 2000), [1, 2])).astype(float)
    counts[-100:, 1] *= 20
    sizes = tmm_library_sizes(counts)
    assert sizes[1] / sizes[0] == pytest.approx(2, rel=0.02)
