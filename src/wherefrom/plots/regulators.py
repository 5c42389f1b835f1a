"""Figures of motif recovery and of the regulator network."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import FancyArrowPatch, Rectangle

from wherefrom.enrichment.regulators.network import Profiles
from wherefrom.enrichment.timecourse import mean_by_time
from wherefrom.plots.labels import name_columns, shorten, with_legend
from wherefrom.plots.links import link_area
from wherefrom.plots.style import GREY, INK, PALETTE, RED, new_figure, new_panels, palette

_FACTOR_EDGES, _LIST_EDGES = (1.8, 3.3), (6.3, 8.4)  # inches
_ARROWS: dict[str, dict[str, Any]] = {
    "activating": {"arrowstyle": "-|>", "color": INK},
    "repressing": {"arrowstyle": "|-|, widthA=0, widthB=0.4", "color": RED},
    "unclear": {"arrowstyle": "-", "color": "#808080", "linestyle": "--"},
    "unsigned": {"arrowstyle": "->", "color": "#707070"},
}


def recovery_curves(curves: Mapping[str, pd.DataFrame], names: Mapping[str, str]) -> Figure:
    figure, panels = new_panels(len(curves), 3, 2.6, "Rank", "Listed genes recovered")
    for axes, (name, table) in zip(panels, curves.items(), strict=True):
        mean, threshold = table.iloc[:, 0], table.iloc[:, 1]
        axes.fill_between(table.index, mean, threshold, color=GREY, alpha=0.4, linewidth=0)
        axes.plot(mean, color="#777777", linewidth=0.8)
        for colour, (motif, curve) in zip(PALETTE, table.iloc[:, 2:].items(), strict=False):
            axes.plot(curve, color=colour, linewidth=1.2, label=shorten(names.get(motif, motif)))
        axes.set_title(shorten(name, 34))
        axes.legend(loc="lower right", fontsize=7)
        link_area(axes, "list", name)
    return figure


def factor_profiles(links: pd.DataFrame, profiles: Profiles, lists: list[str]) -> Figure:
    """Ball et al.'s Fig. 4: each factor beside its targets in every list, as change from the first time."""
    if profiles.times is None:
        factors, genes = (values.sub(values.mean(axis=1), axis=0) for values in (profiles.factors, profiles.genes))
        labels = "Sample", "log2 difference from mean"
    else:
        means = (mean_by_time(values, profiles.times) for values in (profiles.factors, profiles.genes))
        factors, genes = (values.sub(values.iloc[:, 0], axis=0) for values in means)
        labels = profiles.times.name, "log2 change from first time"
    figure, panels = new_panels(links["source"].nunique(), 3, 2.6, *labels)
    x, colour = np.arange(factors.shape[1]), palette(lists)
    for axes, (factor, own) in zip(panels, links.groupby("source", sort=False), strict=True):
        for name, members, sign in own[["target", "genes", "sign"]].to_numpy().tolist():
            targets = genes[genes.index.isin(members.split(","))]
            lower, middle, upper = targets.quantile([0.25, 0.5, 0.75]).to_numpy()
            axes.fill_between(x, lower, upper, color=colour[name], alpha=0.18, linewidth=0)
            axes.plot(x, middle, color=colour[name], label=f"{shorten(name, 20)} ({len(targets)}): {sign}")
        axes.plot(x, factors.loc[factor], color=INK, linestyle="--", marker="o", markersize=3)
        shown = x[:: len(x) // 12 + 1]
        name_columns(axes, factors.columns[shown], shown, length=12)
        axes.set_title(shorten(factor))
        link_area(axes, "source", factor)
        low, high = axes.get_ylim()
        axes.set_ylim(low, high + (high - low) * min(0.04 + 0.11 * len(own), 1))  # room for the legend
        axes.legend(loc="upper left", fontsize=7)
    return figure


def network_diagram(links: pd.DataFrame, lists: list[str]) -> Figure:
    """Ball et al.'s Fig. 5, in two columns so that no line runs through a box: factors, then the lists."""
    to_lists = links[links["kind"] == "list"]
    reached = [name for name in lists if name in set(to_lists["target"])]
    # A factor sits level with its lists, so that few lines cross.
    level = to_lists["target"].map(reached.index).groupby(to_lists["source"], sort=False).mean()
    factors = level.sort_values(kind="stable").index.tolist()
    height = max(0.42 * len(factors), 0.6 * len(reached), 1.2)
    figure, axes = new_figure(size=(8.5, height + 0.5))
    axes.set(xlim=(0 if len(to_lists) < len(links) else 0.8, 8.5), ylim=(height, 0))
    axes.set_axis_off()
    y = _boxes(axes, "source", dict.fromkeys(factors, INK), height, 0.28)
    colour, tall = palette(lists), min(0.75 * height / len(reached), 1.1)
    list_y = _boxes(axes, "target", {name: colour[name] for name in reached}, height, tall)
    for name, own in to_lists.assign(y=to_lists["source"].map(y)).sort_values("y").groupby("target"):
        ends = list_y[name] + tall * ((np.arange(len(own)) + 0.5) / len(own) - 0.5)
        for start, end, sign in zip(own["y"], ends, own["sign"], strict=True):
            _arrow(axes, (_FACTOR_EDGES[1], start), (_LIST_EDGES[0], end), sign, 0)
    for source, target, sign in links.loc[links["kind"] == "factor", ["source", "target", "sign"]].to_numpy().tolist():
        span = y[target] - y[source]
        bend = np.sign(span) * min(1.2, 3.2 / abs(span))
        _arrow(axes, (_FACTOR_EDGES[0], y[source] + 0.07), (_FACTOR_EDGES[0], y[target] - 0.05), sign, bend)
    keys = {"activating": ">", "repressing": "|", "unclear": "", "unsigned": ">"}
    for sign, style in _ARROWS.items():
        if sign in set(links["sign"]):
            axes.plot([], color=style["color"], linestyle=style.get("linestyle", "-"), marker=keys[sign], label=sign)
    return with_legend(figure, above=True)


def _boxes(axes: Axes, column: str, colour: dict[str, str], height: float, tall: float) -> dict[str, float]:
    """Draw the labelled boxes of the sources or the targets, and return the height of each."""
    left, right = _FACTOR_EDGES if column == "source" else _LIST_EDGES
    y = {name: height * (at + 0.5) / len(colour) for at, name in enumerate(colour)}
    for name, middle in y.items():
        edge: dict[str, Any] = {"edgecolor": colour[name], "linewidth": 0.8 if column == "source" else 2.2}
        box = Rectangle((left, middle - tall / 2), right - left, tall, facecolor="#F6F6F6", **edge)
        link_area(axes.add_patch(box), column, name)
        axes.text((left + right) / 2, middle, shorten(name, int(12 * (right - left))), ha="center", va="center")
    return y


def _arrow(axes: Axes, start: tuple[float, float], end: tuple[float, float], sign: str, bend: float) -> None:
    shape = {"connectionstyle": f"arc3,rad={bend}", "linewidth": 0.9 if bend else 1.3, **_ARROWS[sign]}
    axes.add_patch(FancyArrowPatch(start, end, shrinkA=0, shrinkB=4, mutation_scale=11, **shape))
