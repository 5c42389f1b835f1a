"""Figures of a differential expression analysis."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from wherefrom.arrays.quality import principal_components
from wherefrom.core.contrasts import Thresholds
from wherefrom.core.expression import symbol_column
from wherefrom.core.types import Flags
from wherefrom.differential.artefacts import NORMALISATION, PARALOG
from wherefrom.differential.comparison import Comparison, fold_column
from wherefrom.differential.loci import Overlap
from wherefrom.plots.labels import NAMED_GROUPS, name_points, name_rows, name_samples, shorten, with_legend
from wherefrom.plots.links import link_points
from wherefrom.plots.marks import colour_bar, dots, gene_dots, heat, p_histogram
from wherefrom.plots.style import BLUE, GREY, GUIDE, INK, RED, looks, new_figure

_LABELLED_GENES, _LABELLED_SAMPLES, _SHOWN_FAMILIES = 8, 24, 15


def _by_call(axes: Any, table: pd.DataFrame, x: pd.Series, y: pd.Series) -> None:
    up = "up" if "log2_fold" in table else "called"
    calls = np.select([~table["called"], table[fold_column(table)] > 0], ["", up], "down")
    gene_dots(axes, x, y, calls, {up: RED, "down": BLUE})
    for cause, marker in ((PARALOG, "o"), (NORMALISATION, "x")) if "explained_by" in table else ():
        if (chosen := table["explained_by"] == cause).any():
            style = {"color": INK, "markersize": 4, "markeredgewidth": 0.6, "fillstyle": "none", "rasterized": True}
            axes.plot(x[chosen], y[chosen], marker, label=f"{cause} ({chosen.sum():,})", **style)


def _fold_label(table: pd.DataFrame, name: str) -> str:
    return f"{'log2' if 'log2_fold' in table else 'largest log2'} fold change, {shorten(name, 50)}"


def volcano(table: pd.DataFrame, name: str, thresholds: Thresholds) -> Figure:
    figure, axes = new_figure(size=(7.5, 4.4))
    fold, height = table[fold_column(table)], -np.log10(table["p"].clip(lower=1e-300))
    _by_call(axes, table, fold, height)
    if (significant := table["q"] <= thresholds.fdr).any():
        axes.axhline(height[significant].min(), **GUIDE)
    for sign in (1, -1)[: 1 + ("log2_fold" in table)] if thresholds.min_fold > 1 else ():
        axes.axvline(sign * np.log2(thresholds.min_fold), **GUIDE)
    best = np.flatnonzero(table["called"])[:_LABELLED_GENES]
    ids, symbols = table.index[best], symbol_column(table)
    names = table[symbols].iloc[best].fillna("") if symbols else ids
    labels = [symbol or gene for symbol, gene in zip(names, ids, strict=True)]
    name_points(axes, labels, fold.iloc[best], height.iloc[best])
    axes.set(xlabel=_fold_label(table, name), ylabel="−log10 p")
    return with_legend(figure, markerscale=1.5)


def ma_plot(table: pd.DataFrame, name: str, unit: str) -> Figure:
    figure, axes = new_figure()
    _by_call(axes, table, table["mean"], table[fold_column(table)])
    axes.axhline(0, color=INK, linewidth=0.6)
    axes.set(xlabel=f"Mean {unit}", ylabel=_fold_label(table, name).replace(", ", "\n", 1))
    return with_legend(figure, markerscale=1.5)


def model_checks(comparison: Comparison) -> Figure:
    figure, (left, right) = new_figure(1, 2, size=(7.5, 3.2))
    p_histogram(left, next(iter(comparison.tables.values()))["p"])
    left.set_title("p-values")
    genes = pd.DataFrame(comparison.variances).sort_values("mean")
    dots(right, genes["mean"], genes["residual"] ** 0.25, GREY, 2, alpha=0.6)
    right.plot(genes["mean"], genes["prior"] ** 0.25, color=BLUE, label="prior")
    right.set(xlabel=f"Mean {comparison.prepared.unit}", ylabel="√ residual standard deviation", title="Variability")
    right.legend(loc="upper right")
    return figure


def sample_map(values: pd.DataFrame, groups: Mapping[str, Flags]) -> Figure:
    figure, axes = new_figure(size=(7.5, 4))
    logs = values.to_numpy()
    scores, shares = principal_components(np.where(np.isnan(logs), np.nanmean(logs, axis=1, keepdims=True), logs))
    if (rest := ~np.any(list(groups.values()), axis=0)).any():
        axes.scatter(*scores[rest].T, 28, GREY, label="other samples")
    for group, look in looks(groups).items():
        axes.scatter(*scores[groups[group]].T, 28, label=group, **look)
    axes.margins(0.1)
    link_points(axes, values.columns, *scores.T)
    if len(scores) <= _LABELLED_SAMPLES:
        name_points(axes, values.columns, *scores.T)
    axes.set(xlabel=f"Component 1 ({shares[0]:.0%})", ylabel=f"Component 2 ({shares[1]:.0%})")
    return with_legend(figure) if len(groups) <= NAMED_GROUPS else figure


def locus_heat_map(values: pd.DataFrame, comparison: Comparison) -> Figure:
    """Loci x samples, each about its own mean. Samples run by the tested variable, with a group's side by side."""
    main = comparison.hypotheses[0]
    groups = pd.Series(np.select(list(main.groups.values()), list(main.groups), "others"), values.columns)
    groups = groups.iloc[comparison.design.variables[main.variables[0]].argsort(kind="stable")]
    order, level = groups.index[np.argsort(groups.factorize()[0], kind="stable")], values.mean(axis=1)
    figure, (strip, axes) = new_figure(1, 2, size=(9, 2.3 + 0.15 * len(values)), sharey=True, width_ratios=[1, 20])
    colour_bar(strip.imshow(level.to_frame()), axes, f"Mean {comparison.prepared.unit}")
    heat(axes, values[order].sub(level, axis=0).to_numpy(), "log2 difference from the mean")
    name_rows(strip, values.index, "locus")
    name_samples(axes, order, groups)
    strip.set_xticks([])
    strip.tick_params(labelsize=7)
    axes.tick_params(left=False)
    return figure


def family_calls(families: pd.DataFrame, fdr: float) -> Figure:
    shown = families[families["called_loci"] > 0].head(_SHOWN_FAMILIES)
    figure, (left, right) = new_figure(1, 2, size=(7.5, 1.3 + 0.25 * len(shown)), sharey=True)
    rows, fill = np.arange(len(shown)), np.where(shown["q"] <= fdr, RED, GREY)
    left.barh(rows, shown["called_loci"], color=fill)
    left.plot(shown["expected"], rows, "|", color=INK, markersize=12)
    name_rows(left, shown.index, "family")
    left.set(xlabel="Called loci")
    right.barh(rows, 100 * shown["share_called"], color=fill)
    right.axvline(100 * families["called_loci"].sum() / families["loci"].sum(), color=INK, linewidth=1)
    right.set(xlabel="% of the family's loci called")
    return figure


def overlap_bars(overlap: Overlap) -> Figure:
    figure, axes = new_figure(size=(7.5, 1.9))
    shares = {
        "the study's regions, in called loci": (overlap.shared_regions, overlap.regions),
        "bases of called loci, in regions": (overlap.shared_bases, overlap.called_bases),
        "called loci, in regions": (overlap.shared_loci, overlap.called_loci),
    }
    bars = axes.barh(list(shares), [100 * part / max(whole, 1) for part, whole in shares.values()], color=BLUE)
    axes.bar_label(bars, [f"{part:,} of {whole:,}" for part, whole in shares.values()], padding=4, fontsize=8)
    axes.plot(100 * overlap.expected / overlap.called_loci, 2, "|", color=INK, markersize=22)
    axes.set(xlabel="%", xlim=(0, 100))
    return figure
