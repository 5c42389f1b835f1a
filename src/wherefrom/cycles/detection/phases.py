"""Each asynchronous sample as a mixture of the synchronous time points."""

import numpy as np
import pandas as pd

from wherefrom.core.run import note
from wherefrom.core.types import Floats
from wherefrom.cycles.courses import summarize_courses
from wherefrom.cycles.design import beyond, fill_gaps, without_covariates
from wherefrom.cycles.detection.covariance import without_factors
from wherefrom.cycles.study import TimeCourse

ROUNDS = 8
FEWEST_GENES, MOST_GENES, LEARNING_GENES = 20, 1000, 5000


def _mixture(phases: Floats, sample: Floats) -> tuple[Floats, float]:
    from scipy.optimize import nnls

    shares, weights = np.full(phases.shape[1], 1 / phases.shape[1]), np.ones(len(sample))
    for _ in range(ROUNDS):
        fitted = phases @ shares
        misfit = np.clip(sample - np.log(fitted), -0.9, 3)
        # One Gauss-Newton step on the log scale. The shares' sum is left free, and absorbs the array's offset.
        shares = nnls(phases * (weights / fitted)[:, None], (1 + misfit) * weights)[0]
        misfit = sample - np.log(phases @ shares)
        # Cauchy weights: a gene that also changes with age fits no mixture, and must not drag the others'.
        weights = 1 / np.sqrt(1 + (misfit / (2 * np.median(np.abs(misfit)) + 1e-12)) ** 2)
    return shares / shares.sum(), float(np.median(np.abs(misfit)) / np.log(2))


def phase_mixtures(courses: Floats, samples: Floats) -> tuple[Floats, Floats]:
    """Samples × phases shares, and each sample's median absolute misfit.

    `courses` (cycle genes × phases) and `samples` (cycle genes × samples) are log2; RNA mixes on the linear scale.
    """
    level = courses.mean(axis=1, keepdims=True)
    fits = [_mixture(2 ** (courses - level), sample) for sample in ((samples - level) * np.log(2)).T]
    return np.array([shares for shares, _ in fits]), np.array([misfit for _, misfit in fits])


def phase_table(study: TimeCourse, tests: pd.DataFrame) -> pd.DataFrame | None:
    """Each asynchronous sample's shares of the synchronous time points, from the best called genes."""
    design, best = study.design, tests[tests["called"]].nsmallest(MOST_GENES, "p").index
    if len(best) < FEWEST_GENES:
        note(f"Fewer than {FEWEST_GENES} genes were called, too few to estimate the mixtures of phases.")
        return None
    # Hidden factors are learnt from a sample of all genes, since the called ones follow the phases themselves.
    values = fill_gaps(study.values[np.r_[best, 0 : len(study) : len(study) // LEARNING_GENES + 1]], design)
    values = without_covariates(values - values.mean(axis=1, keepdims=True), design)
    early = values[:, ~design.late] @ beyond(np.eye(len(design.early.time)), design.early.full)
    unit = np.sqrt(np.median(np.mean(early**2, axis=1))) + 1e-150
    values = without_factors(values / unit, early / unit)[: len(best)] * unit
    courses = summarize_courses(values[:, ~design.late], design.early.group).means
    shares, misfit = phase_mixtures(courses, values[:, design.late])
    table = pd.DataFrame(shares, study.samples[design.late].rename("sample"), design.early.group_labels)
    table.insert(0, "time", design.take(design.late).time_labels, allow_duplicates=True)
    return table.assign(misfit=misfit)
