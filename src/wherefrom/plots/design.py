"""Figures of `design`."""

import numpy as np
import pandas as pd
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.figure import Figure
from numpy.typing import NDArray

from wherefrom.plots.labels import name_rows, shorten, with_legend
from wherefrom.plots.marks import histogram, log_edges, stacked_rows
from wherefrom.plots.style import BLUE, GREY, GUIDE, INK, ORANGE, SKY, new_figure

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
MARGINS = {"clear": BLUE, "partial": SKY, "narrow": ORANGE}


def family_coverage(families: pd.DataFrame) -> Figure:
    figure, axes = new_figure(size=(7.5, 1.2 + 0.24 * len(families)))
    loci = families[list(MARGINS)].copy()
    loci["no probeset"] = families["loci"] - loci.sum(axis=1)
    stacked_rows(axes, loci.div(families["loci"], axis=0), MARGINS | {"no probeset": "#E4E4E4"})
    name_rows(
        axes, families["family"], "family", [f"{shorten(row.family)} ({row.loci:,})" for row in families.itertuples()]
    )
    axes.set(xlim=(0, 1), xlabel="Share of loci")
    axes.xaxis.set_major_formatter("{x:.0%}")
    return with_legend(figure, above=True, title="Margin")


def locus_map(locus: str, regions: pd.DataFrame, maps: NDArray[np.int8], probes: pd.DataFrame) -> Figure:
    regions, probes = (table[table["locus"] == locus] for table in (regions, probes))
    figure, axes = new_figure(size=(8.5, 2.7))
    levels = {name: -level for level, name in enumerate(regions["orientation"].unique())}
    palette, by_state = ListedColormap([colour for _, colour in STATES]), Normalize(-0.5, len(STATES) - 0.5)
    for region, states in zip(regions.itertuples(), maps[regions.index], strict=True):
        level, edges = levels[region.orientation], np.linspace(region.start, region.end, len(states) + 1)
        cells = np.ma.masked_greater_equal(states[None], len(STATES))
        axes.pcolormesh(edges, [level - 0.3, level], cells, cmap=palette, norm=by_state, edgecolors="face", lw=0.2)
        axes.vlines([region.start, region.end], level - 0.36, level + 0.06, color=INK, linewidth=0.6)
        if level == 0:
            axes.text((region.start + region.end) / 2, 0.36, region.region, ha="center", va="bottom", size=8)
    for probe in probes.itertuples():
        colour = BLUE if probe.category == "specific" else ORANGE
        axes.plot((probe.start + probe.end) / 2, levels[probe.orientation] + 0.16, "v", color=colour, mec="w", mew=0.4)
    axes.set_yticks([level - 0.15 for level in levels.values()], list(levels))
    axes.set(ylim=(0.5 - len(levels), 0.65), xlabel=f"{regions['chrom'].iloc[0]} (bases)", title=shorten(locus, 80))
    axes.use_sticky_edges = False
    axes.margins(x=0.01)
    axes.locator_params("x", nbins=6, integer=True)
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.spines["left"].set_visible(False)
    return with_legend(figure, dict(STATES), above=True)


def probe_quality(probes: pd.DataFrame, threshold: float, max_ratio: float) -> Figure:
    """Histograms of the probes' own affinities, and of their worst off-targets."""
    figure, (left, right) = new_figure(1, 2, size=(8, 2.9))
    affinity, ratios = (probes[name].dropna().astype(float) for name in ("affinity", "worst_ratio"))
    histogram(left, affinity, log_edges(affinity, threshold))
    left.set(xscale="log", xlabel="Affinity for the probe's own site", ylabel="Probes")
    histogram(right, ratios.clip(upper=1), np.linspace(0, 1, 41))
    right.set(xlabel="Worst off-target's affinity over the probe's own", ylabel="Probes", xlim=(0, 1.02))
    right.set_title(f"{len(ratios):,} of {len(affinity):,} probes have an off-target")
    for axes, value, label in ((left, threshold, "threshold"), (right, max_ratio, "largest ratio")):
        axes.axvline(value, label=label, **GUIDE)
        axes.legend()
    return figure
