"""Figures of motif recovery and of the regulator network."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import ArrowStyle, FancyArrowPatch

from wherefrom.enrichment.network import Profiles
from wherefrom.enrichment.timecourse import mean_by_time
from wherefrom.plots.style import GREY, INK, PALETTE, RED, colours, new_figure, shorten

_ARROWS: dict[str, dict[str, Any]] = {
    "activating": {"arrowstyle": "-|>", "color": INK},
    "repressing": {"arrowstyle": ArrowStyle("|-|", widthA=0, widthB=0.4), "color": RED},
    "unclear": {"arrowstyle": "-", "color": "#808080", "linestyle": "--"},
    "unsigned": {"arrowstyle": "->", "color": "#707070"},
}


def _panels(count: int, **options: Any) -> tuple[Figure, list[Axes]]:
    columns = min(count, 2 if count == 4 else 3)
    rows = -(-count // columns)
    figure, grid = new_figure(
        rows, columns, size=(min(1.5 + 3.3 * columns, 9), 0.4 + 2.6 * rows), squeeze=False, **options
    )
    for spare in grid.flat[count:]:
        spare.remove()
    return figure, list(grid.flat[:count])


def recovery_curves(curves: Mapping[str, pd.DataFrame], names: Mapping[str, str]) -> Figure:
    figure, panels = _panels(len(curves))
    for axes, (name, table) in zip(panels, curves.items(), strict=True):
        mean, threshold = table.iloc[:, 0], table.iloc[:, 1]
        axes.fill_between(table.index, mean, threshold, color=GREY, alpha=0.4, linewidth=0)
        axes.plot(mean, color="#777777", linewidth=0.8)
        for colour, (motif, curve) in zip(PALETTE, table.iloc[:, 2:].items(), strict=False):
            axes.plot(curve, color=colour, linewidth=1.2, label=shorten(names.get(motif, motif)))
        axes.set(title=shorten(name, 34), xlabel="rank", ylabel="listed genes recovered")
        axes.legend(loc="lower right", fontsize=7)
    return figure


def factor_profiles(links: pd.DataFrame, profiles: Profiles, lists: list[str]) -> Figure:
    """Ball et al.'s Fig. 4: each factor beside its targets in every list, as change from the first time."""

    def changes(values: pd.DataFrame) -> pd.DataFrame:
        if profiles.times is None:
            return values.sub(values.mean(axis=1), axis=0)
        means = mean_by_time(values, profiles.times)
        return means.sub(means.iloc[:, 0], axis=0)

    factors, genes = changes(profiles.factors), changes(profiles.genes)
    colour = dict(zip(lists, colours(len(lists)), strict=True))
    figure, panels = _panels(links["source"].nunique())
    x, timed = np.arange(factors.shape[1]), profiles.times is not None
    for axes, (factor, own) in zip(panels, links.groupby("source", sort=False), strict=True):
        for name, members, sign in own[["target", "genes", "sign"]].to_numpy().tolist():
            targets = genes[genes.index.isin(members.split(","))]
            low, middle, high = targets.quantile([0.25, 0.5, 0.75]).to_numpy()
            axes.fill_between(x, low, high, color=colour[name], alpha=0.18, linewidth=0)
            axes.plot(x, middle, color=colour[name], label=f"{shorten(name, 20)} ({len(targets)}): {sign}")
        axes.plot(x, factors.loc[factor], color=INK, linestyle="--", marker="o", markersize=3)
        shown = x[:: len(x) // 12 + 1]
        labels = [shorten(label, 12) for label in factors.columns[shown]]
        axes.set_xticks(shown, labels, rotation=90 if sum(map(len, labels)) > 26 else 0)
        axes.set(title=shorten(factor), xlabel=profiles.times.name if profiles.times is not None else "sample")
        axes.set_ylabel(f"log2 change from {labels[0]}" if timed else "log2 difference from mean")
        axes.legend(fontsize=7)
    return figure


def network_diagram(links: pd.DataFrame, lists: list[str]) -> Figure:
    """Ball et al.'s Fig. 5: the lists in the centre, their factors on either side."""
    to_lists = links[links["kind"] == "list"]
    centre = [name for name in lists if name in set(to_lists["target"])]
    # A factor sits level with its lists, so that few lines cross.
    level = to_lists["target"].map({name: at for at, name in enumerate(centre)}).groupby(to_lists["source"]).mean()
    factors = level.sort_values(kind="stable").index.tolist()
    columns = [("list", 0.0, centre), ("factor", -1.0, factors[::2]), ("factor", 1.0, factors[1::2])]
    figure, axes = new_figure(size=(8.5, max(0.55 * max(len(names) for *_, names in columns) + 1, 2.4)))
    colour = dict(zip(lists, colours(len(lists)), strict=True))
    nodes: dict[tuple[str, str], Any] = {}
    for kind, x, names in columns:
        for at, name in enumerate(names):
            box = {"boxstyle": "round,pad=0.45", "facecolor": "#F2F2F2", "edgecolor": INK, "linewidth": 0.8}
            if kind == "list":
                box = {"boxstyle": "square,pad=0.55", "facecolor": "white", "edgecolor": colour[name], "linewidth": 2.2}
            y = 1 - (at + 0.5) / len(names)
            nodes[kind, name] = axes.text(x, y, shorten(name, 24), ha="center", va="center", bbox=box, zorder=3)
    axes.set(xlim=(-1.55, 1.55), ylim=(-0.04, 1.04))
    axes.set_axis_off()
    for source, target, kind, sign in links[["source", "target", "kind", "sign"]].to_numpy().tolist():
        start, end = nodes["factor", source], nodes[kind, target]
        axes.add_patch(_arrow(start, end, sign, between_factors=kind == "factor"))
    keys = {"activating": ">", "repressing": "|", "unclear": "", "unsigned": ">"}
    handles = [
        Line2D([], [], color=style["color"], linestyle=style.get("linestyle", "-"), marker=keys[sign], label=sign)
        for sign, style in _ARROWS.items()
        if sign in set(links["sign"])
    ]
    figure.legend(handles=handles, loc="outside lower center", ncols=4)
    # Text boxes get their size when they are first drawn, and the arrows stop at their edges.
    figure.draw_without_rendering()
    return figure


def _arrow(start: Any, end: Any, sign: str, *, between_factors: bool) -> FancyArrowPatch:
    (x, y), (to_x, to_y) = start.get_position(), end.get_position()
    bend = 0.0
    if between_factors:
        # Within a column a link swings outwards; across the figure it swings round the lists.
        bend = (0.55 + 0.2 * (y > to_y)) * x * np.sign(to_y - y) if x == to_x else 0.16 * x * np.sign(y + to_y - 0.999)
    return FancyArrowPatch(
        (x, y), (to_x, to_y), patchA=start.get_bbox_patch(), patchB=end.get_bbox_patch(), shrinkA=1, shrinkB=4,
        connectionstyle=f"arc3,rad={bend}", mutation_scale=12, linewidth=0.8 if between_factors else 1.3, zorder=4,
        **_ARROWS[sign],
    )  # fmt: skip
