"""The mixture against the model written out in full."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import optimize, special, stats

from wherefrom.cycles.clustering.analysis import broad_classes
from wherefrom.cycles.clustering.mixture import GAUSSIAN, MixtureFit, denoise, memberships, refine
from wherefrom.cycles.clustering.search import join_closest
from wherefrom.cycles.courses import summarize_courses

TIME = np.array([0, 0, 0, 1, 1, 2, 3, 3, 3])


def draw(seed, genes, missing, tails=GAUSSIAN, clusters=3):
    rng = np.random.default_rng(seed)
    centre, spread, noise = rng.normal(size=(clusters, 4)), *rng.uniform(0.1, 0.5, (2, clusters, 4))
    member, scale = rng.integers(clusters, size=genes), tails / rng.chisquare(tails, (genes, 1))
    level = rng.normal(centre[member], np.sqrt(scale * spread[member]))
    values = rng.normal(level[:, TIME], np.sqrt(scale * noise[member][:, TIME]))
    values[rng.random(values.shape) < missing] = np.nan
    return values, MixtureFit(np.full(clusters, 1 / clusters), centre, spread, noise, tails)


def covariance(mixture, k, time):
    return (time[:, None] == time) * mixture.spread[k, time] + np.diag(mixture.noise[k, time])


def log_joint(mixture, gene):
    """One multivariate density over all of a gene's replicates, for each cluster."""
    time, seen = TIME[~np.isnan(gene)], gene[~np.isnan(gene)]
    family, options = (
        (stats.multivariate_normal, {}) if mixture.tails == GAUSSIAN else (stats.multivariate_t, {"df": mixture.tails})
    )
    densities = [
        family.logpdf(seen, mixture.centre[k, time], covariance(mixture, k, time), **options)
        for k in range(len(mixture))
    ]
    return np.log(mixture.weights) + densities


@pytest.mark.parametrize("tails", [GAUSSIAN, 4.0])
@pytest.mark.parametrize("missing", [0, 0.3])
def test_likelihood_and_memberships_equal_the_full_density(tails, missing):
    values, mixture = draw(0, 60, missing, tails)
    expected = np.array([log_joint(mixture, gene) for gene in values])
    courses = summarize_courses(values, TIME)
    likelihood = special.logsumexp(expected, axis=1).sum()
    assert refine(mixture, courses, rounds=0).likelihood == pytest.approx(likelihood, abs=2e-3)
    np.testing.assert_allclose(memberships(mixture, courses), special.softmax(expected, axis=1), atol=1e-4)


def test_denoised_course_is_the_conditional_mean():
    values, mixture = draw(1, 20, 0.3)
    courses = summarize_courses(values, TIME)
    shares = memberships(mixture, courses)
    for gene, share, found in zip(values, shares, denoise(mixture, courses), strict=True):
        time, seen = TIME[~np.isnan(gene)], gene[~np.isnan(gene)]
        pulls = [np.linalg.solve(covariance(mixture, k, time), seen - mixture.centre[k, time]) for k in range(3)]
        expected = [mixture.centre[k] + mixture.spread[k] * np.bincount(time, pulls[k], 4) for k in range(3)]
        np.testing.assert_allclose(found, share @ expected, atol=1e-8)


@pytest.mark.parametrize("tails", [GAUSSIAN, 5.0])
def test_em_reaches_the_maximum_that_a_general_optimiser_finds(tails):
    values, truth = draw(2, 1500, 0.15, tails, clusters=2)
    courses = summarize_courses(values, TIME)
    start = replace(truth, centre=truth.centre + 0.3, spread=truth.spread * 3)
    fit = refine(start, courses, rounds=300, tolerance=1e-8)

    def misfit(flat):
        centre, spread, noise = flat.reshape(3, 2, 4)
        return -refine(replace(fit, centre=centre, spread=spread**2, noise=noise**2), courses, rounds=0).likelihood

    best = optimize.minimize(misfit, np.ravel([fit.centre, fit.spread**0.5, fit.noise**0.5]), method="L-BFGS-B")
    assert -best.fun - fit.likelihood < 1
    replicated = [0, 1, 3]
    np.testing.assert_allclose(fit.noise[:, replicated], truth.noise[:, replicated], rtol=0.25)
    np.testing.assert_allclose(fit.spread[:, replicated], truth.spread[:, replicated], atol=0.12)


def test_the_twin_components_are_joined_first():
    values, mixture = draw(3, 30, 0)
    joined = join_closest(mixture.take(np.array([0, 1, 2, 1])), summarize_courses(values, TIME))
    np.testing.assert_allclose(joined.centre, mixture.centre[[0, 2, 1]])
    np.testing.assert_allclose(joined.weights, [0.25, 0.25, 0.5])


def test_classes_gather_correlated_courses():
    centres = np.array([[3, 2, 1, 0], [0, 3, 3, 0], [4, 2, 2, 0], [0, 1, 2, 3], [0, 0, 2, 4]], dtype=float)
    assert broad_classes(centres, np.ones(5)).tolist() == [0, 1, 0, 2, 2]
    assert len(set(broad_classes(centres, np.ones(5), 2))) == 2
