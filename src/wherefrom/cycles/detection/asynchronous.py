"""Which genes follow a cycle that has fallen out of step, and the phases that each asynchronous sample holds.

An asynchronous sample is one mixture of phases, the same for all genes. A cycle gene's residuals among asynchronous
replicates are therefore a linear map of its synchronous course, and the map can be learnt from the other genes. The
default test takes the one direction that the map predicts for a gene, where the F test spreads itself over all of them.
"""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import fdtrc, stdtr

from wherefrom.core.run import note
from wherefrom.core.threads import thread_map
from wherefrom.core.types import Floats, Integers
from wherefrom.cycles.courses import summarize_courses
from wherefrom.cycles.design import TimeDesign, beyond, fill_gaps, residual_basis, without_covariates
from wherefrom.cycles.detection.covariance import decorrelated, evened, squares, without_factors, without_own_factor
from wherefrom.cycles.detection.quality import NO_VARIANCE
from wherefrom.cycles.study import TimeCourse
from wherefrom.stats.fdr import benjamini_hochberg, storey
from wherefrom.stats.linear import LinearFit, fit_linear, mean_square
from wherefrom.stats.moderation import squeeze_variances

LEVEL, SCREEN_LEVEL = 0.05, 0.1
# By default a course must span 1.5-fold, or in quiet data this many standard errors of a typical time point.
USUAL_FOLD, USUAL_ERRORS = 1.5, 9.0
TRAINING_GENES_PER_PHASE = 10
# Variation that genes share makes null genes look scarcer than they are, so their share is never taken as lower.
LEAST_NULL_SHARE = 0.2
# Synchronous residuals are held out in this many folds.
FOLDS = 10
# Mixtures of phases need this many called genes and use that many; hidden factors are learnt from the last.
FEWEST_GENES, MOST_GENES, LEARNING_GENES = 20, 1000, 5000


def _period_fits(values: Floats, design: TimeDesign) -> list[LinearFit]:
    matrices = [design.take(period).full for period in design.periods]
    return [fit_linear(values[:, own], full, full[:0]) for own, full in zip(design.periods, matrices, strict=True)]


def f_test(values: Floats, design: TimeDesign) -> pd.DataFrame:
    """Asynchronous over synchronous replicate variance (Lin et al. 2004); NaN where either is unknown or that is 0."""
    early, late = _period_fits(values, design)
    ratio = late.variance / np.where(early.variance > NO_VARIANCE, early.variance, np.nan)
    p = fdtrc(late.df, early.df, ratio)
    return pd.DataFrame({"variance_ratio": ratio, "p": p, "q": storey(p)})


def _cleaned(course: Floats, residuals: Floats, early: Floats, *, sparse: bool = False) -> tuple[Floats, Floats]:
    """Both, less the hidden factors that `early` shows."""
    both = without_factors(np.hstack([course, residuals]), early, sparse=sparse)
    return both[:, : course.shape[1]], both[:, course.shape[1] :]


def _predict(course: Floats, residuals: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Regress residuals on courses across genes. Gives the map, and each gene's prediction with itself left out."""
    inverse = np.linalg.inv((course.T * weights) @ course + np.eye(course.shape[1]))
    mapping = inverse @ (course.T * weights) @ residuals
    leverage = (weights * np.einsum("gt,gt->g", course @ inverse, course))[:, None]
    return mapping, (course @ mapping - leverage * residuals) / (1 - leverage)


def _p_course(course: Floats, late: Floats, weights: Floats, variance: Floats, df: Floats) -> Floats:
    """The course is judged in the directions that the map passes on (Satterthwaite's approximation)."""
    mapping, predicted = _predict(course, late, weights)
    gains = np.maximum(np.linalg.svd(mapping, compute_uv=False), 1e-50) ** 2
    return np.asarray(fdtrc(gains.sum() ** 2 / np.sum(gains**2), df, squares(predicted) / gains.sum() / variance))


def _p_replicates(late: Floats, predicted: Floats, early: Floats, df: Floats, jitter: Floats) -> Floats:
    """A one-sided moderated t test of the residuals' component along the prediction. `jitter` counts as noise."""
    along = np.einsum("gs,gs->g", late, predicted) / np.sqrt(np.maximum(squares(predicted), 1e-300))
    rest = np.maximum(squares(early) + squares(late) - along**2, 0)
    noise = squeeze_variances(mean_square(rest, df - 1), df - 1, robust=True)
    return np.asarray(stdtr(noise.df, -along / np.sqrt(noise.variance + jitter)))


def _q_values(p: Floats) -> Floats:
    """Storey's, with the share of null genes raised by the largest standard error that it can have."""
    plain = benjamini_hochberg(p)
    raised = storey(p, smoothed=False) + plain / np.sqrt(max(len(p), 1))
    return np.asarray(np.clip(raised, LEAST_NULL_SHARE * plain, plain))


def phase_test(
    values: Floats, design: TimeDesign, root: Floats, min_fold: float | None
) -> tuple[pd.DataFrame, dict[str, Any]]:
    """Screen genes on their course, then test the candidates on their late replicates. `root` is √weight by sample.

    In the summary, `asynchrony` is how much more the late samples vary in phase than the early ones, as a ratio.
    """
    filled, early_root = fill_gaps(values, design), root[~design.late, None]
    early_df, late_df = (fit.df for fit in _period_fits(values, design))
    early, late = (filled[:, own].dot(residual_basis(design.take(own).full, root[own])) for own in design.periods)
    basis = beyond(design.early.full * early_root, design.early.flat * early_root)
    plain = squeeze_variances(mean_square(squares(early), early_df), early_df, trend=filled.mean(axis=1))
    unit = np.sqrt(plain.prior_variance)[:, None]
    given, early, late = filled[:, ~design.late] @ (early_root * basis) / unit, early / unit, late / unit

    # Synchronous residuals, held out in turn and treated as the late ones are, show what chance and jitter give.
    def held_out(fold: Integers) -> tuple[Floats, Floats]:
        return _cleaned(given, early[:, fold], np.delete(early, fold, axis=1))

    folds = thread_map(held_out, np.array_split(np.arange(early.shape[1]), min(early.shape[1], FOLDS)))
    scatter = squares(early) / early.shape[1]
    given_late, (course, late) = late, _cleaned(given, late, early, sparse=True)
    apart = without_own_factor([course, late], [given - course, given_late - late], early)
    early = np.hstack([residuals for _, residuals in folds])
    votes = early / np.sqrt(squares(early) + np.median(squares(early)) + 1e-300)[:, None]
    early = evened(early, votes.T @ votes)
    noise = squeeze_variances(mean_square(squares(early), early_df), early_df, robust=True)
    independent, white = decorrelated(*apart, noise.variance)

    change = squares(independent) / course.shape[1]
    # The map is learnt from the genes with a clear course, and from at least enough to determine it.
    p = fdtrc(course.shape[1], noise.df, change / noise.variance)
    training = (benjamini_hochberg(p) < LEVEL) | (p <= np.sort(p)[: TRAINING_GENES_PER_PHASE * course.shape[1]][-1])
    # No gene weighs more than one whose course is ten times its noise, which is measured here in both periods alike.
    weights = training / ((squares(early) + squares(white) + 1e-12) / (early_df + late_df) + change / 10)
    jitter = np.sum([squares(_predict(*fold, weights)[1]) for fold in folds], axis=0) * late.shape[1] / early.shape[1]
    asynchrony = float(weights @ squares(_predict(course, late, weights)[1])) / max(float(weights @ jitter), 1e-300)
    asynchrony_p = float(fdtrc(late.shape[1], early.shape[1], asynchrony))
    # Genes whose synchronous replicates scatter widely count for less, so that the map does not learn their factor.
    weights = training / (noise.variance + change / 10) / np.maximum(scatter, 1) ** 2
    p_replicates = _p_replicates(white, _predict(independent, white, weights)[1], early, early_df + late_df, jitter)

    p_course = _p_course(given, white, weights, plain.variance / plain.prior_variance, plain.df)
    log2_range = np.ptp(summarize_courses(course * unit @ (basis / early_root).T, design.early.group).means, axis=1)
    if min_fold is None:
        error = np.sqrt(np.median(plain.variance) / design.early.replicates.mean())
        min_fold = float(min(USUAL_FOLD, 2 ** (USUAL_ERRORS * error)))
    candidate = (p_course < SCREEN_LEVEL) & (log2_range >= np.log2(min_fold))
    p, q = np.where(candidate, p_replicates, 1.0), np.ones(len(values))
    q[candidate] = _q_values(p[candidate])
    if asynchrony_p > LEVEL:
        p, q = np.maximum(p, asynchrony_p), np.maximum(q, asynchrony_p)
    columns = {"candidate": candidate, "log2_range": log2_range, "p_course": p_course, "p_replicates": p_replicates}
    summary = {"candidates": int(candidate.sum()), "min_fold": min_fold, "asynchrony": asynchrony}
    summary |= {"asynchrony_p": asynchrony_p, "asynchronous": asynchrony_p <= LEVEL}
    return pd.DataFrame({"p": p, "q": q, **columns}), summary


def _mixture(phases: Floats, sample: Floats) -> Floats:
    """A sample's shares of genes × phases, and then its median misfit. Both are log2; RNA mixes on the linear scale."""
    from scipy.optimize import nnls

    level = phases.mean(axis=1)
    phases, sample = 2 ** (phases - level[:, None]), (sample - level) * np.log(2)
    shares, weights = np.full(phases.shape[1], 1 / phases.shape[1]), np.ones(len(sample))
    for _ in range(8):
        fitted = phases @ shares
        misfit = np.clip(sample - np.log(fitted), -0.9, 3)
        # One Gauss-Newton step on the log scale. The shares' sum is left free, and absorbs the array's offset.
        shares = nnls(phases * (weights / fitted)[:, None], (1 + misfit) * weights)[0]
        misfit = np.abs(sample - np.log(phases @ shares))
        # Cauchy weights: a gene that also changes with age fits no mixture, and must not drag the others'.
        weights = 1 / np.sqrt(1 + (misfit / (2 * np.median(misfit) + 1e-12)) ** 2)
    return np.append(shares / shares.sum(), np.median(misfit) / np.log(2))


def phase_table(study: TimeCourse, called: pd.Index) -> pd.DataFrame | None:
    """Each asynchronous sample's shares of the synchronous time points. `called` are rows of `study`, best first."""
    design, best = study.design, called[:MOST_GENES]
    if len(best) < FEWEST_GENES:
        note(f"Fewer than {FEWEST_GENES} genes were called, too few to estimate the mixtures of phases.")
        return None
    # Hidden factors are learnt from a sample of all genes, since the called ones follow the phases themselves.
    values = fill_gaps(study.values[np.r_[best, 0 : len(study) : len(study) // LEARNING_GENES + 1]], design)
    values = without_covariates(values - values.mean(axis=1, keepdims=True), design)
    early = values[:, ~design.late] @ residual_basis(design.early.full)
    unit = np.sqrt(np.median(np.mean(early**2, axis=1))) + 1e-150
    values = without_factors(values / unit, early / unit)[: len(best)] * unit
    phases = summarize_courses(values[:, ~design.late], design.early.group).means
    mixtures = [_mixture(phases, sample) for sample in values[:, design.late].T]
    table = pd.DataFrame(mixtures, study.samples[design.late].rename("sample"), [*design.early.group_labels, "misfit"])
    table.insert(0, "time", design.take(design.late).time_labels, allow_duplicates=True)
    return table
