"""Figures for `cluster`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullLocator

from wherefrom.core.types import Floats, Integers
from wherefrom.plots.style import BLUE, GREY, INK, RED, YELLOW, colours, new_figure, shorten

MOST_LINES = 250
MOST_TIME_LABELS = 20
PANELS_ACROSS = 4


def _panels(
    count: int, labels: Sequence[str], late_times: int, values: Floats, y_label: str
) -> tuple[Figure, list[Any]]:
    """A grid on one scale. Margins and limits are fixed, since working them out for dozens of panels takes seconds."""
    columns = min(count, 3 if count in (5, 6) else PANELS_ACROSS)
    rows, names = -(-count // columns), [shorten(label, 14) for label in labels]
    bottom = 0.45 + 0.055 * max(map(len, names))
    width, height = min(9.0, 2 + 2.6 * columns), 1.75 * rows + bottom + 0.4
    figure, grid = new_figure(rows, columns, size=(width, height), squeeze=False)
    figure.set_layout_engine(None)
    figure.subplots_adjust(0.7 / width, bottom / height, 0.99, 1 - 0.3 / height, wspace=0.1, hspace=0.28)
    figure.supylabel(y_label, fontsize=9, x=0.1 / width)
    figure.supxlabel("Time", fontsize=9, y=0.05 / height)
    low, high = np.nanmin(values), np.nanmax(values)
    margin = 0.05 * (high - low) or 1.0
    x_ticks = range(0, len(labels), -(-len(labels) * columns // (MOST_TIME_LABELS * 3)))
    for number, axes in enumerate(grid.flat[:count]):
        axes.set_xlim(-0.4, len(labels) - 0.6)
        axes.set_ylim(low - margin, high + margin)
        axes.yaxis.set_major_locator(NullLocator() if number % columns else MaxNLocator(4))
        if number >= count - columns:
            axes.set_xticks(x_ticks, [names[at] for at in x_ticks], rotation=90, fontsize=7)
        else:
            axes.set_xticks([])
        if late_times:
            axes.axvspan(len(labels) - late_times - 0.5, len(labels) - 0.6, color="#F0F0F0", zorder=0, linewidth=0)
    for spare in grid.flat[count:]:
        spare.remove()
    return figure, list(grid.flat[:count])


def cluster_panels(
    courses: Floats, member: Integers, overview: pd.DataFrame, profiles: pd.DataFrame, late_times: int, y_label: str
) -> Figure:
    """Fig. 4A of Lin et al. 2004: genes in blue, the mean in yellow, the standard deviation, minimum and maximum."""
    labels = profiles["time"].iloc[: courses.shape[1]].tolist()
    reach = np.concatenate(
        [profiles["min"], profiles["max"], *(profiles["mean"] + side * profiles["sd"] for side in (-1, 1))]
    )
    figure, panels = _panels(len(overview), labels, late_times, reach, y_label)
    x = np.arange(len(labels))
    for axes, (number, profile) in zip(panels, profiles.groupby("cluster"), strict=True):
        genes = courses[member == number]
        genes = genes[:: len(genes) // MOST_LINES + 1]
        lines = [line[~np.isnan(line[:, 1])] for line in np.dstack(np.broadcast_arrays(x, genes))]
        alpha = float(np.clip(12 / max(len(genes), 1), 0.12, 0.6))
        axes.add_collection(
            LineCollection(lines, colors=BLUE, linewidths=0.6, alpha=alpha, rasterized=True), autolim=False
        )
        axes.plot(np.tile(x, 2), np.concatenate([profile["min"], profile["max"]]), "_", color=INK, ms=5)
        axes.vlines(
            x, profile["mean"] - profile["sd"], profile["mean"] + profile["sd"], color=INK, linewidth=1.2, zorder=4
        )
        axes.plot(x, profile["mean"], color=INK, linewidth=2.8, zorder=2)
        axes.plot(x, profile["mean"], color=YELLOW, linewidth=1.8, zorder=3)
        about = overview.loc[number]
        axes.set_title(f"{number} · class {about['class']} · {about['genes']:,} genes", fontsize=9, y=1)
    return figure


def class_panels(overview: pd.DataFrame, profiles: pd.DataFrame, late_times: int, y_label: str) -> Figure:
    means = profiles["mean"].to_numpy().reshape(len(overview), -1)
    classes = overview.groupby("class")
    figure, panels = _panels(len(classes), profiles["time"].iloc[: means.shape[1]].tolist(), late_times, means, y_label)
    for axes, colour, (name, members) in zip(panels, colours(len(classes)), classes, strict=True):
        axes.plot(means[members.index - 1].T, color=colour, linewidth=1.3)
        axes.set_title(shorten(f"{name}: cluster {', '.join(map(str, members.index))}", 32), fontsize=9, y=1)
    return figure


def selection_curves(selection: pd.DataFrame, clusters: int) -> Figure:
    figure, panels = new_figure(1, 2, size=(8, 3))
    titles = {"bic": "BIC (lower is better)", "cv_log_likelihood": "Cross-validated log-likelihood per gene"}
    fitted = selection["k"][selection["fitted"]].iloc[0]
    for axes, (column, title) in zip(panels, titles.items(), strict=True):
        axes.plot(selection["k"], selection[column], "o-", color=BLUE, ms=3)
        axes.axvline(fitted, color=GREY, label="components fitted", zorder=0)
        axes.axvline(clusters, color=RED, linestyle="--", linewidth=1, label="clusters reported")
        axes.set(title=title, xlabel="K")
        axes.ticklabel_format(axis="y", style="plain", useOffset=False)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    panels[1].legend()
    return figure
