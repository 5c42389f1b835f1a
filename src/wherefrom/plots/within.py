"""Figures of a comparison of mixed tissue."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from wherefrom.plots.compare import dots, group_styles
from wherefrom.plots.labels import name_rows, shorten, with_legend
from wherefrom.plots.links import link_area, link_points
from wherefrom.plots.style import BLUE, GREEN, GREY, INK, RED, new_figure, new_panels

_CAUSE_COLOURS = {"composition": BLUE, "unclear": INK, "regulation": RED, "both": GREEN}
_PANELS_PER_ROW = 3


def shares_by_group(shares: pd.DataFrame, labels: pd.Series, tests: pd.DataFrame) -> Figure:
    """`labels` gives each sample's group, with the reference first."""
    styles, rows = group_styles(labels), np.arange(shares.shape[1])
    figure, axes = new_figure(size=(7.5, 1.1 + 0.22 * len(styles) * len(rows)))
    for place, (group, style) in enumerate(styles.items()):
        percent, heights = 100 * shares[labels == group].to_numpy(), rows + 0.7 * ((place + 0.5) / len(styles) - 0.5)
        axes.scatter(percent, np.broadcast_to(heights, percent.shape), 16, alpha=0.6, **style)
        axes.plot(percent.mean(axis=0), heights, "|", color=INK, markersize=12)
    marked = [shorten(name) + " *" * bool(tests["called"][name]) for name in shares]
    name_rows(axes, shares.columns, "population", marked)
    axes.set(xlabel="% of the cells", xlim=(0, None))
    return with_legend(figure)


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
    return with_legend(figure, markerscale=1.5)


def genes_against_shares(
    values: pd.DataFrame, shares: pd.DataFrame, labels: pd.Series, pairs: Sequence[tuple[str, str]]
) -> Figure:
    """A panel for each gene and population, on the linear scale, where RNA adds up. `values` are log2."""
    figure, panels = new_panels(len(pairs), _PANELS_PER_ROW, 2.2, y_label="Expression over the gene's mean")
    for axes, (gene, population) in zip(panels, pairs, strict=True):
        level = 2 ** values.loc[gene].dropna()
        for group, style in group_styles(labels).items():
            samples = labels.index[labels == group].intersection(level.index)
            x, y = 100 * shares.loc[samples, population].to_numpy(), (level[samples] / level.mean()).to_numpy()
            axes.scatter(x, y, 14, **style)
            if len(np.unique(x)) > 2:
                axes.plot(*np.polynomial.Polynomial.fit(x, y, 1).linspace(2), color=style["color"], linewidth=1)
        axes.set(title=shorten(gene), xlabel=f"{shorten(population, 20)}, %", ylim=(0, None))
        link_area(axes, "gene", gene)
    return with_legend(figure)
