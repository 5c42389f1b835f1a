"""Each asynchronous sample as a mixture of the synchronous time points."""

import numpy as np

from wherefrom.core.types import Floats

ROUNDS = 8


def non_negative_fit(matrix: Floats, target: Floats, start: Floats) -> Floats:
    """Lawson and Hanson's least squares, from a non-negative start. Importing scipy.optimize would take longer."""
    gram, moments = matrix.T @ matrix, matrix.T @ target
    fit, free = start.copy(), start > 0
    for _ in range(10 * len(gram)):
        trial = np.zeros_like(fit)
        trial[free] = np.linalg.lstsq(gram[free][:, free], moments[free], rcond=None)[0]
        if (negative := np.flatnonzero(trial < 0)).size:
            # Go towards the trial until a coefficient reaches zero, and hold that one there.
            steps = fit[negative] / (fit[negative] - trial[negative])
            fit += steps.min() * (trial - fit)
            free[negative[steps.argmin()]] = False
            continue
        fit, gains = trial, np.where(free, 0, moments - gram @ trial)
        if gains.max() <= 1e-10 * np.abs(moments).max():
            break
        free[gains.argmax()] = True
    return fit


def _mixture(phases: Floats, sample: Floats) -> tuple[Floats, float]:
    shares, weights = np.full(phases.shape[1], 1 / phases.shape[1]), np.ones(len(sample))
    for _ in range(ROUNDS):
        fitted = phases @ shares
        misfit = np.clip(sample - np.log(fitted), -0.9, 3)
        # One Gauss-Newton step on the log scale. The shares' sum is left free, and absorbs the array's offset.
        shares = non_negative_fit(phases * (weights / fitted)[:, None], (1 + misfit) * weights, shares)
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
