"""False discovery rates. Missing values stay missing and do not count as tests."""

import numpy as np

from wherefrom.core.types import Floats


def benjamini_hochberg(p: Floats) -> Floats:
    q = np.full(len(p), np.nan)
    order = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    scaled = p[order] * len(order) / np.arange(1, len(order) + 1)
    q[order] = np.minimum(np.minimum.accumulate(scaled[::-1])[::-1], 1)
    return q


def storey(p: Floats) -> Floats:
    """Storey and Tibshirani's (2003) q-values."""
    return null_share(p) * benjamini_hochberg(p)


def null_share(p: Floats) -> float:
    """Storey's π0: the share of large p-values, smoothed over cut-offs with 3 degrees of freedom.

    With few tests the estimate is too noisy to lean on, so it is 1, which gives Benjamini and Hochberg's rule.
    """
    p = np.sort(p[~np.isnan(p)])
    if len(p) < 200:
        return 1.0
    cutoffs = np.arange(1, 20) / 20
    shares = (len(p) - np.searchsorted(p, cutoffs)) / (len(p) * (1 - cutoffs))
    estimate = (_spline_smoother(len(cutoffs), degrees=3) @ shares)[-1]
    return float(min(estimate, 1)) if estimate > 0 and shares[-1] > 0 else 1.0


def _spline_smoother(points: int, degrees: float) -> Floats:
    """The hat matrix of a cubic smoothing spline on evenly spaced points (Green and Silverman 1994)."""
    second = np.diff(np.eye(points), 2, axis=0)
    band = np.eye(points - 2) * 2 / 3 + (np.eye(points - 2, k=1) + np.eye(points - 2, k=-1)) / 6
    roughness, basis = np.linalg.eigh(second.T @ np.linalg.solve(band, second))
    roughness[:2] = 0
    low, high = -10.0, 20.0
    for _ in range(50):
        middle = (low + high) / 2
        kept = 1 / (1 + np.exp(middle) * roughness)
        low, high = (middle, high) if kept.sum() > degrees else (low, middle)
    return np.asarray(basis * kept @ basis.T)


def from_error_probabilities(errors: Floats) -> Floats:
    """q-values from posterior error probabilities: the mean error of the calls at least as sure as each."""
    ordered = np.sort(errors[~np.isnan(errors)])
    running = np.append(np.cumsum(ordered) / np.arange(1, len(ordered) + 1), np.nan)
    return np.where(np.isnan(errors), np.nan, running[np.searchsorted(ordered, errors, side="right") - 1])
