"""Each asynchronous sample as a mixture of the synchronous time points."""

import numpy as np

from wherefrom.core.types import Floats

ROUNDS = 8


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
