"""Figures of composition, concordance and gene lists."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from wherefrom.core.samples import natural_order
from wherefrom.core.types import Floats
from wherefrom.plots.links import link_points, link_ticks
from wherefrom.plots.style import BLUE, DIVERGING, GREY, INK, RED, colours, new_figure, new_panels, shorten

_NAMED_SAMPLES = 60


def composition_plot(shares: pd.DataFrame, groups: pd.Series | None, unit: str) -> Figure:
    shares = shares.loc[sample_order(shares, groups)]
    figure, axes = new_figure(size=(9, 3.8))
    edges, top = np.arange(len(shares) + 1), np.zeros(len(shares))
    for (name, share), colour in zip(shares.items(), colours(shares.shape[1]), strict=True):
        axes.stairs(top + 100 * share.to_numpy(), edges, baseline=top, fill=True, color=colour, label=shorten(name))
        top = top + 100 * share.to_numpy()
    if len(shares) <= _NAMED_SAMPLES:
        axes.vlines(edges, 0, 100, color="white", linewidth=0.8)
    axes.set(xlim=(0, len(shares)), ylim=(0, 100), ylabel=f"Share of {unit} (%)")
    label_samples(axes, shares.index, groups)
    figure.legend(loc="outside right upper", reverse=True)
    return figure


def concordance_plot(table: pd.DataFrame, groups: pd.Series | None) -> Figure:
    figure, axes = new_figure(size=(7, 4.6))
    cells, genes = (table[[f"{kind}_pc1", f"{kind}_pc2"]].to_numpy() for kind in ("composition", "expression"))
    levels = [] if groups is None else natural_order(groups)
    palette = dict(zip(levels, colours(len(levels), ordered=True), strict=True))
    shades = BLUE if groups is None else groups.map(palette).tolist()
    size = 42 if len(table) <= _NAMED_SAMPLES else 12
    joined = np.stack([cells, genes, np.full_like(cells, np.nan)], axis=1).reshape(-1, 2)
    axes.plot(*joined.T, color=GREY, linewidth=0.6, zorder=0)
    axes.scatter(*cells.T, size, facecolors="white", edgecolors=shades, marker="^", linewidths=1.3)
    axes.scatter(*genes.T, size, shades)
    for points in (cells, genes):
        link_points(axes, table.index, *points.T)
    for row in np.flatnonzero(table["discordant"])[:12]:
        axes.plot(*np.stack([cells[row], genes[row]]).T, color=RED, linewidth=1.2, zorder=0)
        axes.annotate(shorten(table.index[row]), genes[row], xytext=(5, 5), textcoords="offset points", color=RED)
    axes.set(xlabel="PC1 (scaled)", ylabel="PC2 (scaled)")
    keys = [_key("Composition", INK, "^", "white"), _key("Expression", INK, "o", INK)]
    keys += [_key(shorten(level), palette[level], "s", palette[level]) for level in levels[:: len(levels) // 16 + 1]]
    figure.legend(handles=keys, loc="outside right upper")
    return figure


def refit_plot(measured: pd.DataFrame, refitted: Floats, discordant: pd.Series) -> Figure:
    count = measured.shape[1]
    columns = min(count, 6 if count > 4 else 4)
    figure, panels = new_panels(count, columns, min(9, 2.2 * columns), 1.6)
    for axes, (name, share), fitted in zip(panels, measured.items(), 100 * refitted.T, strict=True):
        axes.axline((fitted.mean(), fitted.mean()), slope=1, color=GREY, linewidth=0.8, zorder=0)
        for chosen, colour, marker in ((~discordant, BLUE, "o"), (discordant, RED, "X")):
            axes.plot(100 * share[chosen], fitted[chosen], marker, color=colour, markersize=3 if marker == "o" else 6)
        axes.set_title(shorten(name, 19), fontsize=8.5)
        axes.locator_params(nbins=3)
    figure.supxlabel("Given share (%)", fontsize=9)
    figure.supylabel("From expression (%)", fontsize=9)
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
    codes, names = pd.factorize(lists)
    figure, (bar, axes) = new_figure(1, 2, size=(9, 4.4 + 0.06 * len(names)), width_ratios=[1, 50], sharey=True)
    extent = (0, len(order), len(values), 0)
    image = axes.imshow(scores, DIVERGING, vmin=-2.5, vmax=2.5, aspect="auto", interpolation="nearest", extent=extent)
    palette = dict(zip(shares.columns, colours(shares.shape[1]), strict=True))
    shades = ListedColormap([palette.get(name, GREY) for name in names])
    bar.imshow(codes[:, None], shades, aspect="auto", interpolation="nearest", extent=(0, 1, len(values), 0))
    ends = np.cumsum(np.bincount(codes))
    axes.hlines(ends[:-1], 0, len(order), color=INK, linewidth=0.5)
    # Labels of short lists are pushed apart, so that they stay readable.
    places, room = ends - np.bincount(codes) / 2, len(values) / 30
    offsets = room * np.arange(len(places))
    places = np.minimum(np.maximum.accumulate(places - offsets), len(values) - offsets[-1]) + offsets
    bar.set_yticks(np.maximum(places, 0), [shorten(name) for name in names])
    link_ticks(bar, "y", str(lists.name), names)
    bar.set(xticks=[], frame_on=False)
    for panel in (bar, axes):
        panel.tick_params(axis="y", length=0)
    if groups is None:
        axes.set(xticks=[], xlabel=f"{len(order)} samples, from the least of each population to the most")
    else:
        label_samples(axes, order, groups)
    figure.colorbar(image, shrink=0.5, label="log2 expression (z-score)")
    return figure


def overlap_plot(overlaps: pd.DataFrame) -> Figure:
    names = overlaps["population"].unique()
    side = min(4.6, 2.4 + 0.25 * len(names))
    figure, panels = new_figure(1, 2, size=(min(9, 2 * side + 0.8), side), sharey=True)
    for axes, (direction, rows) in zip(panels, overlaps.groupby("direction"), strict=True):
        genes = rows["genes"].to_numpy().reshape(len(names), -1)
        shade = np.sqrt(genes / max(genes.max(), 1))
        axes.imshow(shade, "Blues", vmin=0, vmax=1, aspect="auto")
        for row, column in np.argwhere(genes):
            ink = "white" if shade[row, column] > 0.6 else INK
            axes.text(
                column, row, genes[row, column], ha="center", va="center", color=ink, size=min(9, 95 / len(names))
            )
        labels = [shorten(name, 20) for name in names]
        axes.set_xticks(range(len(names)), labels, rotation=40, ha="right", size=8)
        axes.set_yticks(range(len(names)), labels, size=8)
        axes.set_title(str(direction).capitalize())
    return figure


def sample_order(shares: pd.DataFrame, groups: pd.Series | None) -> pd.Index:
    """By group; without groups, by the share of the population that varies most."""
    if groups is None:
        return shares[shares.var(ddof=0).idxmax()].sort_values(ascending=False, kind="stable").index
    ranks = {level: rank for rank, level in enumerate(natural_order(groups))}
    return groups.map(ranks).sort_values(kind="stable").index


def label_samples(axes: Any, order: pd.Index, groups: pd.Series | None) -> None:
    if len(order) <= _NAMED_SAMPLES:
        axes.set_xticks(np.arange(len(order)) + 0.5, [shorten(name, 16) for name in order], rotation=90, size=7)
    else:
        axes.set(xticks=[], xlabel=f"{len(order):,} samples")
    if groups is not None and groups.nunique() <= 12:
        codes, levels = pd.factorize(groups[order])
        sizes = np.bincount(codes)
        above = axes.secondary_xaxis("top")
        above.set_xticks(sizes.cumsum() - sizes / 2, [shorten(level, 90 // len(levels)) for level in levels])
        above.tick_params(length=0)
        axes.vlines(sizes.cumsum()[:-1], *axes.get_ylim(), color=INK, linewidth=0.8)


def _key(label: str, colour: str, marker: str, face: str) -> Line2D:
    return Line2D([], [], linestyle="", marker=marker, color=colour, markerfacecolor=face, label=label)
