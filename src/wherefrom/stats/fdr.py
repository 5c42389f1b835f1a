"""False discovery rates. Missing values stay missing and do not count as tests."""

import numpy as np

from wherefrom.core.types import Floats

CUTOFFS = np.arange(1, 20) / 20
PENALTY = 0.01572004  # gives a smoothing spline on these cut-offs 3 degrees of freedom


def benjamini_hochberg(p: Floats) -> Floats:
    q = np.full(len(p), np.nan)
    order = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    scaled = p[order] * len(order) / np.arange(1, len(order) + 1)
    q[order] = np.minimum(np.minimum.accumulate(scaled[::-1])[::-1], 1)
    return q


def storey(p: Floats, *, smoothed: bool = True) -> Floats:
    """Storey's q-values: Benjamini and Hochberg's times π0, the share of true nulls, as the large p-values show it.

    π0 is smoothed over cut-offs (Storey and Tibshirani 2003), or else taken at one half, which is steadier and suits
    any number of tests (Storey et al. 2004).
    """
    tested = np.sort(p[~np.isnan(p)])
    share = _smoothed_null_share(tested) if smoothed else 2 * (np.sum(tested > 0.5) + 1) / max(len(tested), 1)
    return np.asarray(min(share, 1) * benjamini_hochberg(p))


def _smoothed_null_share(ordered: Floats) -> float:
    """With few tests the estimate is too noisy to lean on, so it is 1."""
    from scipy.interpolate import make_smoothing_spline

    if len(ordered) < 200:
        return 1.0
    shares = (len(ordered) - np.searchsorted(ordered, CUTOFFS)) / (len(ordered) * (1 - CUTOFFS))
    estimate = float(make_smoothing_spline(CUTOFFS, shares, lam=PENALTY)(CUTOFFS[-1]))
    return estimate if estimate > 0 and shares[-1] > 0 else 1.0


def from_error_probabilities(errors: Floats) -> Floats:
    """q-values from posterior error probabilities: the mean error of the calls at least as sure as each."""
    ordered = np.sort(errors[~np.isnan(errors)])
    running = np.append(np.cumsum(ordered) / np.arange(1, len(ordered) + 1), np.nan)
    return np.where(np.isnan(errors), np.nan, running[np.searchsorted(ordered, errors, side="right") - 1])
