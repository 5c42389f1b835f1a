"""Figures of a platform evaluation."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from wherefrom.differential.titration.agreement import paired
from wherefrom.differential.titration.performance import CV_LIMIT, FEWEST_PROBESETS, RESPONSE_LEVEL
from wherefrom.plots.labels import shorten, with_legend
from wherefrom.plots.marks import dots
from wherefrom.plots.style import BLUE, GREY, GUIDE, MARKERS, ORANGE, new_figure, new_panels, palette

MOST_PAIRS = 6
_LISTS = (GREY, "in neither list"), (ORANGE, "in one, or opposed"), (BLUE, "in both")


def evaluation_panels(tables: list[pd.DataFrame], label: str, mixtures: list[float], key: str | None = None) -> Figure:
    """With a colour for each value of the tables' column `label`. `key` is the legend's title."""
    performance, repeatability, response = tables
    figure, (left, middle, right) = new_figure(1, 3, size=(9, 3.5), width_ratios=[1, 1.25, 0.9])
    names = list(performance[label])
    for index, (name, colour) in enumerate(palette(names).items()):
        style = {"color": colour, "marker": MARKERS[index % len(MARKERS)], "markersize": 3, "linewidth": 1.2}
        cv = repeatability[(repeatability[label] == name) & (repeatability["measurements"] >= FEWEST_PROBESETS)]
        left.plot(cv["intensity_from"] + 0.5, 100 * cv["median_cv"], **style)
        curve = _pooled(response[response[label] == name])
        middle.plot(curve["log2_fold"], 100 * curve["monotone"], label=name, **style)
        places, row = np.arange(2) + 0.7 * (index + 0.5) / len(names) - 0.35, performance.iloc[index]
        right.vlines(places, row[["beta_C_lower", "beta_D_lower"]], row[["beta_C_upper", "beta_D_upper"]], color=colour)
        right.plot(places, row[["beta_C", "beta_D"]], **style | {"markersize": 5, "linestyle": ""})
    if left.get_ylim()[1] > 100 * CV_LIMIT:
        left.axhline(100 * CV_LIMIT, **GUIDE)
    left.set(xlabel="log2 intensity", ylabel="Median CV (%)", title="Repeatability", ylim=(0, None))
    middle.axhline(100 * RESPONSE_LEVEL, **GUIDE)
    middle.set(xlabel="log2(B/A)", ylabel="Probesets in order (%)", title="Titration response", ylim=(0, 102))
    right.hlines(mixtures, [-0.45, 0.55], [0.45, 1.45], **GUIDE)
    right.set(xticks=[0, 1], xticklabels=["C", "D"], ylabel="Estimated share of B", title="Mixtures")
    right.set_ylim(min(0, right.get_ylim()[0]), max(1, right.get_ylim()[1]))
    return with_legend(figure, above=True, title=key) if len(names) > 1 else figure


def _pooled(curve: pd.DataFrame) -> pd.DataFrame:
    """Join sparse classes with their neighbours on the same side of zero, so that no point is mere noise."""
    points = []
    for side in (curve[curve["log2_fold"] < 0].iloc[::-1], curve[curve["log2_fold"] >= 0]):
        count, sums = 0, np.zeros(2)
        for size, *values in side[["probesets", "log2_fold", "monotone"]].to_numpy():
            count, sums = count + size, sums + size * np.array(values)
            if count >= FEWEST_PROBESETS:
                points.append(sums / count)
                count, sums = 0, np.zeros(2)
    return pd.DataFrame(points, columns=["log2_fold", "monotone"], dtype=float).sort_values("log2_fold")


def agreement_panels(agreement: pd.DataFrame, folds: Mapping[str, pd.DataFrame]) -> Figure:
    shown = agreement.head(MOST_PAIRS)
    figure, panels = new_panels(len(shown), 3, 3.2)
    for axes, pair in zip(panels, shown.to_dict("records"), strict=True):
        genes = paired(folds[pair["first"]], folds[pair["second"]])
        lists = genes["differential_first"].astype(int) + genes["differential_second"]
        lists[(lists == 2) & (genes["log2_fold_first"] * genes["log2_fold_second"] < 0)] = 1
        for count, (colour, label) in enumerate(_LISTS):
            chosen = genes[lists == count]
            dots(axes, chosen["log2_fold_first"], chosen["log2_fold_second"], colour, 2.2, label=label)
        axes.axline((0, 0), slope=1, **GUIDE)
        axes.set(title=f"R² = {pair['r2']:.2f}, {pair['genes']:,} genes")
        axes.set(xlabel=f"log2(B/A), {shorten(pair['first'])}", ylabel=f"log2(B/A), {shorten(pair['second'])}")
    return with_legend(figure, above=True, markerscale=2.5)
