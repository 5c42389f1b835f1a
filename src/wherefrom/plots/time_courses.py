"""What the figures of `cycle` and `cluster` share: conditions side by side, and the heat map of genes by time."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from wherefrom.core.samples import natural_order
from wherefrom.core.types import Floats
from wherefrom.cycles.design import TimeDesign
from wherefrom.plots.labels import shorten
from wherefrom.plots.style import DIVERGING, GREY, INK, colours, new_figure

# More genes than this are thinned evenly; as few as that are named.
MOST_ROWS, NAMED_ROWS = 2000, 60


def condition_colours(conditions: Sequence[str]) -> list[str]:
    """As in the report's charts, which hand them out in the order of the names."""
    by_name = dict(zip(natural_order(conditions), colours(len(conditions)), strict=True))
    return [by_name[name] for name in conditions]


class TimeAxis:
    """A place for each group, with a gap between conditions."""

    def __init__(self, design: TimeDesign) -> None:
        self.groups = design.groups
        self.x = np.arange(len(self.groups.time)) + self.groups.condition
        self.parts = [self.groups.condition == number for number in np.unique(self.groups.condition)]
        self.names = np.array([shorten(label, 14) for label in self.groups.time_labels])
        self.label_inches = 0.055 * max(map(len, self.names))

    def label_times(self, axes: Any, most: int) -> None:
        shown = np.concatenate([np.flatnonzero(part)[:: -(-len(self.x) // most)] for part in self.parts])
        axes.set_xticks(self.x[shown], self.names[shown], rotation=90, fontsize=7)

    def label_conditions(self, axes: Any, height: float) -> None:
        for part, name in zip(self.parts, self.groups.conditions, strict=True):
            if len(self.parts) > 1:
                text = shorten(name, max(6, 60 // len(self.parts)))
                axes.text(self.x[part].mean(), height, text, ha="center", size=8, transform=axes.get_xaxis_transform())


def heat_map(courses: Floats, genes: pd.Index, design: TimeDesign, label: str, blocks: pd.Series | None) -> Figure:
    """Genes × groups, in the given order. `blocks` labels the rows, each label's together."""
    axis, shown = TimeAxis(design), slice(None, None, len(courses) // MOST_ROWS + 1)
    image = np.full((len(courses[shown]), axis.x[-1] + 1), np.nan)
    image[:, axis.x] = courses[shown]
    named = len(courses) <= NAMED_ROWS
    size = float(np.clip(2.5 + 0.25 * len(image.T), 5, 9)), 1.6 + 0.11 * len(image) if named else 6.5
    figure, axes = new_figure(size=size)
    reach = float(np.nanquantile(np.abs(image), 0.98)) or 1.0
    extent = -0.5, axis.x[-1] + 0.5, len(courses) - 0.5, -0.5
    drawn = axes.imshow(image, DIVERGING, aspect="auto", vmin=-reach, vmax=reach, extent=extent, interpolation="none")
    axes.set_facecolor(GREY)  # a missing value must not pass for an average one
    for part in axis.parts[1:]:
        axes.axvspan(axis.x[part][0] - 1.5, axis.x[part][0] - 0.5, color="white", linewidth=0)
    figure.colorbar(drawn, label=label, shrink=0.5, aspect=15, extend="both")
    axis.label_times(axes, 45)
    axis.label_conditions(axes, 1.01)
    axes.set(xlabel="Time", ylabel=f"{len(courses):,} genes", yticks=[])
    if blocks is not None:
        sizes = blocks.groupby(blocks, sort=False).size()
        ends = sizes.cumsum().to_numpy() - 0.5
        axes.hlines(ends[:-1], *extent[:2], color=INK, linewidth=0.6)
        roomy = sizes.to_numpy() > len(courses) / 80
        axes.set_yticks((ends - sizes.to_numpy() / 2)[roomy], sizes.index[roomy])
        axes.set_ylabel(f"Cluster ({len(courses):,} genes)")
    if named:
        axes.secondary_yaxis("right").set_ticks(range(len(genes)), [shorten(gene, 20) for gene in genes], fontsize=7)
    return figure
