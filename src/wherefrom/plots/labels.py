"""Names on a figure: of its rows, columns, samples, points and colours."""

import math
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.transforms import Bbox

from wherefrom.plots.links import link_area
from wherefrom.plots.style import INK

NAMED_SAMPLES, NAMED_GROUPS = 60, 16
_FONT_SIZE, _LETTER_WIDTH, _GAP = 7, 4.4, 6  # in points
_NAME = {"textcoords": "offset points", "va": "center", "size": _FONT_SIZE}
_BACKING = {"facecolor": "white", "alpha": 0.6, "linewidth": 0, "pad": 0}
_LEADER = {"arrowstyle": "-", "linewidth": 0.4, "shrinkA": 0, "shrinkB": 2}


def shorten(label: object, length: int = 28) -> str:
    """Cut out the middle, since names often differ only at one end."""
    text, tail = str(label), length // 2 - 1
    return text if len(text) <= length else f"{text[: length - tail - 1]}…{text[-tail:]}"


def name_rows(axes: Any, names: Collection[Any], column: str, labels: Iterable[str] | None = None) -> None:
    """Rows 0, 1, 2 and so on, from the top. A click on one seeks its name in that column of the table."""
    axes.set_yticks(range(len(names)), labels or [shorten(name, 40) for name in names])
    axes.set_ylim(len(names) - 0.5, -0.5)
    link_ticks(axes.yaxis, column, names)


def link_ticks(axis: Any, column: str, values: Iterable[object]) -> None:
    for label, value in zip(axis.get_ticklabels(), values, strict=True):
        link_area(label, column, value)


def name_columns(axes: Any, names: Collection[Any], places: Any = None, length: int = 22, above: bool = False) -> None:
    """Level if the names fit; else cut to `length` and slanted, or on end. Call it once the x axis has its limits."""
    labels, span = [shorten(name) for name in names], np.ptp(axes.get_xlim())
    places = np.arange(len(labels)) if places is None else places
    width = 0.85 * 72 * axes.figure.get_figwidth() * axes.get_position().width  # roughly: nothing is laid out yet
    room = width * np.diff(places).min(initial=span) / span
    turn: dict[str, Any] = {}
    if room < 1.3 * _LETTER_WIDTH * max(map(len, labels)):
        labels = [shorten(name, length) for name in names]
        slant = {"rotation": 40, "rotation_mode": "anchor", "ha": "left" if above else "right", "size": 8}
        turn = slant if room > 2 * _FONT_SIZE else {"rotation": 90, "size": _FONT_SIZE}
    (axes.secondary_xaxis("top") if above else axes).set_xticks(places, labels, **turn)


def name_samples(axes: Any, names: pd.Index, groups: pd.Series | None = None, order: str = "") -> None:
    """Samples 0, 1, 2 and so on, with each group's together. Too many to name are counted, and said to be `order`."""
    axes.set_xlim(-0.5, len(names) - 0.5)
    if len(names) <= NAMED_SAMPLES:
        name_columns(axes, names, length=18)
    else:
        axes.set(xticks=[], xlabel=f"{len(names):,} samples {order}".strip())
    if groups is not None and 1 < groups.nunique() <= NAMED_GROUPS:
        middles = divide(axes.axvline, groups[names])
        name_columns(axes, middles.index, middles, length=14, above=True)


def divide(line: Callable[..., object], labels: pd.Series) -> pd.Series:
    """Draw a `line` between each two runs of equal labels, and give the middle of each run by its label."""
    sizes = labels.groupby(labels.to_numpy(), sort=False).size()
    ends = sizes.cumsum() - 0.5
    for end in ends.iloc[:-1]:
        line(end, color=INK, linewidth=0.7)
    return ends - sizes / 2


def name_points(axes: Any, names: Iterable[object], x: Iterable[float], y: Iterable[float], colour: str = INK) -> None:
    """Name the points in turn, pointing inwards, and pass over any whose name has no room above it or below."""
    lows, highs = np.transpose([axes.get_xlim(), axes.get_ylim()])
    size = 0.7 * 72 * axes.figure.get_size_inches()  # the axes are not laid out yet
    taken: list[Bbox] = []
    for name, *point in zip(map(shorten, names), x, y, strict=True):
        across, up = (point - lows) / (highs - lows) * size
        side = -1 if across > size[0] / 2 else 1
        for rise in (_GAP, -_GAP):
            start, middle = across + side * _GAP, up + rise
            ends = sorted([start, start + side * _LETTER_WIDTH * len(name)])
            box = Bbox([[ends[0], middle - _FONT_SIZE / 2], [ends[1], middle + _FONT_SIZE / 2]])
            if not any(map(box.overlaps, taken)):
                taken.append(box)
                style = {**_NAME, "ha": "left" if side > 0 else "right", "bbox": _BACKING}
                leader = {**_LEADER, "relpos": (side < 0, 0.5), "patchA": None}
                axes.annotate(name, point, (side * _GAP, rise), color=colour, arrowprops=leader, **style)
                break


def with_legend(figure: Figure, keys: Mapping[str, str] | None = None, *, above: bool = False, **style: Any) -> Figure:
    """Add a legend of all that was drawn with a label, and of the colours in `keys`: beside the panels, or above."""
    handles: dict[str, Any] = {}
    for axes in figure.axes:
        handles |= {label: handle for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)}
    handles |= {label: Patch(color=colour) for label, colour in (keys or {}).items()}
    if handles:
        labels = [shorten(label, 34) for label in handles]
        width, height = 72 * figure.get_size_inches()
        widths = [_LETTER_WIDTH * len(label) + 34 for label in labels]
        across = len(labels) if sum(widths) < width else int(width / max(widths))
        columns = across if above else math.ceil(len(labels) / (height / 12.3 - 1))
        place: Any = "outside upper right" if above else "outside right upper"
        figure.legend(handles.values(), labels, loc=place, ncols=columns, columnspacing=1, **style)
    return figure
