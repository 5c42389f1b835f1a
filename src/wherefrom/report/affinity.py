"""The report of `affinity`."""

from functools import partial

import pandas as pd

from wherefrom.core.version import VERSION
from wherefrom.plots import affinity as plots
from wherefrom.probes.model.hybridisation import HybridisationModel
from wherefrom.report.page import Page, Plot, Section, Table

_EDITS = ("perfect match", "one edit", "two edits", "more edits")


def affinity_page(pairs: pd.DataFrame, model: HybridisationModel) -> Page:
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
    key = {
        "affinity": "The intensity expected from a typically expressed target on the model's training arrays.",
        "stable": f"The affinity is {model.threshold:.3g} or more: good for a probe's own target, bad for any other.",
        "ratio": "The affinity over the same probe's for its perfect target. For an off-target, lower is better.",
    }
    sections = [
        Section("Affinities", [figure, Table(by_edits.rename_axis("match").reset_index())]),
        Section("Pairs", [Table(pairs.assign(match=edits), "affinity.tsv", key=key)]),
    ]
    return Page("Affinity", sections, f"Pairs were scored with wherefrom {VERSION}. {model.description}")
