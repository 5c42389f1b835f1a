"""The default test: does a gene's synchronous course predict its asynchronous replicates?

An asynchronous sample is one mixture of phases, the same for all genes. A cycle gene's residuals among asynchronous
replicates are therefore a linear map of its synchronous course, and the map can be learnt from the other genes. Each
gene is tested in the one direction that the map predicts for it, where the F test spreads itself over all of them.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from wherefrom.core.types import Flags, Floats, Integers
from wherefrom.cycles.design import Design, beyond, fill_gaps, residual_squares
from wherefrom.cycles.hidden import leftover_loadings, without_echo, without_loadings
from wherefrom.cycles.quality import Quality
from wherefrom.cycles.variance_tests import per_df
from wherefrom.stats.distributions import f_tail
from wherefrom.stats.fdr import benjamini_hochberg
from wherefrom.stats.moderation import Moderation, squeeze_variances

LEVEL = 0.05
# By default a course must span 1.5-fold, or in quiet data this many standard errors of a typical time point.
USUAL_FOLD, USUAL_ERRORS = 1.5, 9.0
TEACHERS_PER_PHASE = 10
# Variation that genes share makes null genes look scarcer than they are, so their share is never taken as lower.
LEAST_NULL_SHARE = 0.2


@dataclass(frozen=True)
class PhaseTest:
    """`asynchrony` is how much more the late samples vary in phase than the early ones do, as a variance ratio."""

    genes: pd.DataFrame
    asynchrony: float
    asynchrony_p: float
    min_fold: float


def _whitened(late: Floats, early: Floats, controls: Integers) -> Floats:
    """Shrink the directions in which steady genes vary together, such as a hidden batch, to the size of the rest."""
    both = np.hstack([late[controls], early[controls]])
    votes = late[controls] / np.maximum(np.linalg.norm(both, axis=1, keepdims=True), 1e-150)
    variances, directions = np.linalg.eigh(votes.T @ votes)
    trust = len(controls) / (len(controls) + 10 * late.shape[1])
    variances = trust * variances / max(variances.mean(), 1e-300) + 1 - trust
    return np.asarray(late @ directions / np.sqrt(np.maximum(variances, 0.3)))


def _predict(course: Floats, residuals: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Regress residuals on courses across genes. Gives the map, and each gene's prediction with itself left out."""
    inverse = np.linalg.inv((course.T * weights) @ course + np.eye(course.shape[1]))
    mapping = inverse @ (course.T * weights) @ residuals
    leverage = (weights * np.einsum("gt,gt->g", course @ inverse, course))[:, None]
    return mapping, (course @ mapping - leverage * residuals) / (1 - leverage)


def _teachers(p_course: Floats, phases: int) -> Flags:
    """The genes to learn the map from: those with a clear course, and at least enough to determine it."""
    enough = np.sort(p_course)[: TEACHERS_PER_PHASE * phases][-1]
    return np.asarray((benjamini_hochberg(p_course) < LEVEL) | (p_course <= enough))


def _squares(matrix: Floats) -> Floats:
    return np.asarray(np.einsum("gs,gs->g", matrix, matrix))


def _q_values(p: Floats) -> Floats:
    """Storey's q-values with the cut-off fixed at one half, which suits any number of tests (Storey et al. 2004)."""
    null_share = 2 * (np.sum(p > 0.5) + 1) / max(len(p), 1)
    return np.asarray(np.clip(null_share, LEAST_NULL_SHARE, 1) * benjamini_hochberg(p))


@dataclass(frozen=True)
class _Parts:
    """Each gene's weighted values in orthonormal coordinates, which are independent of one another under the null."""

    course: Floats
    early: Floats
    late: Floats
    early_df: Floats
    late_df: Floats
    log2_range: Floats
    level: Floats


def _split(values: Floats, design: Design, quality: Quality) -> _Parts:
    filled, root = fill_gaps(values, design), quality.root_weights
    residuals, dfs, gappy = [], [], np.isnan(values).any(axis=1)
    for period in design.periods:
        matrix = design.take(period).full * root[period, None]
        residuals.append(filled[:, period] @ (root[period, None] * beyond(np.eye(period.sum()), matrix)))
        df = np.full(len(values), float(residuals[-1].shape[1]))
        df[gappy] = residual_squares(values[gappy][:, period], matrix)[1]
        dfs.append(df)
    early, root = design.take(~design.late), root[~design.late, None]
    basis = beyond(early.full * root, early.flat * root)
    course = filled[:, ~design.late] @ (root * basis)
    time_means = course @ (basis / root).T @ early.membership / early.replicates
    return _Parts(course, residuals[0], residuals[1], dfs[0], dfs[1], np.ptp(time_means, axis=1), filled.mean(axis=1))


def _follows(parts: _Parts, late: Floats, predicted: Floats, shared: Floats) -> Floats:
    """One-sided p-values for the residuals' component along the prediction.

    `shared` is how much of that component hidden factors could explain; it counts as noise.
    """
    along = np.einsum("gs,gs->g", late, predicted) / np.sqrt(np.maximum(_squares(predicted), 1e-300))
    df = parts.early_df + parts.late_df - 1
    variance = per_df(np.maximum(_squares(parts.early) + _squares(late) - along**2, 0), df)
    noise = squeeze_variances(variance, df, trend=parts.level)
    beyond_it = f_tail(along**2 / (noise.variance + shared), 1, noise.df) / 2
    return np.where(along > 0, beyond_it, 1 - beyond_it)


def _asynchrony(parts: _Parts, weights: Floats) -> tuple[float, float, Floats]:
    """How much better courses predict late residuals than early ones, its p-value, and each gene's early share."""
    early_df, late_df = parts.early.shape[1], parts.late.shape[1]
    early, late = (_squares(_predict(parts.course, part, weights)[1]) for part in (parts.early, parts.late))
    early *= late_df / early_df
    ratio = float(weights @ late) / max(float(weights @ early), 1e-300)
    return ratio, float(f_tail(np.array([ratio]), late_df, early_df)[0]), early


def _course_p(course: Floats, late: Floats, weights: Floats, noise: Moderation) -> Floats:
    """The course is judged in the directions that the map passes on (Satterthwaite's approximation)."""
    mapping, predicted = _predict(course, late, weights)
    gains = np.maximum(np.linalg.svd(mapping, compute_uv=False), 1e-50) ** 2
    ratio = _squares(predicted) / gains.sum() / noise.variance
    return f_tail(ratio, gains.sum() ** 2 / np.sum(gains**2), noise.df)


def phase_test(values: Floats, design: Design, quality: Quality, *, min_fold: float | None = None) -> PhaseTest:
    """Screen genes on their synchronous course, then test the candidates on their asynchronous replicates."""
    parts = _split(values, design, quality)
    phases = parts.course.shape[1]
    noise = squeeze_variances(per_df(_squares(parts.early), parts.early_df), parts.early_df, trend=parts.level)
    change = _squares(parts.course) / phases
    # No gene weighs more than one whose course is about ten times its noise.
    precision = 1 / (noise.variance + change / 10)
    weights = precision * _teachers(f_tail(change / noise.variance, phases, noise.df), phases)
    asynchrony, asynchrony_p, shared = _asynchrony(parts, weights)

    # Only after that check, which relies on a leftover factor showing in both periods alike.
    usual = float(np.median(noise.variance))
    loadings = leftover_loadings(parts.early, change > 2 * usual, usual)
    course, late = (without_loadings(part, loadings, precision) for part in (parts.course, parts.late))
    p_course = _course_p(course, late, weights, noise)
    late, doubt = without_echo(course, _whitened(late, parts.early, quality.controls), noise.variance)
    p_replicates = _follows(parts, late, _predict(course, late, weights)[1], shared + doubt)

    if min_fold is None:
        error = np.sqrt(usual / design.replicates[~design.late_times].mean())
        min_fold = float(min(USUAL_FOLD, 2 ** (USUAL_ERRORS * error)))
    candidate = (p_course < LEVEL) & (parts.log2_range >= np.log2(min_fold))

    p, q = np.where(candidate, p_replicates, 1.0), np.ones(len(values))
    q[candidate] = _q_values(p[candidate])
    if asynchrony_p > LEVEL:
        p, q = np.maximum(p, asynchrony_p), np.maximum(q, asynchrony_p)
    columns = {"log2_range": parts.log2_range, "p_course": p_course, "p_replicates": p_replicates}
    genes = pd.DataFrame({"p": p, "q": q, "candidate": candidate, **columns})
    return PhaseTest(genes, asynchrony, asynchrony_p, min_fold)
