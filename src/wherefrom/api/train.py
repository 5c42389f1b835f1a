"""`wherefrom.train`: fit the hybridisation model to a platform's own arrays, or write the probes to do it with."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import field, replace
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from wherefrom.api.models import MODEL_FILE, load_model, save_model
from wherefrom.core.errors import InputError, OptionError, counted, listing
from wherefrom.core.options import as_list
from wherefrom.core.run import command, note
from wherefrom.formats.fasta import fasta_text
from wherefrom.formats.genomic.oligos import read_oligos
from wherefrom.formats.tables.hybridisations import read_intensities
from wherefrom.formats.tables.table import TableSource
from wherefrom.probes.model.hybridisation import HybridisationModel
from wherefrom.probes.training import threshold as thresholds
from wherefrom.probes.training.degenerate import degenerate_probes, usable_parents
from wherefrom.probes.training.effects import edit_effects
from wherefrom.probes.training.measurements import check_arrays_agree, measurements, usable_rows
from wherefrom.probes.training.validation import LABELS, Validation, assign_folds, caution_about, fit_and_validate
from wherefrom.report.page import Page
from wherefrom.report.result import Result


class TrainResult(Result):
    """`theta` is each probeset's expression on each array; `lasso` is the published form's cross-validation.

    With `degenerate` there is only `training_probes`, which becomes a training table once it has intensities.
    """

    model: HybridisationModel | None = None
    validation: pd.DataFrame | None = None
    effects: pd.DataFrame | None = None
    theta: pd.DataFrame | None = None
    lasso: pd.DataFrame | None = None
    background: pd.DataFrame | None = None
    training_probes: pd.DataFrame | None = None
    predictions: Mapping[str, Validation] = field(default_factory=dict)

    @property
    def answer(self) -> str:
        if self.model is None:
            probes, perfect, probesets = (self.summary[name] for name in ("probes", "perfect", "probesets"))
            return (
                f"Wrote {probes:,} training probes for {counted(perfect, 'perfect probe')} in "
                f"{counted(probesets, 'probeset')}. Hybridise them, add a column of intensities for each array to "
                "training_probes.tsv, and give that to train."
            )
        r2 = self.tables()["validation"].set_index("model")["r2_within"]
        others = listing(f"{r2[name]:.2f} for {LABELS[name]}" for name in r2.index.drop(self.model.form))
        return (
            f"Within probesets it never saw, {LABELS[self.model.form]} predicts log intensity with "
            f"R² = {r2[self.model.form]:.2f}, against {others}. The hybridisation threshold is "
            f"{self.model.threshold:.4g} ({self.summary['threshold_basis']})."
        )

    def files(self) -> dict[str, Callable[[Path], object]]:
        if self.model is not None:
            return {MODEL_FILE: partial(save_model, self.model)}
        probes = self.tables()["training_probes"]
        text = fasta_text(zip(probes["name"].str.replace(r"\s", "_", regex=True), probes["sequence"], strict=True))
        return {"training_probes.fa": lambda path: path.write_text(text, encoding="utf-8")}

    def page(self) -> Page:
        from wherefrom.report.train import training_page, training_probes_page

        if self.model is None:
            return training_probes_page(self.tables()["training_probes"])
        return training_page(self.model, self.tables(), self.predictions, self.summary)


@command
def train(
    table: TableSource,
    *,
    method: Literal["extended", "published"] = "extended",
    chemistry: Literal["RNA", "DNA"] | None = None,
    background: float | None = None,
    controls: Sequence[str] = (),
    scale: Literal["linear", "log2"] | None = None,
    degenerate: bool = False,
    seed: int = 0,
    threads: int | None = None,
) -> TrainResult:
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

    Returns:
        The model, with its validation on unseen probesets; or, with `degenerate`, the probes to order.

    Example:
        >>> import wherefrom
        >>> from wherefrom.simulate.training import simulate_training
        >>> table = simulate_training(probesets=3, probes=1, arrays=2).table
        >>> wherefrom.train(table, chemistry="DNA", controls=["control"]).model.chemistry
        'DNA'
    """
    if degenerate:
        perfect = usable_parents(read_oligos(table, name="the probes"))
        variants = degenerate_probes(perfect, seed)
        counts = {"probes": len(variants), "perfect": len(perfect), "probesets": perfect["probeset"].nunique()}
        return TrainResult(summary=counts, training_probes=variants)
    patterns = as_list(controls)
    if background is not None and patterns:
        raise OptionError("Give the background as a level or as control probesets, not both.")
    if background is not None and not 0 < background < math.inf:
        raise OptionError("The background must be a positive intensity.")
    probes, intensities, given_scale = read_intensities(table, scale)
    is_control = thresholds.control_rows(probes["probeset"], patterns)
    levels = thresholds.background_levels(intensities[is_control].to_numpy()) if patterns else None
    if background is not None:
        levels = np.full(intensities.shape[1], np.exp2(background) if given_scale == "log2" else background)
    probes = probes[~is_control]
    data = measurements(probes, intensities[~is_control].to_numpy())
    usable = usable_rows(data, levels)
    data, names = data.select(usable), probes["probeset"][usable].unique()
    check_arrays_agree(data, intensities.columns)
    if chemistry is None:
        note("Taking the labelled targets to be RNA. If they are cDNA, give --chemistry DNA.")
        chemistry = "RNA"

    folds = assign_folds(data, seed)
    if not folds.any():
        raise InputError("The probesets share their targets, so none is left to test the model on.")
    weights, lasso, predictions = fit_and_validate(data, folds, method, chemistry, seed)
    training = f"{len(data):,} probes of {len(names):,} probesets on {counted(intensities.shape[1], 'array')}"
    model = HybridisationModel(weights, 0, chemistry, training)
    affinities = model.affinity(data.duplexes).astype(float)
    threshold, basis, curve = thresholds.choose_threshold(model, data, affinities, levels, load_model())
    model = replace(model, threshold=threshold)
    caution_about(method, data, predictions)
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
        summary=summary,
        model=model,
        validation=pd.DataFrame([{"model": name, **outcome.scores()} for name, outcome in predictions.items()]),
        effects=edit_effects(model, data.duplexes),
        theta=pd.DataFrame(data.expression(affinities), pd.Index(names, name="probeset"), intensities.columns),
        lasso=lasso,
        background=curve,
        predictions=predictions,
    )
