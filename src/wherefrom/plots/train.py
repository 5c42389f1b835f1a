"""Figures of `train`."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from wherefrom.plots.affinity import affinity_axis
from wherefrom.plots.labels import with_legend
from wherefrom.plots.style import GREY, GUIDE, INK, new_figure, new_panels
from wherefrom.probes.training.threshold import UNDER_BACKGROUND
from wherefrom.probes.training.validation import LABELS, Validation

_MOST_POINTS = 15_000


def predictions_figure(validations: Mapping[str, Validation]) -> Figure:
    figure, panels = new_panels(len(validations), 5, 2.4, "Predicted intensity", "Observed intensity", sharey=True)
    for axes, (name, outcome) in zip(panels, validations.items(), strict=True):
        step = 1 + len(outcome.observed) // _MOST_POINTS
        size = 1.5 if len(outcome.observed) > 2000 else 4
        low, high = np.quantile(outcome.observed[outcome.observed > 0], [0.001, 1]) * [0.5, 1.5]
        axes.plot(outcome.predicted[::step], outcome.observed[::step], ".", ms=size, alpha=size / 7, rasterized=True)
        axes.plot([low, high], [low, high], **GUIDE)
        axes.set(xscale="log", yscale="log", xlim=(low, high), ylim=(low, high), title=LABELS[name])
        axes.text(0.04, 0.96, f"R² {outcome.r2:.2f}\nof logs {outcome.r2_log:.2f}", transform=axes.transAxes, va="top")
    return figure


def effects_figure(effects: pd.DataFrame) -> Figure:
    edits = list(effects["edit"].unique())
    kept = effects.pivot(index="edit", columns="position", values="kept").loc[edits]
    figure, axes = new_figure(size=(8, 3.8))
    edges = (0.5, kept.shape[1] + 0.5, len(edits) - 0.5, -0.5)
    image = axes.imshow(kept, vmin=0, vmax=1, extent=edges)
    measured = effects[effects["basis"] == "measured"]
    axes.plot(measured["position"], measured["edit"].map(edits.index), "o", ms=3.5, mfc="white", mec=INK, mew=0.5)
    axes.set_yticks(range(len(edits)), edits)
    axes.set(xticks=range(1, kept.shape[1] + 1, 2), xlabel="Position in a 25-mer, from the 5′ end")
    figure.colorbar(image, label="Share of affinity kept")
    return figure


def lasso_figure(lasso: pd.DataFrame) -> Figure:
    figure, axes = new_figure(size=(5.5, 2.8))
    axes.plot(lasso["selected"], lasso["error"], "o-", ms=3)
    axes.axvline(lasso["selected"][lasso["error"].idxmin()], label="chosen", **GUIDE)
    axes.set(xlabel="Effects selected", ylabel="Relative error")
    return with_legend(figure, above=True)


def threshold_figure(curve: pd.DataFrame, threshold: float) -> Figure:
    figure, axes = new_figure(size=(5.5, 2.8))
    axes.plot(curve["affinity"], curve["under_background"])
    axes.axhline(UNDER_BACKGROUND, color=GREY, lw=0.8)
    affinity_axis(axes, threshold, "Weaker probes under background")
    axes.set_ylim(0, 1.02)
    return with_legend(figure, above=True)
