"""Figures for `cycle`."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from wherefrom.core.errors import counted
from wherefrom.core.types import Floats, Integers
from wherefrom.cycles.design import TimeDesign
from wherefrom.cycles.rhythms import cosine_and_sine
from wherefrom.plots.style import BLUE, GREY, INK, ORANGE, RED, colours, new_figure, shorten
from wherefrom.plots.time_courses import condition_colours

MOST_POINTS = 6000
MOST_SAMPLE_LABELS = 36


def _with_margins(figure: Figure, *, bottom: float = 0.5, right: float = 0.2) -> Figure:
    """Fixed margins, in inches; working out a layout would double the time to draw."""
    width, height = figure.get_size_inches()
    figure.set_layout_engine(None)
    figure.subplots_adjust(0.85 / width, bottom / height, 1 - right / width, 1 - 0.3 / height, wspace=0.25)
    return figure


def variance_against_mean(panels: Mapping[str, tuple[Floats, Floats]]) -> Figure:
    """A panel for each title's (means, replicate variances), with the running median."""
    figure, axes = new_figure(1, len(panels), size=(max(5, 3 * len(panels)), 3), squeeze=False)
    for panel, (title, (mean, variance)) in zip(axes[0], panels.items(), strict=True):
        usable = np.flatnonzero(variance > 0)
        order = usable[np.argsort(mean[usable])]
        panel.plot(mean[order], variance[order], ".", color=BLUE, alpha=0.3, ms=3, mew=0, rasterized=True)
        bins = np.array_split(order, np.clip(len(order) // 30, 1, 25))
        panel.plot([np.median(mean[part]) for part in bins], [np.median(variance[part]) for part in bins], color=RED)
        panel.set(title=title, xlabel="Mean", yscale="log")
        if len(order) and mean[order[0]] > 0 and mean[order[-1]] > 100:
            panel.set_xscale("log")
        panel.minorticks_off()
    axes[0, 0].set_ylabel("Variance between replicates")
    return _with_margins(figure)


def p_histogram(p: Floats) -> Figure:
    figure, axes = new_figure(size=(5, 2.8))
    axes.hist(p, bins=np.linspace(0, 1, 21), color=BLUE, edgecolor="white")
    axes.axhline(len(p) / 20, color=INK, linestyle="--", linewidth=1)
    axes.set(xlabel="p", ylabel="Genes", xlim=(0, 1))
    return _with_margins(figure)


def _by_sample(figure: Figure, samples: pd.Index, columns: int = 1, **legend: Any) -> Figure:
    """Name the samples below the axes, and put a legend of so many columns beside them."""
    axes, names = figure.axes[0], [shorten(name, 18) for name in samples]
    if len(samples) <= MOST_SAMPLE_LABELS:
        axes.set_xticks(range(len(samples)), names, rotation=90, fontsize=7)
        bottom = 0.25 + 0.065 * max(map(len, names))
    else:
        axes.set(xticks=[], xlabel="Samples, in order of time")
        bottom = 0.35
    entries = axes.legend(loc="upper left", bbox_to_anchor=(1, 1), ncols=columns, **legend).get_texts()
    right = columns * (0.65 + 0.07 * max(len(entry.get_text()) for entry in entries))
    figure.set_size_inches(6.6 + right, 2.6 + bottom)
    return _with_margins(figure, bottom=bottom, right=right)


def array_noise(samples: pd.DataFrame, limit: float) -> Figure:
    figure, axes = new_figure()
    for colour, (period, part) in zip((BLUE, ORANGE), samples.groupby("period"), strict=False):
        places, width = samples.index.get_indexer(part.index), min(10, 280 / len(samples))
        axes.vlines(places, 0, part["noise"], color=colour, linewidth=width, label=period)
    axes.axhline(limit, color=RED, linestyle="--", linewidth=1, label="noisy")
    axes.set(ylabel="Noise relative to the median array", ylim=(0, None))
    return _by_sample(figure, samples.index)


def phase_shares(shares: pd.DataFrame) -> Figure:
    figure, axes = new_figure()
    below, edges = np.zeros(len(shares)), np.arange(len(shares) + 1) - 0.5
    for colour, (phase, share) in zip(colours(shares.shape[1], ordered=True), shares.items(), strict=True):
        above = below + share.to_numpy()
        axes.stairs(above, edges, baseline=below, fill=True, color=colour, label=shorten(phase))
        below = above
    axes.vlines(edges, 0, 1, color="white", linewidth=1.5)
    axes.set(ylabel="Share of the sample", xlim=edges[[0, -1]], ylim=(0, 1))
    return _by_sample(figure, shares.index, shares.shape[1] // 13 + 1, title="Phase", reverse=True)


def recall_curve(recall: pd.DataFrame) -> Figure:
    figure, axes = new_figure(size=(6.5, 3))
    lines = {
        "recall": (BLUE, "Known genes found"),
        "share_called": (GREY, "All genes called"),
        "estimated_fdr": (RED, "Estimated FDR"),
    }
    for column, (colour, label) in lines.items():
        axes.plot(recall["p_cutoff"], recall[column], "o-", color=colour, label=label, ms=4)
    axes.set(xscale="log", xlabel="p-value cut-off", ylabel="Share", ylim=(-0.02, 1.02))
    figure.legend(loc="outside right upper")
    return figure


def peak_histograms(rhythms: pd.DataFrame, cycle_length: float) -> Figure:
    """When the called genes peak, in a panel for each condition."""
    conditions = rhythms.groupby("condition", sort=False)
    palette, columns = condition_colours(list(rhythms["condition"].unique())), min(len(conditions), 4)
    rows = -(-len(conditions) // columns)
    size = min(9, 2 + 3 * columns), 0.6 + 2.1 * rows
    figure, grid = new_figure(rows, columns, size=size, squeeze=False, sharey=True)
    for axes, colour, (name, table) in zip(grid.flat, palette, conditions, strict=False):
        peaks = table["peak"][table["called"]]
        axes.hist(peaks, bins=np.linspace(0, cycle_length, 25), color=colour, edgecolor="white")
        title = f"{shorten(name, 18)}: " * (len(conditions) > 1) + counted(len(peaks), "gene")
        axes.set(title=title, xlabel="Peak", xlim=(0, cycle_length), xticks=np.linspace(0, cycle_length, 5))
    for spare in grid.flat[len(conditions) :]:
        spare.remove()
    grid[0, 0].set_ylabel("Genes")
    return figure


def gene_courses(values: Floats, genes: pd.Index, design: TimeDesign, y_label: str) -> Figure:
    """A panel for each of a few genes: its samples, and its fitted course in each condition."""
    columns = min(len(genes), 3)
    rows = -(-len(genes) // columns)
    figure, grid = new_figure(rows, columns, size=(min(9, 2 + 2.6 * columns), 0.8 + 1.9 * rows), squeeze=False)
    x = design.time if design.place is None else design.place
    for axes, gene, own in zip(grid.flat, genes, values, strict=False):
        for number, colour in enumerate(condition_colours(design.conditions)):
            seen = (design.condition == number) & ~np.isnan(own)
            axes.plot(x[seen], own[seen], "o", color=colour, ms=3, alpha=0.6, mew=0)
            if seen.any():
                line = _course_line(x[seen], own[seen], design.take(seen))
                axes.plot(*line, color=colour, label=shorten(design.conditions[number], 18))
        axes.set_title(shorten(gene), fontsize=9)
        if design.curve is None:
            ticks = range(0, len(design.labels), len(design.labels) // 15 + 1)
            axes.set_xticks(ticks, [shorten(design.labels[at], 12) for at in ticks], rotation=90, fontsize=7)
    for spare in grid.flat[len(genes) :]:
        spare.remove()
    if len(design.conditions) > 1:
        figure.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside upper right", ncols=6)
    figure.supxlabel("Time", fontsize=9)
    figure.supylabel(y_label, fontsize=9)
    return figure


def _course_line(x: Floats | Integers, values: Floats, design: TimeDesign) -> tuple[Floats, Floats]:
    coefficients = np.linalg.lstsq(design.courses, values)[0]
    if not design.cycle_length:
        return np.sort(x).astype(float), (design.courses @ coefficients)[np.argsort(x)]
    dense = np.linspace(x.min(), x.max(), 200)
    return dense, coefficients[0] + cosine_and_sine(dense, design.cycle_length) @ coefficients[1:]
