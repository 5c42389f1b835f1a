"""`wherefrom.train`: fit the hybridisation model to a platform's own arrays, or write the probes to do it with."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from wherefrom.api.models import MODEL_FILE, load_model, save_model
from wherefrom.api.training_probes import TrainingProbesResult, training_probes
from wherefrom.core.errors import InputError, OptionError, counted, listing
from wherefrom.core.expression import Scale
from wherefrom.core.options import as_list
from wherefrom.core.run import note, recording
from wherefrom.core.types import Flags, Floats
from wherefrom.formats.tables.hybridisations import read_intensities
from wherefrom.formats.tables.table import TableSource
from wherefrom.probes.model.hybridisation import CHEMISTRIES, FORMS, HybridisationModel
from wherefrom.probes.training import threshold as thresholds
from wherefrom.probes.training.effects import edit_effects
from wherefrom.probes.training.measurements import Measurements, centred, group_means, measurements
from wherefrom.probes.training.validation import LABELS, Validation, assign_folds, fit_and_validate
from wherefrom.report.result import Result

if TYPE_CHECKING:
    from wherefrom.report.page import Page

FEWEST_PROBESETS, FEWEST_PROBES, FEWEST_CONTROLS = 3, 3, 10
# Below these, a model says little about probes that it has not seen.
POOR_R2, FEW_TARGETS = 0.2, 1000
# Correlations within probesets, between an array and the one most like it.
_LEAST_AGREEMENT, _CLEAR_AGREEMENT, _PROBES_TO_JUDGE = 0.2, 0.7, 200
_CURVE_POINTS = 300
_THRESHOLD_CAUTIONS = {
    "borrowed": "No --background or --controls was given, so the threshold is the default model's, rescaled "
    "to these intensities.",
    "extrapolated": "Too few probes are under background to measure the threshold, so it was "
    "extrapolated to where their intensity would be.",
}


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class TrainResult(Result):
    """`theta` is each probeset's expression on each array; `lasso` is the published form's cross-validation."""

    model: HybridisationModel
    validation: pd.DataFrame
    effects: pd.DataFrame
    theta: pd.DataFrame
    lasso: pd.DataFrame
    background: pd.DataFrame | None
    predictions: Mapping[str, Validation]
    cautions: Sequence[str]

    @property
    def answer(self) -> str:
        r2 = self.validation.set_index("model")["r2_within"]
        others = listing(f"{r2[name]:.2f} for {LABELS[name]}" for name in r2.index.drop(self.model.form))
        return (
            f"Within probesets it never saw, {LABELS[self.model.form]} predicts log intensity with "
            f"R² = {r2[self.model.form]:.2f}, against {others}. The hybridisation threshold is "
            f"{self.model.threshold:.4g} ({self.summary['threshold_basis']})."
        )

    def files(self) -> dict[str, Callable[[Path], object]]:
        return {MODEL_FILE: partial(save_model, self.model)}

    def page(self) -> Page:
        from wherefrom.report.train import training_page

        return training_page(self.model, self.tables(), self.predictions, self.summary, self.cautions)


def train(
    table: TableSource,
    *,
    method: str = "extended",
    chemistry: str | None = None,
    background: float | None = None,
    controls: Sequence[str] = (),
    scale: Scale | None = None,
    degenerate: bool = False,
    seed: int = 0,
    threads: int | None = None,
) -> TrainResult | TrainingProbesResult:
    """Fit the model to a table of `probeset`, `probe`, `target` and one intensity column for each array.

    Args:
        table: The training table. With `degenerate`, perfect probes as FASTA or as `probeset` and `sequence`.
        method: "extended", or "published" for the paper's additive LASSO.
        chemistry: "RNA" (the default) or "DNA", for the labelled targets.
        background: The intensity below which a probe shows nothing, on the table's scale. It sets the threshold.
        controls: In place of `background`, the names or wildcards of probesets that bind nothing.
        scale: "linear" or "log2". By default it is inferred.
        degenerate: Fit nothing, and return the training probes to put on an array.
        seed: Fixes the folds, the start of the fit and the random degenerate probes.
        threads: By default, all cores.
    """
    with recording("train", locals()) as run:
        if degenerate:
            return training_probes(table, run, seed)
        patterns = as_list(controls)
        _check_options(method, chemistry, background, patterns)
        probes, intensities, scale = read_intensities(table, scale)
        is_control = _control_rows(probes["probeset"], patterns)
        levels = thresholds.background_levels(intensities[is_control].to_numpy()) if patterns else None
        if background is not None:
            levels = np.full(intensities.shape[1], np.exp2(background) if scale == "log2" else background)
        probes = probes[~is_control]
        data = measurements(probes, intensities[~is_control].to_numpy())
        usable = _usable_rows(data, levels)
        data, names = data.select(usable), probes["probeset"][usable].unique()
        _check_arrays_agree(data, intensities.columns)
        if chemistry is None:
            note("Taking the labelled targets to be RNA. If they are cDNA, give --chemistry DNA.")
        chemistry = (chemistry or "RNA").upper()

        folds = assign_folds(data, seed)
        if not folds.any():
            raise InputError("The probesets share their targets, so none is left to test the model on.")
        weights, published, predictions = fit_and_validate(data, folds, method, chemistry, seed)
        arrays = counted(intensities.shape[1], "array")
        model = HybridisationModel(
            weights, 0, chemistry, f"{len(data):,} probes of {len(names):,} probesets on {arrays}"
        )
        affinities = model.affinity(data.duplexes).astype(float)
        threshold, basis, curve = _threshold(model, data, affinities, levels)
        model = replace(model, threshold=threshold)
        summary = {
            "method": method,
            "chemistry": chemistry,
            "probes": len(data),
            "probesets": len(names),
            "folds": int(folds.max() + 1),
            "arrays": intensities.shape[1],
            "threshold": model.threshold,
            "threshold_basis": basis,
            "background": None if levels is None else dict(zip(intensities.columns, levels, strict=True)),
            **predictions[method].scores(),
        }
        return TrainResult(
            run=run,
            summary=summary,
            model=model,
            validation=pd.DataFrame([{"model": name, **outcome.scores()} for name, outcome in predictions.items()]),
            effects=edit_effects(model, data.duplexes),
            theta=pd.DataFrame(data.expression(affinities), pd.Index(names, name="probeset"), intensities.columns),
            lasso=pd.DataFrame(
                {"penalty": published.penalties, "selected": published.selected, "error": published.errors}
            ),
            background=curve,
            predictions=predictions,
            cautions=_cautions(model, data, predictions, basis),
        )


def _check_options(method: str, chemistry: str | None, background: float | None, controls: list[str]) -> None:
    if method not in FORMS:
        raise OptionError(f"The method must be {' or '.join(FORMS)}.")
    if chemistry is not None and chemistry.upper() not in CHEMISTRIES:
        raise OptionError(f"The chemistry must be {' or '.join(CHEMISTRIES)}.")
    if background is not None and controls:
        raise OptionError("Give the background as a level or as control probesets, not both.")
    if background is not None and not 0 < background < math.inf:
        raise OptionError("The background must be a positive intensity.")


def _control_rows(probesets: pd.Series, patterns: list[str]) -> Flags:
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


def _usable_rows(data: Measurements, background: Floats | None) -> Flags:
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


def _check_arrays_agree(data: Measurements, arrays: pd.Index) -> None:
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


def _threshold(
    model: HybridisationModel, data: Measurements, affinities: Floats, background: Floats | None
) -> tuple[float, str, pd.DataFrame | None]:
    """The threshold, how it was come by, and enough of the curve behind it to draw."""
    if background is None:
        return thresholds.borrowed_threshold(model, load_model()), "borrowed", None
    curve = thresholds.background_curve(data, affinities, background)
    rows = np.unique(np.geomspace(1, len(curve) + 1, _CURVE_POINTS, endpoint=False).astype(int)) - 1
    shown = curve.iloc[rows].reset_index() if len(curve) else None
    if (measured := thresholds.hybridisation_threshold(curve)) is not None:
        return measured, "measured", shown
    return thresholds.extrapolated_threshold(data, affinities, background), "extrapolated", shown


def _cautions(
    model: HybridisationModel, data: Measurements, predictions: Mapping[str, Validation], basis: str
) -> list[str]:
    cautions = [_THRESHOLD_CAUTIONS[basis]] if basis in _THRESHOLD_CAUTIONS else []
    own, other = (predictions[form].r2_within for form in sorted(FORMS, key=lambda form: form != model.form))
    if own < POOR_R2:
        cautions.append(
            f"The model explains only {own:.0%} of the differences between unseen probes. Check that sequences run "
            "5' to 3' and sit beside their own intensities, and that the probesets are expressed."
        )
    elif other > own + 0.02:
        cautions.append(f"The other --method predicts these data better (R² {other:.2f} against {own:.2f}).")
    if (targets := int(data.families.max() + 1)) < FEW_TARGETS:
        cautions.append(
            f"With only {targets:,} distinct targets, the model ranks perfect matches roughly. "
            "Adding ordinary expressed probesets to the table improves that."
        )
    for caution in cautions:
        note(caution)
    return cautions
