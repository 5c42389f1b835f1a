"""One style for every figure. Colours are Okabe and Ito's and Tol's, which colour-blind readers can tell apart."""

import io
import math
from collections.abc import Callable, Iterable
from itertools import cycle
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from matplotlib.ticker import FuncFormatter, LogFormatter, LogLocator, NullFormatter
from PIL import Image

from wherefrom.core.samples import natural_order

BLUE, ORANGE, GREEN, RED, PURPLE, SKY, YELLOW = (
    "#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#F0E442",
)  # fmt: skip
GREY, INK = "#B0B0B0", "#222222"
PALETTE = (BLUE, ORANGE, GREEN, RED, PURPLE, SKY, YELLOW, "#332288", "#999933", "#882255", "#44AA99", "#555555")
MARKERS = ("o", "s", "^", "D", "v", "P", "X")
SEQUENTIAL, DIVERGING = "viridis", "RdBu_r"
GUIDE: dict[str, Any] = {"color": INK, "linewidth": 0.7, "linestyle": "--"}  # a line to judge the data by

_STYLE: Any = {
    "axes.edgecolor": "#555555",
    "axes.prop_cycle": cycler(color=PALETTE),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 10,
    "figure.labelsize": 9,
    "font.size": 9,
    "image.aspect": "auto",
    "image.cmap": SEQUENTIAL,
    "image.interpolation": "nearest",
    "legend.fontsize": 8,
    "legend.frameon": False,
    "pdf.fonttype": 42,  # journals want text that stays editable
    "savefig.dpi": 300,
    "svg.fonttype": "none",
    "svg.hashsalt": "wherefrom",
    "text.parse_math": False,  # a dollar sign in a user's label is a dollar sign
}
_SCREEN_DPI = 140
_NO_DATE: dict[str, dict[str, None]] = {"pdf": {"CreationDate": None}, "svg": {"Date": None}, "png": {}}


class _StyledFigure(Figure):
    """Keeps the style when a user saves it, and shows itself in a notebook although pyplot never saw it."""

    def __init__(self, size: tuple[float, float]) -> None:
        super().__init__(figsize=size, dpi=_SCREEN_DPI, layout="constrained")
        self.linked_points: list[Any] = []  # see `links`
        self.linked_areas: list[Any] = []

    def savefig(self, *arguments: Any, **options: Any) -> None:
        with mpl.rc_context(_STYLE):
            super().savefig(*arguments, **options)

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        return as_png(self), {"width": screen_width(self)}


def new_figure(
    rows: int = 1, columns: int = 1, *, size: tuple[float, float] = (7.5, 3.6), **options: Any
) -> tuple[Figure, Any]:
    """A figure and its axes, as `pyplot.subplots` gives them. The size is in inches; a report is 9 wide."""
    figure = _StyledFigure(size)
    return figure, figure.subplots(rows, columns, **options)


def new_panels(
    count: int, most_columns: int, row_height: float, x_label: str = "", y_label: str = "", **options: Any
) -> tuple[Figure, list[Any]]:
    """A figure of `count` panels, in as few rows as can be and those as even as can be. The labels serve them all."""
    rows = math.ceil(count / most_columns)
    columns = math.ceil(count / rows)
    size = min(9, 2 + 3 * columns), 0.4 + row_height * rows
    figure, grid = new_figure(rows, columns, size=size, squeeze=False, **options)
    for spare in grid.flat[count:]:
        spare.remove()
    figure.supxlabel(x_label)
    figure.supylabel(y_label)
    return figure, list(grid.flat[:count])


def palette(names: Iterable[Any], *, ordered: bool = False) -> dict[Any, str]:
    """A colour for each distinct name, in their order. Ordered ones, such as ages, and long lists run along a ramp."""
    distinct = dict.fromkeys(names)
    if not ordered and len(distinct) <= len(PALETTE):
        return dict(zip(distinct, PALETTE, strict=False))
    ramp = mpl.colormaps[SEQUENTIAL](np.linspace(0, 0.92, len(distinct)))
    return dict(zip(distinct, map(mpl.colors.to_hex, ramp), strict=True))


def group_colours(groups: Iterable[str]) -> dict[str, str]:
    """Handed out in the order of the names, so that a group has one colour in every figure and chart."""
    shades = palette(natural_order(names := list(groups)))
    return {name: shades[name] for name in names}


def looks(groups: Iterable[str]) -> dict[str, dict[str, str]]:
    """A colour and a marker for each group."""
    colours = group_colours(groups)
    markers = dict(zip(natural_order(colours), cycle(MARKERS)))
    return {name: {"color": colour, "marker": markers[name]} for name, colour in colours.items()}


def draw(plot: Callable[[], Figure]) -> Figure:
    """Call a plotting function in the house style."""
    with mpl.rc_context(_STYLE):
        figure = plot()
    # Matplotlib labels log axes with mathematical markup, which the style turns off.
    for axes in figure.axes:
        for axis, decades in ((axes.xaxis, axes.bbox.width / figure.dpi / 1.4), (axes.yaxis, 2)):
            if isinstance(axis.get_major_formatter(), LogFormatter):
                axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
                axis.set_minor_formatter(NullFormatter())
                if np.ptp(np.log10(axis.get_view_interval())) < decades:  # there is room for more than powers of ten
                    axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    return figure


def save(figure: Figure, folder: Path, name: str, file_formats: Iterable[str]) -> None:
    folder.mkdir(exist_ok=True)
    for file_format in file_formats:
        figure.savefig(folder / f"{name}.{file_format}", metadata=_NO_DATE[file_format])


def screen_width(figure: Figure) -> int:
    """In CSS pixels. The image has more, so that it stays sharp."""
    return round(figure.get_figwidth() * 100)


def as_png(figure: Figure) -> bytes:
    """For the screen. `savefig` would draw the figure twice."""
    canvas, buffer = FigureCanvasAgg(figure), io.BytesIO()
    with mpl.rc_context(_STYLE):
        canvas.draw()  # type: ignore[no-untyped-call]
    pixels = np.asarray(canvas.buffer_rgba())  # type: ignore[no-untyped-call]
    Image.fromarray(pixels).convert("RGB").save(buffer, "png", compress_level=3)
    return buffer.getvalue()
