"""Which rows of a training table are usable, and what a user should know of the fit."""

from collections.abc import Mapping
from fnmatch import fnmatchcase

import numpy as np
import pandas as pd

from wherefrom.core.errors import InputError, counted, listing
from wherefrom.core.run import caution, note
from wherefrom.core.types import Flags, Floats
from wherefrom.probes.model.hybridisation import FORMS, HybridisationModel
from wherefrom.probes.training import threshold as thresholds
from wherefrom.probes.training.measurements import Measurements, centred, group_means
from wherefrom.probes.training.validation import Validation

FEWEST_PROBESETS, FEWEST_PROBES, FEWEST_CONTROLS = 3, 3, 10
# Below these, a model says little about probes that it has not seen.
POOR_R2, FEW_TARGETS = 0.2, 1000
# Correlations within probesets, between an array and the one most like it.
_LEAST_AGREEMENT, _CLEAR_AGREEMENT, _PROBES_TO_JUDGE = 0.2, 0.7, 200
_THRESHOLD_CAUTIONS = {
    "borrowed": "No --background or --controls was given, so the threshold is the default model's, rescaled "
    "to these intensities.",
    "extrapolated": "Too few probes are under background to measure the threshold, so it was "
    "extrapolated to where their intensity would be.",
}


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


def usable_rows(data: Measurements, background: Floats | None) -> Flags:
    """Rows of the probesets that can tell probes apart."""
    reasons = {
        f"with fewer than {FEWEST_PROBES} probes": np.bincount(data.probesets) < FEWEST_PROBES,
        "without signal": group_means(data.intensities.mean(axis=1), data.probesets) <= 0,
    }
    if background is not None:
        reasons["under background on every array"] = thresholds.expressed(data, background).sum(axis=1) == 0
    kept = np.ones(data.probesets.max() + 1, bool)
    lost = []
    for reason, faulty in reasons.items():
        if count := int((faulty & kept).sum()):
            lost.append(f"{counted(count, 'probeset')} {reason}")
            note(f"Left out {lost[-1]}.")
        kept &= ~faulty
    if kept.sum() < FEWEST_PROBESETS:
        raise InputError(
            f"Training needs {FEWEST_PROBESETS} expressed probesets of {FEWEST_PROBES} or more probes, "
            f"and the table has {kept.sum()}{', besides ' + listing(lost) if lost else ''}."
        )
    if np.ptp(data.intensities[kept[data.probesets]], axis=0).max() == 0:
        raise InputError("Every probe has the same intensity, so there is nothing to learn.")
    return np.asarray(kept[data.probesets])


def check_arrays_agree(data: Measurements, arrays: pd.Index) -> None:
    """Refuse a column that is no array, or was sorted apart from its sequences, where the others clearly agree."""
    if len(arrays) < 3 or len(data) < _PROBES_TO_JUDGE:
        return
    ranks = pd.DataFrame(data.intensities).rank().to_numpy()
    correlations = pd.DataFrame(centred(ranks, data.probesets), columns=arrays).corr().fillna(0)
    best = correlations.mask(np.eye(len(arrays), dtype=bool)).max()
    if best.median() > _CLEAR_AGREEMENT and len(odd := best.index[best < _LEAST_AGREEMENT]):
        raise InputError(
            f"The probes of {listing(odd)} do not rise and fall with those of any other array. Remove any column "
            "that is not an array, is a failed one, or was sorted apart from the sequences."
        )


def caution_about(
    model: HybridisationModel, data: Measurements, predictions: Mapping[str, Validation], basis: str
) -> None:
    if basis in _THRESHOLD_CAUTIONS:
        caution(_THRESHOLD_CAUTIONS[basis])
    own, other = (predictions[form].r2_within for form in sorted(FORMS, key=lambda form: form != model.form))
    if own < POOR_R2:
        caution(
            f"The model explains only {own:.0%} of the differences between unseen probes. Check that sequences run "
            "5' to 3' and sit beside their own intensities, and that the probesets are expressed."
        )
    elif other > own + 0.02:
        caution(f"The other --method predicts these data better (R² {other:.2f} against {own:.2f}).")
    if (targets := int(data.families.max() + 1)) < FEW_TARGETS:
        caution(
            f"With only {targets:,} distinct targets, the model ranks perfect matches roughly. "
            "Adding ordinary expressed probesets to the table improves that."
        )
