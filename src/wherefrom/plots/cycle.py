"""Figures for `cycle`."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from wherefrom.core.errors import counted
from wherefrom.core.types import Floats
from wherefrom.cycles.courses import Courses
from wherefrom.cycles.design import TimeDesign
from wherefrom.cycles.rhythms import cosine_and_sine
from wherefrom.plots.labels import shorten
from wherefrom.plots.style import BLUE, GREY, INK, ORANGE, RED, colours, new_figure, new_panels
from wherefrom.plots.time_courses import condition_colours

MOST_SAMPLE_LABELS = 36


def variance_against_mean(scales: Mapping[str, Courses]) -> Figure:
    """A panel for each title, with the running median."""
    figure, panels = new_panels(len(scales), len(scales), 2.6)
    for panel, (title, courses) in zip(panels, scales.items(), strict=True):
        mean, variance = courses.level.ravel(), courses.noise
        order = np.flatnonzero(variance > 0)[np.argsort(mean[variance > 0])]
        panel.plot(mean[order], variance[order], ".", color=BLUE, alpha=0.3, ms=3, mew=0, rasterized=True)
        bins = np.array_split(order, np.clip(len(order) // 30, 1, 25))
        panel.plot([np.median(mean[part]) for part in bins], [np.median(variance[part]) for part in bins], color=RED)
        panel.set(title=title, xlabel="Mean", yscale="log")
        if len(order) and mean[order[0]] > 0 and mean[order[-1]] > 100:
            panel.set_xscale("log")
        panel.minorticks_off()
    panels[0].set_ylabel("Variance between replicates")
    return figure


def p_histogram(p: Floats) -> Figure:
    figure, axes = new_figure(size=(5, 2.8))
    axes.hist(p, bins=np.linspace(0, 1, 21), color=BLUE, edgecolor="white")
    axes.axhline(len(p) / 20, color=INK, linestyle="--", linewidth=1)
    axes.set(xlabel="p", ylabel="Genes", xlim=(0, 1))
    return figure


def _name_samples(axes: Any, samples: pd.Index) -> None:
    if len(samples) <= MOST_SAMPLE_LABELS:
        axes.set_xticks(range(len(samples)), [shorten(name, 18) for name in samples], rotation=90, fontsize=7)
    else:
        axes.set(xticks=[], xlabel="Samples, in order of time")


def array_noise(samples: pd.DataFrame, limit: float) -> Figure:
    figure, axes = new_figure()
    for colour, (period, part) in zip((BLUE, ORANGE), samples.groupby("period"), strict=False):
        places, width = samples.index.get_indexer(part.index), min(10, 280 / len(samples))
        axes.vlines(places, 0, part["noise"], color=colour, linewidth=width, label=period)
    axes.axhline(limit, color=RED, linestyle="--", linewidth=1, label="noisy")
    axes.set(ylabel="Noise relative to the median array", ylim=(0, None))
    _name_samples(axes, samples.index)
    figure.legend(loc="outside right upper")
    return figure


def phase_shares(shares: pd.DataFrame) -> Figure:
    figure, axes = new_figure()
    below, edges = np.zeros(len(shares)), np.arange(len(shares) + 1) - 0.5
    for colour, (phase, share) in zip(colours(shares.shape[1], ordered=True), shares.items(), strict=True):
        above = below + share.to_numpy()
        axes.stairs(above, edges, baseline=below, fill=True, color=colour, label=shorten(phase))
        below = above
    axes.vlines(edges, 0, 1, color="white", linewidth=1.5)
    axes.set(ylabel="Share of the sample", xlim=edges[[0, -1]], ylim=(0, 1))
    _name_samples(axes, shares.index)
    figure.legend(loc="outside right upper", ncols=shares.shape[1] // 13 + 1, title="Phase", reverse=True)
    return figure


def recall_curve(recall: pd.DataFrame) -> Figure:
    figure, axes = new_figure(size=(6.5, 3))
    lines = {"recall": "Known genes found", "share_called": "All genes called", "estimated_fdr": "Estimated FDR"}
    for colour, (column, label) in zip((BLUE, GREY, RED), lines.items(), strict=True):
        axes.plot(recall["p_cutoff"], recall[column], "o-", color=colour, label=label, ms=4)
    axes.set(xscale="log", xlabel="p-value cut-off", ylabel="Share", ylim=(-0.02, 1.02))
    figure.legend(loc="outside right upper")
    return figure


def peak_histograms(rhythms: pd.DataFrame, cycle_length: float) -> Figure:
    """When the called genes peak, in a panel for each condition."""
    conditions = rhythms.groupby("condition", sort=False)
    palette, columns = condition_colours(list(rhythms["condition"].unique())), min(len(conditions), 4)
    figure, panels = new_panels(len(conditions), columns, 2.2, sharey=True)
    for axes, colour, (name, table) in zip(panels, palette, conditions, strict=True):
        peaks = table["peak"][table["called"]]
        axes.hist(peaks, bins=np.linspace(0, cycle_length, 25), color=colour, edgecolor="white")
        title = f"{shorten(name, 18)}: " * (len(conditions) > 1) + counted(len(peaks), "gene")
        axes.set(title=title, xlabel="Peak", xlim=(0, cycle_length), xticks=np.linspace(0, cycle_length, 5))
    panels[0].set_ylabel("Genes")
    return figure


def gene_courses(values: Floats, genes: pd.Index, design: TimeDesign, y_label: str) -> Figure:
    """A panel for each of a few genes: its samples, and its fitted course in each condition."""
    columns, x = min(len(genes), 3), design.time if design.place is None else design.place
    figure, panels = new_panels(len(genes), columns, 2.1)
    for axes, gene, own in zip(panels, genes, values, strict=True):
        for number, colour in enumerate(condition_colours(design.conditions)):
            if (seen := (design.condition == number) & ~np.isnan(own)).any():
                axes.plot(x[seen], own[seen], "o", color=colour, ms=3, alpha=0.6, mew=0)
                line = _course_line(x[seen], own[seen], design.take(seen))
                axes.plot(*line, color=colour, label=shorten(design.conditions[number], 18))
        axes.set_title(shorten(gene), fontsize=9)
        if design.place is None:
            ticks = range(0, len(design.labels), len(design.labels) // 15 + 1) if axes in panels[-columns:] else []
            axes.set_xticks(ticks, [shorten(design.labels[at], 12) for at in ticks], rotation=90, fontsize=7)
    if len(design.conditions) > 1:
        figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper right", ncols=6)
    figure.supxlabel("Time", fontsize=9)
    figure.supylabel(y_label, fontsize=9)
    return figure


def _course_line(x: Any, values: Floats, design: TimeDesign) -> tuple[Floats, Floats]:
    coefficients = np.linalg.lstsq(design.courses, values)[0]
    if not design.cycle_length:
        return np.sort(x), (design.courses @ coefficients)[np.argsort(x)]
    dense = np.linspace(x.min(), x.max(), 200)
    return dense, coefficients[0] + cosine_and_sine(dense, design.cycle_length) @ coefficients[1:]
