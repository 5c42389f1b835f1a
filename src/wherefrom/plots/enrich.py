"""Figures of enriched sets."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from wherefrom.core.types import Floats
from wherefrom.enrichment.timecourse import Timecourse
from wherefrom.plots.labels import divide, link_ticks, name_columns, name_rows, shorten
from wherefrom.plots.marks import heat
from wherefrom.plots.style import GREEN, GREY, GUIDE, INK, PURPLE, new_figure

_LARGEST_FOLD = 16


def term_dots(table: pd.DataFrame, terms: pd.DataFrame, lists: list[str]) -> Figure:
    """The chosen `terms` (rows) against the lists, or against their enrichment when there is one list."""
    rows = table[table["list"].isin(lists)].merge(terms[["collection", "term"]].assign(row=range(len(terms))))
    rows["x"] = pd.Index(lists).get_indexer(rows["list"]) if len(lists) > 1 else rows["fold"]
    called, rest = rows[rows["called"]], rows[~rows["called"]]
    height = max(1.3 + 0.22 * len(terms), 3.2)
    figure, (axes, keys) = new_figure(1, 2, size=(min(7.4 + 0.2 * len(lists), 12), height), width_ratios=(3.5, 1))
    axes.scatter(rest["x"], rest["row"], s=4, color=GREY)
    strength, outline = -np.log10(called["q"]), {"edgecolors": INK, "linewidths": 0.4}
    dots = axes.scatter(
        called["x"], called["row"], s=_dot_size(called["fold"]), c=strength, cmap="viridis_r", vmin=0,
        vmax=max(np.quantile(strength, 0.95), 3), clip_on=False, zorder=2, **outline,
    )  # fmt: skip
    name_rows(axes, terms["name"], "name", [shorten(name, 55) for name in terms["name"]])
    axes.grid(axis="y", color="#EEEEEE")
    axes.set_axisbelow(True)
    if len(lists) > 1:
        axes.set(xlim=(-0.6, len(lists) - 0.4), xlabel="List")
        name_columns(axes, lists)
        link_ticks(axes.xaxis, "list", lists)
    else:
        axes.set(xlim=(1, 1.1 * called["fold"].max()), xlabel="Genes found over genes expected")
    keys.set_axis_off()
    for fold in (2, 4, _LARGEST_FOLD):
        label = f"≥ {fold}×" if fold == _LARGEST_FOLD else f"{fold}×"
        keys.scatter([], [], s=_dot_size(fold), color="white", label=label, **outline)
    keys.legend(loc="upper left", title="Enrichment", labelspacing=1.1)
    figure.colorbar(dots, cax=keys.inset_axes((0.2, 0, 0.14, 1.1 / height)), extend="max", label="−log10 q")
    return figure


def _dot_size(fold: ArrayLike) -> Floats:
    return np.asarray(20 + 40 * np.log2(np.clip(fold, 1, _LARGEST_FOLD)))


def feature_map(table: pd.DataFrame, lists: list[str], fdr: float) -> Figure:
    """Observed over expected for the values of one column, such as chromosomes, in each list."""
    names = list(dict.fromkeys(table["term"]))
    row, column = pd.Index(lists).get_indexer(table["list"]), pd.Index(names).get_indexer(table["term"])
    grid = np.full((len(lists), len(names)), np.nan)
    # Half a gene on both sides keeps empty and tiny cells from taking the strongest colours.
    grid[row, column] = np.log2((table["hits"] + 0.5) / (table["expected"] + 0.5))
    figure, axes = new_figure(size=(min(3.4 + 0.28 * len(names), 9), 1.9 + 0.28 * len(lists)))
    heat(axes, grid, "log2 obs./exp.", 2.5)
    for marker, q in (("^", table["q"]), ("v", table.get("q_under", table["q"] * np.nan))):
        marked = (q <= fdr).to_numpy()
        axes.scatter(column[marked], row[marked], marker=marker, s=30, color="white", edgecolors=INK)
    name_columns(axes, [name.partition("=")[2] for name in names])
    link_ticks(axes.xaxis, "name", table.drop_duplicates("term")["name"])
    name_rows(axes, lists, "list")
    axes.set(xlabel=shorten(table["collection"].iloc[0], 60), ylabel="List")
    return figure


def set_over_time(course: Timecourse) -> Figure:
    """Ball et al.'s Fig. 3: the set against all other genes at each time, and its genes by pattern."""
    figure, (left, right) = new_figure(1, 2, size=(9, 4), width_ratios=(1.25, 1))
    times, changes = course.means.columns, course.changes()
    sides = (~course.inside, PURPLE, -0.19, "other genes"), (course.inside, GREEN, 0.19, course.name)
    for rows, colour, shift, name in sides:
        left.boxplot(
            changes[rows], positions=np.arange(len(times)) + shift, widths=0.32, patch_artist=True, showfliers=False,
            boxprops={"facecolor": colour}, medianprops={"color": INK}, label=f"{shorten(name)} ({rows.sum():,})",
        )  # fmt: skip
    left.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2)
    left.axhline(0, zorder=0, **GUIDE)
    left.set(title="a", xlabel=times.name, ylabel="log2 change from the first time")
    genes = course.by_gene()
    patterns, values = genes.iloc[:, 0], genes.iloc[:, 1:].to_numpy()
    heat(right, values - values.mean(axis=1, keepdims=True), "log2 difference from the gene's mean")
    middles, sizes = divide(right.axhline, patterns), patterns.value_counts()
    named = sizes[sizes >= 0.03 * len(genes)]
    right.set_yticks(middles[named.index], [f"{pattern} ({size:,})" for pattern, size in named.items()])
    right.set(title="b", xlabel=times.name)
    for axes in (left, right):
        name_columns(axes, times)
    return figure
