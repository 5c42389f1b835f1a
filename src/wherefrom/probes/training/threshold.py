"""The hybridisation threshold: 90% of the probes with an affinity below it are under background."""

from fnmatch import fnmatchcase

import numpy as np
import pandas as pd

from wherefrom.core.errors import InputError
from wherefrom.core.run import caution
from wherefrom.core.types import Flags, Floats
from wherefrom.probes.model.hybridisation import HybridisationModel
from wherefrom.probes.model.weights import FRAME
from wherefrom.probes.training.measurements import Measurements

UNDER_BACKGROUND = 0.9
FEWEST_PROBES, FEWEST_CONTROLS = 20, 10
_CURVE_POINTS = 300


def control_rows(probesets: pd.Series, patterns: list[str]) -> Flags:
    names, chosen = probesets.unique(), set()
    for pattern in patterns:
        found = {name for name in names if name == pattern or fnmatchcase(name.lower(), pattern.lower())}
        if not found:
            raise InputError(f"The table has no probeset named {pattern} to take the background from.")
        chosen |= found
    rows = probesets.isin(chosen).to_numpy()
    if patterns and rows.sum() < FEWEST_CONTROLS:
        raise InputError(f"The background needs {FEWEST_CONTROLS} control probes, and there are {rows.sum()}.")
    if rows.all():
        raise InputError("Every probeset was named as a control, which leaves nothing to train on.")
    return np.asarray(rows)


def background_levels(controls: Floats) -> Floats:
    """The top of each array's noise, from probes × arrays that should bind nothing: their median plus two SD.

    The SD is taken from the dim half, because the bright tail is probes that do bind something.
    """
    low, median = np.quantile(controls, [0.16, 0.5], axis=0)
    return np.asarray(median + 2 * (median - low))


def background_curve(data: Measurements, affinities: Floats, background: Floats) -> pd.DataFrame:
    """For each affinity, the probes below it and the share of their intensities that is under background.

    Only arrays on which a probeset is expressed count: without a target, no probe rises above background.
    """
    counts = data.expressed(background)[data.probesets]
    tallies = {"probes": 1, "seen": counts.sum(axis=1), "under": (counts & (data.intensities < background)).sum(axis=1)}
    rows = pd.DataFrame({"affinity": affinities, **tallies})
    below = rows[rows["seen"] > 0].groupby("affinity").sum().cumsum().shift().dropna()
    curve = pd.DataFrame({"probes": below["probes"], "under_background": below["under"] / below["seen"]})
    return curve[curve["probes"] >= FEWEST_PROBES]


def hybridisation_threshold(curve: pd.DataFrame) -> float | None:
    """The highest affinity that meets the rule, or None if even the weakest probes rise above background."""
    meets = curve.index[curve["under_background"] >= UNDER_BACKGROUND]
    return float(meets[-1]) if len(meets) else None


def random_affinities(model: HybridisationModel) -> Floats:
    """Perfect-match affinities of a fixed set of random probes, by which two models' scales can be compared."""
    return model.perfect(np.random.default_rng(0).integers(4**FRAME, size=20_000, dtype=np.uint64), FRAME)


def choose_threshold(
    model: HybridisationModel,
    data: Measurements,
    affinities: Floats,
    background: Floats | None,
    lender: HybridisationModel,
) -> tuple[float, str, pd.DataFrame | None]:
    """The threshold, how it was come by, and enough of the curve behind it to draw."""
    if background is None:  # the same share of a typical perfect match as the lender's
        caution(
            "No --background or --controls was given, so the threshold is the default model's, rescaled to these "
            "intensities."
        )
        own, lent = np.median(random_affinities(model)), np.median(random_affinities(lender))
        return float(lender.threshold * own / lent), "borrowed", None
    curve = background_curve(data, affinities, background)
    rows = np.unique(np.geomspace(1, len(curve) + 1, _CURVE_POINTS, endpoint=False).astype(int)) - 1
    shown = curve.iloc[rows].reset_index() if len(curve) else None
    if (measured := hybridisation_threshold(curve)) is not None:
        return measured, "measured", shown
    caution(
        "Too few probes are under background to measure the threshold, so it was extrapolated to where their "
        "intensity would be."
    )
    hidden = background / np.maximum(data.expression(affinities), np.finfo(np.float32).tiny)
    level = np.quantile(hidden[data.expressed(background)], 1 - UNDER_BACKGROUND)
    return float(np.clip(level, affinities.min() / 100, affinities.min())), "extrapolated", shown
