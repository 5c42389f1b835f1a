"""Smooth curves through a scatter of points."""

from collections.abc import Iterator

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
    size = min(len(x), max(2, int(span * len(x) + 1e-7)))
    anchors = _anchors(x)
    windows = list(_windows(x, anchors, size))
    centred = x - x.mean()
    powers, trust = np.array([np.ones_like(x), centred, centred**2, y, centred * y]), np.ones_like(y)
    for _ in range(ROBUSTNESS_ROUNDS + 1):
        trusted = powers * trust
        sums = np.array([trusted[:, rows] @ nearness for rows, nearness in windows])
        curve = _local_lines(sums.T, anchors - x.mean(), x[-1] - x[0])
        curve = np.where(np.isnan(curve), y[np.searchsorted(x, anchors)], curve)
        miss = np.abs(y - np.interp(x, anchors, curve))
        limit = 6 * np.median(miss)
        if limit <= 1e-7 * miss.mean():
            break
        miss /= limit
        trust = np.where(miss <= NEGLIGIBLE, 1, (1 - miss**2) ** 2 * (miss <= 1 - NEGLIGIBLE))
    return anchors, curve


def _anchors(x: Floats) -> Floats:
    step, anchors = ANCHOR_SPACING * (x[-1] - x[0]), [x[0]]
    while (anchor := anchors[-1]) < x[-1]:
        anchors.append(x[max(x.searchsorted(anchor, "right"), x.searchsorted(anchor + step, "right") - 1)])
    return np.array(anchors)


def _windows(x: Floats, anchors: Floats, size: int) -> Iterator[tuple[slice, Floats]]:
    """For each anchor, the points that count towards its line, and their weights."""
    # A window slides right while the point it would gain is nearer than the one it would lose.
    starts = np.searchsorted((x[: len(x) - size] + x[size:]) / 2, anchors)
    radii = np.maximum(anchors - x[starts], x[starts + size - 1] - anchors)
    reaches = np.outer([1 - NEGLIGIBLE, NEGLIGIBLE], radii)
    edges = *x.searchsorted(anchors - reaches), *x.searchsorted(anchors + reaches[::-1], "right")
    for anchor, radius, (first, near, far, last) in zip(anchors, radii, np.transpose(edges).tolist(), strict=True):
        distance = np.abs(x[first:last] - anchor)
        distance *= 1 / (radius or 1.0)
        closeness = 1 - np.square(distance) * distance
        closeness[near - first : far - first] = 1
        closeness *= np.square(closeness)
        yield slice(first, last), closeness


def _local_lines(sums: Floats, anchors: Floats, x_range: float) -> Floats:
    """From weighted sums of 1, x, x², y and xy: each line's height at its anchor, or NaN if nothing has weight.

    Where the points are too close to give a slope, the line is level.
    """
    with np.errstate(invalid="ignore", divide="ignore"):
        centre, square, level, product = sums[1:] / sums[0]
        spread = square - centre**2
        slope = np.where(spread > (NEGLIGIBLE * x_range) ** 2, (product - centre * level) / spread, 0)
    return np.asarray(level + slope * (anchors - centre))
