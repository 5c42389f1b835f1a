"""Smooth curves through a scatter of points."""

import numpy as np

from wherefrom.core.types import Floats

ROBUSTNESS_ROUNDS = 3
ANCHOR_SPACING = 0.01  # as a share of the range of x; the curve is interpolated between anchors
NEGLIGIBLE = 0.001  # this near either end of its range, a weight is 1 or 0


def natural_spline_basis(x: Floats, knots: Floats) -> Floats:
    """One column per distinct knot, spanning the cubic splines that are linear beyond the outer knots."""
    from scipy.interpolate import CubicSpline

    knots = np.unique(knots)
    splines, inside = CubicSpline(knots, np.eye(len(knots)), bc_type="natural"), x.clip(knots[0], knots[-1])
    return np.asarray(splines(inside) + (x - inside)[:, None] * splines(inside, 1))


def lowess(x: Floats, y: Floats, span: float) -> tuple[Floats, Floats]:
    """Cleveland's (1979) robust local regression, as the corners (x, y) of a curve for `np.interp`.

    SciPy has none, and this one equals R's, as voom and the robust trend need to equal limma.
    """
    order = np.argsort(x)
    x, y = x[order], y[order]
    step, corners = ANCHOR_SPACING * (x[-1] - x[0]), [x[0]]
    while (last := corners[-1]) < x[-1]:
        corners.append(x[max(x.searchsorted(last, "right"), x.searchsorted(last + step, "right") - 1)])
    anchors, size = np.array(corners), min(len(x), max(2, int(span * len(x) + 1e-7)))
    # A window slides right while the point it would gain is nearer than the one it would lose.
    starts = np.searchsorted((x[: len(x) - size] + x[size:]) / 2, anchors)
    radii = np.maximum(anchors - x[starts], x[starts + size - 1] - anchors)
    windows = [_window(x, anchor, radius) for anchor, radius in zip(anchors, radii, strict=True)]
    centred = x - x.mean()
    powers, trust = np.array([np.ones_like(x), centred, centred**2, y, centred * y]), np.ones_like(y)
    for _ in range(ROBUSTNESS_ROUNDS + 1):
        trusted = powers * trust
        sums = np.array([trusted[:, rows] @ nearness for rows, nearness in windows]).T
        with np.errstate(invalid="ignore", divide="ignore"):
            centre, square, level, product = sums[1:] / sums[0]
            spread = square - centre**2  # where the points are too close to give a slope, the line is level
            slope = np.where(spread > (NEGLIGIBLE * np.ptp(anchors)) ** 2, (product - centre * level) / spread, 0)
        curve = np.where(sums[0] > 0, level + slope * (anchors - x.mean() - centre), y[np.searchsorted(x, anchors)])
        miss = np.abs(y - np.interp(x, anchors, curve))
        limit = 6 * np.median(miss)
        if limit <= 1e-7 * miss.mean():
            break
        miss /= limit
        trust = np.where(miss <= NEGLIGIBLE, 1, (1 - miss**2) ** 2 * (miss <= 1 - NEGLIGIBLE))
    return anchors, curve


def _window(x: Floats, anchor: float, radius: float) -> tuple[slice, Floats]:
    """The points that count towards an anchor's line, and their tricube weights."""
    reach = (1 - NEGLIGIBLE) * radius
    rows = slice(x.searchsorted(anchor - reach), x.searchsorted(anchor + reach, "right"))
    distance = np.abs(x[rows] - anchor)
    distance *= 1 / (radius or 1.0)
    closeness = 1 - np.square(distance) * distance
    return rows, closeness * np.square(closeness)
