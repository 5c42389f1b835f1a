"""The compiled posterior against readable versions."""

import numpy as np
import pytest

from wherefrom.populations.assign.posterior import FLOOR, Evidence, Likelihood
from wherefrom.populations.assign.posterior_kernels import draw_profiles, surest_splits
from wherefrom.populations.assign.prior import starting_prior


def example(count, genes=5):
    rng = np.random.default_rng(count)
    roots = rng.normal(0, 2, (genes, count, 2 * count))
    likelihood = Likelihood(roots @ roots.mT, rng.lognormal(0, 0.5, (genes, count)), np.full(genes, 20.0))
    return likelihood, starting_prior(likelihood.centre, np.full(count, 1 / count))


@pytest.mark.parametrize("count", [2, 4, 9])
def test_chances_are_weighted_marginal_t_densities(count):
    genes, prior = example(count)
    scatter = prior.covariances * prior.centres[:, :, None] * prior.centres[:, None, :]
    for gene, chances in enumerate(Evidence(prior).chances(genes)):
        covariance = scatter + np.linalg.inv(genes.precision[gene])
        gap = genes.centre[gene] - prior.centres
        misfit = np.einsum("ci,cij,cj->c", gap, np.linalg.inv(covariance), gap)
        density = prior.weights * np.linalg.det(covariance) ** -0.5 * (1 + misfit / 20) ** (-(20 + count) / 2)
        np.testing.assert_allclose(chances, density / density.max(), rtol=1e-3, atol=1e-12)


def test_draws_have_the_posterior_mean_and_covariance():
    genes, prior = example(3, genes=1)
    genes = Likelihood(30 * genes.precision, genes.centre, genes.df)
    chances = np.zeros((1, len(prior.weights)), dtype=np.float32)
    chances[0, [3, 8]] = 1, 3
    normals = np.random.default_rng(0).standard_normal((3, 40_000))
    draws = draw_profiles(genes.precision, genes.centre, prior.centres, prior.precisions, chances, normals)[0]
    for component, part in ((3, draws[:, :10_000]), (8, draws[:, 10_000:])):
        centre = prior.centres[component]
        precision = prior.precisions[component] / np.outer(centre, centre)
        covariance = np.linalg.inv(precision + genes.precision[0])
        mean = covariance @ (precision @ centre + genes.precision[0] @ genes.centre[0])
        np.testing.assert_allclose(part.mean(axis=1), mean, atol=0.003)
        np.testing.assert_allclose(np.cov(part), covariance, atol=0.05 * covariance.max())


def test_the_surest_split_counts_the_draws_that_agree():
    rng = np.random.default_rng(0)
    profiles = (rng.lognormal(0, 1, (50, 5, 1)) * rng.lognormal(0, 0.3, (50, 5, 64))).astype(np.float32)
    orders = np.argsort(-np.median(profiles, axis=2), axis=1)
    for draws, order, size, agreeing in zip(
        profiles, orders, *surest_splits(profiles, orders, FLOOR, 1.5), strict=True
    ):
        votes = [
            (draws[order[:cut]].min(axis=0) + FLOOR >= 1.5 * (draws[order[cut:]].max(axis=0) + FLOOR)).sum()
            for cut in range(1, 5)
        ]
        assert agreeing == votes[size - 1] >= max(votes) - 0.1 * 64
