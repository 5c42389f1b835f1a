"""Figures of `train`."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from wherefrom.plots.affinity import affinity_axis
from wherefrom.plots.style import BLUE, GREY, INK, SEQUENTIAL, new_figure
from wherefrom.probes.training.threshold import UNDER_BACKGROUND
from wherefrom.probes.training.validation import LABELS, Validation

_MOST_POINTS = 15_000


def predictions_figure(validations: Mapping[str, Validation]) -> Figure:
    figure, panels = new_figure(1, len(validations), size=(9, 2.8), sharex=True, sharey=True)
    for axes, (name, outcome) in zip(panels, validations.items(), strict=True):
        step = 1 + len(outcome.observed) // _MOST_POINTS
        size = 1.5 if len(outcome.observed) > 2000 else 4
        low, high = np.quantile(outcome.observed[outcome.observed > 0], [0.001, 1]) * [0.5, 1.5]
        axes.plot(outcome.predicted[::step], outcome.observed[::step], ".", ms=size, alpha=size / 7, rasterized=True)
        axes.plot([low, high], [low, high], color=INK, lw=0.7)
        axes.set(xscale="log", yscale="log", xlim=(low, high), ylim=(low, high), xlabel="Predicted intensity")
        axes.set_title(LABELS[name])
        axes.text(0.04, 0.96, f"R² {outcome.r2:.2f}\nof logs {outcome.r2_log:.2f}", transform=axes.transAxes, va="top")
    panels[0].set_ylabel("Observed intensity")
    return figure


def effects_figure(effects: pd.DataFrame) -> Figure:
    edits = list(effects["edit"].unique())
    kept = effects.pivot(index="edit", columns="position", values="kept").loc[edits]
    figure, axes = new_figure(size=(8, 3.8))
    edges = (0.5, kept.shape[1] + 0.5, len(edits) - 0.5, -0.5)
    image = axes.imshow(kept, cmap=SEQUENTIAL, vmin=0, vmax=1, aspect="auto", extent=edges)
    measured = effects[effects["basis"] == "measured"]
    axes.plot(measured["position"], measured["edit"].map(edits.index), "o", ms=3.5, mfc="white", mec=INK, mew=0.5)
    axes.set_yticks(range(len(edits)), edits)
    axes.set(xticks=range(1, kept.shape[1] + 1, 2), xlabel="Position in a 25-mer, from the 5′ end")
    figure.colorbar(image, label="Share of affinity kept")
    return figure


def lasso_figure(lasso: pd.DataFrame) -> Figure:
    figure, axes = new_figure(size=(5.5, 2.8))
    best = lasso.loc[lasso["error"].idxmin()]
    axes.plot(lasso["selected"], lasso["error"], "o-", ms=3, color=BLUE)
    axes.axvline(best["selected"], color=INK, ls="--", lw=1, label="chosen")
    axes.set(xlabel="Effects selected", ylabel="Relative error")
    axes.legend()
    return figure


def threshold_figure(curve: pd.DataFrame, threshold: float) -> Figure:
    figure, axes = new_figure(size=(5.5, 2.8))
    axes.plot(curve["affinity"], curve["under_background"], color=BLUE)
    axes.axhline(UNDER_BACKGROUND, color=GREY, lw=0.8)
    affinity_axis(axes, threshold)
    axes.set(ylabel="Weaker probes under background", ylim=(0, 1.02))
    return figure
