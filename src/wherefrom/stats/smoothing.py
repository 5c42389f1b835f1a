"""Smooth curves through a scatter of points."""

import numpy as np

from wherefrom.core.types import Floats, Integers

ROBUSTNESS_ROUNDS = 3
ANCHOR_SPACING = 0.01  # as a share of the range of x; the curve is interpolated between anchors
NEGLIGIBLE = 0.001  # this near either end of its range, a weight is 1 or 0


def natural_spline_basis(x: Floats, knots: Floats) -> Floats:
    """One column per distinct knot, spanning the cubic splines that are linear beyond the outer knots."""
    knots = np.unique(knots)
    width = knots[-1] - knots[0]
    position, knots = (x - knots[0]) / width, (knots - knots[0]) / width
    cubes = np.maximum(position[:, None] - knots, 0)
    cubes *= cubes * cubes
    slopes = (cubes[:, :-1] - cubes[:, -1:]) / (1 - knots[:-1])
    return np.column_stack([np.ones_like(position), position, slopes[:, :-1] - slopes[:, -1:]])


def lowess(x: Floats, y: Floats, span: float) -> tuple[Floats, Floats]:
    """Cleveland's (1979) robust local regression, as the corners (x, y) of a curve for `np.interp`."""
    order = np.argsort(x)
    x, y = x[order], y[order]
    size = min(len(x), max(2, int(span * len(x) + 1e-7)))
    anchors = _anchors(x)
    # A window slides right while the point it would gain is nearer than the one it would lose.
    starts = np.searchsorted((x[: len(x) - size] + x[size:]) / 2, anchors)
    windows = [_window(x, anchor, start, size) for anchor, start in zip(anchors, starts, strict=True)]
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
    step = ANCHOR_SPACING * (x[-1] - x[0])
    anchors = [x[0]]
    while anchors[-1] < x[-1]:
        following: Integers = x.searchsorted([anchors[-1], anchors[-1] + step], "right")
        anchors.append(x[max(following[0], following[1] - 1)])
    return np.array(anchors)


def _window(x: Floats, anchor: float, start: int, size: int) -> tuple[slice, Floats]:
    radius = max(anchor - x[start], x[start + size - 1] - anchor)
    rows = slice(start, max(start + size, int(x.searchsorted(anchor, "right"))))
    distance = (x[rows] - anchor) * (1 / (radius or 1.0))
    first, last = (
        distance.searchsorted([NEGLIGIBLE - 1, -NEGLIGIBLE]),
        distance.searchsorted([NEGLIGIBLE, 1 - NEGLIGIBLE], "right"),
    )
    closeness = 1 - np.abs(distance * distance * distance)
    weights = closeness * closeness * closeness
    weights[: first[0]], weights[first[1] : last[0]], weights[last[1] :] = 0, 1, 0
    return rows, weights


def _local_lines(sums: Floats, anchors: Floats, x_range: float) -> Floats:
    """From weighted sums of 1, x, x², y and xy: each line's height at its anchor, or NaN if nothing has weight.

    Where the points are too close to give a slope, the line is level.
    """
    with np.errstate(invalid="ignore", divide="ignore"):
        centre, square, level, product = sums[1:] / sums[0]
        spread = square - centre**2
        slope = np.where(spread > (NEGLIGIBLE * x_range) ** 2, (product - centre * level) / spread, 0)
    return np.asarray(level + slope * (anchors - centre))
