"""Figures of a comparison of mixed tissue."""

import itertools
from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from wherefrom.plots.compare import dots
from wherefrom.plots.labels import shorten
from wherefrom.plots.links import link_area, link_points
from wherefrom.plots.style import BLUE, GREEN, GREY, INK, MARKERS, RED, colours, new_figure, new_panels

_CAUSE_COLOURS = {"composition": BLUE, "unclear": INK, "regulation": RED, "both": GREEN}
_PANELS_PER_ROW = 3


def shares_by_group(shares: pd.DataFrame, labels: pd.Series, tests: pd.DataFrame) -> Figure:
    """`labels` gives each sample's group, with the reference first."""
    groups, rows = list(labels.unique()), np.arange(shares.shape[1])
    figure, axes = new_figure(size=(7.5, 1.1 + 0.22 * len(groups) * len(rows)))
    for place, (group, colour, marker) in enumerate(zip(groups, colours(len(groups)), itertools.cycle(MARKERS))):
        percent = 100 * shares.loc[labels.index[labels == group]].to_numpy()
        heights = rows + 0.7 * ((place + 0.5) / len(groups) - 0.5)
        axes.scatter(
            percent, np.broadcast_to(heights, percent.shape), 16, colour, marker=marker, alpha=0.6, label=shorten(group)
        )
        axes.plot(percent.mean(axis=0), heights, "|", color=INK, markersize=12)
    axes.set_yticks(rows, [shorten(name) + " *" * bool(tests["called"][name]) for name in shares])
    axes.set(xlabel="% of the cells", xlim=(0, None), ylim=(len(rows) - 0.5, -0.5))
    figure.legend(loc="outside right upper")
    return figure


def cause_map(genes: pd.DataFrame) -> Figure:
    figure, axes = new_figure(size=(7.5, 4.4))
    genes = genes[genes["composition_log2_fold"].notna()]
    x, y, cause = genes["composition_log2_fold"], genes["observed"], genes["cause"]
    dots(axes, x[cause == ""], y[cause == ""], GREY, alpha=0.5)
    for name, colour in _CAUSE_COLOURS.items():
        if (chosen := cause == name).any():
            dots(axes, x[chosen], y[chosen], colour, 3.5, label=f"{name} ({chosen.sum():,})")
    axes.axline((0, 0), slope=1, color=INK, linewidth=0.6, linestyle=":")
    link_points(axes, genes.index, x, y)
    axes.set(xlabel="log2 fold change that the shares alone would make", ylabel="log2 fold change in the tissue")
    if (cause != "").any():
        figure.legend(loc="outside right upper", markerscale=1.5)
    return figure


def genes_against_shares(
    values: pd.DataFrame, shares: pd.DataFrame, labels: pd.Series, pairs: Sequence[tuple[str, str]]
) -> Figure:
    """A panel for each gene and population, on the linear scale, where RNA adds up. `values` are log2."""
    figure, panels = new_panels(len(pairs), _PANELS_PER_ROW, 2.2)
    groups = list(labels.unique())
    for axes, (gene, population) in zip(panels, pairs, strict=True):
        level = 2 ** values.loc[gene].dropna()
        for group, colour, marker in zip(groups, colours(len(groups)), itertools.cycle(MARKERS)):
            samples = labels.index[labels == group].intersection(level.index)
            x, y = 100 * shares.loc[samples, population].to_numpy(), (level[samples] / level.mean()).to_numpy()
            axes.scatter(x, y, 14, colour, marker=marker, label=shorten(group))
            if len(np.unique(x)) > 2:
                axes.plot(*np.polynomial.Polynomial.fit(x, y, 1).linspace(2), color=colour, linewidth=1)
        axes.set(title=shorten(gene), xlabel=f"{shorten(population, 20)}, %", ylim=(0, None))
        link_area(axes, "gene", gene)
    figure.supylabel("Expression over the gene's mean", fontsize="medium")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right upper")
    return figure
