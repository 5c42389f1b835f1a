"""Moderated t and F tests of hypotheses, gene by gene."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wherefrom.core.types import Floats
from wherefrom.differential.hypotheses import Hypothesis
from wherefrom.stats.linear import RANK_TOLERANCE, fit_linear
from wherefrom.stats.moderated import Columns, moderate
from wherefrom.stats.moderation import Moderation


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
    tests = moderate(fit, trend=mean if trend else None, robust=robust)
    results, start = [], 0
    for hypothesis, basis in zip(hypotheses, bases, strict=True):
        own, start = slice(start, start + len(basis)), start + len(basis)
        if len(basis) == 1:
            results.append(tests.t_test(own.start))
        else:
            largest = _largest_fold(fit.estimates[:, own] @ basis @ hypothesis.rows.T, hypothesis)
            results.append({"largest_log2_fold": largest} | tests.f_test(own))
    return ModeratedTests(results, mean, fit.variance, fit.df, tests.moderation)


def _independent_rows(rows: Floats) -> Floats:
    """The first row where that spans them all, else an orthonormal basis."""
    _, singular, directions = np.linalg.svd(rows, full_matrices=False)
    rank = np.sum(singular > RANK_TOLERANCE * singular[0])
    return rows[:1] if rank == 1 else directions[:rank]


def _largest_fold(folds: Floats, hypothesis: Hypothesis) -> Floats:
    if hypothesis.from_one_reference:
        return np.asarray(folds.max(axis=1, initial=0) - folds.min(axis=1, initial=0))
    return np.asarray(np.abs(folds).max(axis=1))
