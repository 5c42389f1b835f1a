"""Figures of a comparison of mixed tissue."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from wherefrom.plots.labels import name_rows, shorten, with_legend
from wherefrom.plots.links import link_area
from wherefrom.plots.marks import gene_dots
from wherefrom.plots.style import BLUE, GREEN, GUIDE, INK, RED, looks, new_figure, new_panels

_CAUSE_COLOURS = {"composition": BLUE, "unclear": INK, "regulation": RED, "both": GREEN}


def shares_by_group(shares: pd.DataFrame, labels: pd.Series, called: pd.Series, unit: str) -> Figure:
    """`labels` gives each sample's group, with the reference first."""
    groups, rows = looks(labels), np.arange(shares.shape[1])
    figure, axes = new_figure(size=(7.5, 1.1 + 0.22 * len(groups) * len(rows)))
    for place, (group, look) in enumerate(groups.items()):
        percent, heights = 100 * shares[labels == group].to_numpy(), rows + 0.7 * ((place + 0.5) / len(groups) - 0.5)
        axes.scatter(percent, np.broadcast_to(heights, percent.shape), 16, alpha=0.6, label=group, **look)
        axes.plot(percent.mean(axis=0), heights, "|", color=INK, markersize=12)
    name_rows(axes, shares.columns, "population", [shorten(name) + " *" * bool(called[name]) for name in shares])
    axes.set(xlabel=f"Share of {unit} (%)", xlim=(0, None))
    return with_legend(figure)


def cause_map(genes: pd.DataFrame) -> Figure:
    figure, axes = new_figure(size=(7.5, 4.4))
    genes = genes[genes["composition_log2_fold"].notna()]
    gene_dots(axes, genes["composition_log2_fold"], genes["observed"], genes["cause"], _CAUSE_COLOURS)
    axes.axline((0, 0), slope=1, **GUIDE)
    axes.set(xlabel="log2 fold change that the shares alone would make", ylabel="log2 fold change in the tissue")
    return with_legend(figure, markerscale=1.5)


def genes_against_shares(
    values: pd.DataFrame, shares: pd.DataFrame, labels: pd.Series, pairs: Sequence[tuple[str, str]]
) -> Figure:
    """A panel for each gene and population, on the linear scale, where RNA adds up. `values` are log2."""
    figure, panels = new_panels(len(pairs), 3, 2.2, y_label="Expression over the gene's mean")
    for axes, (gene, population) in zip(panels, pairs, strict=True):
        level = 2 ** values.loc[gene].dropna()
        for group, look in looks(labels).items():
            samples = labels.index[labels == group].intersection(level.index)
            x, y = 100 * shares.loc[samples, population].to_numpy(), (level[samples] / level.mean()).to_numpy()
            axes.scatter(x, y, 14, label=group, **look)
            if len(np.unique(x)) > 2:
                axes.plot(*np.polynomial.Polynomial.fit(x, y, 1).linspace(2), color=look["color"], linewidth=1)
        axes.set(title=shorten(gene), xlabel=f"{shorten(population, 20)}, %", ylim=(0, None))
        link_area(axes, "gene", gene)
    return with_legend(figure)
