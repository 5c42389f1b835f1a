"""Figures of `design`."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import LogLocator, MaxNLocator, PercentFormatter, StrMethodFormatter
from numpy.typing import NDArray

from wherefrom.plots.links import link_ticks
from wherefrom.plots.style import BLUE, GREY, INK, ORANGE, SKY, new_figure, shorten

# By `State`, with the two undecided states as one and nothing drawn where there is no candidate.
STATES = (
    ("specific", BLUE),
    ("cross-hybridizing", ORANGE),
    ("not needed", "#DCE9F2"),
    ("not needed", "#DCE9F2"),
    ("rejected", "#E8C4D8"),
    ("too weak", GREY),
    ("unknown bases", INK),
)
MARGIN_COLOURS = {"clear": BLUE, "partial": SKY, "narrow": ORANGE}


def family_coverage(families: pd.DataFrame) -> Figure:
    figure, axes = new_figure(size=(7.5, 1.2 + 0.24 * len(families)))
    rows, left = np.arange(len(families)), np.zeros(len(families))
    for margin, colour in MARGIN_COLOURS.items():
        share = (families[margin] / families["loci"]).to_numpy()
        axes.barh(rows, share, left=left, color=colour, label=f"{margin} margin")
        left = left + share
    axes.barh(rows, 1 - left, left=left, color="#E4E4E4", label="no probeset")
    labels = [f"{shorten(name)} ({count:,})" for name, count in zip(families["family"], families["loci"], strict=True)]
    axes.set_yticks(rows, labels)
    link_ticks(axes, "y", "family", families["family"])
    axes.set(xlim=(0, 1), ylim=(len(rows) - 0.5, -0.5), xlabel="Share of loci")
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    figure.legend(loc="outside upper right", ncols=4)
    return figure


def locus_map(regions: pd.DataFrame, maps: NDArray[np.int8], probes: pd.DataFrame) -> Figure:
    """`regions`, `maps` and `probes` are those of one locus."""
    figure, axes = new_figure(size=(8.5, 2.7))
    levels = {name: -level for level, name in enumerate(regions["orientation"].unique())}
    palette = ListedColormap([colour for _, colour in STATES])
    by_state = Normalize(-0.5, len(STATES) - 0.5)
    for region, states in zip(regions.itertuples(), maps, strict=True):
        level, edges = levels[region.orientation], np.linspace(region.start, region.end, len(states) + 1)
        cells = np.ma.masked_greater_equal(states[None], len(STATES))
        axes.pcolormesh(edges, [level - 0.3, level], cells, cmap=palette, norm=by_state, edgecolors="face", lw=0.2)
        axes.vlines([region.start, region.end], level - 0.36, level + 0.06, color=INK, linewidth=0.6)
        if level == 0:
            axes.text((region.start + region.end) / 2, 0.36, region.region, ha="center", va="bottom", size=8)
    for probe in probes.itertuples():
        colour = BLUE if probe.category == "specific" else ORANGE
        axes.plot((probe.start + probe.end) / 2, levels[probe.orientation] + 0.16, "v", color=colour, mec="w", mew=0.4)
    first = regions.iloc[0]
    axes.set_yticks([level - 0.15 for level in levels.values()], list(levels))
    axes.set(ylim=(0.5 - len(levels), 0.65), xlabel=f"{first['chrom']} (bases)", title=shorten(first["locus"], 80))
    axes.use_sticky_edges = False
    axes.margins(x=0.01)
    axes.xaxis.set(major_locator=MaxNLocator(6, integer=True), major_formatter=StrMethodFormatter("{x:,.0f}"))
    axes.spines["left"].set_visible(False)
    handles = [Patch(color=colour, label=label) for label, colour in dict(STATES).items()]
    figure.legend(handles=handles, loc="outside lower center", ncols=len(handles))
    return figure


def probe_quality(probes: pd.DataFrame, summary: Mapping[str, Any]) -> Figure:
    """Histograms of the probes' own affinities, and of their worst off-targets."""
    figure, (left, right) = new_figure(1, 2, size=(8, 2.9))
    affinity, threshold = probes["affinity"].dropna().to_numpy(float), summary["threshold"]
    low, high = min(affinity.min(), threshold or np.inf), max(affinity.max(), threshold)
    left.hist(affinity, np.geomspace(low / 1.1, high * 1.1, 41), color=BLUE)
    left.set(xscale="log", xlabel="Affinity for the probe's own site", ylabel="Probes")
    left.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 300 * low else (1,)))
    ratios = probes["worst_ratio"].dropna().to_numpy(float)
    right.hist(np.minimum(ratios, 1), np.linspace(0, 1, 41), color=ORANGE)
    right.set(xlabel="Worst off-target's affinity over the probe's own", ylabel="Probes", xlim=(0, 1.02))
    right.set_title(f"{len(ratios):,} of {len(affinity):,} probes have an off-target")
    marks = {"threshold": threshold, "largest ratio": summary["max_ratio"]}
    for axes, (label, value) in zip((left, right), marks.items(), strict=True):
        axes.axvline(value, color=INK, linestyle="--", linewidth=0.8, label=label)
        axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
        axes.legend()
    return figure
