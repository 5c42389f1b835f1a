"""The mixing model's fast parts against readable versions."""

import itertools

import numpy as np
import pytest
from scipy import optimize, special, stats

from tests.populations.grading import random_shares
from wherefrom.populations.assign.calls import candidate_calls, choose_calls
from wherefrom.populations.least_squares import fit_levels
from wherefrom.populations.mixing.noise import contrasts
from wherefrom.populations.mixing.posterior import FLOOR, Likelihood
from wherefrom.populations.mixing.prior import profile_components

PRIOR_DF = 5


def readable_posterior(logs, shares, basis, components, variance):
    """Each component's probability and mean profile, from dense matrices."""
    log_likelihoods, means = [], []
    for centre, root in zip(components.centres, components.roots, strict=True):
        mixed = shares @ centre
        slopes = basis.T @ (shares * centre / mixed[:, None]) @ root
        residual = basis.T @ (logs - np.log(mixed))
        outside = residual - slopes @ np.linalg.lstsq(slopes, residual)[0]
        noise = (PRIOR_DF * variance + outside @ outside) / (PRIOR_DF + len(slopes) - root.shape[1])
        shape = np.eye(len(slopes)) + slopes @ slopes.T / noise
        log_likelihoods.append(stats.multivariate_t.logpdf(residual, shape=variance * shape, df=PRIOR_DF))
        means.append(centre * (1 + root @ slopes.T @ np.linalg.solve(shape, residual) / noise))
    return special.softmax(np.log(components.weights) + log_likelihoods), np.array(means)


@pytest.mark.parametrize("profile", [[1, 1, 1], [8, 1, 1], [3, 3, 1]])
def test_the_posterior_equals_the_dense_one(profile):
    shares, basis = random_shares(14, 3), contrasts(np.empty((14, 0)))
    logs = 5 + np.log(shares @ profile) + np.random.default_rng(0).normal(0, 0.15, 14)
    components = profile_components(np.ones((1, 3)), shares.mean(axis=0))
    log_weights = np.log(components.weights).astype(np.float32)
    found = Likelihood(shares, basis, components, PRIOR_DF).posterior(logs[None], np.array([0.02]), log_weights, 4000)
    probabilities, means = readable_posterior(logs, shares, basis, components, 0.02)
    np.testing.assert_allclose(found.probabilities[0], probabilities, atol=1e-4)
    np.testing.assert_allclose(found.profiles[0].mean(axis=1), np.maximum(probabilities @ means, FLOOR), atol=0.02)


def test_a_candidates_error_is_the_share_of_draws_that_contradict_it():
    rng = np.random.default_rng(0)
    profiles = rng.lognormal(rng.normal(0, 1.5, (30, 4, 1)), 0.4, (30, 4, 200)).astype(np.float32)
    found = candidate_calls(profiles, 1.5)
    for gene, call in itertools.product(range(30), range(3)):
        high, low = ((side[gene, call] >> np.arange(4)) % 2 == 1 for side in (found.high, found.low))
        right = profiles[gene, high].min(axis=0) >= 1.5 * profiles[gene, low].max(axis=0)
        assert found.error[gene, call] == pytest.approx(1 - right.mean(), abs=0.01)
    strict, pooled = (choose_calls(found, 0.05, independent=independent) for independent in (False, True))
    assert strict.error[strict.called].max() <= 0.05 < pooled.error[pooled.called].max()
    assert pooled.error[pooled.called].mean() <= 0.05


def test_levels_equal_scipys_weighted_nnls():
    rng, shares = np.random.default_rng(0), random_shares(20, 4)
    values = (rng.random((20, 4)) ** 6 + 0.01) @ shares.T * rng.lognormal(0, 0.05, (20, 20))
    for gene, levels in zip(values, fit_levels(values, shares).levels, strict=True):
        fitted = shares @ levels
        np.testing.assert_allclose(
            levels, optimize.nnls(shares / fitted[:, None], gene / fitted)[0], atol=0.02 * gene.mean()
        )
