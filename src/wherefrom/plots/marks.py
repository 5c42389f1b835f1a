"""Ways of drawing that several commands share: dots, stacked bars, histograms and heat maps."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from wherefrom.core.types import Floats
from wherefrom.plots.labels import NAMED_SAMPLES
from wherefrom.plots.links import link_points
from wherefrom.plots.style import BLUE, DIVERGING, GREY, GUIDE, palette


def dots(axes: Any, x: Any, y: Any, colour: str, size: float = 2.5, **options: Any) -> None:
    """Quick to draw and small in a PDF, however many."""
    axes.plot(x, y, "o", color=colour, markersize=size, markeredgewidth=0, rasterized=True, **options)


def gene_dots(axes: Any, x: pd.Series, y: pd.Series, kinds: Any, colours: Mapping[str, str]) -> None:
    """A linked dot for each gene. Kinds that have a colour are counted in the legend, and the rest are grey."""
    rest = ~np.isin(kinds, list(colours))
    dots(axes, x[rest], y[rest], GREY, 2.5 if len(x) > 500 else 4, alpha=0.6)
    size = 4.5 if (~rest).sum() < 300 else 2.5
    for kind, colour in colours.items():
        if (chosen := kinds == kind).any():
            dots(axes, x[chosen], y[chosen], colour, size, label=f"{kind} ({chosen.sum():,})")
    link_points(axes, x.index, x, y)


def stacked_shares(axes: Any, shares: pd.DataFrame, *, ordered: bool = False) -> None:
    """A bar for each row, of its shares in percent. A stepped area for each column is far quicker to draw than bars."""
    edges, below = np.arange(len(shares) + 1) - 0.5, np.zeros(len(shares))
    for name, colour in palette(shares.columns, ordered=ordered).items():
        above = below + 100 * shares[name].to_numpy()
        axes.stairs(above, edges, baseline=below, fill=True, color=colour, label=name)
        below = above
    if len(shares) <= NAMED_SAMPLES:
        axes.vlines(edges, 0, 100, color="white", linewidth=0.8)
    axes.set_ylim(0, 100)


def stacked_rows(axes: Any, table: pd.DataFrame, colours: Mapping[str, str]) -> None:
    """A level bar for each row, with a part for each of these columns that is not empty."""
    ends = table[list(colours)].cumsum(axis=1)
    for name, colour in colours.items():
        if table[name].any():
            axes.barh(range(len(table)), table[name], left=ends[name] - table[name], color=colour, label=name)


def histogram(axes: Any, values: pd.Series, edges: ArrayLike, kinds: Any = None, colours: Any = None) -> None:
    """Stacked by kind, if `kinds` gives each value's and `colours` each kind's."""
    below = 0
    for kind, colour in (colours or {"": BLUE}).items():
        if len(own := values[kinds == kind] if colours else values):
            above = below + np.histogram(own, edges)[0]
            axes.stairs(above, edges, baseline=below, fill=True, color=colour, label=kind)
            below = above
    axes.set_ylim(0, 1.05 * max(np.max(below), 1))
    axes.locator_params("y", integer=True)


def log_edges(*values: Any) -> Floats:
    """Of a histogram on a log axis, with all these values well inside."""
    every = np.hstack(values)
    return np.geomspace(every[every > 0].min() / 1.1, every.max() * 1.1, 50)


def p_histogram(axes: Any, p: pd.Series) -> None:
    histogram(axes, p, np.linspace(0, 1, 21))
    axes.axhline(len(p) / 20, **GUIDE)
    axes.set(xlabel="p", ylabel="Genes", xlim=(0, 1))


def heat(axes: Any, values: Floats, label: str, reach: float | None = None, **options: Any) -> None:
    """Values about zero, with a colour bar. The colours `reach` all but the most extreme of them by default."""
    reach = reach or float(np.nanquantile(np.abs(values), 0.98)) or 1
    image = axes.imshow(values, DIVERGING, vmin=-reach, vmax=reach, **options)
    axes.set_facecolor(GREY)  # a missing value must not pass for an average one
    colour_bar(image, axes, label, extend="both")


def colour_bar(image: Any, axes: Any, label: str, **options: Any) -> None:
    """About two inches high."""
    axes.figure.colorbar(image, ax=axes, label=label, shrink=min(1, 2.6 / axes.figure.get_figheight()), **options)
