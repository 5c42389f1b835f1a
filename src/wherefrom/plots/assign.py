"""Figures of composition, concordance and gene lists."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from wherefrom.core.samples import natural_order
from wherefrom.core.types import Floats
from wherefrom.plots import labels, marks
from wherefrom.plots.labels import shorten
from wherefrom.plots.links import link_points
from wherefrom.plots.style import BLUE, GREY, GUIDE, INK, RED, new_figure, new_panels, palette


def composition_plot(shares: pd.DataFrame, groups: pd.Series | None, unit: str) -> Figure:
    figure, axes = new_figure(size=(9, 4.2))
    shares = shares.loc[sample_order(shares, groups)]
    marks.stacked_shares(axes, shares)
    axes.set_ylabel(f"Share of {unit} (%)")
    labels.name_samples(axes, shares.index, groups)
    return labels.with_legend(figure, reverse=True)


def concordance_plot(table: pd.DataFrame, groups: pd.Series | None) -> Figure:
    figure, axes = new_figure(size=(7, 4.6))
    cells, genes = (table[[f"{kind}_pc1", f"{kind}_pc2"]].to_numpy() for kind in ("composition", "expression"))
    levels = palette([] if groups is None else natural_order(groups), ordered=True)
    shades = BLUE if groups is None else groups.map(levels).tolist()
    size, bad = 42 if len(table) <= labels.NAMED_SAMPLES else 12, np.flatnonzero(table["discordant"])[:12]
    joined = np.stack([cells, genes, np.full_like(cells, np.nan)], axis=1)
    axes.plot(*joined.reshape(-1, 2).T, color=GREY, linewidth=0.6, zorder=0)
    axes.plot(*joined[bad].reshape(-1, 2).T, color=RED, linewidth=1.2, zorder=0)
    axes.scatter(*cells.T, size, facecolors="white", edgecolors=shades, marker="^", linewidths=1.3)
    axes.scatter(*genes.T, size, shades)
    for points, label, marker, face in ((cells, "Composition", "^", "white"), (genes, "Expression", "o", INK)):
        link_points(axes, table.index, *points.T)
        axes.plot([], marker, color=INK, markerfacecolor=face, label=label)
    labels.name_points(axes, table.index[bad], genes[bad, 0], genes[bad, 1], RED)
    axes.set(xlabel="PC1 (scaled)", ylabel="PC2 (scaled)")
    return labels.with_legend(figure, dict(list(levels.items())[:: len(levels) // labels.NAMED_GROUPS + 1]))


def refit_plot(measured: pd.DataFrame, refitted: Floats, discordant: pd.Series) -> Figure:
    figure, panels = new_panels(measured.shape[1], 5, 1.8, "Given share (%)", "From expression (%)")
    for axes, (name, share), fitted in zip(panels, measured.items(), 100 * refitted.T, strict=True):
        axes.axline((fitted.mean(), fitted.mean()), slope=1, **GUIDE)
        marks.dots(axes, 100 * share[~discordant], fitted[~discordant], BLUE, 4)
        axes.plot(100 * share[discordant], fitted[discordant], "X", color=RED)
        axes.set_title(shorten(name, 21), fontsize=8.5)
        axes.locator_params(nbins=3)
    return figure


def heat_map(logs: pd.DataFrame, lists: pd.Series, shares: pd.DataFrame, groups: pd.Series | None) -> Figure:
    """`logs` has a row for each entry of `lists`, which names that row's population and is named for its direction.

    With no groups to order the samples, each population's rows have them in the order of its own share.
    """
    order = sample_order(shares, groups)
    values = logs[order].to_numpy()
    if groups is None:
        values = np.take_along_axis(values, shares.loc[order, lists].to_numpy().T.argsort(axis=1), axis=1)
    scores = (values - np.nanmean(values, axis=1, keepdims=True)) / (np.nanstd(values, axis=1, keepdims=True) + 1e-9)
    figure, (bar, axes) = new_figure(1, 2, size=(9, 4.4 + 0.06 * lists.nunique()), width_ratios=[1, 50], sharey=True)
    marks.heat(axes, scores, "log2 expression (z-score)", 2.5)
    middles, shades = labels.divide(axes.axhline, lists), palette(shares.columns)
    bar.barh(middles, 1, lists.value_counts()[middles.index], color=[shades.get(name, GREY) for name in middles.index])
    # Labels of short lists are pushed apart, so that they stay readable.
    offsets = len(values) / 30 * np.arange(len(middles))
    places = np.minimum(np.maximum.accumulate(middles - offsets), len(values) - 1 - offsets[-1]) + offsets
    bar.set_yticks(np.maximum(places, 0), map(shorten, middles.index))
    labels.link_ticks(bar.yaxis, str(lists.name), middles.index)
    bar.set(xticks=[], frame_on=False)
    for panel in (bar, axes):
        panel.tick_params(axis="y", length=0)
    if groups is None:
        axes.set(xticks=[], xlabel=f"{len(order)} samples, from the least of each population to the most")
    else:
        labels.name_samples(axes, order, groups)
    return figure


def overlap_plot(overlaps: pd.DataFrame) -> Figure:
    names = overlaps["population"].unique()
    figure, panels = new_panels(2, 2, min(4.2, 2 + 0.25 * len(names)), sharey=True)
    for axes, (direction, rows) in zip(panels, overlaps.groupby("direction"), strict=True):
        genes = rows["genes"].to_numpy().reshape(len(names), -1)
        shade, size = np.sqrt(genes / max(genes.max(), 1)), min(9, 95 / len(names))
        axes.imshow(shade, "Blues", vmin=0, vmax=1)
        for row, column in np.argwhere(genes):
            ink = "white" if shade[row, column] > 0.6 else INK
            axes.text(column, row, genes[row, column], ha="center", va="center", color=ink, size=size)
        labels.name_columns(axes, names)
        axes.set_yticks(range(len(names)), [shorten(name, 22) for name in names], size=8)
        axes.set_title(str(direction).capitalize())
    return figure


def sample_order(shares: pd.DataFrame, groups: pd.Series | None) -> pd.Index:
    """By group; without groups, by the share of the population that varies most."""
    if groups is None:
        return shares[shares.var(ddof=0).idxmax()].sort_values(ascending=False, kind="stable").index
    return groups.map(natural_order(groups).index).sort_values(kind="stable").index
