"""Figures of enriched sets."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from numpy.typing import ArrayLike

from wherefrom.core.types import Floats
from wherefrom.enrichment.timecourse import Timecourse
from wherefrom.plots.links import link_ticks
from wherefrom.plots.style import DIVERGING, GREEN, GREY, INK, PURPLE, new_figure, shorten

_LARGEST_FOLD = 16


def _label_columns(axes: Axes, names: list[str]) -> None:
    slant: dict[str, Any] = (
        {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if max(map(len, names)) > 2 else {}
    )
    axes.set_xticks(range(len(names)), [shorten(name, 24) for name in names], **slant)


def term_dots(table: pd.DataFrame, terms: pd.DataFrame, lists: list[str]) -> Figure:
    """The chosen `terms` (rows) against the lists, or against their enrichment when there is one list."""
    rows = table.merge(terms[["collection", "term"]].assign(row=range(len(terms))))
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
    axes.set_yticks(range(len(terms)), [shorten(name, 55) for name in terms["name"]])
    link_ticks(axes, "y", "name", terms["name"])
    axes.set_ylim(len(terms) - 0.4, -0.6)
    axes.grid(axis="y", color="#EEEEEE")
    axes.set_axisbelow(True)
    if len(lists) > 1:
        _label_columns(axes, lists)
        link_ticks(axes, "x", "list", lists)
        axes.set(xlim=(-0.6, len(lists) - 0.4), xlabel="List")
    else:
        axes.set(xlim=(1, 1.1 * called["fold"].max()), xlabel="Genes found over genes expected")
    keys.set_axis_off()
    for fold in (2, 4, _LARGEST_FOLD):
        keys.scatter(
            [], [], s=_dot_size(fold), color="white", label=f"{'≥ ' * (fold == _LARGEST_FOLD)}{fold}×", **outline
        )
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
    image = axes.imshow(grid, cmap=DIVERGING, vmin=-2.5, vmax=2.5, aspect="auto")
    for marker, q in (("^", table["q"]), ("v", table.get("q_under", table["q"] * np.nan))):
        marked = (q <= fdr).to_numpy()
        axes.scatter(column[marked], row[marked], marker=marker, s=30, color="white", edgecolors=INK)
    _label_columns(axes, [name.partition("=")[2] for name in names])
    axes.set_yticks(range(len(lists)), [shorten(name) for name in lists])
    link_ticks(axes, "x", "name", table.drop_duplicates("term")["name"])
    link_ticks(axes, "y", "list", lists)
    axes.set(xlabel=shorten(table["collection"].iloc[0], 60), ylabel="List")
    figure.colorbar(image, ax=axes, label="log2 obs./exp.", extend="both", aspect=10, shrink=min(7 / len(lists), 1))
    return figure


def set_over_time(course: Timecourse) -> Figure:
    """Ball et al.'s Fig. 3: the set against all other genes at each time, and its genes by pattern."""
    figure, (left, right) = new_figure(1, 2, size=(9, 4), width_ratios=(1.25, 1))
    times, changes = [shorten(time, 14) for time in course.means.columns], course.changes()
    groups = ((~course.inside, PURPLE, -0.19, "other genes"), (course.inside, GREEN, 0.19, shorten(course.name)))
    for rows, colour, shift, _ in groups:
        left.boxplot(
            changes[rows], positions=np.arange(len(times)) + shift, widths=0.32, patch_artist=True, showfliers=False,
            boxprops={"facecolor": colour}, medianprops={"color": INK},
        )  # fmt: skip
    left.axhline(0, color=GREY, linewidth=0.8, zorder=0)
    handles = [Patch(color=colour, label=f"{label} ({rows.sum():,})") for rows, colour, _, label in groups]
    left.legend(handles=handles, loc="lower right", bbox_to_anchor=(1, 1), ncols=2)
    left.set(title="a", ylabel="log2 change from the first time")
    genes = course.by_gene()
    values = genes.iloc[:, 1:].to_numpy()
    values = values - values.mean(axis=1, keepdims=True)
    reach = np.quantile(np.abs(values), 0.98)
    image = right.imshow(values, aspect="auto", cmap=DIVERGING, vmin=-reach, vmax=reach, interpolation="nearest")
    sizes = genes.iloc[:, 0].value_counts(sort=False)
    for end in sizes.cumsum().iloc[:-1]:
        right.axhline(end - 0.5, color=INK, linewidth=0.8)
    named = sizes >= 0.03 * len(genes)
    right.set_yticks((sizes.cumsum() - sizes / 2 - 0.5)[named], [f"{name} ({n:,})" for name, n in sizes[named].items()])
    right.set_title("b")
    figure.colorbar(image, ax=right, label="log2 difference from the gene's mean", shrink=0.7)
    for axes in (left, right):
        axes.set_xticks(range(len(times)), times, rotation=90 if sum(map(len, times)) > 30 else 0)
        axes.set_xlabel(str(course.means.columns.name))
    return figure
