"""Refitting counted shares of cells to expression, and turning them into shares of RNA.

Thousands of genes fix the space that the true shares lie in far better than a few hundred cells do. The counts
say which direction in that space is which population. So the counts are regressed on expression's patterns,
which puts their noise in the response, where it causes no bias.
"""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from wherefrom.core.types import Flags, Floats
from wherefrom.stats.factors import chi_square_quantile, noise_edge

CONTENT_SD = 0.7  # prior on log RNA per cell: a fivefold gap between two populations is unremarkable
_LEAST_NOISE = 1e-5  # what rounding leaves in shares that are otherwise exact
_MOST_NOISE = 1 / 30  # nobody counts fewer cells; more scatter than this is variation that expression lacks
_NOTABLE_SHIFT = 0.04


@dataclass(frozen=True)
class Calibration:
    cell_shares: Floats  # refitted, samples × populations
    rna_content: Floats  # per cell, with a geometric mean of one
    content_given: bool
    noise: Floats  # per sample: the counts scatter as if 1 / noise cells had been counted
    discordance: Floats  # per sample: squared misfit of its counts, 1 being typical; NaN without a refit
    discordant: Flags
    free_dimensions: int  # of the space that the shares were fitted in

    @property
    def rna_shares(self) -> Floats:
        return _normalised(self.cell_shares * self.rna_content)

    @property
    def variance(self) -> Floats:
        """Of each counted share. A discordant sample's counts say nothing."""
        return _share_variance(self.cell_shares, self.cell_shares) * (self.noise * (1 + 1e4 * self.discordant))[:, None]

    @property
    def refitted(self) -> bool:
        return not np.isnan(self.discordance).all()


def calibrate(shares: Floats, cells: Floats | None, factors: Floats, rna_content: Floats | None) -> Calibration:
    samples, populations = shares.shape
    effort = np.ones(samples) if cells is None else np.minimum(cells / np.median(cells), 2)
    content = np.ones(populations) if rna_content is None else rna_content / np.exp(np.log(rna_content).mean())
    given = rna_content is not None
    fit = _Regression(shares, factors, effort)
    if factors.size:
        fit.downweight_outliers(content)
    if not factors.size or not fit.explains_counts(content):
        noise = np.maximum(np.zeros(samples) if cells is None else 1 / cells, _LEAST_NOISE)
        unknown = np.full(samples, np.nan)
        return Calibration(shares, content, given, noise, unknown, np.zeros(samples, dtype=bool), samples - 1)
    if not given:
        content = fit.estimate_content()
        fit.downweight_outliers(content)
    fitted = fit.predict(content)
    level, real = fit.split_residual(fitted)
    refitted = _normalised(np.maximum(fitted + real, 0))
    discordance = fit.discordance(refitted)
    shifted = np.abs(shares - refitted).sum(axis=1) / 2 > _NOTABLE_SHIFT
    discordant = shifted & (discordance > fit.outlier_bound)
    return Calibration(refitted, content, given, level / effort, discordance, discordant, factors.shape[1])


def _normalised(amounts: Floats) -> Floats:
    return np.asarray(amounts / amounts.sum(axis=1, keepdims=True))


def _share_variance(fitted: Floats, shares: Floats) -> Floats:
    """Poisson's, kept off zero so that no single sample is taken as exact."""
    return np.asarray(0.9 * np.maximum(fitted, 0) + 0.1 * shares.mean(axis=0) + 1e-12)


class _Regression:
    """Measured shares on expression's patterns, weighted as multinomial counts are."""

    def __init__(self, shares: Floats, factors: Floats, effort: Floats) -> None:
        samples, self.dimensions = len(shares), shares.shape[1] - 1
        self.shares, self.effort = shares, effort
        self.basis = np.column_stack([np.ones(samples), factors])
        self.variance = np.tile(shares.mean(axis=0), (samples, 1))
        self.trust: Floats = np.ones(samples)
        # The scale is estimated and counts are skewed, so the bound is wider than a chi-square's.
        rare = NormalDist().inv_cdf(1 - 0.005 / samples)
        self.outlier_bound = chi_square_quantile(self.dimensions, rare) / self.dimensions * (1 + 12 / self.df)

    @property
    def weights(self) -> Floats:
        return self.effort * self.trust

    @property
    def df(self) -> float:
        return max(float(self.trust.sum()) - self.basis.shape[1], 1)

    def predict(self, content: Floats) -> Floats:
        """Shares of cells such that the shares of RNA are linear in the patterns and sum to one."""
        scale = content / (self.shares @ content)[:, None]
        weights = self.weights[:, None] / (self.variance * scale**2)
        inverses = np.linalg.inv((weights.T[:, None, :] * self.basis.T) @ self.basis)
        slopes = np.einsum("kij,kj->ki", inverses, (weights * self.shares * scale).T @ self.basis)
        excess = slopes.sum(axis=0) - np.eye(self.basis.shape[1])[0]
        slopes -= inverses @ np.linalg.solve(inverses.sum(axis=0), excess)
        cells = self.basis @ slopes.T / content
        return np.asarray(cells / np.maximum(cells.sum(axis=1, keepdims=True), 0.2 / content.max()))

    def discordance(self, fitted: Floats) -> Floats:
        """Each sample's misfit as if it had been left out of the fit."""
        spread = np.linalg.inv(self.basis.T * self.weights @ self.basis)
        reach = ((self.basis @ spread) * self.basis).sum(axis=1)
        free = np.maximum(1 - self.weights * reach, 0.02)
        misfit = ((self.shares - fitted) ** 2 / self.variance).sum(axis=1) / (free**2 / self.effort + reach * free)
        typical = np.median(misfit) * self.dimensions / chi_square_quantile(self.dimensions, 0)
        return np.asarray(misfit / max(typical, _LEAST_NOISE * self.dimensions))

    def downweight_outliers(self, content: Floats) -> None:
        """A swapped label would otherwise bend the fit for every sample."""
        for _ in range(8):
            fitted = self.predict(content)
            self.variance = _share_variance(fitted, self.shares)
            excess = self.discordance(fitted) / (self.outlier_bound / 2)
            self.trust = np.maximum(1 / np.maximum(excess, 1) ** 2, 1e-4)

    def explains_counts(self, content: Floats) -> bool:
        """Whether the patterns predict some contrast of the counts far better than chance would."""
        centre = np.average(self.shares, axis=0, weights=self.weights)
        whiten = np.sqrt(self.weights[:, None] / centre)
        fitted = self.predict(content)
        _, sizes, directions = np.linalg.svd((fitted - centre) * whiten, full_matrices=False)
        left = (((self.shares - fitted) * whiten @ directions.T) ** 2).sum(axis=0) / self.df
        chance = (np.sqrt(self.basis.shape[1] - 1) + np.sqrt(self.dimensions) + 2) ** 2 * (1 + 8 / self.df)
        return bool(np.any((sizes**2 > chance * left) & (sizes > 1e-6)))

    def estimate_content(self) -> Floats:
        """RNA per cell, from the curve that unequal contents put between shares of cells and expression."""
        whiten = np.sqrt(self.weights[:, None] / self.variance)

        def misfit(logs: Floats) -> Floats:
            return np.ravel((self.shares - self.predict(np.exp(logs))) * whiten)

        steps = np.eye(self.dimensions + 1)
        logs = np.zeros(len(steps))
        for _ in range(6):
            now = misfit(logs)
            noise = max(now @ now / (self.df * self.dimensions), _LEAST_NOISE)
            slopes = np.array([(misfit(logs + 1e-4 * step) - now) / 1e-4 for step in steps])
            covariance = np.linalg.inv(slopes @ slopes.T / noise + steps / CONTENT_SD**2)
            logs -= np.clip(covariance @ (slopes @ now / noise + logs / CONTENT_SD**2), -0.5, 0.5)
        return np.asarray(np.exp(logs - logs.mean()))

    def split_residual(self, fitted: Floats) -> tuple[float, Floats]:
        """The level of counting noise, and the part of the residual that is too large to be noise.

        That part is real variation in populations that too few genes mark for expression to show it.
        """
        unit = np.sqrt(self.shares.mean(axis=0))
        residual = (self.shares - fitted) / unit
        _, sizes, directions = np.linalg.svd(residual * np.sqrt(self.weights)[:, None], full_matrices=False)
        variances = sizes[: self.dimensions] ** 2 / self.df
        real = 0
        while real < self.dimensions:
            rest = variances[real:]
            if rest[0] <= 1.3 * noise_edge(len(rest), self.df) * np.clip(rest.mean(), _LEAST_NOISE, _MOST_NOISE):
                break
            real += 1
        noise = variances[real:].mean() if real < self.dimensions else _MOST_NOISE
        kept = residual @ directions[:real].T @ directions[:real] * unit
        return max(float(noise), _LEAST_NOISE), kept * self.trust[:, None]
