"""Li and Wong's model-based expression index: intensity = expression θ × probe sensitivity φ, on perfect matches.

Arrays are normalised by a smooth curve through the probes that keep their rank on a baseline array. The fit then leaves
out three kinds of outlier: single values, arrays and probes.
"""

import math

import numpy as np

from wherefrom.arrays.probesets import ProbeMatrix, Stack, medians
from wherefrom.core.chips import Layout
from wherefrom.core.errors import InputError, counted
from wherefrom.core.run import note
from wherefrom.core.threads import thread_map
from wherefrom.core.types import Flags, Floats, Integers
from wherefrom.stats.quantiles import Ranked, by_double_rank, rank

# The allowed difference in relative rank, for the dimmest and the brightest probes.
DIM_TOLERANCE, BRIGHT_TOLERANCE = 0.003, 0.007
FIRST_SLACK, TIGHTENING, SETTLED = 10.0, 0.9, 50
ORDER = 4  # of a cubic spline
TOLERANCE, FIT_ROUNDS, OUTLIER_STEPS = 1e-6, 50, 50
# An outlier is this many times the typical error, or holds this share of the sum of squared effects.
# An error under `TOLERANCE` is rounding, as where every array is saturated, and counts as that much.
OUTLYING, DOMINANT = 3.0, 0.8
TYPICAL_RESIDUAL = 0.9
# With more single outliers than this, it is the array or the probe that is at fault.
MOST_SINGLES = 0.14
FEWEST_KEPT = 3


class LiWong:
    def __init__(self, layout: Layout, names: list[str]) -> None:
        if len(names) < 2:
            raise InputError(
                "Li-Wong learns each probe's sensitivity across arrays and needs at least 2. "
                "The method mas5 works on a single array."
            )
        self.layout, self._names, self._means = layout, names, np.empty(len(names))
        self._intensities = ProbeMatrix(layout, len(names), np.float32)

    def add(self, array: int, cells: Floats) -> None:
        pm = cells[self.layout.pm].astype(np.float32)
        self._intensities.write(array, pm)
        self._means[array] = pm.mean(dtype=float)

    def expression(self) -> Floats:
        names, intensities, unsettled = self._names, self._intensities, np.zeros(len(self.layout.probesets), bool)
        middle = int(np.argsort(self._means, kind="stable")[(len(names) - 1) // 2])
        baseline = intensities.read(middle).astype(float)
        baseline_ranks = rank(baseline)

        def normalise(array: int) -> None:
            try:
                values = normalised(intensities.read(array).astype(float), baseline, baseline_ranks)
            except InputError as error:
                raise InputError(f"Li-Wong cannot use {names[array]}: {error} ({names[middle]}).") from None
            intensities.write(array, values)

        def fit(values: Floats, stack: Stack) -> Floats:
            theta, unsettled[stack.probesets] = fit_probesets(np.ascontiguousarray(values, float))
            return theta

        thread_map(normalise, [array for array in range(len(names)) if array != middle], label="Normalising")
        note(f"The arrays were normalised to {names[middle]}, whose brightness is the median.")
        expression = intensities.fit(fit, "Li-Wong model")
        if count := int(unsettled.sum()):
            note(f"Li-Wong's outlier search did not settle for {counted(count, 'probeset')}; the last fit is given.")
        return expression


def normalised(intensities: Floats, baseline: Floats, baseline_ranks: Ranked) -> Floats:
    """Probes whose rank moved are dropped, under a tolerance that tightens until few more are lost."""
    own, kept, slack = rank(intensities), np.arange(len(intensities)), FIRST_SLACK
    ours, theirs = (ranked.double_ranks / 2 + 1 for ranked in (own, baseline_ranks))
    distance, middle = np.abs(ours - theirs), (ours + theirs) / 2
    while True:
        steady = distance < (slack * BRIGHT_TOLERANCE - DIM_TOLERANCE) * middle + slack * DIM_TOLERANCE * len(kept)
        kept, distance, middle = kept[steady], distance[steady], middle[steady]
        if len(steady) - len(kept) <= SETTLED:
            break
        slack *= TIGHTENING if slack > 1 else 1
    levels, fitted = smoothing_spline(baseline[kept], intensities[kept])
    order = np.argsort(fitted, kind="stable")
    # Values in order are interpolated ten times as fast.
    return by_double_rank(np.interp(own.ordered, fitted[order], levels[order])).take(own.double_ranks)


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


def fit_probesets(observed: Floats) -> tuple[Floats, Flags]:
    """From probesets × arrays × probes: θ on each array, and whether the search for outliers failed to settle.

    Each kind of outlier is sought in turn, until none changes.
    """
    count, rows, columns = observed.shape
    if columns == 1:
        return observed[:, :, 0], np.zeros(count, bool)
    theta, phi, residuals = np.zeros((count, rows)), np.zeros((count, columns)), np.empty(observed.shape)
    arrays, probes = np.ones(theta.shape, bool), np.ones(phi.shape, bool)  # those that are no outliers
    singles, last_singles = np.zeros((2, *observed.shape), bool)
    arrays_changed, probes_changed, singles_changed = np.ones((3, count), bool)
    failed, live = np.zeros(count, bool), np.arange(count)
    for step in range(OUTLIER_STEPS):
        kind = ("singles", "arrays", "probes")[step % 3]
        if kind != "arrays":
            stale = live[(probes_changed if kind == "singles" else arrays_changed)[live]]
            tables = np.where(singles[stale], theta[stale, :, None] * phi[stale, None], observed[stale])
            theta[stale], phi[stale], diverged = _alternate(tables, arrays[stale], probes[stale])
            residuals[stale] = tables - theta[stale, :, None] * phi[stale, None]
            failed[stale[diverged]] = True
        if kind == "singles":
            singles[live] = single_outliers(residuals[live], arrays[live].sum(axis=1), probes[live].sum(axis=1))
        elif kind == "arrays":
            sound = _sound_rows(residuals[live], theta[live], probes[live])
            arrays_changed[live], arrays[live] = (sound != arrays[live]).any(axis=1), sound
            singles[live] &= sound[:, :, None]
        else:
            sound = _sound_rows(residuals[live].mT, phi[live], arrays[live])
            probes_changed[live], probes[live] = (sound != probes[live]).any(axis=1), sound
            singles[live] &= sound[:, None]
        singles_changed[live] = (singles[live] != last_singles[live]).any(axis=(1, 2))
        if kind == "singles":
            last_singles[live] = singles[live]
        else:
            failed[live] |= sound.sum(axis=1) < FEWEST_KEPT
        changing = arrays_changed | probes_changed | singles_changed
        if not len(live := np.flatnonzero(changing & ~failed)):
            break
    return theta, changing | failed


def _alternate(tables: Floats, arrays: Flags, probes: Flags) -> tuple[Floats, Floats, Integers]:
    """Least squares on these arrays and probes: θ, φ with a mean square of 1, and the tables that did not converge."""
    theta, phi, live = np.ones(arrays.shape), np.empty(probes.shape), np.arange(len(tables))
    weights, shares = theta, probes / probes.sum(axis=1, keepdims=True)
    for round_ in range(FIT_ROUNDS):
        sums = (weights[:, None] @ tables)[:, 0]
        sums /= np.sqrt(np.vecdot(sums * shares, sums))[:, None].clip(np.finfo(float).tiny)
        levels = (tables @ (sums * shares)[:, :, None])[:, :, 0]
        moving = (np.abs(levels - theta[live]) * arrays > TOLERANCE).any(axis=1) | (round_ < 2)
        theta[live], phi[live], weights = levels, sums, levels * arrays
        if not moving.all():
            live, tables, arrays, shares, weights = (part[moving] for part in (live, tables, arrays, shares, weights))
        if not len(live):
            break
    return theta, phi, live


def single_outliers(residuals: Floats, arrays: Integers, probes: Integers) -> Flags:
    """Values far above the model, such as dust, unless their array or probe has many of the number in use."""
    sizes = np.sort(np.abs(residuals).reshape(len(residuals), -1))
    below, share = divmod(TYPICAL_RESIDUAL * (sizes.shape[1] - 1), 1)
    typical = (1 - share) * sizes[:, int(below)] + share * sizes[:, int(below) + 1]
    high = residuals > OUTLYING * typical.clip(TOLERANCE)[:, None, None]
    high &= high.sum(axis=2, keepdims=True) <= MOST_SINGLES * probes[:, None, None]
    return np.asarray(high & (high.sum(axis=1, keepdims=True) <= MOST_SINGLES * arrays[:, None, None]))


def _sound_rows(residuals: Floats, effects: Floats, columns: Flags) -> Flags:
    """The rows of each table that neither fit badly in these columns nor dominate the fit."""
    errors = np.sqrt(residuals**2 @ columns[:, :, None])[:, :, 0]
    dominant = effects**2 > DOMINANT * np.vecdot(effects, effects)[:, None]
    return np.asarray((errors <= OUTLYING * medians(errors).clip(TOLERANCE)) & ~dominant)
