"""The default test: does a gene's synchronous course predict its asynchronous replicates?

An asynchronous sample is one mixture of phases, the same for all genes. A cycle gene's residuals among asynchronous
replicates are therefore a linear map of its synchronous course, and the map can be learnt from the other genes. Each
gene is tested in the one direction that the map predicts for it, where the F test spreads itself over all of them.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from wherefrom.core.types import Flags, Floats, Integers
from wherefrom.cycles.design import Design, beyond, fill_gaps, residual_squares
from wherefrom.cycles.detection.hidden import leftover_loadings, without_echo, without_loadings
from wherefrom.cycles.detection.quality import Quality
from wherefrom.cycles.detection.variance_tests import per_df
from wherefrom.stats.fdr import benjamini_hochberg, storey
from wherefrom.stats.moderation import squeeze_variances

LEVEL = 0.05
# By default a course must span 1.5-fold, or in quiet data this many standard errors of a typical time point.
USUAL_FOLD, USUAL_ERRORS = 1.5, 9.0
TEACHERS_PER_PHASE = 10
# Variation that genes share makes null genes look scarcer than they are, so their share is never taken as lower.
LEAST_NULL_SHARE = 0.2
# The wary test costs some power, so it is used only where fewer than this share of the calls survive it.
SURVIVING_SHARE = 0.9


@dataclass(frozen=True)
class PhaseTest:
    """`asynchrony` is how much more the late samples vary in phase than the early ones do, as a variance ratio."""

    genes: pd.DataFrame
    asynchrony: float
    asynchrony_p: float
    min_fold: float
    wary: bool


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
    return storey(p, smoothed=False, least_null_share=LEAST_NULL_SHARE)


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
    beyond_it = fdtrc(1, noise.df, along**2 / (noise.variance + shared)) / 2
    return np.asarray(np.where(along > 0, beyond_it, 1 - beyond_it))


class _Evidence:
    """What a gene's course and late residuals say, given what is learnt from all the genes."""

    def __init__(self, parts: _Parts, controls: Integers) -> None:
        self.parts, self.controls, phases = parts, controls, parts.course.shape[1]
        self.noise = squeeze_variances(per_df(_squares(parts.early), parts.early_df), parts.early_df, trend=parts.level)
        self.usual_variance = float(np.median(self.noise.variance))
        self.change = _squares(parts.course) / phases
        # No gene weighs more than one whose course is about ten times its noise.
        self.precision = 1 / (self.noise.variance + self.change / 10)
        teachers = _teachers(fdtrc(phases, self.noise.df, self.change / self.noise.variance), phases)
        self.weights = self.precision * teachers
        self.late_per_early_df = parts.late.shape[1] / parts.early.shape[1]
        self.early_prediction = _squares(_predict(parts.course, parts.early, self.weights)[1]) * self.late_per_early_df

    def asynchrony(self) -> tuple[float, float]:
        """How much better courses predict late residuals than early ones, and its p-value.

        Leftover factors stay in, as the comparison relies on their showing in both periods alike.
        """
        late = _squares(_predict(self.parts.course, self.parts.late, self.weights)[1])
        ratio = float(self.weights @ late) / max(float(self.weights @ self.early_prediction), 1e-300)
        return ratio, float(fdtrc(self.parts.late.shape[1], self.parts.early.shape[1], ratio))

    def without_leftovers(self, *, many: bool) -> tuple[Floats, Floats]:
        changing = self.change > 2 * self.usual_variance
        loadings = leftover_loadings(self.parts.early, changing, self.usual_variance, many=many)
        course, late = (
            without_loadings(part, loadings, self.precision) for part in (self.parts.course, self.parts.late)
        )
        return course, late

    def p_course(self, course: Floats, late: Floats) -> Floats:
        """The course is judged in the directions that the map passes on (Satterthwaite's approximation)."""
        mapping, predicted = _predict(course, late, self.weights)
        gains = np.maximum(np.linalg.svd(mapping, compute_uv=False), 1e-50) ** 2
        ratio = _squares(predicted) / gains.sum() / self.noise.variance
        return np.asarray(fdtrc(gains.sum() ** 2 / np.sum(gains**2), self.noise.df, ratio))

    def p_replicates(self, course: Floats, late: Floats, doubt: Floats | float = 0.0) -> Floats:
        late, echo = without_echo(course, _whitened(late, self.parts.early, self.controls), self.noise.variance)
        return _follows(self.parts, late, _predict(course, late, self.weights)[1], self.early_prediction + echo + doubt)

    def wary_p_replicates(self) -> Floats:
        """As if most directions held a factor, and the echo among synchronous replicates were in the late ones too."""
        echo = without_echo(self.parts.course, self.parts.early, self.noise.variance)[1] * self.late_per_early_df
        return self.p_replicates(*self.without_leftovers(many=True), echo)


def phase_test(values: Floats, design: Design, quality: Quality, *, min_fold: float | None = None) -> PhaseTest:
    """Screen genes on their synchronous course, then test the candidates on their asynchronous replicates."""
    parts = _split(values, design, quality)
    evidence = _Evidence(parts, quality.controls)
    cleaned = evidence.without_leftovers(many=False)
    p_course = evidence.p_course(*cleaned)
    if min_fold is None:
        error = np.sqrt(evidence.usual_variance / design.replicates[~design.late_times].mean())
        min_fold = float(min(USUAL_FOLD, 2 ** (USUAL_ERRORS * error)))
    candidate = (p_course < LEVEL) & (parts.log2_range >= np.log2(min_fold))

    tests = evidence.p_replicates(*cleaned), evidence.wary_p_replicates()
    usual_calls, wary_calls = (int(np.sum(_q_values(p[candidate]) <= LEVEL)) for p in tests)
    wary = wary_calls < SURVIVING_SHARE * usual_calls
    p, q = np.where(candidate, tests[wary], 1.0), np.ones(len(values))
    q[candidate] = _q_values(p[candidate])
    asynchrony, asynchrony_p = evidence.asynchrony()
    if asynchrony_p > LEVEL:
        p, q = np.maximum(p, asynchrony_p), np.maximum(q, asynchrony_p)
    columns = {"log2_range": parts.log2_range, "p_course": p_course, "p_replicates": tests[wary]}
    genes = pd.DataFrame({"p": p, "q": q, "candidate": candidate, **columns})
    return PhaseTest(genes, asynchrony, asynchrony_p, min_fold, wary)
