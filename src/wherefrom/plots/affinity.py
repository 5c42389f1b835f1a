"""Figures of `affinity`."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from wherefrom.plots.style import INK, PALETTE, new_figure


def affinity_figure(groups: Mapping[str, pd.Series], threshold: float) -> Figure:
    """A stacked histogram. The few affinities under a thousandth of the threshold share its first bar."""
    figure, axes = new_figure(size=(7, 3))
    low = np.clip(min(values.min() for values in groups.values()), threshold / 1000, threshold)
    bins = np.geomspace(low / 1.2, 1.2 * max(threshold, *(values.max() for values in groups.values())), 50)
    below = np.zeros(len(bins) - 1)
    for (label, values), colour in zip(groups.items(), PALETTE, strict=False):
        above = below + np.histogram(values.clip(lower=low), bins)[0]
        axes.stairs(above, bins, baseline=below, fill=True, color=colour, label=label)
        below = above
    affinity_axis(axes, threshold)
    axes.yaxis.get_major_locator().set_params(integer=True)
    axes.set(ylabel="Pairs, stacked", ylim=(0, 1.05 * below.max()))
    return figure


def affinity_axis(axes: Any, threshold: float) -> None:
    axes.axvline(threshold, color=INK, ls="--", lw=1, label="threshold")
    axes.set(xscale="log", xlabel="Affinity")
    axes.legend()
