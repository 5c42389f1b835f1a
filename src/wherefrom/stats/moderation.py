"""Empirical Bayes moderation of per-gene variances, and the t and F tests that use them.

True variances are taken to follow a scaled inverse chi-square prior, so observed ones follow a scaled F distribution
(Smyth 2004). The scale may follow a trend in expression (Law 2014), and the robust fit keeps outlying variances from
weakening the prior for all other genes (Phipson 2016).
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from wherefrom.core.errors import InputError
from wherefrom.core.types import Flags, Floats
from wherefrom.stats.fdr import benjamini_hochberg
from wherefrom.stats.linear import LinearFit
from wherefrom.stats.smoothing import lowess, natural_spline_basis

CONFIDENCE = 0.95
WINSORISED = 0.05, 0.90  # the quantiles at which the robust fit clips
ROBUST_TREND_SPAN = 0.4
# Variances are raised to this share of their median, so that an exact zero has a logarithm.
VARIANCE_FLOOR = 1e-5
ROBUST_VARIANCE_FLOOR = 1e-12
SMALLEST_TAIL, UNLIMITED_DF = 1e-300, 1e9
_NODES, _WIDTHS = np.polynomial.legendre.leggauss(32)
Columns = dict[str, Floats]  # each with a value per gene


@dataclass(frozen=True)
class Moderation:
    """Each field has one value per gene. `df`, the prior's and the gene's own together, is what a t or F test takes."""

    variance: Floats
    df: Floats
    prior_variance: Floats
    prior_df: Floats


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
        p = 2 * special.stdtr(df, -np.abs(fold / error))
        distinct, which = np.unique(df, return_inverse=True)
        margin = special.stdtrit(distinct, (1 + CONFIDENCE) / 2)[which] * error
        columns = {"log2_fold": fold, "t": fold / error, "p": p, "q": benjamini_hochberg(p)}
        return columns | {"lower": fold - margin, "upper": fold + margin, "df": df}

    def f_test(self, contrasts: slice = slice(None)) -> Columns:
        """That all of some linearly independent contrasts are zero."""
        f, df = self.f_statistic(contrasts)
        p = special.fdtrc(self.fit.estimates[:, contrasts].shape[1], df, f)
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


def squeeze_variances(
    variance: Floats, df: Floats | float, *, trend: Floats | None = None, robust: bool = False
) -> Moderation:
    """Shrink each gene's variance towards a prior fitted to all of them.

    `trend` is each gene's mean expression, if the prior is to depend on it. A gene with no degrees of freedom or a
    missing variance gets the prior's. `prior_df` may be infinite; `df` never exceeds that of all genes pooled.
    """
    own_df = np.where(np.isfinite(variance), df, 0.0)
    usable = own_df > 0
    if not (variance[usable] > 0).any():
        raise InputError("No gene varies between replicates, so nothing can be tested. Are some samples copies?")
    if trend is not None and (usable.sum() < 3 or np.ptp(trend[usable]) == 0):
        trend = None
    if robust and usable.sum() > 2:
        prior_variance, prior_df = _robust_prior(variance, own_df, usable, trend)
    else:
        prior_variance, common_df = _prior(variance, own_df, usable, trend)
        prior_df = np.full(len(variance), common_df)
    own_share = np.divide(own_df, own_df + prior_df, out=np.zeros(len(variance)), where=usable)
    squeezed = own_share * np.where(usable, variance, 0) + (1 - own_share) * prior_variance
    return Moderation(squeezed, np.minimum(own_df + prior_df, own_df.sum()), prior_variance, prior_df)


def _floored(variance: Floats, share: float) -> Floats:
    typical = np.median(variance) or np.median(variance[variance > 0])
    return np.asarray(np.maximum(variance, share * typical))


def _log_chi_square_bias(df: Floats | float) -> Floats:
    """E log(χ²/df)."""
    return np.asarray(special.digamma(df / 2) - np.log(df / 2))


def _root_of_falling(function: Callable[[float], float], low: float, high: float) -> float:
    """Without a root in the range, its nearer end. These functions are nearly straight in 1/df."""
    if function(low) <= 0:
        return low
    if function(high) >= 0:
        return high
    from scipy.optimize import brentq

    return float(1 / brentq(lambda inverse: function(1 / inverse), 1 / high, 1 / low, xtol=1e-15))


def _prior(variance: Floats, df: Floats, usable: Flags, trend: Floats | None) -> tuple[Floats, float]:
    """Match the mean and variance of the log variances."""
    observed, df = _floored(variance[usable], VARIANCE_FLOOR), df[usable]
    if len(observed) == 1:
        return np.full(len(variance), observed[0]), 0.0
    distinct_df, genes = np.unique(df, return_counts=True)
    logs = np.log(observed) - _log_chi_square_bias(distinct_df)[np.searchsorted(distinct_df, df)]
    basis: Floats = np.ones((len(variance), 1))
    if trend is not None:
        knots = min(2 + (len(logs) >= 6) + (len(logs) >= 30), len(np.unique(trend[usable])))
        basis = natural_spline_basis(trend, np.quantile(trend[usable], np.linspace(0, 1, knots)))
    coefficients, _, rank, _ = np.linalg.lstsq(basis[usable], logs)
    centre = basis @ coefficients
    sampling_spread = np.average(special.polygamma(1, distinct_df / 2), weights=genes)
    excess = np.sum((logs - centre[usable]) ** 2) / (len(logs) - rank) - sampling_spread
    if excess <= 0:
        return np.full(len(variance), observed.mean()) if trend is None else np.exp(centre), np.inf
    # Trigamma lies between 1/x and 1/x + 1/x².
    bounds = 2 / excess, 2 / excess + 2 / excess**0.5
    prior_df = _root_of_falling(lambda guess: special.polygamma(1, guess / 2) - excess, *bounds)
    return np.exp(centre + _log_chi_square_bias(prior_df)), prior_df


def _robust_prior(variance: Floats, df: Floats, usable: Flags, trend: Floats | None) -> tuple[Floats, Floats]:
    """Match the winsorised moments of the log variances, then give outliers a weaker prior."""
    variance = variance.copy()
    variance[usable] = _floored(variance[usable], ROBUST_VARIANCE_FLOOR)
    plain_variance, plain_df = _prior(variance, df, usable, trend)
    scale, top_df = plain_variance[usable], float(df.max())
    logs = np.log(scale * _at_common_df(variance[usable] / scale, df[usable], top_df, plain_df))
    if trend is None:
        trimmed = len(logs) // 10
        centre = np.full(len(variance), np.sort(logs)[trimmed : len(logs) - trimmed].mean())
    else:
        centre = np.interp(trend, *lowess(trend[usable], logs, ROBUST_TREND_SPAN))
    residuals = logs - centre[usable]
    winsorised = np.clip(residuals, *np.quantile(residuals, WINSORISED))
    spread = winsorised.var(ddof=1)
    if spread <= _winsorised_moments(top_df, np.inf)[1]:
        common_df = np.inf
    elif np.isinf(plain_df):
        return plain_variance, np.full(len(variance), np.inf)
    else:
        common_df = _root_of_falling(
            lambda guess: _winsorised_moments(top_df, guess)[1] - spread, plain_df, UNLIMITED_DF
        )
    centre += winsorised.mean() - _winsorised_moments(top_df, common_df)[0]
    prior_df = np.full(len(variance), common_df)
    prior_df[usable] = _outlier_df(np.exp(logs - centre[usable]), top_df, common_df)
    return np.exp(centre), prior_df


def _f_upper_tail(ratio: Floats, df: float, prior_df: float) -> Floats:
    tail = special.chdtrc(df, df * ratio) if np.isinf(prior_df) else special.fdtrc(df, prior_df, ratio)
    return np.asarray(np.maximum(tail, SMALLEST_TAIL))


def _at_common_df(ratio: Floats, df: Floats, top_df: float, prior_df: float) -> Floats:
    """Move F ratios with fewer degrees of freedom to the same quantile of the distribution with the most."""
    fewer, moved = np.flatnonzero(df < top_df), ratio.copy()
    df, prior_df = df[fewer], min(prior_df, UNLIMITED_DF)
    above, below = (
        np.maximum(tail(df, prior_df, ratio[fewer]), SMALLEST_TAIL) for tail in (special.fdtrc, special.fdtr)
    )
    # Work in the smaller tail, where no precision is lost; 1/F has its degrees of freedom swapped.
    low = below < above
    moved[fewer[low]] = special.fdtri(top_df, prior_df, below[low])
    moved[fewer[~low]] = 1 / special.fdtri(prior_df, top_df, above[~low])
    return moved


def _winsorised_moments(df: float, prior_df: float) -> tuple[float, float]:
    """Mean and variance of a winsorised log F, by quadrature of its quantiles."""
    low, high = WINSORISED
    logs = np.log(special.fdtri(df, min(prior_df, UNLIMITED_DF), [low, high, *np.interp(_NODES, [-1, 1], WINSORISED)]))
    probabilities = np.append([low, 1 - high], _WIDTHS * (high - low) / 2)
    mean = probabilities @ logs
    return float(mean), float(probabilities @ (logs - mean) ** 2)


def _outlier_df(ratio: Floats, df: float, common_df: float) -> Floats:
    """Each gene's prior degrees of freedom, lowered by the probability that its variance is an outlier."""
    genes = len(ratio)
    order = np.argsort(-ratio)
    falling = ratio[order]
    tail = _f_upper_tail(falling, df, common_df)
    ranks = (np.searchsorted(-falling, -falling, "left") + np.searchsorted(-falling, -falling, "right")) / 2
    typical = np.minimum(tail * genes / ranks, 1)
    if np.isinf(common_df):
        lowered = np.where(typical < 1, typical * genes * df, np.inf)
    else:
        # The outliers' prior is about as wide as makes the largest variance its median.
        outlier_df = common_df
        for _ in range(2):
            outlier_df *= np.log(0.5) / np.log(_f_upper_tail(falling[:1], df, outlier_df)[0])
        lowered = typical * common_df + (1 - typical) * outlier_df
        running_mean = np.cumsum(lowered) / np.arange(1, genes + 1)
        lowered[: running_mean.argmin() + 1] = running_mean.min()
    result = np.empty(genes)
    result[order] = np.maximum.accumulate(lowered)
    return result
