"""Figures of the locus database."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import LogLocator, MaxNLocator

from wherefrom.plots.links import link_ticks
from wherefrom.plots.style import BLUE, GREEN, GREY, INK, ORANGE, PURPLE, RED, SKY, YELLOW, new_figure, shorten

_STRUCTURES = {"complete": BLUE, "truncated": SKY, "solo_LTR": ORANGE, "unresolved": GREY}
_REGIONS = {"LTR": ORANGE, "U3": YELLOW, "R": INK, "U5": RED, "internal": GREY, "body": GREY}
_REGIONS |= {"gag": BLUE, "pol": GREEN, "env": PURPLE, "other ORF": SKY}


def family_sizes(families: pd.DataFrame) -> Figure:
    figure, axes = new_figure(size=(7.5, 1.2 + 0.2 * len(families)))
    rows, left = np.arange(len(families)), np.zeros(len(families))
    for structure, colour in _STRUCTURES.items():
        if families[structure].any():
            axes.barh(rows, families[structure], left=left, color=colour, label=structure.replace("_", " "))
            left += families[structure].to_numpy()
    axes.set_yticks(rows, [shorten(name) for name in families["family"]])
    link_ticks(axes, "y", "family", families["family"])
    axes.set(xlabel="Loci", ylim=(len(families) - 0.4, -0.6))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    figure.legend(loc="outside upper right", ncols=4)
    return figure


def locus_lengths(loci: pd.DataFrame) -> Figure:
    figure, axes = new_figure(size=(7.5, 2.8))
    edges = np.geomspace(0.9 * loci["bases"].min(), 1.1 * loci["bases"].max(), 50)
    for structure, colour in _STRUCTURES.items():
        bases = loci["bases"][loci["structure"] == structure]
        if len(bases):
            axes.stairs(np.histogram(bases, edges)[0], edges, color=colour, lw=1.5, label=structure.replace("_", " "))
    axes.set(xscale="log", xlabel="Bases in the locus, without nested insertions", ylabel="Loci")
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.yaxis.set_major_locator(MaxNLocator(integer=True))
    figure.legend(loc="outside upper right", ncols=4)
    return figure


def locus_maps(loci: pd.DataFrame, exons: pd.DataFrame) -> Figure:
    """Each locus from its 5' end. `exons["locus"]` refers to the index of `loci`."""
    figure, axes = new_figure(size=(7.5, 1.3 + 0.24 * len(loci)))
    shown = set()
    for row, (number, locus) in enumerate(loci.iterrows()):
        own = exons[exons["locus"] == number]
        offset = locus["end"] - own["end"] if locus["strand"] == "-" else own["start"] - locus["start"]
        kinds = [_kind(region) for region in own["region"]]
        shown.update(kinds)
        axes.plot(
            [0, (locus["end"] - locus["start"]) / 1000], [row, row], color=INK, lw=0.6, zorder=0, solid_capstyle="butt"
        )
        widths, colours = (own["end"] - own["start"]) / 1000, [_REGIONS[kind] for kind in kinds]
        axes.barh(row, widths, left=offset / 1000, height=0.62, color=colours)
    axes.set_yticks(range(len(loci)), [shorten(name, 48) for name in loci["locus"]])
    link_ticks(axes, "y", "locus", loci["locus"])
    axes.set(xlabel="Kilobases from the 5′ end", ylim=(len(loci) - 0.4, -0.6), xlim=(0, None))
    handles = [Patch(color=colour, label=kind) for kind, colour in _REGIONS.items() if kind in shown]
    figure.legend(handles=handles, loc="outside upper right", ncols=len(handles), columnspacing=1, handlelength=1.2)
    return figure


def _kind(region: str) -> str:
    name = region.lstrip("35").removeprefix("LTR_")
    return name if name in _REGIONS else "other ORF"
