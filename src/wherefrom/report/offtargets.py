"""The report of `offtargets`."""

from wherefrom.core.errors import counted
from wherefrom.core.version import VERSION
from wherefrom.plots.design import probe_quality
from wherefrom.plots.offtargets import site_counts
from wherefrom.probes.design.rules import MOST_SITES, describe_off_targets
from wherefrom.report.page import Facts, Link, Page, Table, Tables

_SITES = {"sites": "Sites within two edits", "distant_sites": "More distant sites"}
_CATEGORIES = (
    "One perfect site of each probe is taken to be the intended one. A specific probe cross-reacts with no other site, "
    "a cross-hybridizing one with one or two, and a non-specific one with more. A weak probe does not reach the "
    "threshold even at its own site. A probe with no perfect site may span a splice junction, or be a control."
)


def ratio_key(max_ratio: float) -> dict[str, str]:
    return {"worst_ratio": f"The strongest off-target's affinity over the probe's own. Over {max_ratio:g} is bad."}


def offtargets_page(tables: Tables, summary: Facts) -> Page:
    page, probes = Page("Off-target sites"), tables["probes"]
    page.section("Probes", _CATEGORIES)
    page.plot("sites", "Probes by their number of sites.", site_counts, probes["sites"])
    caption = "A ratio of 1 is a second perfect site, or one that binds as well."
    page.plot("affinity", caption, probe_quality, probes, summary["threshold"], summary["max_ratio"])
    ranked = probes.sort_values(["cross_reactions", "worst_ratio"], ascending=False, kind="stable")
    links, key = [Link(name, "probe", on=name) for name in _SITES if len(tables[name])], ratio_key(summary["max_ratio"])
    page.add(Table(ranked.drop(columns=["sequence", "complete"]), "probes.tsv", links=links, key=key))
    if "probesets" in tables:
        ranked = tables["probesets"].sort_values(["non-specific", "cross-hybridizing"], ascending=False, kind="stable")
        page.section("Probesets", Table(ranked, "probesets.tsv", links=[Link("probes", "probeset")]))
    for name, title in _SITES.items():
        page.section(title, Table(tables[name], f"{name}.tsv") if len(tables[name]) else "No probe has one.")
    if incomplete := summary["incomplete_probes"]:
        page.cautions.append(f"Only some sites of {counted(incomplete, 'repetitive probe')} are listed and counted.")
    page.describe(
        f"With wherefrom {VERSION}, probes were searched against both strands of {summary['genome_bases']:,} bases. "
        f"{summary['model']} {describe_off_targets(summary['max_ratio'])} "
        f"Probes with {MOST_SITES} more sites than chance could give were non-specific."
    )
    return page
