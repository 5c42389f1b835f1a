"""Each gene's levels in the populations from its own values alone, with no prior to shrink them."""

from dataclasses import dataclass

import numpy as np

from wherefrom.core.types import Floats

_ROUNDS, _SWEEPS = 3, 40
_FAINTEST = 0.02  # of a gene's mean: below this, noise no longer falls with the level


@dataclass(frozen=True)
class LevelFit:
    levels: Floats  # genes × populations, never below zero
    unbounded: Floats  # the same without that bound
    unit_errors: Floats  # their standard errors, for noise with a coefficient of variation of one
    squares: Floats  # the sum of the squared relative residuals


def fit_levels(values: Floats, shares: Floats, weights: Floats | float = 1.0) -> LevelFit:
    """Regress linear `values` (genes × samples) on the shares, with noise in proportion to the fitted level."""
    means = values.mean(axis=1, keepdims=True)
    relative, count = values / means, shares.shape[1]
    products = (shares[:, :, None] * shares[:, None, :]).reshape(len(shares), -1)
    levels: Floats = np.ones((len(values), count))
    for _ in range(_ROUNDS):
        precision = weights / np.maximum(levels @ shares.T, _FAINTEST) ** 2
        information = (precision @ products).reshape(-1, count, count) + 1e-7 * np.eye(count)
        score = (precision * relative) @ shares
        covariance = np.linalg.inv(information)
        unbounded = (covariance @ score[:, :, None])[..., 0]
        levels = _non_negative(information, score, unbounded)
    squares = (precision * (relative - unbounded @ shares.T) ** 2).sum(axis=1)
    errors = np.sqrt(np.diagonal(covariance, axis1=1, axis2=2))
    return LevelFit(levels * means, unbounded * means, errors * means, squares)


def _non_negative(information: Floats, score: Floats, start: Floats) -> Floats:
    """Coordinate descent on all genes at once. SciPy's `nnls` takes one at a time, and several times as long."""
    levels, bounded = np.maximum(start, 0), (start < 0).any(axis=1)
    matrix, target, moving = information[bounded].T.copy(), score[bounded].T, levels[bounded].T.copy()
    for _ in range(_SWEEPS):
        for column, row in enumerate(matrix):
            step = (target[column] - np.einsum("kg,kg->g", row, moving)) / row[column]
            moving[column] = np.maximum(moving[column] + step, 0)
    levels[bounded] = moving.T
    return np.asarray(levels)


def without_covariates(logs: Floats, shares: Floats, covariates: Floats) -> Floats:
    """Log levels with each gene's effects of the (centred) covariates taken out."""
    if not covariates.size:
        return logs
    effects = np.linalg.pinv(np.column_stack([covariates, shares]))[: covariates.shape[1]]
    return np.asarray(logs - logs @ effects.T @ covariates.T)


def explained_by_mixing(logs: Floats, shares: Floats) -> float:
    """The adjusted R² of the mixture for the typical gene among the most variable tenth of the bright ones.

    It is near one where composition is what the samples differ in, and near zero in a cohort of donors.
    """
    bright = logs[np.argsort(-logs.mean(axis=1), kind="stable")[: max(len(logs) // 2, 500)]]
    varied = bright[np.argsort(-bright.var(axis=1), kind="stable")[: max(len(bright) // 10, 5)]]
    values = np.exp(varied) / np.exp(varied).mean(axis=1, keepdims=True)
    seen, fitted = np.log(values + _FAINTEST), np.log(fit_levels(values, shares).levels @ shares.T + _FAINTEST)
    left = (seen - fitted).var(axis=1) / np.maximum(seen.var(axis=1), 1e-12)
    samples, populations = shares.shape
    return float(1 - np.median(left) * (samples - 1) / max(samples - populations, 1))
