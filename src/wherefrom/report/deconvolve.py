"""The report of `deconvolve`."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import pandas as pd

from wherefrom.core.errors import counted
from wherefrom.core.version import VERSION
from wherefrom.plots.assign import composition_plot
from wherefrom.plots.deconvolve import counted_plot, fit_plot, interval_plot
from wherefrom.populations.deconvolve.analysis import Deconvolution
from wherefrom.populations.deconvolve.diagnosis import WORST_MISFIT
from wherefrom.report.page import Block, Link, Measure, Page, Plot, Section, Table

_MEANING = {
    "RNA": "These are shares of RNA, among the populations of the reference. A population whose cells hold more RNA "
    "than the others has a larger share of it than of the cells. Counting a few samples (--counted) gives shares of "
    "cells.",
    "cells": "These are shares of cells, among the populations of the reference.",
}


def deconvolve_page(
    found: Deconvolution, populations: pd.DataFrame, groups: pd.Series | None, summary: Mapping[str, Any]
) -> Page:
    shares, unit = found.composition, summary["shares_of"]
    stacked = Plot(
        "composition", partial(composition_plot, shares, groups, unit), "Each sample's estimated composition."
    )
    links = [Link("intervals", "population"), Link("markers", "population", on="markers")]
    tables = [Table(populations, "populations.tsv", links=links), Table(shares, "composition.tsv")]
    sections = [
        Section("Composition", [_MEANING[unit], stacked, *tables]),
        Section("Intervals", _intervals(found, groups, unit)),
    ]
    if found.counted is not None:
        sections.append(Section("Counted samples", _counted(found.counted, summary)))
    sections += [Section("Fit", _fit(found, groups, summary)), Section("Markers", _markers(found))]
    return Page("Composition from expression", sections, _methods(summary))


def _intervals(found: Deconvolution, groups: pd.Series | None, unit: str) -> list[Block]:
    blocks: list[Block] = [
        "Changes across samples are surer than levels. What differs between the reference and the bulk moves a "
        "population's share the same way in every sample, so it blurs the level and leaves the order of the samples.",
        Plot(
            "intervals",
            partial(interval_plot, found.intervals, found.composition, groups, unit),
            "Each population's share (dots). The pale band is the 95% interval of the share itself. The dark band "
            "leaves out the error that all samples have in common: use it to compare samples.",
        ),
        Table(found.intervals, "intervals.tsv"),
    ]
    if found.sums is not None:
        blocks += ["The sums of the populations that cannot be told apart:", Table(found.sums, "sums.tsv")]
    return blocks


def _counted(table: pd.DataFrame, summary: Mapping[str, Any]) -> list[Block]:
    before = f"Before calibration the estimates missed the counts by {100 * summary['uncalibrated_rmse']:.1f} points"
    if summary["left_out_rmse"] is None:
        return [f"{before} (RMSE). One counted sample leaves none to check the calibration on.", Table(table)]
    return [
        f"{before} (RMSE). Calibrated on the other counted samples, they miss them by "
        f"{100 * summary['left_out_rmse']:.1f}. Expect that error in the samples that were not counted.",
        Plot("counted", partial(counted_plot, table), "Each counted share against its estimates."),
    ]


def _fit(found: Deconvolution, groups: pd.Series | None, summary: Mapping[str, Any]) -> list[Block]:
    blocks: list[Block] = [
        Measure(
            "A typical marker's difference between the reference and the bulk",
            f"{2 ** summary['log2_bias_sd']:.1f}-fold",
            "Expect about 1.2 within one experiment, and 2 to 3 between labs and platforms.",
        )
    ]
    if len(found.samples) > 2:
        plot = partial(fit_plot, found.samples, found.composition, groups, WORST_MISFIT)
        blocks.append(
            Plot(
                "fit",
                plot,
                "How far each sample's markers lie from the fit. Samples that fit badly are red.",
            )
        )
        key = {"misfit": f"The median sample scores 1. Under {WORST_MISFIT:g} is good."}
        blocks.append(Table(found.samples.sort_values("misfit", ascending=False), "samples.tsv", key=key))
    if len(found.unexplained):
        blocks += [
            "These genes are far higher in the bulk than the reference allows. Some always are, "
            "between platforms. Those that rise and fall together may mark a population that the reference lacks.",
            Table(found.unexplained, "unexplained.tsv"),
        ]
    return blocks


def _markers(found: Deconvolution) -> list[Block]:
    return [
        "The fold is that over the other populations in the reference. The bias is the gene's level in the bulk over "
        "what the reference predicts. The weights are the gene's say in the levels and in the changes.",
        Table(found.markers.sort_values("level_weight", ascending=False, kind="stable"), "markers.tsv"),
    ]


def _methods(summary: Mapping[str, Any]) -> str:
    calibrated = (
        f" They were calibrated against the cell counts of {counted(summary['counted_samples'], 'sample')}."
        if summary["counted_samples"]
        else ""
    )
    return (
        f"The shares of {summary['shares_of']} of {len(summary['populations'])} populations were estimated with "
        f"wherefrom {VERSION} (deconvolve), from {summary['markers']:,} marker genes chosen in the reference. Log "
        "expression was modelled as the log of a mixture of the reference profiles, with a bias for each gene that is "
        f"shared by all samples, and fitted by penalised weighted least squares.{calibrated} The 95% intervals allow "
        "for that bias and for each sample's noise."
    )
