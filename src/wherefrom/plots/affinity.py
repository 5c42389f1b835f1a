"""Figures of `affinity`."""

from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from wherefrom.plots.labels import with_legend
from wherefrom.plots.marks import histogram, log_edges
from wherefrom.plots.style import GUIDE, new_figure, palette


def affinity_figure(affinity: pd.Series, edits: pd.Categorical, threshold: float) -> Figure:
    """The few affinities under a thousandth of the threshold share the first bar."""
    figure, axes = new_figure(size=(7, 3))
    affinity = affinity.clip(lower=threshold / 1000)
    histogram(axes, affinity, log_edges(affinity, threshold), edits, palette(edits.categories))
    affinity_axis(axes, threshold, "Pairs, stacked")
    return with_legend(figure, above=True)


def affinity_axis(axes: Any, threshold: float, y_label: str) -> None:
    axes.axvline(threshold, label="threshold", **GUIDE)
    axes.set(xscale="log", xlabel="Affinity", ylabel=y_label)
