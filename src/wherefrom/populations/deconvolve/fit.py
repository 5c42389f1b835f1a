"""The model, fitted: log(y_gi + c) = log(b_g (Σ_k S_gk a_ik + background) + c) + e_gi.

The bias b_g is the same in every sample. So the study's mean composition, its level, must be read through the bias,
and each sample's change from that level is free of it. docs/deconvolve.md gives the model in full.
"""

from dataclasses import dataclass

import numpy as np

from wherefrom.core.types import Floats
from wherefrom.populations.deconvolve.signature import Markers, SharedGenes
from wherefrom.populations.mixing.shares import shares_of

PSEUDOCOUNT = 0.03
SHARED_BIAS = 0.1  # the part of the bias variance that one population's markers have in common
_LEVEL_MARKERS = 50  # the rank at which a marker's weight has fallen to 1/e
_LEVEL_VARIANCE, _CHANGE_VARIANCE = 1.5, 3.0  # priors on the log shares: around equal ones, and around the level
_PRIOR_SAMPLES = 20  # the weight of the median in each gene's variance
_LEAST_VARIANCE = 1e-4
# What the changes say of the level holds only if no gene is regulated along with a share, so it is heavily discounted.
_DISCOUNT = 6.0
_TOLERANCE, _MOST_STEPS, _RIDGE = 2e-4, 200, 1e-6


@dataclass(frozen=True)
class Level:
    amounts: Floats  # of each population's profile in the mean sample
    bias_variance: float  # of log b over the markers
    covariance: Floats  # of the log amounts, from the bias of single genes


@dataclass(frozen=True)
class LevelChanges:
    amounts: Floats  # samples × populations
    signature: Floats  # markers × populations, bias included
    fitted: Floats  # markers × samples, pseudocount included
    residuals: Floats  # on the log scale; zero in a gap
    variances: Floats  # of each marker's residuals
    weights: Floats  # markers × samples
    information: Floats  # samples × populations × populations, on the log amounts


def level_weights(markers: Markers) -> Floats:
    return np.exp(-markers.rank / _LEVEL_MARKERS)


def change_weights(markers: Markers) -> Floats:
    """A gene that other populations express also follows whatever regulates it there."""
    return np.asarray(np.minimum(markers.log_fold / np.quantile(markers.log_fold, 0.98), 1) ** 2)


def fit_mixture(study: SharedGenes, markers: Markers) -> tuple[Level, LevelChanges]:
    level = fit_level(study, markers)
    changes = fit_changes(study, markers, level.amounts)
    if len(changes.amounts) > changes.amounts.shape[1]:
        factors = np.exp(_level_from_changes(changes, SHARED_BIAS * level.bias_variance))
        level = Level(level.amounts * factors, level.bias_variance, level.covariance)
        changes = fit_changes(study, markers, level.amounts, start=changes.amounts * factors)
    return level, changes


def fit_level(study: SharedGenes, markers: Markers) -> Level:
    """The posterior mode of the mean sample's amounts, by Gauss-Newton steps, with the bias as the residual."""
    signature, weights = study.profiles[markers.rows], level_weights(markers)
    observed, count = np.log(study.mean[markers.rows] + PSEUDOCOUNT), signature.shape[1]
    logs = np.full(count, -np.log(count))
    for _ in range(_MOST_STEPS):
        fitted = signature @ np.exp(logs) + study.background + PSEUDOCOUNT
        residuals, slopes = observed - np.log(fitted), signature * np.exp(logs) / fitted[:, None]
        variance = max(float(np.average(residuals**2, weights=weights)), _LEAST_VARIANCE)
        prior_variance = _LEVEL_VARIANCE + SHARED_BIAS * variance
        prior = _centring(count) / prior_variance
        precision = slopes.T @ (slopes * weights[:, None]) / variance + prior
        logs, before = logs + _step(precision, slopes.T @ (weights * residuals) / variance, prior @ logs), logs
        if np.abs(np.exp(logs) - np.exp(before)).max() < _TOLERANCE * np.exp(logs).sum():
            break
    # Part of a population's distance from equal shares is the bias that its markers share.
    amounts = shares_of(np.exp(logs * _LEVEL_VARIANCE / prior_variance)) * np.exp(logs).sum()
    return Level(amounts, variance, np.linalg.inv(precision + _RIDGE * np.eye(count)))


def fit_changes(study: SharedGenes, markers: Markers, level: Floats, start: Floats | None = None) -> LevelChanges:
    """Every sample's amounts, held to a mean of `level`, with each gene's bias and variance learned from them all."""
    bulk, signature = study.bulk[markers.rows], study.profiles[markers.rows]
    samples, count = bulk.shape[1], len(level)
    bias = study.mean[markers.rows] / (signature @ level + study.background)
    signature, baseline = signature * bias[:, None], (bias * study.background + PSEUDOCOUNT)[:, None]
    observed, gaps = np.log(bulk + PSEUDOCOUNT, order="C"), np.nonzero(np.isnan(bulk))
    sizes = samples - np.bincount(gaps[0], minlength=len(bulk))
    trust, pairs = change_weights(markers), _products(signature, signature)
    fitted, residuals, scaled, spare = np.empty((4, *bulk.shape))  # reused in every step
    prior = _centring(count) / _CHANGE_VARIANCE
    amounts = np.tile(level, (samples, 1)) if start is None else start
    for _ in range(_MOST_STEPS):
        np.matmul(signature, amounts.T, out=fitted)
        fitted += baseline
        np.subtract(observed, np.log(fitted, out=residuals), out=residuals)
        residuals[gaps] = 0
        residuals -= (residuals.sum(axis=1) / sizes)[:, None]
        residuals[gaps] = 0
        squares = np.einsum("gi,gi->g", residuals, residuals)
        typical = max(float(np.median(squares / sizes)), _LEAST_VARIANCE)
        variances = (squares + _PRIOR_SAMPLES * typical) / (sizes + _PRIOR_SAMPLES)
        np.divide((trust / variances)[:, None], fitted, out=scaled)
        scaled[gaps] = 0
        score = np.multiply(scaled, residuals, out=spare).T @ signature * amounts
        information = np.divide(scaled, fitted, out=spare).T @ pairs * _products(amounts, amounts)
        information = information.reshape(samples, count, count)
        logs = np.log(amounts)
        step = _step(information + prior, score, (logs - logs.mean(axis=0)) @ prior)
        amounts, before = amounts * np.exp(step), amounts
        amounts *= level / amounts.mean(axis=0)
        if np.abs(shares_of(amounts) - shares_of(before)).max() < _TOLERANCE:
            break
    return LevelChanges(amounts, signature, fitted, residuals, variances, scaled * fitted, information)


def _level_from_changes(changes: LevelChanges, prior_variance: float) -> Floats:
    """A correction to the log level, which no bias touches: a shared gene follows the population that supplies more.

    This is one scoring step with each sample's amounts profiled out. Its sandwich variance treats the samples, not
    the genes, as the replicates.
    """
    amounts, signature, weights = changes.amounts, changes.signature, changes.weights
    samples, count = amounts.shape
    supplied = signature * ((1 / changes.fitted) @ amounts) / samples  # each population's part of each gene
    scaled = weights / changes.fitted
    cross = (scaled.T @ _products(supplied, signature)).reshape(samples, count, count) * amounts[:, None, :]
    absorbed = cross @ np.linalg.inv(changes.information + _RIDGE * np.eye(count))
    information = supplied.T @ (supplied * weights.sum(axis=1)[:, None]) - np.einsum("ijk,ilk->jl", absorbed, cross)
    own_scores = (scaled * changes.residuals).T @ signature * amounts
    scores = np.einsum("ijk,ik->ij", absorbed, own_scores) - (weights * changes.residuals).T @ supplied
    influence = scores @ np.linalg.pinv(_centring(count) @ information @ _centring(count), 1e-8)
    variance = _DISCOUNT * samples**2 / (samples - count) * np.cov(influence.T, ddof=0)
    # Errors in the profiles mislead this estimate as much as the first, so the level moves halfway at most.
    total = variance + 2 * prior_variance * np.eye(count)
    return np.asarray(prior_variance * np.linalg.solve(total, influence.sum(axis=0)))


def _centring(count: int) -> Floats:
    return np.eye(count) - 1 / count


def _products(left: Floats, right: Floats) -> Floats:
    """Each row's outer product, flattened, so that one matrix product gives every sample's normal equations."""
    return (left[:, :, None] * right[:, None, :]).reshape(len(left), -1)


def _step(precision: Floats, score: Floats, pull: Floats) -> Floats:
    """A Newton step in the log amounts, from the data's score and the prior's pull against it.

    Taking logs adds the score to the curvature. Without that term a rare population swings about its mode for ever.
    """
    curvature = precision + (np.abs(score) + _RIDGE)[..., None] * np.eye(score.shape[-1])
    return np.asarray(np.clip(np.linalg.solve(curvature, (score - pull)[..., None])[..., 0], -1, 1))
