"""Li and Wong's normalisation: a smooth curve through the probes that keep their rank on a baseline array."""

import math
from collections.abc import Callable

import numpy as np

from wherefrom.core.errors import InputError
from wherefrom.core.types import Floats, Integers
from wherefrom.stats.quantiles import rank

# The allowed difference in relative rank, for the dimmest and the brightest probes.
DIM_TOLERANCE, BRIGHT_TOLERANCE = 0.003, 0.007
FIRST_SLACK, TIGHTENING, SETTLED = 10.0, 0.9, 50
FEWEST_POINTS = 4
ORDER = 4
GOLDEN = (3 - math.sqrt(5)) / 2


class Baseline:
    def __init__(self, intensities: Floats) -> None:
        self._intensities, self._ranks = intensities, _ranks(intensities)

    def normalise(self, intensities: Floats) -> Floats:
        kept = invariant_probes(_ranks(intensities), self._ranks)
        baseline, fitted = smoothing_spline(self._intensities[kept], intensities[kept])
        order = np.argsort(fitted, kind="stable")
        return np.interp(intensities, fitted[order], baseline[order])


def _ranks(values: Floats) -> Floats:
    return rank(values).double_ranks / 2 + 1


def invariant_probes(ranks: Floats, baseline_ranks: Floats) -> Integers:
    """Drop probes whose rank moved, under a tolerance that tightens until few more are lost."""
    kept, distance, middle = np.arange(len(ranks)), np.abs(ranks - baseline_ranks), (ranks + baseline_ranks) / 2
    slack = FIRST_SLACK
    while True:
        count = len(kept)
        steady = distance < (slack * BRIGHT_TOLERANCE - DIM_TOLERANCE) * middle + slack * DIM_TOLERANCE * count
        kept, distance, middle = kept[steady], distance[steady], middle[steady]
        if count - len(kept) <= SETTLED:
            return kept
        slack *= TIGHTENING if slack > 1 else 1


def smoothing_spline(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """The distinct x and a cubic spline's values there, as stiff as generalised cross-validation prefers."""
    points, point_of, counts = np.unique(x, return_inverse=True, return_counts=True)
    if len(points) < FEWEST_POINTS:
        raise InputError("too few of its probes keep their rank on the baseline array to normalise it")
    means = np.bincount(point_of, y) / counts
    scaled = (points - points[0]) / (points[-1] - points[0])
    inner = scaled[np.linspace(0, len(points) - 1, _knot_count(len(points))).astype(int)]
    knots = np.pad(inner, ORDER - 1, "edge")
    size = len(knots) - ORDER
    columns, basis = _basis(knots, scaled)
    gram = _gram(columns, basis * counts[:, None], basis, size)
    moments = np.bincount(columns.ravel(), (basis * (counts * means)[:, None]).ravel(), size)
    roughness = _roughness(knots)
    roughness *= np.diag(gram)[2:-3].sum() / np.diag(roughness)[2:-3].sum() if size > 5 else 1

    # In the basis that diagonalises both matrices, each stiffness costs one division for each coefficient.
    whiten = np.linalg.inv(np.linalg.cholesky(gram + roughness))
    fit_share, rotation = np.linalg.eigh(whiten @ gram @ whiten.T)
    directions = whiten.T @ rotation
    rough_share = np.einsum("ij,ij->j", directions, roughness @ directions).clip(0)
    projected, within = directions.T @ moments, float(((y - means[point_of]) ** 2).sum())

    def fit(stiffness: float) -> tuple[float, Floats]:
        scale = fit_share + 256 ** (3 * stiffness - 1) * rough_share
        fitted = np.einsum("ij,ij->i", basis, (directions @ (projected / scale))[columns])
        misfit = within + counts @ (means - fitted) ** 2
        return float(misfit / (1 - (fit_share / scale).sum() / len(x)) ** 2), fitted

    return points, fit(_golden_minimum(lambda stiffness: fit(stiffness)[0], -1.5, 1.5))[1]


def _golden_minimum(cost: Callable[[float], float], near: float, far: float) -> float:
    """A golden-section search. Importing scipy.optimize would take longer than normalising ten arrays."""
    best = near + GOLDEN * (far - near)
    least = cost(best)
    while abs(far - near) > 1e-4:
        trial = best + GOLDEN * (far - best)
        if (value := cost(trial)) < least:
            near, best, least = best, trial, value
        else:
            near, far = trial, near
    return best


def _knot_count(points: int) -> int:
    """As R's smooth.spline: every point when they are few, then slowly more."""
    if points < 50:
        return points
    if points >= 3200:
        return int(200 + (points - 3200) ** 0.2)
    return int(2 ** np.interp(points, [50, 200, 800, 3200], np.log2([50, 100, 140, 200])))


def _basis(knots: Floats, x: Floats, derivative: int = 0) -> tuple[Integers, Floats]:
    """The four B-splines that are not zero at each x, and their values or derivatives (de Boor's recurrence)."""
    interval = np.searchsorted(knots, x, "right").clip(ORDER, len(knots) - ORDER) - 1
    values = np.ones((len(x), 1))
    for degree in range(1, ORDER):
        first = interval[:, None] + np.arange(1 - degree, 1)
        left, right = knots[first], knots[first + degree]
        rising, falling = (degree, -degree) if degree >= ORDER - derivative else (x[:, None] - left, right - x[:, None])
        shared, values = values / (right - left), np.zeros((len(x), degree + 1))
        values[:, :-1] = falling * shared
        values[:, 1:] += rising * shared
    return interval[:, None] + np.arange(1 - ORDER, 1), values


def _gram(columns: Integers, left: Floats, right: Floats, size: int) -> Floats:
    cells = columns[:, :, None] * size + columns[:, None, :]
    products = left[:, :, None] * right[:, None, :]
    return np.bincount(cells.ravel(), products.ravel(), size * size).reshape(size, size).astype(float)


def _roughness(knots: Floats) -> Floats:
    """The integral of products of second derivatives. They are linear between knots, so two Gauss points are exact."""
    edges = knots[ORDER - 1 : 1 - ORDER]
    widths = np.repeat(np.diff(edges), 2)
    points = np.repeat(edges[:-1], 2) + widths * np.tile(
        [0.5 - math.sqrt(1 / 12), 0.5 + math.sqrt(1 / 12)], len(edges) - 1
    )
    columns, curvature = _basis(knots, points, derivative=2)
    return _gram(columns, curvature * widths[:, None] / 2, curvature, len(knots) - ORDER)
