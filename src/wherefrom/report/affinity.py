"""The report of `affinity`."""

from collections.abc import Sequence
from functools import partial

import pandas as pd

from wherefrom.core.version import VERSION
from wherefrom.plots import affinity as plots
from wherefrom.probes.model.hybridisation import HybridisationModel
from wherefrom.report.page import Page, Plot, Section, Table

_EDITS = ("perfect match", "one edit", "two edits", "more edits")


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
