"""The report of `deconvolve`."""

import pandas as pd

from wherefrom.core.errors import counted
from wherefrom.core.version import VERSION
from wherefrom.plots.assign import composition_plot
from wherefrom.plots.deconvolve import counted_plot, fit_plot, interval_plot
from wherefrom.populations.deconvolve.analysis import Deconvolution
from wherefrom.populations.deconvolve.diagnosis import WORST_MISFIT
from wherefrom.report.page import Facts, Link, Measure, Page, Table

_MEANING = {
    "RNA": "These are shares of RNA, among the populations of the reference. A population whose cells hold more RNA "
    "than the others has a larger share of it than of the cells. Counting a few samples (--counted) gives shares of "
    "cells.",
    "cells": "These are shares of cells, among the populations of the reference.",
}
_CHANGES = (
    "Changes across samples are surer than levels. What differs between the reference and the bulk moves a "
    "population's share the same way in every sample, so it blurs the level and leaves the order of the samples."
)
_BANDS = (
    "Each population's share (dots). The pale band is the 95% interval of the share itself. The dark band "
    "leaves out the error that all samples have in common: use it to compare samples."
)
_UNEXPLAINED = (
    "These genes are far higher in the bulk than the reference allows. Some always are, between platforms. "
    "Those that rise and fall together may mark a population that the reference lacks."
)


def deconvolve_page(found: Deconvolution, populations: pd.DataFrame, groups: pd.Series | None, summary: Facts) -> Page:
    page, shares, unit = Page("Composition from expression"), found.composition, summary["shares_of"]
    page.section("Composition", _MEANING[unit])
    page.plot("composition", "Each sample's estimated composition.", composition_plot, shares, groups, unit)
    links = [Link("intervals", "population"), Link("markers", "population", on="markers")]
    page.add(
        Table(populations, "populations.tsv", links=links),
        Table(shares, "composition.tsv", links=[Link("intervals", "sample")]),
    )

    page.section("Intervals", _CHANGES)
    page.plot("intervals", _BANDS, interval_plot, found.intervals, shares, groups, unit)
    page.add(Table(found.intervals, "intervals.tsv"))
    if found.sums is not None:
        page.add("The sums of the populations that cannot be told apart:", Table(found.sums, "sums.tsv"))
    if found.counted is not None:
        _counted(page, found.counted, summary["uncalibrated_rmse"], summary["left_out_rmse"])

    bias = f"{2 ** summary['log2_bias_sd']:.1f}-fold"
    good = "Expect about 1.2 within one experiment, and 2 to 3 between labs and platforms."
    page.section("Fit", Measure("A typical marker's difference between the reference and the bulk", bias, good))
    if len(found.samples) > 2:
        caption = "How far each sample's markers lie from the fit. Samples that fit badly are red."
        page.plot("fit", caption, fit_plot, found.samples, shares, groups, WORST_MISFIT)
        key = {"misfit": f"The median sample scores 1. Under {WORST_MISFIT:g} is good."}
        page.add(Table(found.samples.sort_values("misfit", ascending=False), "samples.tsv", key=key))
    if len(found.unexplained):
        page.add(_UNEXPLAINED, Table(found.unexplained, "unexplained.tsv"))

    page.section(
        "Markers",
        "The fold is that over the other populations in the reference. The bias is the gene's level in the bulk over "
        "what the reference predicts. The weights are the gene's say in the levels and in the changes.",
        Table(found.markers.sort_values("level_weight", ascending=False, kind="stable"), "markers.tsv"),
    )
    page.describe(
        f"The shares of {unit} of {len(summary['populations'])} populations were estimated with "
        f"wherefrom {VERSION} (deconvolve), from {summary['markers']:,} marker genes chosen in the reference. Log "
        "expression was modelled as the log of a mixture of the reference profiles, with a bias for each gene that is "
        "shared by all samples, and fitted by penalised weighted least squares. The 95% intervals allow "
        "for that bias and for each sample's noise."
    )
    if samples := summary["counted_samples"]:
        page.describe(f"The shares were calibrated against the cell counts of {counted(samples, 'sample')}.")
    return page


def _counted(page: Page, table: pd.DataFrame, error_before: float, error_after: float | None) -> None:
    before = f"Before calibration the estimates missed the counts by {100 * error_before:.1f} points (RMSE)."
    page.section("Counted samples")
    if error_after is None:
        page.add(f"{before} One counted sample leaves none to check the calibration on.", Table(table))
    else:
        after = f"Calibrated on the other counted samples, they miss them by {100 * error_after:.1f}."
        page.add(f"{before} {after} Expect that error in the samples that were not counted.")
        page.plot("counted", "Each counted share against its estimates.", counted_plot, table)
