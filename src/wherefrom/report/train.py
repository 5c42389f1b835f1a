"""The report of `train`."""

from collections.abc import Mapping

import pandas as pd

from wherefrom.core.version import VERSION
from wherefrom.plots import train as plots
from wherefrom.probes.model.hybridisation import HybridisationModel
from wherefrom.probes.training.validation import LABELS, Validation
from wherefrom.report.page import Facts, Link, Page, Table, Tables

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
_VALIDATION = (
    "In probesets left out of the fit, expression is estimated from two thirds of the probes to predict the rest."
)
_KEY = {
    "r2": "The paper's measure, on intensities; its model reached 0.61. Differences in expression raise it.",
    "r2_log": "The same on logarithms.",
    "r2_within": "The share of the differences between the probes of one probeset that sequence explains, which is "
    "what matters for choosing probes. 0 is useless; the default model reaches 0.78 on its own kind of array.",
}
_EFFECTS = (
    "What one edit leaves of a typical probe's affinity. Mismatches are named probe base · target base. A dot marks an "
    "edit that the training probes contain; the others are inferred from them and from nearest-neighbour constants."
)


def training_page(
    model: HybridisationModel,
    tables: Tables,
    predictions: Mapping[str, Validation],
    summary: Facts,
) -> Page:
    folds, threshold = summary["folds"], _THRESHOLDS[summary["threshold_basis"]]
    page = Page("Hybridisation model")
    page.section("Validation")
    page.plot("validation", _VALIDATION, plots.predictions_figure, predictions)
    page.add(Table(tables["validation"].replace({"model": LABELS}), "validation.tsv", key=_KEY))
    page.section("Mismatches and gaps")
    page.plot("effects", _EFFECTS, plots.effects_figure, tables["effects"])
    if "background" in tables:
        page.section("Threshold")
        page.plot("threshold", threshold, plots.threshold_figure, tables["background"], model.threshold)
    page.section("LASSO")
    caption = f"Error of the published form in {folds}-fold cross-validation, as the LASSO's penalty is relaxed."
    page.plot("lasso", caption, plots.lasso_figure, tables["lasso"])
    page.describe(f"The model was trained with wherefrom {VERSION}.", model.description)
    page.describe(_FITS[model.form].format(folds=folds))
    page.describe("Effects absent from the training probes follow nearest-neighbour free energies.", threshold)
    return page


def training_probes_page(probes: pd.DataFrame) -> Page:
    page = Page("Training probes")
    page.section(
        "Probes",
        "Order the sequences of training_probes.fa, which run 5′ to 3′. The table aligns each probe to what it will "
        "bind. Add negative controls to the array too: train takes its threshold from them.",
        Table(probes["kind"].value_counts(sort=False).to_frame("probes"), links=[Link("training_probes", "kind")]),
        Table(probes[["name", "kind", "probe", "target"]], "training_probes.tsv"),
    )
    page.describe(
        f"Training probes were generated with wherefrom {VERSION} after Becker et al. (2017): for each perfect probe, "
        "every single mismatch, a deletion and an insertion at each inner position, and random double mismatches."
    )
    return page
