"""Moderated t and F tests of hypotheses, gene by gene."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wherefrom.core.types import Floats
from wherefrom.differential.hypotheses import Hypothesis
from wherefrom.differential.preparation import Prepared
from wherefrom.differential.subjects import Subjects
from wherefrom.stats.linear import RANK_TOLERANCE, fit_linear
from wherefrom.stats.moderation import Columns, Moderation, moderate


@dataclass(frozen=True)
class ModeratedTests:
    """With a random effect, the variances are those of the stratum that the main test leans on most."""

    columns: list[Columns]  # for each hypothesis
    mean: Floats
    variance: Floats
    residual_df: Floats
    moderation: Moderation
    correlation: float | None  # within subjects


def moderated_tests(
    prepared: Prepared,
    design: Floats,
    hypotheses: Sequence[Hypothesis],
    subjects: Subjects | None,
    *,
    trend: bool,
    robust: bool,
) -> ModeratedTests:
    """A hypothesis with one degree of freedom gets a fold change and t, any other an F."""
    values, bases = prepared.values.to_numpy(), [_independent_rows(hypothesis.rows) for hypothesis in hypotheses]
    fit = (subjects.fit if subjects else fit_linear)(values, design, np.vstack(bases), prepared.weights)
    mean = values.mean(axis=1)
    gappy = np.isnan(mean)
    mean[gappy] = np.nanmean(values[gappy], axis=1)
    tests = moderate(fit, trend=mean if trend else None, robust=robust)
    results, start = [], 0
    for hypothesis, basis in zip(hypotheses, bases, strict=True):
        own, start = slice(start, start + len(basis)), start + len(basis)
        if len(basis) == 1:
            results.append(tests.t_test(own.start))
        else:
            largest = _largest_fold(fit.estimates[:, own] @ basis @ hypothesis.rows.T, hypothesis)
            results.append({"largest_log2_fold": largest} | tests.f_test(own))
    between = fit.between
    if between and tests.between and np.median(between.covariance[:, 0, 0] - fit.covariance[:, 0, 0] / 2) > 0:
        return ModeratedTests(results, mean, between.variance, between.df, tests.between, between.correlation)
    return ModeratedTests(
        results, mean, fit.variance, fit.df, tests.moderation, between.correlation if between else None
    )


def _independent_rows(rows: Floats) -> Floats:
    """The first row where that spans them all, else an orthonormal basis."""
    _, singular, directions = np.linalg.svd(rows, full_matrices=False)
    rank = np.sum(singular > RANK_TOLERANCE * singular[0])
    return rows[:1] if rank == 1 else directions[:rank]


def _largest_fold(folds: Floats, hypothesis: Hypothesis) -> Floats:
    if hypothesis.from_one_reference:
        return np.asarray(folds.max(axis=1, initial=0) - folds.min(axis=1, initial=0))
    return np.asarray(np.abs(folds).max(axis=1))
