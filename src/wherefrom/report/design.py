"""The report of `design`."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from wherefrom.core.errors import counted
from wherefrom.core.version import VERSION
from wherefrom.plots import design as plots
from wherefrom.probes.design.rules import SPACING, WINDOW, describe_off_targets
from wherefrom.report.offtargets import ratio_key
from wherefrom.report.page import Chart, Facts, Link, Page, Table, Tables

_FAMILIES_DRAWN = 30
_MAPPED_REGIONS = 16_000  # rows of `regions` whose maps fit in the page
_PROBE_COLUMNS = ["probeset", "start", "sequence", "affinity", "category", "cross_reactions", "worst_ratio"]
_MARGINS = (
    "A locus goes by its best probeset. The margin is clear when no probe cross-reacts or has another site within "
    "three edits. It is partial when some do, but one specific probe has none within one edit and outweighs those "
    "within three together. Otherwise it is narrow."
)
_MAP_CAPTION = (
    "Each band shows the most useful candidate in each stretch of one strand. Triangles are the chosen probes. "
    "Candidates that could not improve the probeset may not have been searched."
)


def design_page(tables: Tables, maps: NDArray[np.int8], summary: Facts, shown: Sequence[str]) -> Page:
    page, families, loci, probes = Page("Probe design"), tables["families"], tables["loci"], tables["probes"]
    page.section("Coverage by family")
    which = f", in the {_FAMILIES_DRAWN} largest families" if len(families) > _FAMILIES_DRAWN else ""
    caption = f"Loci with a probeset{which}."
    page.plot("coverage", caption, plots.family_coverage, families.head(_FAMILIES_DRAWN), table="loci")
    page.add(_MARGINS, Table(families, "families.tsv", links=[Link("loci", "family")]))
    _loci(page, tables, maps, shown)
    if summary["reasons"]:
        reasons = pd.DataFrame(summary["reasons"].items(), columns=["reason", "loci"])
        page.section("Loci without a probeset", Table(reasons, links=[Link("failed", "reason")]))
        page.add(Table(loci.loc[loci["probesets"] == 0, ["locus", "reason", "blocked_by"]], "loci.tsv", name="failed"))
    if len(probes):
        page.section("Probes")
        caption = "The chosen probes. probes.tsv gives the worst off-target of each, and order.tsv is the order sheet."
        page.plot("probes", caption, plots.probe_quality, probes, summary["threshold"], summary["max_ratio"])
        page.add(Table(probes[_PROBE_COLUMNS], "probes.tsv", key=ratio_key(summary["max_ratio"])))
    _cautions_and_methods(page, summary)
    return page


def _loci(page: Page, tables: Tables, maps: NDArray[np.int8], shown: Sequence[str]) -> None:
    loci = tables["loci"][tables["loci"]["regions"] > 0]
    loci = loci.iloc[np.argsort(~loci["locus"].isin(shown).to_numpy(), kind="stable")]
    mapped = loci[2 * loci["regions"].cumsum() <= _MAPPED_REGIONS]
    text = f"Choose a locus to see its map. {_MAP_CAPTION}"
    if len(mapped) < len(loci):
        text += f" The first {len(mapped):,} loci have a map here; name others with --show."
    columns = ["locus", "family", "chrom", "start", "strand", "probesets", "margin", "reason"]
    table = loci[[column for column in columns if (loci[column] != "").any()]]
    page.section("Loci", text, Table(table, "loci.tsv", _map_chart(tables, maps, mapped["locus"])))
    for number, locus in enumerate(shown, 1):
        page.plot(f"map-{number}", _MAP_CAPTION, plots.locus_map, locus, tables["regions"], maps, tables["probes"])


def _map_chart(tables: Tables, maps: NDArray[np.int8], names: pd.Series) -> Chart:
    """For each locus, its regions as name, orientation, start, end, states, probes and what stood in the way."""
    rows = tables["regions"]["locus"].isin(names).to_numpy()
    probes: dict[str, list[int]] = {}
    chosen = tables["probes"].loc[tables["probes"]["locus"].isin(names), ["probeset", "start", "cross_reactions"]]
    for probeset, start, cross in chosen.itertuples(index=False):
        probes.setdefault(probeset, []).append(2 * start + (cross > 0))
    loci: dict[str, list[list[object]]] = {name: [] for name in names}
    for region, states in zip(tables["regions"][rows].itertuples(), maps[rows], strict=True):
        own = [int(code - 2 * region.start) for code in probes.get(region.probeset, [])]
        obstacle = region.reason + f" (blocked by {region.blocked_by})" * bool(region.blocked_by)
        track = (states + ord("0")).tobytes().decode()
        loci[region.locus].append([region.region, region.orientation, region.start, region.end, track, own, obstacle])
    length = len(tables["probes"]["sequence"].iloc[0]) if len(tables["probes"]) else 0
    return Chart("locus_map", {"loci": list(loci.values()), "states": plots.STATES, "length": length})


def _cautions_and_methods(page: Page, summary: Facts) -> None:
    if narrow := summary["narrow_probesets"]:
        page.cautions.append(
            f"The margin is narrow in {counted(narrow, 'probeset')}: even the specific probes have a paralog one "
            "edit away, or many at two or three. Each of those sites is predicted to be unstable, but a strongly "
            "expressed paralog could still give a signal. probesets.tsv marks them; confirm their findings another way."
        )
    covered = [summary["loci_by_orientation"].get(orientation, 0) for orientation in ("sense", "antisense")]
    if summary["strand"] == "both" and min(covered) < summary["loci_designed"]:
        page.cautions.append(
            f"Some loci have a probeset on one strand only: {covered[0]:,} have sense probes and {covered[1]:,} "
            "antisense. A labelled target binds only one of the two; regions.tsv says which each locus has."
        )
    if summary["strand"] != "both":
        binds = "antisense targets, such as cRNA" if summary["strand"] == "sense" else "sense targets, such as mRNA"
        page.cautions.append(
            f"Only {summary['strand']} probes were designed. They bind {binds}; check that against your labelling."
        )
    strands = "both strands, each on its own" if summary["strand"] == "both" else f"the {summary['strand']} strand"
    page.describe(
        f"Probes were designed with wherefrom {VERSION}, after Becker et al. (2017). Targets were tiled into "
        f"{summary['length']}-mers at a step of {counted(summary['step'], 'base')} on {strands}. {summary['model']} "
        f"Candidates above the threshold were searched against both strands of {summary['genome_bases']:,} bases. "
        f"{describe_off_targets(summary['max_ratio'])} Probes with no "
        "cross-reaction were specific, those with one or two cross-hybridizing, and the rest were rejected, as were "
        f"those with more than {summary['most_sites']:,} sites. "
        f"Each probeset has 3 to 6 probes within {WINDOW} bases, starts at "
        f"least {SPACING} apart, at least one specific probe, and no two probes that cross-react with the same locus. "
        "Of all such sets, the best by margin over off-targets, signal over background and spread was chosen."
    )
