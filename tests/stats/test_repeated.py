import numpy as np
import pytest
from scipy.optimize import minimize_scalar

from wherefrom.stats.linear import consensus_correlation, fit_linear, fit_repeated
from wherefrom.stats.moderation import moderate

SUBJECTS = np.repeat(np.arange(10), [1, 2, 6, 3, 2, 5, 1, 2, 4, 2])
GROUP, VISIT = SUBJECTS >= 5, np.arange(len(SUBJECTS)) % 2
DESIGN = np.column_stack([np.ones(len(SUBJECTS)), GROUP, VISIT])
CONTRASTS = np.eye(3)[1:]


def study(genes, correlations, awkward):
    rng = np.random.default_rng(0)
    shape, rho = (genes, len(SUBJECTS)), rng.choice(correlations, (genes, 1))
    weights = rng.uniform(1, 5, shape) if awkward else np.ones(shape)
    noise = np.sqrt((1 - rho) * weights.mean() / weights) * rng.normal(size=shape)
    values = np.sqrt(rho) * rng.normal(size=(genes, 10))[:, SUBJECTS] + noise
    values = 8 + values / np.sqrt(rng.chisquare(6, (genes, 1)))
    return np.where(awkward & (rng.random(shape) < 0.1), np.nan, values), weights if awkward else None


def readable(y, weights, rho):
    """-2 restricted log likelihood, the contrasts and their unscaled covariance."""
    seen = ~np.isnan(y)
    x, y, w, same = DESIGN[seen], y[seen], weights[seen], SUBJECTS[seen] == SUBJECTS[seen, None]
    precision = np.linalg.inv(np.diag(1 / w) + rho / (1 - rho) / w.mean() * same)
    inverse = np.linalg.inv(x.T @ precision @ x)
    beta = inverse @ x.T @ precision @ y
    squares = (y - x @ beta) @ precision @ (y - x @ beta)
    loss = (len(y) - 3) * np.log(squares) - np.linalg.slogdet(precision)[1] - np.linalg.slogdet(inverse)[1]
    return loss, beta[1:], inverse[1:, 1:]


def test_the_fit_equals_dense_matrix_algebra():
    values, weights = study(6, [0.7], True)
    fit = fit_repeated(values, DESIGN, CONTRASTS, SUBJECTS, weights)
    for gene, (y, w) in enumerate(zip(values, weights, strict=True)):
        best = minimize_scalar(lambda rho, y=y, w=w: readable(y, w, rho)[0], bounds=(-0.05, 0.99)).x
        assert consensus_correlation(y[None], DESIGN, SUBJECTS, w[None]) == pytest.approx(best, abs=1e-4)
        _, estimates, covariance = readable(y, w, fit.between.correlation)
        np.testing.assert_allclose(fit.estimates[gene], estimates)
        np.testing.assert_allclose(fit.covariance[gene], covariance)


def test_blocks_equal_a_column_for_each_subject():
    values, weights = study(50, [0.5], True)
    values[0], values[1, VISIT == 1] = np.nan, np.nan
    ours = fit_linear(values, DESIGN, CONTRASTS, weights, subjects=SUBJECTS)
    wide = fit_linear(values, np.hstack([DESIGN, np.eye(10)[SUBJECTS]]), np.eye(13)[2:3], weights)
    assert np.isnan(ours.estimates[:, 0]).all()
    np.testing.assert_allclose(ours.estimates[:, 1], wide.estimates[:, 0])
    for name in ("variance", "df"):
        np.testing.assert_allclose(getattr(ours, name), getattr(wide, name))


@pytest.mark.parametrize("awkward", [False, True])
def test_null_genes_are_calibrated_whatever_their_own_correlation(awkward):
    values, weights = study(8000, [0.02, 0.2, 0.5, 0.9], awkward)
    values[0], values[1] = np.nan, 3
    tests = moderate(fit_repeated(values, DESIGN, CONTRASTS, SUBJECTS, weights), robust=True)
    for test in (tests.t_test(0), tests.t_test(1), tests.f_test()):
        assert np.isnan(test["p"][0])
        assert 0.005 < np.mean(test["p"] < 0.01) < 0.015
        assert np.sum(test["q"] < 0.05) <= 1


def test_with_equal_repeats_a_test_between_subjects_is_that_of_their_means():
    rng, subjects = np.random.default_rng(1), np.repeat(np.arange(6), 3)
    values = (rng.normal(size=(300, 6))[:, subjects] + rng.normal(size=(300, 18))) * rng.uniform(1, 3, (300, 1))
    design = np.eye(2)[subjects // 3]
    ours = moderate(fit_repeated(values, design, np.array([[-1.0, 1]]), subjects)).t_test()
    means = moderate(fit_linear(values.reshape(300, 6, 3).mean(axis=2), design[::3], np.array([[-1.0, 1]]))).t_test()
    np.testing.assert_allclose(ours["p"], means["p"])


def test_subjects_with_one_sample_each_change_nothing():
    values, _ = study(100, [0.5], False)
    ours = fit_repeated(values, DESIGN, CONTRASTS, np.arange(len(SUBJECTS)))
    np.testing.assert_allclose(ours.variance, fit_linear(values, DESIGN, CONTRASTS).variance)
