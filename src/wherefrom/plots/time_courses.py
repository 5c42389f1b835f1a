"""What the figures of `cycle` and `cluster` share: conditions side by side, and the heat map of genes by time."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from wherefrom.core.types import Floats
from wherefrom.cycles.design import TimeDesign
from wherefrom.plots.labels import divide, shorten
from wherefrom.plots.marks import heat
from wherefrom.plots.style import new_figure

# More genes than this are thinned evenly; as few as that are named.
MOST_ROWS, NAMED_ROWS = 2000, 60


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
    heat(axes, image, label, extent=(-0.5, axis.x[-1] + 0.5, len(courses) - 0.5, -0.5), interpolation="none")
    for part in axis.parts[1:]:
        axes.axvspan(axis.x[part][0] - 1.5, axis.x[part][0] - 0.5, color="white", linewidth=0)
    axis.label_times(axes, 45)
    axis.label_conditions(axes, 1.01)
    axes.set(xlabel="Time", ylabel=f"{len(courses):,} genes", yticks=[])
    if blocks is not None:
        middles = divide(axes.axhline, blocks)
        roomy = middles[blocks.value_counts() > len(courses) / 80]
        axes.set_yticks(roomy, roomy.index)
        axes.set_ylabel(f"Cluster ({len(courses):,} genes)")
    if named:
        axes.secondary_yaxis("right").set_ticks(range(len(genes)), [shorten(gene, 20) for gene in genes], fontsize=7)
    return figure
