"""Names beside the points of a scatter plot."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.transforms import Bbox

_FONT_SIZE, _LETTER_WIDTH, _GAP = 7, 4.4, 6  # in points
_LEADER = {"arrowstyle": "-", "linewidth": 0.4, "shrinkA": 0, "shrinkB": 2}


def shorten_middle(label: object, length: int = 22) -> str:
    """For sample names, which often differ only at one end."""
    text, tail = str(label), length // 2 - 1
    return text if len(text) <= length else f"{text[: length - tail - 1]}…{text[-tail:]}"


def name_points(axes: Any, names: Iterable[str], x: Iterable[float], y: Iterable[float]) -> None:
    """Name the points in turn, pointing inwards, and pass over any whose name has no room above it or below."""
    lows, highs = np.transpose([axes.get_xlim(), axes.get_ylim()])
    size = 0.7 * 72 * axes.figure.get_size_inches()  # the axes are not laid out yet
    taken: list[Bbox] = []
    for name, *point in zip(names, x, y, strict=True):
        across, up = (point - lows) / (highs - lows) * size
        side = -1 if across > size[0] / 2 else 1
        for rise in (_GAP, -_GAP):
            start, middle = across + side * _GAP, up + rise
            ends = sorted([start, start + side * _LETTER_WIDTH * len(name)])
            box = Bbox([[ends[0], middle - _FONT_SIZE / 2], [ends[1], middle + _FONT_SIZE / 2]])
            if not any(map(box.overlaps, taken)):
                taken.append(box)
                style = {"textcoords": "offset points", "ha": "left" if side > 0 else "right", "va": "center"}
                leader = {**_LEADER, "relpos": (side < 0, 0.5), "patchA": None}
                axes.annotate(name, point, (side * _GAP, rise), fontsize=_FONT_SIZE, arrowprops=leader, **style)
                break
