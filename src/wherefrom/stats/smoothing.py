"""Smooth curves through a scatter of points."""

import numpy as np

from wherefrom.core.types import Floats, Integers

ROBUSTNESS_ROUNDS = 3
ANCHOR_SPACING = 0.01  # as a share of the range of x; the curve is interpolated between anchors


def natural_spline_basis(x: Floats, knots: Floats) -> Floats:
    """One column per distinct knot, spanning the cubic splines that are linear beyond the outer knots."""
    knots = np.unique(knots)
    width = knots[-1] - knots[0]
    position, knots = (x - knots[0]) / width, (knots - knots[0]) / width
    cubes = np.maximum(position[:, None] - knots, 0) ** 3
    slopes = (cubes[:, :-1] - cubes[:, -1:]) / (1 - knots[:-1])
    return np.column_stack([np.ones_like(position), position, slopes[:, :-1] - slopes[:, -1:]])


def lowess(x: Floats, y: Floats, span: float) -> tuple[Floats, Floats]:
    """Cleveland's (1979) robust local regression, as the corners (x, y) of a curve for `np.interp`."""
    order = np.argsort(x, kind="stable")
    x, y = x[order], y[order]
    size = min(len(x), max(2, int(span * len(x) + 1e-7)))
    anchors = _anchors(x)
    # A window slides right while the point it would gain is nearer than the one it would lose.
    starts = np.searchsorted((x[: len(x) - size] + x[size:]) / 2, anchors)
    windows = [_window(x, anchor, start, size) for anchor, start in zip(anchors, starts, strict=True)]
    trust = np.ones_like(y)
    for _ in range(ROBUSTNESS_ROUNDS + 1):
        curve = np.array(
            [
                _local_line(x[rows] - anchor, y[rows], nearness * trust[rows], x[-1] - x[0])
                for anchor, (rows, nearness) in zip(anchors, windows, strict=True)
            ]
        )
        curve = np.where(np.isnan(curve), y[np.searchsorted(x, anchors)], curve)
        miss = np.abs(y - np.interp(x, anchors, curve))
        limit = 6 * np.median(miss)
        if limit <= 1e-7 * miss.mean():
            break
        trust = _trimmed_weights(miss / limit, (1 - (miss / limit) ** 2) ** 2)
    return anchors, curve


def _anchors(x: Floats) -> Floats:
    step = ANCHOR_SPACING * (x[-1] - x[0])
    anchors = [x[0]]
    while anchors[-1] < x[-1]:
        following: Integers = np.searchsorted(x, [anchors[-1], anchors[-1] + step], side="right")
        anchors.append(x[max(following[0], following[1] - 1)])
    return np.array(anchors)


def _window(x: Floats, anchor: float, start: int, size: int) -> tuple[slice, Floats]:
    radius = max(anchor - x[start], x[start + size - 1] - anchor)
    rows = slice(start, max(start + size, int(np.searchsorted(x, anchor, side="right"))))
    distance = np.abs(x[rows] - anchor) / (radius or 1.0)
    closeness = 1 - distance * distance * distance
    return rows, _trimmed_weights(distance, closeness * closeness * closeness)


def _trimmed_weights(distance: Floats, weights: Floats) -> Floats:
    weights[distance <= 0.001] = 1
    weights[distance > 0.999] = 0
    return weights


def _local_line(offset: Floats, y: Floats, weights: Floats, x_range: float) -> float:
    """The height at offset 0 of a weighted line, or of a level where the points are too close to give a slope."""
    total = weights.sum()
    if total <= 0:
        return np.nan
    centre, level = weights @ offset / total, weights @ y / total
    offset = offset - centre
    leverage = weights * offset
    spread = leverage @ offset
    if np.sqrt(spread / total) <= 0.001 * x_range:
        return float(level)
    return float(level - centre * (leverage @ y) / spread)
