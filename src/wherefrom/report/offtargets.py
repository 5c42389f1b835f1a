"""The report of `offtargets`."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from wherefrom.core.errors import counted
from wherefrom.core.version import VERSION
from wherefrom.plots.design import probe_quality
from wherefrom.plots.offtargets import site_counts
from wherefrom.probes.design.rules import MOST_SITES, describe_off_targets
from wherefrom.report.page import Link, Page, Plot, Section, Table

_SITES = {"sites": "Sites within two edits", "distant_sites": "More distant sites"}
_CATEGORIES = (
    "One perfect site of each probe is taken to be the intended one. A specific probe cross-reacts with no other site, "
    "a cross-hybridizing one with one or two, and a non-specific one with more. A weak probe does not reach the "
    "threshold even at its own site. A probe with no perfect site may span a splice junction, or be a control."
)


def ratio_key(max_ratio: float) -> dict[str, str]:
    return {"worst_ratio": f"The strongest off-target's affinity over the probe's own. Over {max_ratio:g} is bad."}


def offtargets_page(tables: Mapping[str, pd.DataFrame], summary: Mapping[str, Any]) -> Page:
    probes, probesets = tables["probes"], tables.get("probesets")
    counts = Plot("sites", lambda: site_counts(probes["sites"]), "Probes by their number of sites.")
    caption = "A ratio of 1 is a second perfect site, or one that binds as well."
    quality = Plot("affinity", lambda: probe_quality(probes, summary), caption)
    ranked = probes.sort_values(["cross_reactions", "worst_ratio"], ascending=False, kind="stable")
    links = [Link(name, "probe", on=name) for name in _SITES if len(tables[name])]
    shown, key = ranked.drop(columns=["sequence", "complete"]), ratio_key(summary["max_ratio"])
    sections = [Section("Probes", [_CATEGORIES, counts, quality, Table(shown, "probes.tsv", links=links, key=key)])]
    if probesets is not None:
        ranked = probesets.sort_values(["non-specific", "cross-hybridizing"], ascending=False, kind="stable")
        sections.append(Section("Probesets", [Table(ranked, "probesets.tsv", links=[Link("probes", "probeset")])]))
    for name, title in _SITES.items():
        sites = Table(tables[name], f"{name}.tsv") if len(tables[name]) else "No probe has one."
        sections.append(Section(title, [sites]))
    cautions = []
    if incomplete := summary["incomplete_probes"]:
        cautions.append(f"Only some sites of {counted(incomplete, 'repetitive probe')} are listed and counted.")
    methods = (
        f"With wherefrom {VERSION}, probes were searched against both strands of {summary['genome_bases']:,} bases. "
        f"{summary['model']} {describe_off_targets(summary['max_ratio'])} "
        f"Probes with {MOST_SITES} more sites than chance could give were non-specific."
    )
    return Page("Off-target sites", sections, methods, cautions)
