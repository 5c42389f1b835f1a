"""The moderated linear model behind every test of a course: change over time, differences and rhythms."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import fdtrc, polygamma

from wherefrom.core.types import Floats
from wherefrom.cycles.courses import summarize_courses
from wherefrom.cycles.design import TimeDesign, beyond, fill_gaps, indicators, residual_squares, span
from wherefrom.cycles.detection.quality import Quality
from wherefrom.stats.linear import LinearFit, consensus_correlation, fit_linear, fit_repeated, mean_square
from wherefrom.stats.moderation import ModeratedFit, moderate

# Fitted to fewer genes, a trend in the prior follows each gene's own variance and overstates the evidence.
FEWEST_FOR_TREND = 100
# Genes are fitted in parts that hold this many numbers, each with enough genes to learn its own prior.
PART_CELLS, FEWEST_IN_PART = 5_000_000, 1000
# What all genes share, the covariance between samples, is learnt from this many.
GENES_FOR_COVARIANCE = 1500


def contrasts_between(design: TimeDesign, null: Floats, alternative: Floats) -> Floats:
    """Contrasts of the coefficients of `design.full` for what `alternative` can fit and `null`, within it, cannot."""
    return np.asarray(beyond(alternative, null).T @ design.full)


def _moderated(fit: LinearFit, level: Floats, effective_genes: float) -> ModeratedFit:
    """Genes that are few, or move together, may have like variances by chance.

    So the prior's variance on the log scale, about 2 / df, is raised by one standard error of its estimate.
    """
    found = moderate(fit, trend=level if len(level) >= FEWEST_FOR_TREND else None, robust=True)
    prior, tested = found.moderation, fit.df > 0
    spread = 2 / np.median(prior.prior_df).clip(1e-9) + polygamma(1, np.median(fit.df[tested]) / 2)
    prior_df = 2 / (2 / prior.prior_df.clip(1e-9) + spread * np.sqrt(2 / effective_genes))
    variance = (fit.df * np.nan_to_num(fit.variance) + prior_df * prior.prior_variance) / (fit.df + prior_df)
    return replace(found, moderation=replace(prior, variance=variance, df=fit.df + prior_df, prior_df=prior_df))


def _noise_covariance(values: Floats, design: TimeDesign, root: Floats) -> Floats | None:
    """Samples × samples, averaged over genes, as a function of their times; None where there are too few to tell.

    Replicates scatter more at some times, and a subject's samples are more alike the nearer they are in time.
    """
    if (design.repeated and design.blocked is design) or design.replicates.mean() < 1.5:
        return None
    basis = span(design.blocked.full * root[:, None])
    residuals = fill_gaps(values, design.blocked) * root
    residuals -= residuals @ basis @ basis.T
    residuals /= np.maximum(np.linalg.norm(residuals, axis=1, keepdims=True), 1e-150)
    expected, observed = np.eye(len(root)) - basis @ basis.T, residuals.T @ residuals
    same, times = design.subject[:, None] == design.subject, indicators(design.time)
    excess = observed / np.trace(observed) - expected / np.trace(expected)
    excess *= len(root) - design.repeated * len(np.unique(design.subject))
    by_time = times.T @ (same * excess) @ times / np.maximum(times.T @ same @ times, 1)
    return np.asarray(np.eye(len(root)) + same * (times @ by_time @ times.T))


def _sphericity(covariance: Floats | None, design: TimeDesign, root: Floats, contrasts: Floats) -> tuple[float, float]:
    """How much more than the residuals the contrasts vary, and the ε of Box, Greenhouse and Geisser."""
    if covariance is None:
        return 1.0, 1.0
    axes = span((contrasts @ np.linalg.pinv(design.full * root[:, None], rtol=1e-9)).T)
    subjects = span(design.subjects * root[:, None]) if design.repeated else design.subjects
    within = axes - subjects @ (subjects.T @ axes)
    variances = np.linalg.eigvalsh(within.T @ covariance @ within + axes.T @ (axes - within))
    return max(float(variances.mean()), 1.0), float(variances.mean() ** 2 / np.mean(variances**2))


def _evenness(values: Floats, design: TimeDesign) -> Floats:
    """Box's ε for each gene's own variances at each time, which several conditions give enough replicates to see."""
    if len(design.conditions) == 1 or design.repeated or design.curve is not None:
        return np.ones(len(values))
    courses, times = summarize_courses(values, design.group), indicators(design.groups.time)
    squares, df = courses.squares @ times, np.maximum(courses.replicates - 1, 0) @ times
    # Unbiased estimates of the mean squared variance, and of the squared mean one, each times all the df.
    of_squares = np.sum(squares**2 / (df + 2), axis=1)
    of_mean = (squares.sum(axis=1) ** 2 - 2 * of_squares) / np.maximum(df.sum(axis=1), 1)
    return np.asarray(np.minimum(of_mean / np.maximum(of_squares, 1e-300), 1))


def _pair(found: ModeratedFit, rows: slice, inflation: float, scale: Floats) -> dict[str, Floats]:
    """Two contrasts' estimates and covariance, in units of `scale`."""
    fit, variance = found.fit, inflation * found.moderation.variance[:, None, None]
    covariance = fit.covariance[:, rows, rows] * variance
    if fit.between and found.between:
        covariance += fit.between.covariance[:, rows, rows] * (found.between.variance[:, None, None] - variance).clip(0)
    names, entries = ("a", "b", "aa", "ab", "bb"), covariance[:, [0, 0, 1], [0, 1, 1]].T
    return dict(zip(names, [*fit.estimates[:, rows].T / scale, *entries / scale**2], strict=True))


def _what_is_left(values: Floats, design: TimeDesign, root: Floats, contrasts: Floats) -> tuple[Floats, Floats]:
    """The mean square and degrees of freedom of the contrasts that missing values leave, by nested fits."""
    full = design.full
    null = full @ beyond(np.eye(full.shape[1]), contrasts.T)
    (rest, df), (total, total_df) = (
        residual_squares(values * root, np.hstack([matrix, design.subjects]) * root[:, None]) for matrix in (full, null)
    )
    return mean_square(np.maximum(total - rest, 0), total_df - df), total_df - df


def f_tests(
    values: Floats, design: TimeDesign, quality: Quality, hypotheses: Mapping[str, Floats], slopes: Floats | None
) -> dict[str, pd.DataFrame]:
    """For each named set of contrasts, every gene's `f`, `p` and residual `df`.

    A set of two also gets its estimates `a` and `b`, and their covariance `aa`, `ab`, `bb`. `slopes` are those of
    `TimeCourse.slopes`, with which estimates and differences are of log2 folds whatever a gene's level.
    """
    full, root, contrasts = design.full, quality.root_weights, np.vstack(list(hypotheses.values()))
    ends = np.cumsum([len(rows) for rows in hypotheses.values()])
    some = values[:: len(values) // GENES_FOR_COVARIANCE + 1]
    consensus = consensus_correlation(some, full, design.subject) if design.repeated else 0.0
    covariance = _noise_covariance(some, design, root)
    corrections = [_sphericity(covariance, design, root, rows) for rows in hypotheses.values()]

    uneven = slopes is not None and len(design.conditions) > 1 and not design.shared_start

    def test(genes: slice) -> list[pd.DataFrame]:
        part, weights = values[genes], np.broadcast_to(root**2, values[genes].shape)
        level, scale = np.nanmean(part, axis=1), np.ones(len(part)) if slopes is None else slopes[genes].max(axis=1)
        if uneven and slopes is not None:
            relative = (slopes[genes] / scale[:, None])[:, design.condition]
            centre = summarize_courses(part, design.condition).means[:, design.condition]
            part, weights = centre + (part - centre) / relative, weights * relative**2
        if design.repeated:
            fit = fit_repeated(part, full, contrasts, design.subject, weights, consensus=consensus)
        elif uneven:
            fit = fit_linear(part, full, contrasts, weights)
        else:
            fit = fit_linear(part * root, full * root[:, None], contrasts)
        found, tables = _moderated(fit, level, quality.effective_genes), []
        evenness = _evenness(part, design)
        for own, end, (inflation, epsilon) in zip(hypotheses.values(), ends, corrections, strict=True):
            rows, rank = slice(end - len(own), end), np.full(len(part), float(len(own)))
            f, df = found.f_statistic(rows)
            if (gappy := np.isnan(f)).any():
                change, rank[gappy] = _what_is_left(values[genes][gappy], design, root, own)
                f[gappy] = change / found.moderation.variance[gappy]
            share = np.maximum(np.minimum(epsilon, evenness), 1 / np.maximum(rank, 1))
            columns = {"f": f, "p": fdtrc(share * rank, share * df, f / inflation), "df": df}
            tables.append(pd.DataFrame(columns | (_pair(found, rows, inflation, scale) if len(own) == 2 else {})))
        return tables

    by_gene = design.repeated or uneven or np.isnan(values.sum())
    cells = len(values) * (len(root) + by_gene * len(contrasts) ** 2)
    count = max(1, min(cells // PART_CELLS, len(values) // FEWEST_IN_PART))
    order = np.argsort(np.argsort(np.arange(len(values)) % count, kind="stable"))
    parts = zip(*(test(slice(start, None, count)) for start in range(count)), strict=True)
    joined = (pd.concat(tables).take(order).reset_index(drop=True) if count > 1 else tables[0] for tables in parts)
    return dict(zip(hypotheses, joined, strict=True))
