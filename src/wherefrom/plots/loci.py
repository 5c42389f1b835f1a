"""Figures of the locus database."""

import pandas as pd
from matplotlib.figure import Figure

from wherefrom.plots.labels import name_rows, shorten, with_legend
from wherefrom.plots.marks import histogram, log_edges, stacked_rows
from wherefrom.plots.style import BLUE, GREEN, GREY, INK, ORANGE, PURPLE, RED, SKY, YELLOW, new_figure

_STRUCTURES = {"complete": BLUE, "truncated": SKY, "solo_LTR": ORANGE, "unresolved": GREY}
_REGIONS = {"LTR": ORANGE, "U3": YELLOW, "R": INK, "U5": RED, "internal": GREY, "body": GREY}
_REGIONS |= {"gag": BLUE, "pol": GREEN, "env": PURPLE, "other ORF": SKY}


def family_sizes(families: pd.DataFrame) -> Figure:
    figure, axes = new_figure(size=(7.5, 1.2 + 0.2 * len(families)))
    stacked_rows(axes, families, _STRUCTURES)
    name_rows(axes, families["family"], "family")
    axes.set_xlabel("Loci")
    axes.locator_params("x", integer=True)
    return with_legend(figure, above=True)


def locus_lengths(loci: pd.DataFrame) -> Figure:
    figure, axes = new_figure(size=(7.5, 2.8))
    histogram(axes, loci["bases"], log_edges(loci["bases"]), loci["structure"], _STRUCTURES)
    axes.set(xscale="log", xlabel="Bases in the locus, without nested insertions", ylabel="Loci, stacked")
    return with_legend(figure, above=True)


def locus_maps(loci: pd.DataFrame, exons: pd.DataFrame) -> Figure:
    """Each locus from its 5' end. `exons["locus"]` refers to the index of `loci`."""
    figure, axes = new_figure(size=(7.5, 1.3 + 0.24 * len(loci)))
    whole = loci[["start", "end"]].add_suffix("_of").assign(strand=loci["strand"], row=range(len(loci)))
    parts = exons.join(whole, "locus", how="inner")
    left = (parts["end_of"] - parts["end"]).where(parts["strand"] == "-", parts["start"] - parts["start_of"])
    kinds = [_kind(region) for region in parts["region"]]
    axes.hlines(range(len(loci)), 0, (loci["end"] - loci["start"]) / 1000, color=INK, linewidth=0.6, zorder=0)
    axes.barh(
        parts["row"], (parts["end"] - parts["start"]) / 1000, 0.62, left / 1000, color=[*map(_REGIONS.get, kinds)]
    )
    name_rows(axes, loci["locus"], "locus", [shorten(name, 48) for name in loci["locus"]])
    axes.set(xlabel="Kilobases from the 5′ end", xlim=(0, None))
    return with_legend(figure, {kind: colour for kind, colour in _REGIONS.items() if kind in kinds}, above=True)


def _kind(region: str) -> str:
    name = region.lstrip("35").removeprefix("LTR_")
    return name if name in _REGIONS else "other ORF"
