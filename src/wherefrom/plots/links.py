"""Marks on a figure that the report makes hoverable and clickable. They do not change how the figure looks."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from wherefrom.core.types import Floats


def link_points(axes: Any, names: Iterable[object], x: ArrayLike, y: ArrayLike) -> None:
    """Each point chooses the table's row that has its name in the first column."""
    axes.figure.linked_points.append((axes, pd.Index(names).astype(str), np.column_stack([x, y]).astype(float)))


def link_area(artist: Any, column: str, value: object) -> None:
    """A panel, a shape or a text filters the table to the rows with this value in `column`."""
    artist.figure.linked_areas.append((artist, {column: str(value)}))


def linked_points(figure: Any) -> tuple[pd.Index, Floats]:
    """Of a figure that has been drawn: the names, and the positions as shares of its size from the top left."""
    pixels = [axes.transData.transform(positions) for axes, _, positions in figure.linked_points]
    names = pd.Index([], dtype=str).append([names for _, names, _ in figure.linked_points])
    return names, _shares(figure, np.vstack([np.empty((0, 2)), *pixels]))


def linked_areas(figure: Any) -> list[dict[str, Any]]:
    """Of a figure that has been drawn: each area's filter, and its left, top, right and bottom as shares."""
    areas = []
    for artist, choice in figure.linked_areas:
        box = artist.get_window_extent().padded(3)
        corners = _shares(figure, np.array([[box.xmin, box.ymax], [box.xmax, box.ymin]]))
        areas.append({"choice": choice, "box": corners.ravel().round(4).tolist()})
    return areas


def _shares(figure: Any, pixels: Floats) -> Floats:
    shares: Floats = pixels / figure.bbox.size * (1, -1) + (0, 1)
    return shares
