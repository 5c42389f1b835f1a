"""Figures of a differential expression analysis."""

from collections.abc import Iterable, Mapping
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
from wherefrom.plots.style import BLUE, DIVERGING, GREY, INK, MARKERS, RED, new_figure, palette

_LABELLED_GENES, _LABELLED_SAMPLES, _SHOWN_FAMILIES = 8, 24, 15


def dots(axes: Any, x: Any, y: Any, colour: str, size: float = 2.5, **options: Any) -> None:
    axes.plot(x, y, "o", color=colour, markersize=size, markeredgewidth=0, rasterized=True, **options)


def group_styles(groups: Iterable[str]) -> dict[str, dict[str, Any]]:
    return {
        group: {"label": group, "color": colour, "marker": MARKERS[number % len(MARKERS)]}
        for number, (group, colour) in enumerate(palette(groups).items())
    }


def _by_call(axes: Any, table: pd.DataFrame, x: pd.Series, y: pd.Series) -> None:
    called, signed = table["called"], "log2_fold" in table
    dots(axes, x[~called], y[~called], GREY, 2.5 if len(table) > 500 else 4, alpha=0.6)
    for cause, marker in ((PARALOG, "o"), (NORMALISATION, "x")) if "explained_by" in table else ():
        if (chosen := table["explained_by"] == cause).any():
            style = {"color": INK, "markersize": 4, "markeredgewidth": 0.6, "fillstyle": "none", "rasterized": True}
            axes.plot(x[chosen], y[chosen], marker, label=f"{cause} ({chosen.sum():,})", **style)
    up = called & (table[fold_column(table)] > 0)
    for chosen, colour, label in ((up, RED, "up" if signed else "called"), (called & ~up, BLUE, "down")):
        if chosen.any():
            size = 4.5 if called.sum() < 300 else 2.5
            dots(axes, x[chosen], y[chosen], colour, size, label=f"{label} ({chosen.sum():,})")
    link_points(axes, table.index, x, y)
    with_legend(axes.figure, markerscale=1.5)


def _fold_label(table: pd.DataFrame, name: str) -> str:
    return f"{'log2' if 'log2_fold' in table else 'largest log2'} fold change, {shorten(name, 50)}"


def volcano(table: pd.DataFrame, name: str, thresholds: Thresholds) -> Figure:
    figure, axes = new_figure(size=(7.5, 4.4))
    fold, height = table[fold_column(table)], -np.log10(table["p"].clip(lower=1e-300))
    _by_call(axes, table, fold, height)
    if (significant := table["q"] <= thresholds.fdr).any():
        axes.axhline(height[significant].min(), color=INK, linewidth=0.6, linestyle=":")
    for sign in (1, -1)[: 1 + ("log2_fold" in table)] if thresholds.min_fold > 1 else ():
        axes.axvline(sign * np.log2(thresholds.min_fold), color=INK, linewidth=0.6, linestyle=":")
    best = np.flatnonzero(table["called"])[:_LABELLED_GENES]
    ids, symbols = table.index[best], symbol_column(table)
    names = table[symbols].iloc[best].fillna("") if symbols else ids
    labels = [symbol or gene for symbol, gene in zip(names, ids, strict=True)]
    name_points(axes, labels, fold.iloc[best], height.iloc[best])
    axes.set(xlabel=_fold_label(table, name), ylabel="−log10 p")
    return figure


def ma_plot(table: pd.DataFrame, name: str, unit: str) -> Figure:
    figure, axes = new_figure()
    _by_call(axes, table, table["mean"], table[fold_column(table)])
    axes.axhline(0, color=INK, linewidth=0.6)
    axes.set(xlabel=f"Mean {unit}", ylabel=_fold_label(table, name).replace(", ", "\n", 1))
    return figure


def model_checks(comparison: Comparison) -> Figure:
    figure, (left, right) = new_figure(1, 2, size=(7.5, 3.2))
    p = next(iter(comparison.tables.values()))["p"]
    left.stairs(*np.histogram(p, 20, (0, 1)), fill=True, color=GREY)
    left.axhline(len(p) / 20, color=INK, linewidth=0.8, linestyle=":")
    left.set(xlabel="p", ylabel="Genes", title="p-values", xlim=(0, 1))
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
    for group, style in group_styles(groups).items():
        axes.scatter(*scores[groups[group]].T, 28, **style)
    axes.margins(0.1)
    link_points(axes, values.columns, *scores.T)
    if len(scores) <= _LABELLED_SAMPLES:
        name_points(axes, values.columns, *scores.T)
    axes.set(xlabel=f"Component 1 ({shares[0]:.0%})", ylabel=f"Component 2 ({shares[1]:.0%})")
    return with_legend(figure) if len(groups) <= NAMED_GROUPS else figure


def locus_heat_map(values: pd.DataFrame, groups: pd.Series, unit: str) -> Figure:
    """Loci x samples, each about its own mean. `groups` labels the samples, with each group's side by side."""
    level, size = values.mean(axis=1), (7.5, 2.3 + 0.15 * len(values))
    figure, (strip, axes) = new_figure(1, 2, size=size, sharey=True, width_ratios=[1, 20])
    centred = values.sub(level, axis=0).to_numpy()
    reach = np.nanquantile(np.abs(centred), 0.99) or 1
    levels = strip.imshow(level.to_numpy()[:, None], aspect="auto", interpolation="nearest")
    changes = axes.imshow(centred, DIVERGING, aspect="auto", interpolation="nearest", vmin=-reach, vmax=reach)
    axes.set_facecolor(GREY)
    name_rows(strip, values.index, "locus")
    name_samples(axes, values.columns, groups)
    strip.set(xticks=[])
    strip.tick_params(labelsize=7)
    axes.tick_params(left=False)
    for image, label in ((levels, f"Mean {unit}"), (changes, "log2 difference from the mean")):
        figure.colorbar(image, ax=axes, label=label, aspect=6 + len(values) / 2)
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
