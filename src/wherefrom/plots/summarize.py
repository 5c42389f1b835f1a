"""Figures of array quality. Each takes a table with a row for each array and its `verdict`."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from wherefrom.arrays.quality import LOG2_EDGES, worst_first
from wherefrom.core.types import Floats
from wherefrom.plots.labels import NAMED_SAMPLES, name_points, name_samples, shorten, with_legend
from wherefrom.plots.links import link_points
from wherefrom.plots.style import BLUE, DIVERGING, GREY, GUIDE, INK, ORANGE, RED, new_figure, new_panels

# In drawing order, so that flagged arrays lie on top.
LOOKS = {"unjudged": (BLUE, "o"), "good": (BLUE, "o"), "check": (ORANGE, "s"), "distrust": (RED, "X")}
MOST_LABELS, IMAGES_PER_ROW, RESIDUAL_RANGE = 12, 6, 0.6


def boxes(qc: pd.DataFrame, quantiles: Floats, label: str, expected: float, limit: float | None = None) -> Figure:
    """A box for each array, from its 5th, 25th, 50th, 75th and 95th percentiles."""
    figure, axes = new_figure(size=(9, 3.8))
    places, colours = np.arange(len(qc)), [LOOKS[verdict][0] for verdict in qc["verdict"]]
    width = min(26, 380 / len(qc))
    axes.axhline(expected, color=GREY, linewidth=0.8, zorder=0)
    if limit:
        axes.axhline(limit, zorder=0, **GUIDE)
    axes.vlines(places, quantiles[:, 0], quantiles[:, 4], colours, linewidth=min(1, width / 2))
    axes.vlines(places, quantiles[:, 1], quantiles[:, 3], colours, linewidth=width)
    axes.scatter(places, quantiles[:, 2], max(width, 1) ** 2, INK, marker="_", linewidths=1.2, zorder=3)
    link_points(axes, qc.index, places, quantiles[:, 2])
    axes.set_ylabel(label)
    name_samples(axes, qc.index, order="in the order of qc.tsv")
    if len(qc) > NAMED_SAMPLES:
        _label(axes, qc, places, quantiles[:, 4])
    return _with_verdicts(figure, qc)


def scatter(qc: pd.DataFrame, labels: Mapping[str, str]) -> Figure:
    """`labels` names the two columns to draw."""
    x, y = labels
    figure, axes = new_figure(size=(6.5, 4.2))
    for verdict, (colour, marker) in LOOKS.items():
        arrays = qc[qc["verdict"] == verdict]
        axes.scatter(arrays[x], arrays[y], 30 if len(qc) < 200 else 8, colour, marker=marker, linewidths=0)
    axes.set(xlabel=labels[x], ylabel=labels[y])
    axes.margins(0.15)
    link_points(axes, qc.index, qc[x], qc[y])
    _label(axes, qc, qc[x].to_numpy(), qc[y].to_numpy())
    return _with_verdicts(figure, qc)


def densities(qc: pd.DataFrame, heights: Floats) -> Figure:
    figure, axes = new_figure()
    used = np.flatnonzero(heights.max(axis=0) > 1e-3)
    shown = slice(max(used[0] - 1, 0), used[-1] + 2) if len(used) else slice(None)
    _curves(axes, qc, ((LOG2_EDGES[:-1] + LOG2_EDGES[1:]) / 2)[shown], heights[:, shown])
    axes.set(xlabel="Raw perfect-match intensity (log2)", ylabel="Density", ylim=(0, None))
    return _with_verdicts(figure, qc)


def controls(qc: pd.DataFrame, series: Mapping[str, Sequence[str]]) -> Figure:
    figure, panels = new_panels(len(series), 2, 3, "Least to most spiked", "Median raw intensity (log2)", sharey=True)
    for axes, (name, genes) in zip(panels, series.items(), strict=True):
        _curves(axes, qc, np.arange(len(genes), dtype=float), qc[list(genes)].to_numpy())
        axes.set_xticks(range(len(genes)), genes)
        axes.set_title(f"{name.capitalize()} controls")
    return _with_verdicts(figure, qc)


def chip_images(qc: pd.DataFrame, images: Floats, residuals: bool = False) -> Figure:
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
        drawn = axes.imshow(image, colours, vmin=low, vmax=high, interpolation="none", aspect=1, extent=extent)
        flagged = verdict in ("check", "distrust")
        title = shorten(name, 19) + f"\n({verdict})" * flagged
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
    name_points(axes, qc.index[order], x[order], y[order])


def _with_verdicts(figure: Figure, qc: pd.DataFrame) -> Figure:
    for verdict, (colour, marker) in LOOKS.items():
        if (qc["verdict"] == verdict).any():
            figure.axes[0].plot([], color=colour, marker=marker, label=verdict)
    return with_legend(figure, above=True)
