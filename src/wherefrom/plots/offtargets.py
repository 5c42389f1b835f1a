"""Figures of `offtargets`."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from wherefrom.plots.style import BLUE, new_figure


def site_counts(sites: pd.Series) -> Figure:
    figure, axes = new_figure(size=(7.5, 2.6))
    labels = ["0", "1", "2", "3", "4–10", "11–100", "over 100"]
    counts = np.bincount(np.searchsorted([0, 1, 2, 3, 10, 100], sites.dropna().to_numpy(int)), minlength=len(labels))
    axes.bar_label(axes.bar(labels, counts, color=BLUE), [f"{count:,}" for count in counts])
    axes.set(xlabel="Sites within two edits, the intended one included", ylabel="Probes")
    axes.locator_params("y", integer=True)
    return figure
