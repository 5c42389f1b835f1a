"""Li and Wong's normalisation: a smooth curve through the probes that keep their rank on a baseline array."""

import math

import numpy as np

from wherefrom.core.errors import InputError
from wherefrom.core.types import Floats
from wherefrom.stats.quantiles import rank

# The allowed difference in relative rank, for the dimmest and the brightest probes.
DIM_TOLERANCE, BRIGHT_TOLERANCE = 0.003, 0.007
FIRST_SLACK, TIGHTENING, SETTLED = 10.0, 0.9, 50
ORDER = 4  # a cubic


def normalised(intensities: Floats, baseline: Floats, baseline_ranks: Floats) -> Floats:
    """Probes whose rank moved are dropped, under a tolerance that tightens until few more are lost."""
    own_ranks, kept, slack = ranks(intensities), np.arange(len(intensities)), FIRST_SLACK
    distance, middle = np.abs(own_ranks - baseline_ranks), (own_ranks + baseline_ranks) / 2
    while True:
        steady = distance < (slack * BRIGHT_TOLERANCE - DIM_TOLERANCE) * middle + slack * DIM_TOLERANCE * len(kept)
        kept, distance, middle = kept[steady], distance[steady], middle[steady]
        if len(steady) - len(kept) <= SETTLED:
            break
        slack *= TIGHTENING if slack > 1 else 1
    levels, fitted = smoothing_spline(baseline[kept], intensities[kept])
    order = np.argsort(fitted, kind="stable")
    return np.interp(intensities, fitted[order], levels[order])


def ranks(values: Floats) -> Floats:
    return rank(values).double_ranks / 2 + 1


def smoothing_spline(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """The distinct x and a cubic spline's values there, as stiff as generalised cross-validation prefers."""
    from scipy.interpolate import BSpline
    from scipy.linalg import eigh
    from scipy.optimize import minimize_scalar

    points, point_of, counts = np.unique(x, return_inverse=True, return_counts=True)
    if len(points) < ORDER:
        raise InputError("too few of its probes keep their rank on the baseline array to normalise it")
    means = np.bincount(point_of, y) / counts
    scaled = (points - points[0]) / (points[-1] - points[0])
    inner = scaled[np.linspace(0, len(points) - 1, _knot_count(len(points))).astype(int)]
    knots = np.pad(inner, ORDER - 1, "edge")
    basis = BSpline.design_matrix(scaled, knots, ORDER - 1)
    gram, moments = (basis.T @ (basis * counts[:, None])).toarray(), basis.T @ (counts * means)
    # Second derivatives are linear between knots, so two Gauss points integrate their products exactly.
    widths, size = np.diff(inner)[:, None], len(gram)
    gauss = inner[:-1, None] + widths * (0.5 + np.array([-1, 1]) / math.sqrt(12))
    curvature = BSpline(knots, np.eye(size), ORDER - 1)(gauss.ravel(), nu=2)
    roughness = curvature.T @ (curvature * np.repeat(widths / 2, 2, axis=0))
    roughness *= np.diag(gram)[2:-3].sum() / np.diag(roughness)[2:-3].sum() if size > 5 else 1

    # In the basis that diagonalises both matrices, each stiffness costs one division for each coefficient.
    fit_share, directions = eigh(gram, gram + roughness)
    rough_share = np.einsum("ij,ij->j", directions, roughness @ directions).clip(0)
    projected, within = directions.T @ moments, float(((y - means[point_of]) ** 2).sum())

    def fit(stiffness: float) -> tuple[float, Floats]:
        scale = fit_share + 256 ** (3 * stiffness - 1) * rough_share
        fitted = basis @ (directions @ (projected / scale))
        misfit = within + counts @ (means - fitted) ** 2
        return float(misfit / (1 - (fit_share / scale).sum() / len(x)) ** 2), fitted

    best = minimize_scalar(lambda stiffness: fit(stiffness)[0], bounds=(-1.5, 1.5), options={"xatol": 1e-4})
    return points, fit(best.x)[1]


def _knot_count(points: int) -> int:
    """As R's smooth.spline: every point when they are few, then slowly more."""
    if points < 50:
        return points
    if points >= 3200:
        return int(200 + (points - 3200) ** 0.2)
    return int(2 ** np.interp(points, [50, 200, 800, 3200], np.log2([50, 100, 140, 200])))
