"""What the residuals say about the study: the size of the noise, each sample's quality, and hidden batch effects."""

from dataclasses import replace

import numpy as np

from wherefrom.core.types import Floats
from wherefrom.populations.assign.regression import Design, Fit, fit_genes
from wherefrom.stats.factors import leading_factors

_MOST_HIDDEN = 10
_FEWEST_GENES = 50


def learn_design(levels: Floats, shares: Floats, covariates: Floats, depth: Floats | None) -> Design:
    """The design for all genes, learned from a sample of them. Hidden factors follow the known covariates."""
    design = Design(shares, covariates, np.ones(covariates.shape[1]), depth, 0.02, np.ones(len(shares)))
    design = _with_noise(design, levels, fit_genes(levels, design))
    if len(levels) < _FEWEST_GENES:
        return design
    fit = fit_genes(levels, design)
    spare = len(shares) - shares.shape[1] - covariates.shape[1]
    # Errors in the shares show in the markers' residuals too, so batches are sought among the other genes.
    swing = _log_levels(fit, design).std(axis=1) / (fit.residuals.std(axis=1) + 1e-9)
    calm = _standardised(fit)[swing <= np.quantile(swing, 0.7)]
    patterns, clear = leading_factors(calm, rank=spare, limit=min(spare // 3, _MOST_HIDDEN))
    if not clear:
        return design
    hidden, precision = _complete_factors(patterns[:, :clear], fit, design)
    design = replace(
        design,
        covariates=np.column_stack([covariates, hidden]),
        effect_precision=np.concatenate([design.effect_precision, precision]),
    )
    return _with_noise(design, levels, fit_genes(levels, design))


def residual_df(fit: Fit, design: Design) -> Floats:
    return np.asarray(fit.observed - design.shares.shape[1] - design.covariates.shape[1])


def _log_levels(fit: Fit, design: Design) -> Floats:
    return np.log(np.maximum(fit.profile @ design.shares.T, 0.02))


def _standardised(fit: Fit) -> Floats:
    """Pearson residuals, with each gene brought to about the same size."""
    pearson = fit.residuals * np.sqrt(fit.weights)
    variance = (pearson**2).mean(axis=1, keepdims=True)
    return np.asarray(pearson / np.sqrt(variance + 0.2 * np.median(variance) + 1e-12))


def _with_noise(design: Design, levels: Floats, fit: Fit) -> Design:
    basis = np.column_stack([design.shares, design.covariates]) / np.sqrt(design.sample_variance)[:, None]
    free = np.maximum(1 - (basis * np.linalg.pinv(basis).T).sum(axis=1), 0)
    squares = (_standardised(fit) ** 2).mean(axis=0)
    # A sample that the fit must pass through shows nothing of its own noise, so it keeps the typical value.
    typical = squares.sum() / free.sum() + 1e-12
    doubt = 0.05 + 20 / len(levels)
    variance = design.sample_variance * (squares / typical + doubt) / (free + doubt)
    variance = np.maximum(variance / np.median(variance), 0.5)

    deepest = np.nanmean(levels, axis=1) >= np.quantile(np.nanmean(levels, axis=1), 0.75)
    pearson = (fit.residuals**2 * fit.weights).sum(axis=1) / np.maximum(residual_df(fit, design), 1)
    dispersion = design.dispersion * np.median(pearson[deepest])
    if design.depth is not None:
        sampling = np.median(1 / (np.nanmean(levels, axis=1, keepdims=True) * design.depth), axis=1)
        dispersion = np.median((pearson * (design.dispersion + sampling) - sampling)[deepest])
    return replace(design, dispersion=max(float(dispersion), 1e-4), sample_variance=variance)


def _complete_factors(factors: Floats, fit: Fit, design: Design) -> tuple[Floats, Floats]:
    """Hidden factors in full, and the prior precision of their effects.

    Residuals show only the part of a batch effect that composition does not mimic. The other part has gone into
    each gene's profile, in proportion to the gene's loading, so a robust regression of the profiles on the
    loadings recovers it (Wang, Zhao, Hastie and Owen 2017). Real markers are that regression's outliers.
    """
    hidden = factors * np.sqrt(design.sample_variance)[:, None]
    hidden /= np.sqrt((hidden**2).mean(axis=0))
    weighted = fit.weights[:, None, :] * hidden.T
    information = weighted @ hidden + 1e-9 * np.eye(hidden.shape[1])
    loadings = np.linalg.solve(information, weighted @ fit.residuals[..., None])[..., 0]
    logs = _log_levels(fit, design)
    swings = logs - logs.mean(axis=1, keepdims=True)
    left = fit.residuals - loadings @ hidden.T
    noise = (left**2).mean(axis=1)
    noise += 0.5 * np.median(noise) + 1e-12
    mimicked = np.zeros_like(hidden.T)
    for _ in range(25):
        misfit = ((swings - loadings @ mimicked) ** 2).sum(axis=1) / (noise * (design.shares.shape[1] - 1))
        trust = 1 / noise / (1 + misfit / 2) ** 2
        mimicked = np.linalg.lstsq(loadings.T * trust @ loadings, loadings.T * trust @ swings)[0]
    complete = hidden + mimicked.T
    spread = np.average(loadings**2, axis=0, weights=1 / noise)
    return complete - complete.mean(axis=0), 1 / (2 * spread + 1e-9)
