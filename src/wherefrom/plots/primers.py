"""Figures of `primers`."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from wherefrom.plots.design import MARGIN_COLOURS
from wherefrom.plots.links import link_ticks
from wherefrom.plots.style import BLUE, GREY, INK, ORANGE, RED, new_figure, shorten

_VERDICTS = {"specific": BLUE, "not specific": RED, "other locus": ORANGE, "no product": INK, "undecided": GREY}


def amplicon_map(loci: pd.DataFrame, pairs: pd.DataFrame) -> Figure:
    """Each locus as a line from its 5' end, with its best pair on the line and the others under it."""
    figure, axes = new_figure(size=(8, 1.3 + 0.27 * len(loci)))
    rows = np.arange(len(loci))
    axes.hlines(rows, 0, loci["end"] - loci["start"], color=GREY, linewidth=1.5, zorder=0)
    drawn = pairs.merge(loci[["locus", "start", "end"]].assign(row=rows), on="locus", suffixes=("", "_locus"))
    left = np.where(drawn["strand"] == "-", drawn["end_locus"] - drawn["end"], drawn["start"] - drawn["start_locus"])
    best = (drawn["rank"] == 1).to_numpy()
    colours = drawn["margin"].map(MARGIN_COLOURS).tolist()
    axes.barh(drawn["row"] + 0.33 * ~best, drawn["length"], np.where(best, 0.42, 0.15), left=left, color=colours)
    axes.set_yticks(rows, [shorten(name, 34) for name in loci["locus"]])
    link_ticks(axes, "y", "locus", loci["locus"])
    axes.set(xlim=(0, None), ylim=(len(loci) - 0.3, -0.6), xlabel="Bases from the locus's 5′ end")
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    handles = [Patch(color=colour, label=f"{margin} margin") for margin, colour in MARGIN_COLOURS.items()]
    figure.legend(handles=handles, loc="outside upper right", ncols=3)
    return figure


def miss_distances(best: pd.DataFrame) -> Figure:
    figure, axes = new_figure(size=(6.5, 2.8))
    for margin, colour in MARGIN_COLOURS.items():
        if len(counts := best.loc[best["margin"] == margin, "miss_distance"].dropna().astype(int).value_counts()):
            axes.bar(counts.index, counts, color=colour, label=f"{margin} margin")
    axes.set(xlabel="Distance of the best pair's nearest miss", ylabel="Loci", xlim=(3, None))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(integer=True))
    figure.legend(loc="outside upper right", ncols=3)
    return figure


def product_counts(audit: pd.DataFrame) -> Figure:
    figure, axes = new_figure(size=(7, 1.3 + 0.25 * len(audit)))
    rows = np.arange(len(audit))
    bars = axes.barh(rows, audit["products"], color=audit["verdict"].map(_VERDICTS).tolist())
    counts = zip(audit["products"], audit["all_found"], audit["verdict"], strict=True)
    axes.bar_label(
        bars, [f"{'' if whole else '≥ '}{count:,}: {verdict}" for count, whole, verdict in counts], padding=4
    )
    axes.set_yticks(rows, [shorten(name, 34) for name in audit["pair"]])
    link_ticks(axes, "y", "pair", audit["pair"])
    axes.set_xscale("symlog", linthresh=1, linscale=0.3)
    axes.set(xlim=(0, 10 * max(audit["products"].max(), 1) ** 1.2), ylim=(len(audit) - 0.4, -0.6), xlabel="Products")
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    return figure
