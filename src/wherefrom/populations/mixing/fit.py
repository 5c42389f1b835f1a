"""What all genes share, fitted by EM: the prior's weights, the noise, and perhaps the true shares."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

import numpy as np

from wherefrom.core.progress import progress
from wherefrom.core.run import note
from wherefrom.core.threads import blocks, thread_map
from wherefrom.core.types import Floats, Integers
from wherefrom.populations.mixing.noise import contrasts, whitening
from wherefrom.populations.mixing.posterior import Likelihood, Posterior
from wherefrom.populations.mixing.prior import Components, profile_components, updated_weights
from wherefrom.populations.mixing.shares import Shares
from wherefrom.stats.moderation import squeeze_variances

Outcome = TypeVar("Outcome")

TRAINING_GENES = 2000
TOLERANCE = 0.003  # of the genes' log levels, from one round to the next
MOST_ROUNDS = 200
MOST_PRIOR_DF = 8  # few samples can show that genes differ in noise, but not that they are alike
_BANDS, _GENES_PER_BAND = 4, 400
_DRAWS = 8000  # of profiles in a round, over all genes
_BLOCK = 128


@dataclass(frozen=True)
class Regularisation:
    covariance: float  # how far it is shrunk towards independent samples
    weights: float  # how far the prior's are shrunk towards their start
    inflation: float = 1  # of the variance along the shares, in what the covariance is shrunk towards


# Where composition is one influence among many, thousands of genes are only a few dozen observations.
CAUTIOUS = Regularisation(covariance=0.7, weights=0.5)
# Shares that come from expression hold some of its noise.
CIRCULAR = Regularisation(covariance=0.5, weights=0.5, inflation=3)
FREE = Regularisation(covariance=0.25, weights=0.02)


@dataclass(frozen=True)
class MixingModel:
    shares: Shares
    covariates: Floats  # samples × columns
    whitening: Floats  # samples × dimensions
    components: Components
    edges: Floats  # of the bands of mean log level
    weights: Floats  # bands × components
    variance: Floats  # of the noise, typical of each band
    prior_df: int  # of a gene's own variance about that
    rounds: int = 0

    @cached_property
    def likelihood(self) -> Likelihood:
        return Likelihood(self.shares.of_rna, self.whitening, self.components, self.prior_df)

    def bands(self, logs: Floats) -> Integers:
        return np.asarray(np.searchsorted(self.edges, logs.mean(axis=1)))

    def map_posterior(
        self, function: Callable[[Posterior, slice], Outcome], logs: Floats, draws: int, label: str | None = None
    ) -> list[Outcome]:
        """`function` of the posterior of each block of genes. `logs` is genes × samples, natural, with no gaps."""
        likelihood, log_weights, bands = self.likelihood, np.log(self.weights).astype(np.float32), self.bands(logs)

        def work(rows: slice) -> Outcome:
            band = bands[rows]
            return function(likelihood.posterior(logs[rows], self.variance[band], log_weights[band], draws), rows)

        return thread_map(work, blocks(len(logs), _BLOCK), label=label)


def training_genes(logs: Floats, count: int = TRAINING_GENES) -> Floats:
    """Genes evenly spaced by level: a sample that does not depend on the order of the rows."""
    ranks = np.linspace(0, len(logs) - 1, min(count, len(logs))).round().astype(int)
    return np.asarray(logs[np.lexsort((logs[:, 0], logs.mean(axis=1, dtype=float)))[ranks]])


def starting_mixture(logs: Floats, shares: Shares, covariates: Floats) -> MixingModel:
    rna, means = shares.of_rna, logs.mean(axis=1)
    centred, inverse = logs - means[:, None], np.linalg.pinv(rna)
    components = profile_components(np.exp(centred) @ inverse.T, rna.mean(axis=0))
    count = int(np.clip(len(logs) // _GENES_PER_BAND, 1, _BANDS))
    edges = np.unique(np.quantile(means, np.arange(1, count) / count))
    edges = edges[edges < means.max()]
    scatter = (centred - centred @ rna @ inverse).var(axis=1) + 1e-6
    variance = np.full(len(edges) + 1, np.median(scatter))
    moderation = squeeze_variances(scatter, max(len(rna) - rna.shape[1], 1), trend=means)
    prior_df = math.ceil(min(moderation.prior_df[0], MOST_PRIOR_DF))
    weights = np.tile(components.weights, (len(variance), 1))
    return MixingModel(shares, covariates, contrasts(covariates), components, edges, weights, variance, prior_df)


def converged(
    mixture: MixingModel, logs: Floats, regularisation: Regularisation, *, refit_shares: bool = False
) -> MixingModel:
    """Run EM on the training genes until their posterior means stand still."""
    log_centres, before = np.log(mixture.components.centres).astype(np.float32), np.array(np.inf)
    basis, given_content = contrasts(mixture.covariates), mixture.shares.log_content
    with progress("Fitting the model", MOST_ROUNDS) as advance:
        while mixture.rounds < MOST_ROUNDS:
            posteriors = mixture.map_posterior(lambda posterior, _: posterior, logs, min(_DRAWS // len(logs), 64))
            probabilities = np.vstack([posterior.probabilities for posterior in posteriors])
            means = probabilities @ log_centres
            if np.mean((means - before) ** 2) < TOLERANCE**2:
                break
            before = means
            profiles = np.vstack([posterior.profiles for posterior in posteriors]).mT.reshape(-1, means.shape[1])
            step = _Expectation(mixture, logs, profiles)
            # Few genes cannot pin down a large covariance.
            shrinkage = 1 - (1 - regularisation.covariance) * len(logs) / (len(logs) + basis.shape[1])
            mixture = replace(
                mixture,
                shares=mixture.shares.stepped(*step.share_derivatives(), given_content)
                if refit_shares
                else mixture.shares,
                whitening=whitening(
                    step.residuals * np.sqrt(step.weights),
                    basis,
                    mixture.shares.of_rna,
                    shrinkage,
                    regularisation.inflation,
                ),
                weights=updated_weights(mixture.components, step.by_band @ probabilities, regularisation.weights),
                variance=step.variance(),
                rounds=mixture.rounds + 1,
            )
            advance(1)
        else:
            note(f"The fit was still moving after {MOST_ROUNDS} rounds, so treat the less sure calls with care.")
    return mixture


class _Expectation:
    """Each training gene several times over, with a draw of its profile and its expected noise precision."""

    def __init__(self, mixture: MixingModel, logs: Floats, profiles: Floats) -> None:
        self._mixture, self._profiles, self._draws = mixture, profiles, len(profiles) // len(logs)
        self.by_band = (mixture.bands(logs) == np.arange(len(mixture.variance))[:, None]).astype(np.float32)
        self._bands = np.repeat(mixture.bands(logs), self._draws)
        self._mixed = profiles @ mixture.shares.of_rna.T.astype(np.float32)
        centred = (logs - logs.mean(axis=1, keepdims=True)).astype(np.float32)
        self.residuals = np.repeat(centred, self._draws, axis=0) - np.log(self._mixed)
        self._white = self.residuals @ mixture.likelihood.whitening
        squares = mixture.prior_df * mixture.variance[self._bands] + (self._white**2).sum(axis=1)
        self.weights = ((mixture.prior_df + self._white.shape[1]) / squares)[:, None].astype(np.float32)

    def variance(self) -> Floats:
        return np.asarray(np.bincount(self._bands) / np.bincount(self._bands, self.weights[:, 0]) + 1e-6)

    def share_derivatives(self) -> tuple[Floats, Floats]:
        """The log likelihood's slope, and its Gauss-Newton curvature, in each sample's log shares."""
        shares, white, profiles = self._mixture.shares.of_rna, self._mixture.likelihood.whitening, self._profiles
        per_level = self.weights / self._draws / self._mixed
        slope = (self._white @ white.T * per_level).T @ profiles * shares
        products = (profiles[:, :, None] * profiles[:, None, :]).reshape(len(profiles), -1)
        curvature = ((per_level / self._mixed).T @ products).reshape(*shares.shape, -1)
        # The shares sum to one, whatever is added to their logs.
        chain = (np.eye(shares.shape[1]) - shares[:, :, None]) * shares[:, None, :]
        curvature = chain @ curvature @ chain.mT * (white**2).sum(axis=1)[:, None, None]
        return slope - shares * slope.sum(axis=1, keepdims=True), curvature
