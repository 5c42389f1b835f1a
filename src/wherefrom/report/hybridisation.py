"""The reports of `train` and `affinity`."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import pandas as pd

from wherefrom.core.version import VERSION
from wherefrom.plots import hybridisation as plots
from wherefrom.probes.model import HybridisationModel
from wherefrom.probes.training.validation import LABELS, Validation
from wherefrom.report.page import Page, Plot, Section, Table

_EDITS = ("perfect match", "one edit", "two edits", "more edits")
_FITS = {
    "extended": "Log affinity was fitted by penalised least squares as pentamer effects that share strength across "
    "positions, a hairpin energy, eight saturating units, and mismatch, gap and interaction effects.",
    "published": "Affinity was fitted by the LASSO, in turn with expression, as the sum of perfect, mismatched and "
    "gapped pentamer effects in three regions and of mismatch interactions; the penalty was chosen by "
    "{folds}-fold cross-validation over probesets.",
}
_THRESHOLDS = {
    "measured": "The threshold was set so that 90% of the probes below it were under background.",
    "extrapolated": "The threshold was set where 90% of predicted intensities would be under background.",
    "borrowed": "The threshold was set at the same share of median perfect-match affinity as in the default model.",
}


def training_page(
    model: HybridisationModel,
    tables: Mapping[str, pd.DataFrame],
    predictions: Mapping[str, Validation],
    summary: Mapping[str, Any],
    cautions: Sequence[str],
) -> Page:
    folds = summary["folds"]
    sections = [_validation(tables["validation"], predictions), _effects(tables["effects"])]
    threshold = _THRESHOLDS[summary["threshold_basis"]]
    if "background" in tables:
        figure = partial(plots.threshold_figure, tables["background"], model.threshold)
        sections.append(Section("Threshold", [Plot("threshold", figure, threshold)]))
    caption = f"Error of the published form in {folds}-fold cross-validation, as the LASSO's penalty is relaxed."
    sections.append(Section("LASSO", [Plot("lasso", partial(plots.lasso_figure, tables["lasso"]), caption)]))
    methods = (
        f"The model was trained with wherefrom {VERSION}. {model.description} {_FITS[model.form].format(folds=folds)} "
        f"Effects absent from the training probes follow nearest-neighbour free energies. {threshold}"
    )
    return Page("Hybridisation model", sections, methods, cautions)


def _validation(validation: pd.DataFrame, predictions: Mapping[str, Validation]) -> Section:
    caption = (
        "In probesets left out of the fit, expression is estimated from two thirds of the probes to predict the rest."
    )
    text = (
        "r2 is the paper's measure, on intensities, and r2_log the same on their logarithms. Both are raised by "
        "differences in expression between probesets. r2_within is the share of the differences between the probes "
        "of one probeset that sequence explains, which is what matters for choosing probes."
    )
    return Section(
        "Validation",
        [
            Plot("validation", partial(plots.predictions_figure, predictions), caption),
            text,
            Table(validation.assign(model=validation["model"].map(LABELS)), "validation.tsv"),
        ],
    )


def _effects(effects: pd.DataFrame) -> Section:
    caption = (
        "What one edit leaves of a typical probe's affinity. Mismatches are named probe base · target base. A dot "
        "marks an edit that the training probes contain; the others are inferred from them and from "
        "nearest-neighbour constants."
    )
    return Section("Mismatches and gaps", [Plot("effects", partial(plots.effects_figure, effects), caption)])


def affinity_page(pairs: pd.DataFrame, model: HybridisationModel, cautions: Sequence[str]) -> Page:
    edits = pd.Categorical.from_codes((pairs["mismatches"] + pairs["gaps"]).clip(upper=3), _EDITS)
    groups = pairs[["affinity", "stable", "ratio"]].groupby(edits, observed=True)
    by_edits = groups.agg(
        pairs=("stable", "size"),
        stable=("stable", "sum"),
        median_affinity=("affinity", "median"),
        median_ratio=("ratio", "median"),
    )
    figure = Plot(
        "affinity",
        partial(plots.affinity_figure, dict(list(groups["affinity"])), model.threshold),
        "Predicted affinity, by the number of mismatches and gaps. Pairs from the threshold up are stable.",
    )
    text = (
        "Affinity is the intensity expected from a typically expressed target on the model's training arrays. "
        "The ratio divides it by the same probe's affinity for its perfect target."
    )
    sections = [
        Section("Affinities", [text, figure, Table(by_edits.rename_axis("match").reset_index())]),
        Section("Pairs", [Table(pairs, "affinity.tsv")]),
    ]
    return Page("Affinity", sections, f"Pairs were scored with wherefrom {VERSION}. {model.description}", cautions)


def training_probes_page(probes: pd.DataFrame) -> Page:
    kinds = probes["kind"].value_counts(sort=False).rename_axis("kind").reset_index(name="probes")
    text = (
        "Order the sequences of training_probes.fa, which run 5′ to 3′. The table aligns each probe to what it will "
        "bind. Add negative controls to the array too: train takes its threshold from them."
    )
    methods = (
        f"Training probes were generated with wherefrom {VERSION} after Becker et al. (2017): for each perfect probe, "
        "every single mismatch, a deletion and an insertion at each inner position, and random double mismatches."
    )
    return Page(
        "Training probes",
        [
            Section(
                "Probes",
                [text, Table(kinds), Table(probes[["name", "kind", "probe", "target"]], "training_probes.tsv")],
            )
        ],
        methods,
    )
