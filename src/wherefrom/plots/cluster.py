"""Figures for `cluster`."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullLocator

from wherefrom.core.types import Floats, Integers
from wherefrom.cycles.design import TimeDesign
from wherefrom.plots.labels import shorten, with_legend
from wherefrom.plots.links import link_area
from wherefrom.plots.style import GREY, GUIDE, INK, YELLOW, group_colours, new_panels, palette
from wherefrom.plots.time_courses import TimeAxis

MOST_LINES, MOST_TIME_LABELS = 250, 60  # in a panel, and across the figure


def _panels(count: int, axis: TimeAxis, values: Floats, y_label: str) -> tuple[Figure, list[Any]]:
    """A grid on one scale. Margins and limits are fixed, since working them out for dozens of panels takes seconds."""
    figure, panels = new_panels(count, min(4, max(1, 6 // len(axis.parts))), 1.75)
    columns, bottom = panels[0].get_gridspec().ncols, 0.45 + axis.label_inches
    width, height = min(9, figure.get_figwidth() * len(axis.parts)), figure.get_figheight() + bottom
    figure.set(size_inches=(width, height), layout_engine=None)
    figure.subplots_adjust(0.7 / width, bottom / height, 0.99, 1 - 0.3 / height, wspace=0.1, hspace=0.28)
    figure.supylabel(y_label, x=0.1 / width)
    figure.supxlabel("Time", y=0.05 / height)
    low, high = np.nanmin(values), np.nanmax(values)
    margin = 0.05 * (high - low) or 1.0
    for number, axes in enumerate(panels):
        axes.set(xlim=(-0.4, axis.x[-1] + 0.4), xticks=[])
        axes.set_ylim(low - margin, high + margin * (3 if len(axis.parts) > 1 else 1))
        axes.yaxis.set_major_locator(NullLocator() if number % columns else MaxNLocator(4))
        if number >= count - columns:
            axis.label_times(axes, MOST_TIME_LABELS // columns)
        axis.label_conditions(axes, 0.9)
        for x in axis.x[axis.groups.late]:
            axes.axvspan(x - 0.5, x + 0.5, color="#F0F0F0", zorder=0, linewidth=0)
    return figure, panels


def cluster_panels(
    courses: Floats, member: Integers, overview: pd.DataFrame, profiles: pd.DataFrame, design: TimeDesign, y_label: str
) -> Figure:
    """Fig. 4A of Lin et al. 2004: the genes, their mean in yellow, the standard deviation, minimum and maximum."""
    reach = np.ravel([profiles["min"], profiles["max"], *(profiles["mean"] + by * profiles["sd"] for by in (-1, 1))])
    axis = TimeAxis(design)
    figure, panels = _panels(len(overview), axis, reach, y_label)
    for axes, (number, profile) in zip(panels, profiles.groupby("cluster"), strict=True):
        genes, mean = courses[member == number], profile["mean"].to_numpy()
        genes = genes[:: len(genes) // MOST_LINES + 1]
        alpha = float(np.clip(12 / max(len(genes), 1), 0.12, 0.6))
        for part, colour in zip(axis.parts, group_colours(design.conditions).values(), strict=True):
            points = np.dstack(np.broadcast_arrays(axis.x[part], genes[:, part]))
            lines = [line[~np.isnan(line[:, 1])] for line in points]
            axes.add_collection(LineCollection(lines, colors=colour, lw=0.6, alpha=alpha, rasterized=True))
            axes.plot(axis.x[part], mean[part], color=INK, linewidth=2.8, zorder=2)
            axes.plot(axis.x[part], mean[part], color=YELLOW, linewidth=1.8, zorder=3)
        axes.plot(np.tile(axis.x, 2), np.concatenate([profile["min"], profile["max"]]), "_", color=INK, ms=4)
        axes.vlines(axis.x, mean - profile["sd"], mean + profile["sd"], color=INK, linewidth=1, zorder=4)
        link_area(axes, "cluster", number)
        about = overview.loc[number]
        axes.set_title(f"{number} · class {about['class']} · {about['genes']:,} genes", fontsize=9, y=1)
    return figure


def class_panels(overview: pd.DataFrame, profiles: pd.DataFrame, design: TimeDesign, y_label: str) -> Figure:
    means = profiles["mean"].to_numpy().reshape(len(overview), -1)
    classes, axis = overview.groupby("class"), TimeAxis(design)
    figure, panels = _panels(len(classes), axis, means, y_label)
    for axes, colour, (name, members) in zip(panels, palette(classes.groups).values(), classes, strict=True):
        for part in axis.parts:
            axes.plot(axis.x[part], means[members.index - 1][:, part].T, color=colour, linewidth=1.3)
        link_area(axes, "class", name)
        axes.set_title(shorten(f"{name}: cluster {', '.join(map(str, members.index))}", 32), fontsize=9, y=1)
    return figure


def selection_curves(selection: pd.DataFrame, clusters: int) -> Figure:
    figure, panels = new_panels(2, 2, 2.7, "K")
    titles = {"bic": "BIC (lower is better)", "cv_log_likelihood": "Cross-validated log-likelihood per gene"}
    fitted = selection["k"][selection["fitted"]].iloc[0]
    for axes, (column, title) in zip(panels, titles.items(), strict=True):
        axes.plot(selection["k"], selection[column], "o-", ms=3)
        axes.axvline(fitted, color=GREY, label="components fitted", zorder=0)
        axes.axvline(clusters, label="clusters reported", **GUIDE)
        axes.set_title(title)
        axes.ticklabel_format(axis="y", style="plain", useOffset=False)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    return with_legend(figure, above=True)
