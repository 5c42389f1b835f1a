"""Moderated t and F tests of hypotheses, gene by gene."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wherefrom.core.types import Floats
from wherefrom.differential.hypotheses import Hypothesis
from wherefrom.stats.distributions import f_quantile, f_tail
from wherefrom.stats.fdr import benjamini_hochberg
from wherefrom.stats.linear import RANK_TOLERANCE, fit_linear
from wherefrom.stats.moderation import Moderation, squeeze_variances

CONFIDENCE = 0.95
Columns = dict[str, Floats]  # each with a value per gene, in the order given


@dataclass(frozen=True)
class ModeratedTests:
    columns: list[Columns]  # for each hypothesis
    mean: Floats
    variance: Floats
    residual_df: Floats
    moderation: Moderation


def moderated_tests(
    values: Floats,
    design: Floats,
    hypotheses: Sequence[Hypothesis],
    *,
    weights: Floats | None = None,
    trend: bool = False,
    robust: bool = False,
) -> ModeratedTests:
    """A hypothesis with one degree of freedom gets a fold change and t, any other an F."""
    bases = [_independent_rows(hypothesis.rows) for hypothesis in hypotheses]
    fit = fit_linear(values, design, np.vstack(bases), weights)
    mean = values.mean(axis=1)
    gappy = np.isnan(mean)
    mean[gappy] = np.nanmean(values[gappy], axis=1)
    moderation = squeeze_variances(fit.variance, fit.df, trend=mean if trend else None, robust=robust)
    results, start = [], 0
    for hypothesis, basis in zip(hypotheses, bases, strict=True):
        own, start = slice(start, start + len(basis)), start + len(basis)
        estimates, covariance = fit.estimates[:, own], fit.covariance[:, own, own]
        if len(basis) == 1:
            results.append(t_test(estimates[:, 0], covariance[:, 0, 0], moderation))
        else:
            largest = _largest_fold(estimates @ basis @ hypothesis.rows.T, hypothesis)
            results.append({"largest_log2_fold": largest} | _f_test(estimates, covariance, moderation))
    return ModeratedTests(results, mean, fit.variance, fit.df, moderation)


def _independent_rows(rows: Floats) -> Floats:
    """The first row where that spans them all, else an orthonormal basis."""
    _, singular, directions = np.linalg.svd(rows, full_matrices=False)
    rank = np.sum(singular > RANK_TOLERANCE * singular[0])
    return rows[:1] if rank == 1 else directions[:rank]


def t_test(fold: Floats, unscaled_variance: Floats, moderation: Moderation) -> Columns:
    error = np.sqrt(np.where(np.isnan(fold), np.nan, unscaled_variance) * moderation.variance)
    t = fold / error
    p = f_tail(t * t, 1, moderation.df)
    distinct_df = np.unique(moderation.df)
    margin = (
        np.sqrt(f_quantile(1 - CONFIDENCE, 1, distinct_df, guess=4 + 12 / distinct_df))[
            distinct_df.searchsorted(moderation.df)
        ]
        * error
    )
    columns = {"log2_fold": fold, "t": t, "p": p, "q": benjamini_hochberg(p)}
    return columns | {"lower": fold - margin, "upper": fold + margin, "df": moderation.df}


def _f_test(estimates: Floats, covariance: Floats, moderation: Moderation) -> Columns:
    known, rank = ~np.isnan(estimates).any(axis=1), estimates.shape[1]
    precision = np.linalg.inv(covariance if len(covariance) == 1 else covariance[known])
    f = np.full(len(estimates), np.nan)
    f[known] = (estimates[known, None, :] @ precision @ estimates[known, :, None])[:, 0, 0]
    f /= rank * moderation.variance
    p = f_tail(f, rank, moderation.df)
    return {"f": f, "p": p, "q": benjamini_hochberg(p), "df": moderation.df}


def _largest_fold(folds: Floats, hypothesis: Hypothesis) -> Floats:
    if hypothesis.from_one_reference:
        return np.asarray(folds.max(axis=1, initial=0) - folds.min(axis=1, initial=0))
    return np.asarray(np.abs(folds).max(axis=1))
