"""Figures of estimated shares, their intervals and the fit."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from wherefrom.core.samples import natural_order
from wherefrom.plots.assign import label_samples, sample_order
from wherefrom.plots.links import link_panel, link_points
from wherefrom.plots.style import BLUE, GREY, INK, RED, colours, new_figure, new_panels, shorten

_MOST_GROUPS = 12


def interval_plot(intervals: pd.DataFrame, shares: pd.DataFrame, groups: pd.Series | None, unit: str) -> Figure:
    """A panel for each population. Samples run by group, and by share within one."""
    figure, panels = _panels(shares.shape[1], height=1.9)
    levels = [] if groups is None or groups.nunique() > _MOST_GROUPS else natural_order(groups)
    size = 2 if len(shares) > 100 else 9
    for axes, name, colour in zip(panels, shares.columns, colours(shares.shape[1]), strict=True):
        rows = intervals[intervals["population"] == name].set_index("sample").drop(columns="population") * 100
        rows["group"] = groups.map(levels.index) if groups is not None and levels else 0
        rows = rows.sort_values(["group", "share"])
        places = np.arange(len(rows)) + 0.5
        for ends, opacity in ((["lower", "upper"], 0.18), (["change_lower", "change_upper"], 0.5)):
            low, high = rows[ends].to_numpy().repeat(2, axis=0).T
            axes.fill_between(np.arange(len(rows) + 1).repeat(2)[1:-1], low, high, color=colour, alpha=opacity, lw=0)
        axes.scatter(places, rows["share"], size, INK, linewidths=0, zorder=3)
        axes.set(title=shorten(name), xlim=(0, len(rows)), ylim=(0, 1.05 * rows["upper"].max()), xticks=[])
        link_panel(axes, "population", name)
        if levels:
            sizes = np.bincount(rows["group"])
            names = [shorten(level, 12) for level in levels]
            axes.set_xticks(sizes.cumsum() - sizes / 2, names, size=7, rotation=0 if len(levels) < 4 else 45)
            axes.tick_params(axis="x", length=0)
            axes.vlines(sizes.cumsum()[:-1], *axes.get_ylim(), color="white", linewidth=1.5)
    figure.supylabel(f"Share of {unit} (%)", size=9)
    figure.supxlabel("Samples, by share" + " within each group" * bool(levels), size=9)
    return figure


def fit_plot(samples: pd.DataFrame, shares: pd.DataFrame, groups: pd.Series | None, limit: float) -> Figure:
    samples = samples.loc[sample_order(shares, groups)]
    figure, axes = new_figure(size=(9, 2.8))
    places, bad = np.arange(len(samples)) + 0.5, samples["fits_badly"].to_numpy()
    axes.scatter(places, samples["misfit"], 6 if len(samples) > 100 else 22, np.where(bad, RED, BLUE), linewidths=0)
    link_points(axes, samples.index, places, samples["misfit"])
    axes.axhline(limit, color=GREY, linestyle="--", linewidth=0.8)
    for row in np.argsort(-samples["misfit"].to_numpy())[: min(8, bad.sum())]:
        point = places[row], samples["misfit"].iloc[row]
        axes.annotate(shorten(samples.index[row]), point, xytext=(4, 3), textcoords="offset points", color=RED, size=8)
    top = 1.15 * max(limit, samples["misfit"].max())
    axes.set(xlim=(0, len(samples)), ylim=(0, top), ylabel="Misfit (median sample = 1)")
    label_samples(axes, samples.index, groups)
    return figure


def counted_plot(counted: pd.DataFrame) -> Figure:
    names = counted["population"].unique()
    figure, panels = new_figure(1, 2, size=(8, 3.6), sharex=True, sharey=True)
    for axes, column, title in zip(
        panels, ("uncalibrated", "left_out"), ("Before calibration", "Calibrated on the other samples"), strict=True
    ):
        axes.axline((0, 0), slope=1, color=GREY, linewidth=0.8, zorder=0)
        for name, colour in zip(names, colours(len(names)), strict=True):
            rows = counted[counted["population"] == name]
            axes.scatter(100 * rows["counted"], 100 * rows[column], 22, colour, linewidths=0, label=shorten(name))
        axes.set(title=title, xlabel="Counted (%)")
    panels[0].set_ylabel("Estimated (%)")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right upper")
    return figure


def _panels(count: int, height: float) -> tuple[Figure, list[Any]]:
    return new_panels(count, min(count, 3 if count in (5, 6, 9) else 4), 9, height)
