"""Moderated t and F tests of the contrasts in a linear fit."""

from dataclasses import dataclass

import numpy as np
from scipy.special import fdtrc, stdtr, stdtrit

from wherefrom.core.types import Floats
from wherefrom.stats.fdr import benjamini_hochberg
from wherefrom.stats.linear import LinearFit
from wherefrom.stats.moderation import Moderation, squeeze_variances

CONFIDENCE = 0.95
Columns = dict[str, Floats]  # each with a value per gene


@dataclass(frozen=True)
class ModeratedFit:
    """`between` moderates the variance between subjects, if the fit has a random effect."""

    fit: LinearFit
    moderation: Moderation
    between: Moderation | None

    def t_test(self, contrast: int = 0) -> Columns:
        fold, unscaled = self.fit.estimates[:, contrast], self.fit.covariance[:, contrast, contrast]
        unscaled = np.where(np.isnan(fold), np.nan, unscaled)
        share = self.fit.between.covariance[:, contrast, contrast] / unscaled if self.fit.between else unscaled * 0
        variance, df = (column[:, 0] for column in self._variance(share[:, None]))
        error = np.sqrt(unscaled * variance)
        p = 2 * stdtr(df, -np.abs(fold / error))
        distinct, which = np.unique(df, return_inverse=True)
        margin = stdtrit(distinct, (1 + CONFIDENCE) / 2)[which] * error
        columns = {"log2_fold": fold, "t": fold / error, "p": p, "q": benjamini_hochberg(p)}
        return columns | {"lower": fold - margin, "upper": fold + margin, "df": df}

    def f_test(self, contrasts: slice = slice(None)) -> Columns:
        """That all of some linearly independent contrasts are zero."""
        f, df = self.f_statistic(contrasts)
        p = fdtrc(self.fit.estimates[:, contrasts].shape[1], df, f)
        return {"f": f, "p": p, "q": benjamini_hochberg(p), "df": df}

    def f_statistic(self, contrasts: slice) -> tuple[Floats, Floats]:
        """F, and the degrees of freedom of its denominator."""
        estimates, covariance = self.fit.estimates[:, contrasts], self.fit.covariance[:, contrasts, contrasts]
        known, rank = np.asarray(~np.isnan(estimates).any(axis=1)), estimates.shape[1]
        if len(covariance) == len(known):
            covariance = np.where(known[:, None, None], covariance, np.eye(rank))
        whiten, shares = np.linalg.inv(np.linalg.cholesky(covariance)), np.zeros(estimates.shape)
        if self.fit.between:
            shares, axes = np.linalg.eigh(whiten @ self.fit.between.covariance[:, contrasts, contrasts] @ whiten.mT)
            whiten = axes.mT @ whiten
        variances, dfs = self._variance(shares)
        f = ((whiten @ estimates[:, :, None])[:, :, 0] ** 2 / variances).mean(axis=1)
        return f, 1 / (1 / dfs).mean(axis=1) if self.between else dfs[:, 0]

    def _variance(self, shares: Floats) -> tuple[Floats, Floats]:
        """The variance and Satterthwaite's df of contrasts that lie between subjects by these shares."""
        within, within_df = self.moderation.variance[:, None], self.moderation.df[:, None]
        if self.between is None:
            return within, within_df
        between, between_df = self.between.variance[:, None], self.between.df[:, None]
        # A share passes 1 where a contrast leans on the subjects with the most samples.
        excess, shares = np.maximum(shares - 1, 0) * np.maximum(between - within, 0), shares.clip(0, 1)
        within, between = (1 - shares) * within, shares * between + excess
        return within + between, (within + between) ** 2 / (within**2 / within_df + between**2 / between_df)


def moderate(fit: LinearFit, *, trend: Floats | None = None, robust: bool = False) -> ModeratedFit:
    """`trend` is each gene's mean expression, if the priors are to follow it."""
    stratum = fit.between
    between = squeeze_variances(stratum.variance, stratum.df, trend=trend, robust=robust) if stratum else None
    return ModeratedFit(fit, squeeze_variances(fit.variance, fit.df, trend=trend, robust=robust), between)
