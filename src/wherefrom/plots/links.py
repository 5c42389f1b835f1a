"""Marks on a figure that the report makes hoverable and clickable. They do not change how the figure looks."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox
from numpy.typing import ArrayLike

from wherefrom.core.types import Floats


@dataclass
class _Marks:
    # Axes are held by their place in the figure: a reference to them would keep the figure alive.
    points: list[tuple[int, pd.Index, Floats]] = field(default_factory=list)
    areas: list[tuple[int, str, Any, dict[str, str]]] = field(default_factory=list)


_marks: WeakKeyDictionary[Figure, _Marks] = WeakKeyDictionary()


def _place(axes: Any) -> tuple[_Marks, int]:
    figure = axes.figure.figure  # the whole, if this is a subfigure
    return _marks.setdefault(figure, _Marks()), figure.axes.index(axes)


def link_points(axes: Any, names: Iterable[object], x: ArrayLike, y: ArrayLike) -> None:
    """Each point chooses the table's row that has its name in the first column."""
    marks, place = _place(axes)
    marks.points.append((place, pd.Index(names).astype(str), np.column_stack([x, y]).astype(float)))


def link_panel(axes: Any, column: str, value: object) -> None:
    """The whole panel filters the table to the rows with this value in `column`."""
    marks, place = _place(axes)
    marks.areas.append((place, "panel", 0, {column: str(value)}))


def link_box(axes: Any, corners: ArrayLike, column: str, value: object) -> None:
    """Likewise for a rectangle between two opposite corners, given as data."""
    marks, place = _place(axes)
    marks.areas.append((place, "box", corners, {column: str(value)}))


def link_ticks(axes: Any, axis: str, column: str, values: Iterable[object]) -> None:
    """Each tick label of the "x" or "y" axis filters the table to the rows with its value in `column`."""
    marks, place = _place(axes)
    marks.areas += [(place, axis, number, {column: str(value)}) for number, value in enumerate(values)]


def linked_points(figure: Figure) -> tuple[pd.Index, Floats]:
    """Of a figure that has been drawn: the names, and the positions as shares of its size from the top left."""
    points = _marks.get(figure, _Marks()).points
    pixels = [figure.axes[place].transData.transform(positions) for place, _, positions in points]
    names = points[0][1].append([names for _, names, _ in points[1:]]) if points else pd.Index([])
    return names, _shares(figure, np.vstack([np.empty((0, 2)), *pixels]))


def linked_areas(figure: Figure) -> list[dict[str, Any]]:
    """Of a figure that has been drawn: each area's filter, and its left, top, right and bottom as shares."""
    areas = []
    ticks: dict[tuple[int, str], list[Any]] = {}
    for place, part, which, choice in _marks.get(figure, _Marks()).areas:
        axes = figure.axes[place]
        if part == "panel":
            box = axes.bbox
        elif part == "box":
            box = Bbox(axes.transData.transform(which))
        else:
            if (place, part) not in ticks:
                ticks[place, part] = (axes.xaxis if part == "x" else axes.yaxis).get_ticklabels()
            box = ticks[place, part][which].get_window_extent().padded(3)
        corners = _shares(figure, np.array([[box.xmin, box.ymax], [box.xmax, box.ymin]]))
        areas.append({"choice": choice, "box": corners.ravel().round(4).tolist()})
    return areas


def _shares(figure: Figure, pixels: Floats) -> Floats:
    shares: Floats = pixels / figure.bbox.size * (1, -1) + (0, 1)
    return shares
