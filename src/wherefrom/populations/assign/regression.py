"""Each gene's likelihood for its levels in the populations.

A sample's expected level is (shares of RNA · levels) × exp(covariates · effects), with variance
φ·mean² + mean / depth; the second term is for counts only. Each gene is taken relative to its own mean.
"""

from dataclasses import dataclass

import numpy as np

from wherefrom.core.types import Floats

_ROUNDS = 4
_FLOOR = 0.02  # of a gene's mean: keeps weights finite where a fit runs to zero
_CLEAR_DEPARTURE = 60  # chi-square
_LEVEL_RIDGE = 1e-6


@dataclass(frozen=True)
class Design:
    shares: Floats  # of RNA, samples × populations
    covariates: Floats  # samples × columns, centred
    effect_precision: Floats  # prior precision of each covariate's effect
    depth: Floats | None  # reads per unit of level, for counts
    dispersion: float  # typical φ
    sample_variance: Floats  # multiplies a sample's variance


@dataclass(frozen=True)
class Fit:
    """Quasi-likelihood fits of a block of genes."""

    profile: Floats  # genes × populations, unconstrained, relative to the gene's mean
    effects: Floats  # genes × covariates
    mixed: Floats  # genes × samples: the level, before covariates, at which variances are taken
    residuals: Floats  # genes × samples, relative to `mixed`; zero in a gap
    weights: Floats  # of those residuals; zero in a gap

    @property
    def observed(self) -> Floats:
        return np.asarray(np.count_nonzero(self.weights, axis=1))


def fit_genes(levels: Floats, design: Design) -> Fit:
    means = np.nanmean(levels, axis=1, keepdims=True)
    seen = ~np.isnan(levels)
    relative = np.where(seen, levels / means, 1)
    populations = design.shares.shape[1]
    profile, effects = np.ones((len(levels), populations)), np.zeros((len(levels), design.covariates.shape[1]))
    sampling = 0 if design.depth is None else 1 / (means * design.depth)
    flat_weights = seen / ((design.dispersion + sampling) * design.sample_variance)
    for remaining in range(_ROUNDS + 2 * bool(effects.size), -1, -1):
        linear = profile @ design.shares.T
        mixed = _working_level(linear, flat_weights)
        scale = np.exp(effects @ design.covariates.T) if effects.size else 1.0
        weights = flat_weights
        if design.depth is not None:
            weights = seen / ((design.dispersion + sampling / (mixed * scale)) * design.sample_variance)
        fit = Fit(profile, effects, mixed, seen * (relative / scale - linear) / mixed, weights)
        if not remaining:
            break
        step = np.linalg.solve(*_normal_equations(fit, design, weights))[..., 0]
        # Far from the answer, a full step in a multiplicative effect overshoots.
        largest = np.abs(step[:, populations:] @ design.covariates.T).max(axis=1, keepdims=True) if effects.size else 0
        step /= np.maximum(largest, 1)
        profile, effects = profile + step[:, :populations], np.clip(effects + step[:, populations:], -5, 5)
    return fit


def _working_level(linear: Floats, flat_weights: Floats) -> Floats:
    """The level at which variances are taken.

    A Gaussian likelihood matches a Poisson deviance when its variance is taken a third of the way from the
    hypothesis to the fit. A flat profile is the hypothesis that matters until a gene has clearly left it behind.
    Variances at the fit itself would make a few chance zeros look like firm evidence.
    """
    departure = (flat_weights * (linear - 1) ** 2).sum(axis=1, keepdims=True)
    towards_flat = 2 / 3 / (1 + departure / _CLEAR_DEPARTURE)
    return np.asarray(np.maximum((1 - towards_flat) * np.maximum(linear, 0) + towards_flat, _FLOOR))


def profile_likelihood(fit: Fit, design: Design, weights: Floats) -> tuple[Floats, Floats]:
    """The precision and centre of each gene's Gaussian likelihood for its profile, with the effects integrated out."""
    populations = design.shares.shape[1]
    matrix, slope = _normal_equations(fit, design, weights)
    centre = fit.profile + np.linalg.solve(matrix, slope)[:, :populations, 0]
    precision, cross = matrix[:, :populations, :populations], matrix[:, populations:, :populations]
    if cross.size:
        precision = precision - cross.mT @ np.linalg.solve(matrix[:, populations:, populations:], cross)
    return np.ascontiguousarray(precision), centre


def _normal_equations(fit: Fit, design: Design, weights: Floats) -> tuple[Floats, Floats]:
    """For a Gauss-Newton step in the profile and the effects together."""
    shares, covariates = design.shares, design.covariates
    per_level = weights / fit.mixed
    matrix = _products(per_level / fit.mixed, shares, shares)
    slope = (per_level * fit.residuals) @ shares
    if covariates.size:
        cross = _products(per_level, shares, covariates)
        own = _products(weights, covariates, covariates) + np.diag(design.effect_precision)
        matrix = np.block([[matrix, cross], [cross.mT, own]])
        slope = np.hstack([slope, (weights * fit.residuals) @ covariates - fit.effects * design.effect_precision])
    # Gaps can leave a gene with nothing to say about some population.
    diagonal = np.arange(shares.shape[1])
    matrix[:, diagonal, diagonal] += _LEVEL_RIDGE
    return matrix, slope[..., None]


def _products(weights: Floats, left: Floats, right: Floats) -> Floats:
    """leftᵀ · diag(weights) · right for every gene, as one matrix product."""
    pairs = (left[:, :, None] * right[:, None, :]).reshape(len(left), -1)
    return np.asarray(weights @ pairs).reshape(len(weights), left.shape[1], right.shape[1])
