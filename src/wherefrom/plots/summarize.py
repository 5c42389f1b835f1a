"""Figures of array quality. Each takes a table with a row for each array and its `verdict`."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from wherefrom.arrays.quality import LOG2_EDGES
from wherefrom.arrays.verdicts import worst_first
from wherefrom.core.types import Floats
from wherefrom.plots.labels import name_points, shorten_middle
from wherefrom.plots.links import link_points
from wherefrom.plots.style import BLUE, DIVERGING, GREY, INK, ORANGE, RED, new_figure

# In drawing order, so that flagged arrays lie on top.
LOOKS = {"unjudged": (BLUE, "o"), "good": (BLUE, "o"), "check": (ORANGE, "s"), "distrust": (RED, "X")}
MOST_TICKS, MOST_LABELS = 50, 12
IMAGES_PER_ROW, RESIDUAL_RANGE = 6, 0.6


def boxes(qc: pd.DataFrame, quantiles: Floats, label: str, expected: float, limit: float | None = None) -> Figure:
    """A box for each array, from its 5th, 25th, 50th, 75th and 95th percentiles."""
    figure, axes = new_figure(size=(9, 3.8))
    places, colours = np.arange(len(qc)), [LOOKS[verdict][0] for verdict in qc["verdict"]]
    width = min(26, 380 / len(qc))
    axes.axhline(expected, color=GREY, linewidth=0.8, zorder=0)
    if limit:
        axes.axhline(limit, color=RED, linewidth=0.8, linestyle="--", zorder=0)
    axes.vlines(places, quantiles[:, 0], quantiles[:, 4], colours, linewidth=min(1, width / 2))
    axes.vlines(places, quantiles[:, 1], quantiles[:, 3], colours, linewidth=width)
    axes.scatter(places, quantiles[:, 2], max(width, 1) ** 2, INK, marker="_", linewidths=1.2, zorder=3)
    link_points(axes, qc.index, places, quantiles[:, 2])
    axes.set(ylabel=label, xlim=(-0.7, len(qc) - 0.3))
    if len(qc) <= MOST_TICKS:
        names = map(shorten_middle, qc.index)
        axes.set_xticks(places, names, rotation=45, ha="right", rotation_mode="anchor", fontsize=7)
    else:
        axes.set_xlabel("Arrays, in the order of qc.tsv")
        _label(axes, qc, places, quantiles[:, 4])
    _legend(figure, qc)
    return figure


def scatter(qc: pd.DataFrame, x: str, y: str, x_label: str, y_label: str) -> Figure:
    figure, axes = new_figure(size=(6.5, 4.2))
    for verdict, (colour, marker) in LOOKS.items():
        arrays = qc[qc["verdict"] == verdict]
        axes.scatter(arrays[x], arrays[y], 30 if len(qc) < 200 else 8, colour, marker=marker, linewidths=0)
    axes.set(xlabel=x_label, ylabel=y_label)
    axes.margins(0.15)
    link_points(axes, qc.index, qc[x], qc[y])
    _label(axes, qc, qc[x].to_numpy(), qc[y].to_numpy())
    _legend(figure, qc)
    return figure


def densities(qc: pd.DataFrame, heights: Floats) -> Figure:
    figure, axes = new_figure()
    used = np.flatnonzero(heights.max(axis=0) > 1e-3)
    shown = slice(max(used[0] - 1, 0), used[-1] + 2) if len(used) else slice(None)
    _curves(axes, qc, ((LOG2_EDGES[:-1] + LOG2_EDGES[1:]) / 2)[shown], heights[:, shown])
    axes.set(xlabel="Raw perfect-match intensity (log2)", ylabel="Density", ylim=(0, None))
    _legend(figure, qc)
    return figure


def controls(qc: pd.DataFrame, series: Mapping[str, Sequence[str]]) -> Figure:
    figure, panels = new_figure(1, len(series), size=(3.9 * len(series) + 0.6, 3.4), sharey=True, squeeze=False)
    for axes, (name, genes) in zip(panels[0], series.items(), strict=True):
        _curves(axes, qc, np.arange(len(genes), dtype=float), qc[list(genes)].to_numpy())
        axes.set_xticks(range(len(genes)), genes)
        axes.set(title=f"{name.capitalize()} controls", xlabel="Least to most spiked")
    panels[0, 0].set_ylabel("Median raw intensity (log2)")
    _legend(figure, qc)
    return figure


def chip_images(qc: pd.DataFrame, images: Floats, *, residuals: bool = False) -> Figure:
    """All on one pair of axes, which is many times quicker to draw than a pair for each."""
    columns = min(len(images), IMAGES_PER_ROW)
    rows = math.ceil(len(images) / columns)
    figure, axes = new_figure(size=(1.35 * columns + 0.9, 1.6 * rows + 0.2))
    low, high = (-RESIDUAL_RANGE, RESIDUAL_RANGE) if residuals else np.nanquantile(images, [0.01, 0.99])
    # Each chip has a square of side 1, with room beside it and for its name above.
    (height, width), across, down = np.divide(images[0].shape, max(images[0].shape)), 1.08, 1.28
    for place, ((name, verdict), image) in enumerate(zip(qc["verdict"].items(), images, strict=True)):
        left, top = across * (place % columns), down * (place // columns)
        extent = left, left + width, top + height, top
        colours = DIVERGING if residuals else None
        drawn = axes.imshow(image, colours, vmin=low, vmax=high, interpolation="none", extent=extent)
        flagged = verdict in ("check", "distrust")
        title = shorten_middle(name, 19) + f"\n({verdict})" * flagged
        axes.text(left, top - 0.02, title, va="bottom", fontsize=7, color=RED if flagged else INK)
    axes.set(xlim=(0, across * (columns - 1) + 1), ylim=(down * (rows - 1) + 1, 1 - down))
    axes.set_axis_off()
    label = "Residual (log2)" if residuals else "Intensity (log2)"
    figure.colorbar(drawn, label=label, shrink=min(0.8, 1.4 / rows), aspect=12, pad=0.02, ticks=MaxNLocator(4))
    return figure


def _curves(axes: Any, qc: pd.DataFrame, x: Floats, heights: Floats) -> None:
    for verdict, (colour, _) in LOOKS.items():
        lines = [np.column_stack([x, row]) for row in heights[(qc["verdict"] == verdict).to_numpy()]]
        opacity = max(0.08, min(0.8, 8 / len(lines))) if lines and colour == BLUE else 1
        axes.add_collection(LineCollection(lines, colors=colour, linewidths=1.1, alpha=opacity))
    axes.autoscale_view()


def _label(axes: Any, qc: pd.DataFrame, x: Any, y: Any) -> None:
    """Name every array of a small batch and otherwise the worst."""
    order = worst_first(qc)
    if len(qc) > MOST_LABELS:
        order = [array for array in order[:MOST_LABELS] if qc["verdict"].iloc[array] != "good"]
    name_points(axes, map(shorten_middle, qc.index[order]), x[order], y[order])


def _legend(figure: Figure, qc: pd.DataFrame) -> None:
    present = [verdict for verdict in LOOKS if (qc["verdict"] == verdict).any()]
    handles = [Line2D([], [], color=LOOKS[verdict][0], marker=LOOKS[verdict][1]) for verdict in present]
    figure.legend(handles, present, loc="outside upper right", ncols=len(present))
