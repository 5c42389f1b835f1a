"""Figures for `cycle`."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from wherefrom.core.errors import counted
from wherefrom.core.types import Floats
from wherefrom.cycles.courses import summarize_courses
from wherefrom.cycles.design import TimeDesign, without_covariates
from wherefrom.cycles.rhythms.cosinor import cosine_and_sine
from wherefrom.cycles.study import TimeCourse
from wherefrom.plots import marks
from wherefrom.plots.labels import name_columns, name_samples, shorten, with_legend
from wherefrom.plots.style import BLUE, GREY, GUIDE, RED, group_colours, new_figure, new_panels
from wherefrom.plots.time_courses import heat_map

MOST_POINTS = 6000


def variance_against_mean(study: TimeCourse) -> Figure:
    """A panel for each scale that the values were on, with the running median."""
    study = study.take(np.arange(len(study)) % (len(study) // MOST_POINTS + 1) == 0)
    scales = {"As given (log2)": study.values}
    if study.transform:
        logs = np.log2(np.where(study.raw > 0, study.raw, np.nan))
        scales = {"Before the transform": study.raw, "With a plain log2": logs, "After the transform": study.values}
    figure, panels = new_panels(len(scales), 3, 2.6, "Mean", "Variance between replicates")
    for panel, (title, values) in zip(panels, scales.items(), strict=True):
        courses = summarize_courses(values[:, ~study.design.late], study.design.early.group)
        mean, variance = courses.level.ravel(), courses.noise
        order = np.flatnonzero(variance > 0)[np.argsort(mean[variance > 0])]
        marks.dots(panel, mean[order], variance[order], BLUE, 1.5, alpha=0.3)
        bins = np.array_split(order, np.clip(len(order) // 30, 1, 25))
        panel.plot([np.median(mean[part]) for part in bins], [np.median(variance[part]) for part in bins], color=RED)
        wide = len(order) and mean[order[0]] > 0 and mean[order[-1]] > 100
        panel.set(title=title, xscale="log" if wide else "linear", yscale="log")
        panel.minorticks_off()
    return figure


def p_histogram(p: pd.Series) -> Figure:
    figure, axes = new_figure(size=(5, 2.8))
    marks.p_histogram(axes, p)
    return figure


def array_noise(samples: pd.DataFrame, limit: float) -> Figure:
    figure, axes = new_figure(size=(9, 3.6))
    periods, width = group_colours(samples["period"]), min(10, 340 / len(samples))
    axes.vlines(range(len(samples)), 0, samples["noise"], samples["period"].map(periods).tolist(), linewidth=width)
    axes.axhline(limit, label="noisy", **GUIDE)
    axes.set(ylabel="Noise relative to the median array", ylim=(0, None))
    name_samples(axes, samples.index, order="in order of time")
    return with_legend(figure, periods, above=True)


def phase_shares(shares: pd.DataFrame) -> Figure:
    figure, axes = new_figure(size=(9, 3.6))
    marks.stacked_shares(axes, shares, ordered=True)
    axes.set_ylabel("Share of the sample (%)")
    name_samples(axes, shares.index, order="in order of time")
    return with_legend(figure, title="Phase", reverse=True)


def peak_heat_map(study: TimeCourse, genes: pd.Index) -> Figure:
    """In order of peak: that of the first condition's cosine, or else the highest time."""
    design = study.design
    values = study.values[study.genes.get_indexer(genes)]
    courses = summarize_courses(without_covariates(values, design.blocked), design.group).standardized()
    if design.cycle_length and design.groups.curve is not None:
        first = design.groups.condition == 0
        terms = np.column_stack([np.ones(first.sum()), design.groups.curve[first]])
        _, cosine, sine = np.linalg.lstsq(terms, courses.means[:, first].T)[0]
        order = np.argsort(np.arctan2(sine, cosine) % (2 * np.pi))
    else:
        order = np.lexsort([courses.means.argmin(axis=1), courses.means.argmax(axis=1)])
    return heat_map(courses.observed[order], genes[order], design, "Standardised expression", None)


def recall_curve(recall: pd.DataFrame) -> Figure:
    figure, axes = new_figure(size=(6.5, 3))
    lines = {"recall": "Known genes found", "share_called": "All genes called", "estimated_fdr": "Estimated FDR"}
    for colour, (column, label) in zip((BLUE, GREY, RED), lines.items(), strict=True):
        axes.plot(recall["p_cutoff"], recall[column], "o-", color=colour, label=label, ms=4)
    axes.set(xscale="log", xlabel="p-value cut-off", ylabel="Share", ylim=(-0.02, 1.02))
    return with_legend(figure)


def peak_histograms(rhythms: pd.DataFrame, cycle_length: float) -> Figure:
    """When the called genes peak, in a panel for each condition."""
    colours = group_colours(rhythms["condition"])
    figure, panels = new_panels(len(colours), 4, 2.2, "Peak", "Genes", sharey=True)
    for axes, (name, colour) in zip(panels, colours.items(), strict=True):
        peaks = rhythms["peak"][rhythms["called"] & (rhythms["condition"] == name)]
        axes.hist(peaks, bins=np.linspace(0, cycle_length, 25), color=colour, edgecolor="white")
        title = f"{shorten(name, 18)}: " * (len(colours) > 1) + counted(len(peaks), "gene")
        axes.set(title=title, xlim=(0, cycle_length), xticks=np.linspace(0, cycle_length, 5))
    return figure


def gene_courses(study: TimeCourse, genes: pd.Index) -> Figure:
    """A panel for each of a few genes: its samples, and its fitted course in each condition."""
    design, colours = study.design, group_colours(study.design.conditions)
    x = design.time if design.place is None else design.place
    figure, panels = new_panels(len(genes), 3, 2.1, "Time", study.scale_label)
    for axes, gene, own in zip(panels, genes, study.values[study.genes.get_indexer(genes)], strict=True):
        for number, (condition, colour) in enumerate(colours.items()):
            if (seen := (design.condition == number) & ~np.isnan(own)).any():
                marks.dots(axes, x[seen], own[seen], colour, 3, alpha=0.6)
                axes.plot(*_course_line(x[seen], own[seen], design.take(seen)), color=colour, label=condition)
        axes.set_title(shorten(gene))
        if design.place is None:
            step = len(design.labels) // 15 + 1
            name_columns(axes, design.labels[::step], range(0, len(design.labels), step), length=12)
    return with_legend(figure, above=True) if len(colours) > 1 else figure


def _course_line(x: Any, values: Floats, design: TimeDesign) -> tuple[Floats, Floats]:
    coefficients = np.linalg.lstsq(design.courses, values)[0]
    if not design.cycle_length:
        return np.sort(x), (design.courses @ coefficients)[np.argsort(x)]
    dense = np.linspace(x.min(), x.max(), 200)
    return dense, coefficients[0] + cosine_and_sine(dense, design.cycle_length) @ coefficients[1:]
