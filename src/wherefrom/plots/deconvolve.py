"""Figures of estimated shares, their intervals and the fit."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from wherefrom.plots import labels
from wherefrom.plots.assign import sample_order
from wherefrom.plots.links import link_area, link_points
from wherefrom.plots.marks import dots
from wherefrom.plots.style import BLUE, GUIDE, INK, RED, new_figure, new_panels, palette


def interval_plot(intervals: pd.DataFrame, shares: pd.DataFrame, groups: pd.Series | None, unit: str) -> Figure:
    """A panel for each population. Samples run by group, and by share within one."""
    groups = groups if groups is not None and groups.nunique() <= 12 else None
    order = "Samples, by share" if groups is None else "Samples, by share within each group"
    figure, panels = new_panels(shares.shape[1], 4, 1.9, order, f"Share of {unit} (%)")
    steps = np.arange(len(shares) + 1).repeat(2)[1:-1] - 0.5
    for axes, (name, colour) in zip(panels, palette(shares.columns).items(), strict=True):
        rows = intervals[intervals["population"] == name].set_index("sample").drop(columns="population") * 100
        rows = rows.sort_values("share")
        if groups is not None:
            rows = rows.loc[sample_order(shares, groups[rows.index])]
        for ends, opacity in ((["lower", "upper"], 0.18), (["change_lower", "change_upper"], 0.5)):
            axes.fill_between(steps, *rows[ends].to_numpy().repeat(2, axis=0).T, color=colour, alpha=opacity, lw=0)
        dots(axes, range(len(rows)), rows["share"], INK, 1.5 if len(rows) > 100 else 3)
        axes.set(title=labels.shorten(name, 24), xlim=steps[[0, -1]], ylim=(0, 1.05 * rows["upper"].max()), xticks=[])
        link_area(axes, "population", name)
        if groups is not None:
            middles = labels.divide(axes.axvline, groups[rows.index])
            labels.name_columns(axes, middles.index, middles, length=10)
    return figure


def fit_plot(samples: pd.DataFrame, shares: pd.DataFrame, groups: pd.Series | None, limit: float) -> Figure:
    samples = samples.loc[sample_order(shares, groups)].assign(x=range(len(samples)))
    figure, axes = new_figure(size=(9, 3.4))
    x, misfit, bad = samples["x"], samples["misfit"], samples["fits_badly"]
    axes.scatter(x, misfit, 6 if len(samples) > 100 else 22, np.where(bad, RED, BLUE), linewidths=0)
    link_points(axes, samples.index, x, misfit)
    axes.axhline(limit, **GUIDE)
    axes.set(ylim=(0, 1.15 * max(limit, misfit.max())), ylabel="Misfit (median sample = 1)")
    labels.name_samples(axes, samples.index, groups)
    worst = misfit[bad].nlargest(8)
    labels.name_points(axes, worst.index, x[worst.index], worst, RED)
    return figure


def counted_plot(counted: pd.DataFrame) -> Figure:
    figure, panels = new_panels(2, 2, 3.2, "Counted (%)", "Estimated (%)", sharex=True, sharey=True)
    titles = {"uncalibrated": "Before calibration", "left_out": "Calibrated on the other samples"}
    shades = palette(counted["population"])
    for axes, (column, title) in zip(panels, titles.items(), strict=True):
        axes.axline((0, 0), slope=1, **GUIDE)
        axes.scatter(100 * counted["counted"], 100 * counted[column], 16, counted["population"].map(shades).tolist())
        axes.set_title(title)
    return labels.with_legend(figure, shades)
