"""Figures of `primers`."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from wherefrom.plots.design import MARGINS
from wherefrom.plots.labels import name_rows, with_legend
from wherefrom.plots.marks import histogram
from wherefrom.plots.style import BLUE, GREY, INK, ORANGE, RED, new_figure

_VERDICTS = {"specific": BLUE, "not specific": RED, "other locus": ORANGE, "no product": INK, "undecided": GREY}


def amplicon_map(loci: pd.DataFrame, pairs: pd.DataFrame) -> Figure:
    """Each locus as a line from its 5' end, with its best pair on the line and the others under it."""
    figure, axes = new_figure(size=(8, 1.3 + 0.27 * len(loci)))
    rows = np.arange(len(loci))
    axes.hlines(rows, 0, loci["end"] - loci["start"], color=GREY, linewidth=1.5, zorder=0)
    drawn = pairs.merge(loci[["locus", "start", "end"]].assign(row=rows), on="locus", suffixes=("", "_locus"))
    left = np.where(drawn["strand"] == "-", drawn["end_locus"] - drawn["end"], drawn["start"] - drawn["start_locus"])
    best, colours = (drawn["rank"] == 1).to_numpy(), drawn["margin"].map(MARGINS).tolist()
    axes.barh(drawn["row"] + 0.33 * ~best, drawn["length"], np.where(best, 0.42, 0.15), left=left, color=colours)
    name_rows(axes, loci["locus"], "locus")
    axes.set(xlim=(0, None), xlabel="Bases from the locus's 5′ end")
    axes.xaxis.set_major_formatter("{x:,.0f}")
    return with_legend(figure, MARGINS, above=True, title="Margin")


def miss_distances(best: pd.DataFrame) -> Figure:
    figure, axes = new_figure(size=(6.5, 2.8))
    distances = best["miss_distance"].astype(float)
    histogram(axes, distances, np.arange(min(4, distances.min()), distances.max() + 2) - 0.5, best["margin"], MARGINS)
    axes.set(xlabel="Distance of the best pair's nearest miss", ylabel="Loci")
    axes.locator_params("x", integer=True)
    return with_legend(figure, above=True, title="Margin")


def product_counts(audit: pd.DataFrame) -> Figure:
    figure, axes = new_figure(size=(7, 1.3 + 0.25 * len(audit)))
    bars = axes.barh(range(len(audit)), audit["products"], color=audit["verdict"].map(_VERDICTS).tolist())
    counts = [f"{'' if pair.all_found else '≥ '}{pair.products:,}: {pair.verdict}" for pair in audit.itertuples()]
    axes.bar_label(bars, counts, padding=4)
    name_rows(axes, audit["pair"], "pair")
    axes.set_xscale("symlog", linthresh=1, linscale=0.3)
    axes.set(xlim=(0, 10 * max(audit["products"].max(), 1) ** 1.2), xlabel="Products")
    axes.xaxis.set_major_formatter("{x:,.0f}")
    return figure
