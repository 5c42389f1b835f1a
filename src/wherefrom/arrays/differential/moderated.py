"""Moderated t and F tests of hypotheses, gene by gene."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from wherefrom.arrays.differential.hypotheses import Hypothesis
from wherefrom.core.types import Floats
from wherefrom.stats.fdr import benjamini_hochberg
from wherefrom.stats.linear import RANK_TOLERANCE, fit_linear
from wherefrom.stats.moderation import Moderation, squeeze_variances

CONFIDENCE = 0.95


@dataclass(frozen=True)
class ModeratedTests:
    tables: list[pd.DataFrame]  # one per hypothesis, with a row per gene in the order given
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
    mean = np.nanmean(values, axis=1)
    moderation = squeeze_variances(fit.variance, fit.df, trend=mean if trend else None, robust=robust)
    tables, start = [], 0
    for hypothesis, basis in zip(hypotheses, bases, strict=True):
        own, start = slice(start, start + len(basis)), start + len(basis)
        estimates, covariance = fit.estimates[:, own], fit.covariance[:, own, own]
        if len(basis) == 1:
            table = t_test(estimates[:, 0], covariance[:, 0, 0], moderation)
        else:
            table = _f_test(estimates, covariance, moderation)
            table.insert(0, "largest_log2_fold", _largest_fold(estimates @ basis @ hypothesis.rows.T, hypothesis))
        tables.append(table)
    return ModeratedTests(tables, mean, fit.variance, fit.df, moderation)


def _independent_rows(rows: Floats) -> Floats:
    """The first row where that spans them all, else an orthonormal basis."""
    _, singular, directions = np.linalg.svd(rows, full_matrices=False)
    rank = np.sum(singular > RANK_TOLERANCE * singular[0])
    return rows[:1] if rank == 1 else directions[:rank]


def t_test(fold: Floats, unscaled_variance: Floats, moderation: Moderation) -> pd.DataFrame:
    error = np.sqrt(np.where(np.isnan(fold), np.nan, unscaled_variance) * moderation.variance)
    t = fold / error
    p = 2 * special.stdtr(moderation.df, -np.abs(t))
    distinct_df, position = np.unique(moderation.df, return_inverse=True)
    margin = special.stdtrit(distinct_df, (1 + CONFIDENCE) / 2)[position] * error
    columns = {"log2_fold": fold, "t": t, "p": p, "q": benjamini_hochberg(p)}
    return pd.DataFrame({**columns, "lower": fold - margin, "upper": fold + margin, "df": moderation.df})


def _f_test(estimates: Floats, covariance: Floats, moderation: Moderation) -> pd.DataFrame:
    known, rank = ~np.isnan(estimates).any(axis=1), estimates.shape[1]
    precision = np.linalg.inv(covariance if len(covariance) == 1 else covariance[known])
    f = np.full(len(estimates), np.nan)
    f[known] = (estimates[known, None, :] @ precision @ estimates[known, :, None])[:, 0, 0]
    f /= rank * moderation.variance
    p = special.fdtrc(rank, moderation.df, f)
    return pd.DataFrame({"f": f, "p": p, "q": benjamini_hochberg(p), "df": moderation.df})


def _largest_fold(folds: Floats, hypothesis: Hypothesis) -> Floats:
    if hypothesis.from_one_reference:
        return np.asarray(folds.max(axis=1, initial=0) - folds.min(axis=1, initial=0))
    return np.asarray(np.abs(folds).max(axis=1))
