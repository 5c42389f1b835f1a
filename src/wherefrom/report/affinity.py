"""The report of `affinity`."""

import pandas as pd

from wherefrom.core.version import VERSION
from wherefrom.plots.affinity import affinity_figure
from wherefrom.probes.model.hybridisation import HybridisationModel
from wherefrom.report.page import Link, Page, Table

_EDITS = ("perfect match", "one edit", "two edits", "more edits")


def affinity_page(pairs: pd.DataFrame, model: HybridisationModel) -> Page:
    edits = pd.Categorical.from_codes((pairs["mismatches"] + pairs["gaps"]).clip(upper=3), _EDITS)
    by_edits = pairs.groupby(edits, observed=True).agg(
        pairs=("stable", "size"),
        stable=("stable", "sum"),
        median_affinity=("affinity", "median"),
        median_ratio=("ratio", "median"),
    )
    key = {
        "affinity": "The intensity expected from a typically expressed target on the model's training arrays.",
        "stable": f"The affinity is {model.threshold:.3g} or more: good for a probe's own target, bad for any other.",
        "ratio": "The affinity over the same probe's for its perfect target. For an off-target, lower is better.",
    }
    page = Page("Affinity")
    page.section("Affinities")
    caption = "Predicted affinity, by the number of mismatches and gaps. Pairs from the threshold up are stable."
    page.plot("affinity", caption, affinity_figure, pairs["affinity"], edits, model.threshold)
    page.add(Table(by_edits.rename_axis("match"), links=[Link("affinity", "match")]))
    page.section("Pairs", Table(pairs.assign(match=edits), "affinity.tsv", key=key))
    page.describe(f"Pairs were scored with wherefrom {VERSION}.", model.description)
    return page
