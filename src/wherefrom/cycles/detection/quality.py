"""What steady genes tell about each array: its offset, noise and hidden factors; and what others tell of its label."""

from dataclasses import dataclass

import numpy as np

from wherefrom.core.types import Floats, Integers
from wherefrom.cycles.design import TimeDesign, beyond, indicators, residual_basis, residuals, span, without_covariates
from wherefrom.stats.factors import leading_factors
from wherefrom.stats.linear import fit_linear
from wherefrom.stats.moderation import squeeze_variances

# A variance below this is rounding error.
NO_VARIANCE = 1e-20
# With fewer genes than this, an offset cannot be told from a change that most of them share.
GENES_TO_CENTRE = 500
# An array's noise is drawn towards the others' as if by this many more genes.
PRIOR_GENES = 10
# No array counts for much more than the median one: a quiet look is often luck with a hidden factor.
LEAST_VARIANCE = 0.7
POOR_NOISE = 1.6
# An array's weight departs from 1 as far as its log variance exceeds this many standard errors.
CLEAR_ERRORS = 3
# Hidden factors may be this many, and take this share of the replicates' degrees of freedom.
MOST_FACTORS, MOST_DF_SHARE = 5, 0.6
# A factor's variance must be this many times that of the median direction; with this many genes per
# degree of freedom, chance gives up to 1.5.
STRENGTH, GENES_PER_DF = 1.7, 20
# A sample resembles another time point if its squared distance to it is this many times less than to its own.
CLEARLY_NEARER = 3
MOST_TELLING_GENES = 500


@dataclass(frozen=True)
class Quality:
    """`noise` is each array's standard deviation over the median array's; NaN if it has no replicate to judge by."""

    noise: Floats
    controls: Integers  # the steady genes that it was measured on
    root_weights: Floats
    effective_genes: float  # as many independent genes would tell as much


def array_offsets(values: Floats, design: TimeDesign) -> Floats:
    """Each array's shift against the others, taken from ever steadier genes so that changing ones do not pull it."""
    if len(values) < GENES_TO_CENTRE:
        return np.zeros(values.shape[1])
    # A subject's or a condition's own level would hide which genes are steady, so each stratum is treated apart.
    strata = [design.flat, np.ones((len(design.time), 1))][: span(design.flat).shape[1]]
    if design.crossed:
        strata[:1] = np.hstack([design.flat, indicators(design.visit)]), design.flat, indicators(design.donor)
    offsets, explained = np.zeros(values.shape[1]), values
    for matrix in strata:
        part = residuals(explained, matrix)
        explained = explained - part
        shift = np.zeros_like(offsets)
        for share in (1.0, 0.6, 0.4, 0.4):
            scatter = np.var(part - shift, axis=1)
            shift = np.median(part[scatter <= np.quantile(scatter, share)], axis=0)
        offsets += shift
    return offsets


def _steady_genes(values: Floats, design: TimeDesign) -> Integers:
    """The half with the flattest synchronous course. Its own residuals play no part in choosing a gene."""
    early, values = design.early, values[:, ~design.late]
    fit = fit_linear(values, early.full, beyond(early.full, early.flat).T @ early.full)
    usual = squeeze_variances(fit.variance * (fit.variance > NO_VARIANCE), fit.df, trend=values.mean(axis=1))
    change = np.sum(fit.estimates**2, axis=1) / usual.prior_variance
    return np.flatnonzero(change <= np.median(change))


def _effective_genes(votes: Floats, df: int) -> float:
    """The number of independent genes whose covariance between samples would be this far from the identity."""
    covariance = votes.T @ votes
    misfit = np.sum(covariance**2) * (df / max(np.trace(covariance), 1e-100)) ** 2 - df
    # The arrays' own variances have already been fitted to some of its entries.
    entries = df * (df + 1) / 2
    return float(np.clip(2 * max(entries - votes.shape[1], entries / 2) / max(misfit, 1e-100), 2, len(votes) + 1))


def _root_weights(variance: Floats, votes: Floats, free: Floats, genes: float) -> Floats:
    """Only an array's own noise, clear of chance, changes its weight.

    A sample may instead lie far along a pattern in which other samples vary too. That is the spread between
    individuals, and weighing it down would make its group look surer than it is.
    """
    df, judged = round(free.sum()), free > 1e-8
    patterns, count = leading_factors(votes, rank=df, limit=min(MOST_FACTORS, df // 3))
    rest = votes - votes @ patterns[:, :count] @ patterns[:, :count].T
    own = variance * (np.sum(rest**2, axis=0) + 1e-12) / (np.sum(votes**2, axis=0) + 1e-12)
    logs = np.median([np.zeros(len(own)), np.log(variance), np.log(own / np.median(own[judged]))], axis=0)
    chance = CLEAR_ERRORS**2 * 2 / genes / np.maximum(free, 1e-8) ** 2
    return np.asarray(np.exp(-logs / 2 * np.maximum(1 - chance / np.maximum(logs**2, 1e-100), 0)))


def assess_arrays(values: Floats, design: TimeDesign) -> Quality:
    """Scale each array's variance until steady genes' standardised residuals are as large in it as in the others."""
    controls = _steady_genes(values, design)
    values, variance = values[controls], np.ones(len(design.time))
    matrices = [design.take(period).full for period in design.periods]
    for _ in range(25):
        rest, free = np.empty_like(values), np.empty(len(variance))
        for period, matrix in zip(design.periods, matrices, strict=True):
            root = variance[period] ** -0.5
            rest[:, period] = residuals(values[:, period] * root, matrix * root[:, None])
            free[period] = 1 - np.sum(span(matrix * root[:, None]) ** 2, axis=1)
        judged, squares = free > 1e-8, rest**2
        # Every gene gets one vote, however noisy it is.
        shares = squares / np.maximum(squares.sum(axis=1, keepdims=True), 1e-300)
        excess = shares.sum(axis=0)[judged] / shares.sum() / (free[judged] / free.sum())
        updated = (len(values) * variance[judged] * excess + PRIOR_GENES) / (len(values) + PRIOR_GENES)
        previous = variance.copy()
        variance[judged] = np.maximum(updated / np.median(updated), LEAST_VARIANCE)
        if np.allclose(variance, previous, rtol=1e-3):
            break
    votes = rest / np.maximum(np.linalg.norm(rest, axis=1, keepdims=True), 1e-150)
    genes = _effective_genes(votes, round(free.sum()))
    noise = np.where(judged, np.sqrt(variance), np.nan)
    return Quality(noise, controls, _root_weights(variance, votes, free, genes), genes)


def hidden_factors(values: Floats, design: TimeDesign, quality: Quality) -> Floats:
    """Samples × factors scores of what steady genes' residuals share, such as an unrecorded batch."""
    basis = residual_basis(design.full, quality.root_weights)
    rest, df = values @ basis, basis.shape[1]
    if df <= 2 or len(quality.controls) < GENES_PER_DF * df:
        return basis[:, :0]
    sizes = np.mean(rest[quality.controls] ** 2, axis=1, keepdims=True)
    votes = rest[quality.controls] / np.sqrt(sizes + sizes.mean() + 1e-300)
    variances, directions = np.linalg.eigh(votes.T @ votes)
    count = min(MOST_FACTORS, int(MOST_DF_SHARE * df), np.sum(variances > STRENGTH * np.median(variances)))
    others, shared = np.hsplit(directions, [df - count])
    loadings, noise = rest @ shared, np.mean((rest @ others) ** 2, axis=1)
    weights = 1 / (noise + np.median(noise) + values.var(axis=1))
    # The loadings carry noise, which would shrink the scores; it is taken out of both sides of the regression.
    error, weighted = weights @ noise, loadings.T * weights
    moments = weighted @ (values - values.mean(axis=1, keepdims=True))
    moments -= error * (basis @ shared).T / quality.root_weights**2
    return np.asarray(np.linalg.solve(weighted @ loadings - error * np.eye(count), moments).T)


def resembled_times(values: Floats, design: TimeDesign) -> list[str]:
    """For each sample, the other synchronous time point that it is far closer to than to its replicates, or ''."""
    early, resembles = design.early, [""] * len(design.time)
    if early.replicates.max() == 1:
        return resembles
    values = without_covariates(values[:, ~design.late], early)
    courses = np.column_stack([np.median(values[:, early.group == at], axis=1) for at in np.unique(early.group)])
    telling = np.argsort(-courses.var(axis=1), kind="stable")[: min(len(values) // 10 + 10, MOST_TELLING_GENES)]
    values, courses = values[telling], courses[telling]
    to_own = np.full(len(early.time), np.nan)
    for at in np.flatnonzero(early.replicates[early.group] > 1):
        replicates = (early.group == early.group[at]) & (np.arange(len(early.time)) != at)
        to_own[at] = np.var(values[:, replicates] - values[:, [at]], axis=0).min()
    # In a dense course a sample may well be nearest to another time, so it must also be unusually far from its own.
    for at in np.flatnonzero(to_own > CLEARLY_NEARER * np.nanmedian(to_own)):
        to_times = np.var(courses - values[:, [at]], axis=0)
        to_times[early.group[at]] = np.inf
        if CLEARLY_NEARER * to_times.min() < to_own[at]:
            resembles[np.flatnonzero(~design.late)[at]] = early.group_labels[to_times.argmin()]
    return resembles
