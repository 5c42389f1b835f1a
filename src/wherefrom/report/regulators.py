"""The report of `regulators`."""

import pandas as pd

from wherefrom.core.errors import counted
from wherefrom.core.version import VERSION
from wherefrom.enrichment.regulators.network import SIGN_FDR, WEAKEST_CORRELATION, Profiles, leading_links
from wherefrom.enrichment.timecourse import SMALLEST_CHANGE
from wherefrom.plots.regulators import factor_profiles, network_diagram, recovery_curves
from wherefrom.report.page import Facts, Link, Page, Table, Tables
from wherefrom.report.reasons import with_reasons

_DRAWN_FACTORS, _PROFILED_FACTORS, _DRAWN_LISTS = 16, 6, 9
_KEY = {
    "r": f"Correlation of the factor with its targets. A sign needs at least ±{WEAKEST_CORRELATION}.",
    "nes": "Standard deviations above the mean of all motifs. Random lists reach 3 or 4, so judge by q.",
    "auc": "Area under the recovery curve. It is small even for a true motif; read it as nes.",
    "group": "The strongest motif that marks much the same genes.",
}


def regulators_page(
    tables: Tables,
    curves: Tables,
    profiles: Profiles | None,
    summary: Facts,
    caveat: str,
) -> Page:
    page = Page("What could drive the gene lists")
    if len(tables["network"]):
        _network(page, tables, profiles, caveat)
    page.section(summary["evidence"].capitalize())
    _motifs(page, tables, curves, summary["rule"])
    if len(tables["factors"]):
        page.section("Factors", Table(tables["factors"], "factors.tsv", links=[Link("network", "source")]))
    if summary["rule"].startswith("NES"):
        page.cautions.append(
            "An NES cut-off is not an error rate: random lists pass it for some motifs. Check the q-values."
        )
    if not summary["has_background"]:
        page.cautions.append(
            "No background was given, so motifs common to all expressed genes can look enriched. Give --background "
            "with the genes that were tested."
        )
    _methods(page, summary, profiles is not None, (tables["network"]["basis"] == "known modes").any())
    return page


def _leading_factors(links: pd.DataFrame, count: int) -> list[str]:
    """Each list's best factor, then each list's second, and so on; factors with a clear sign come first."""
    ordered = links.assign(unclear=links["sign"] == "unclear").sort_values(["unclear", "q"], kind="stable")
    turn = ordered.groupby("target").cumcount().sort_values(kind="stable")
    return list(dict.fromkeys(ordered.loc[turn.index, "source"]))[:count]


def _network(page: Page, tables: Tables, profiles: Profiles | None, caveat: str) -> None:
    links, lists = tables["network"], tables["explained"]["list"].tolist()
    leading, between = leading_links(links), links[links["kind"] == "factor"]
    drawn = _leading_factors(leading, _DRAWN_FACTORS)
    among = pd.concat([leading, between[between["target"].isin(drawn)]])
    among = among[among["source"].isin(drawn)]
    caption = (
        f"{len(drawn)} of {counted(links['source'].nunique(), 'factor')}, and their lists. A factor "
        "is not drawn for a motif that only marks the same genes as a stronger one (see the column group). A curved "
        f"line joins two factors when one is a predicted target of the other. {caveat} Factors of one family bind "
        "alike, so any of them may be the one at work. network.graphml holds the whole network for Cytoscape."
    )
    page.section("Network")
    page.plot("network", caption, network_diagram, among, lists)
    if profiles is not None:
        chosen = leading.set_index("source").loc[drawn[:_PROFILED_FACTORS]].reset_index()
        caption = (
            "Each factor (dashed) and its targets in each list (median and quartiles). Without a known mode of "
            "regulation, a factor that moves with its targets is taken as activating and one that moves against them "
            "as repressing. Where a course rises and falls, a delay could turn that, and the link is unclear."
        )
        page.plot("profiles", caption, factor_profiles, chosen, profiles, lists)
    shown = links.filter(dict.fromkeys(["source", "target", "sign", "q", "r", "targets", "genes", *links.columns]))
    shown = shown.replace({"basis": {"": None}}).dropna(axis=1, how="all")
    share = "The share of each list that is a predicted target of some factor. Some genes are targets by chance."
    explained = Table(tables["explained"], "explained.tsv", links=[Link("network", "target")])
    page.add(Table(shown, "network.tsv", gene_lists=["genes"], key=_KEY), share, explained)


def _motifs(page: Page, tables: Tables, curves: Tables, rule: str) -> None:
    genes = tables["targets"].groupby(["motif", "list"])["gene"].agg(",".join).rename("genes")
    shown = tables["motifs"].drop(columns=["p_random", "q_within", "similar_factors"], errors="ignore")
    shown = with_reasons(shown.join(genes, on=["motif", "list"]).dropna(axis=1, how="all"), {}, f"short of {rule}")
    if not curves:
        shown = shown.drop(columns="factors").rename(columns={"motif": "factor"})
    else:
        named = shown[shown["factors"] != ""] if "factors" in shown else shown.assign(factors="")[:0]
        named = named.drop_duplicates("motif")
        names = dict(zip(named["motif"], named["factors"] + " (" + named["motif"] + ")", strict=True))
        found = shown[shown["called"]] if shown["called"].any() else shown
        best = found.groupby("list")["p"].min().nsmallest(_DRAWN_LISTS).index
        drawn = {name: table for name, table in curves.items() if name in best}
        caption = (
            "How quickly a list's three best motifs recover its genes, whether or not all are called. The grey "
            "band runs from the mean of all motifs to two standard deviations above it."
        )
        page.plot("recovery", caption, recovery_curves, drawn, names)
    shown = shown.sort_values(["called", "p"], ascending=[False, True], kind="stable")
    page.add(Table(shown, "motifs.tsv", gene_lists=["genes"], key=_KEY))


def _methods(page: Page, summary: Facts, measured: bool, has_modes: bool) -> None:
    genes = f"{summary['genes']:,} {'tested ' if summary['has_background'] else ''}genes"
    adjusted = "adjusted by the method of Benjamini and Hochberg"
    if summary["lists"] > 1:
        adjusted = "adjusted within each list and for the number of lists (Benjamini and Bogomolov 2014)"
    page.describe(f"Regulators were sought with wherefrom {VERSION}.")
    if summary["evidence"] == "known targets":
        page.describe(
            f"The known targets of {counted(summary['motifs'], 'factor')} were tested for over-representation among "
            f"{genes} by the hypergeometric test, {adjusted}, and called at {summary['rule']}."
        )
    else:
        if summary["built"]:
            page.describe("Promoters were ranked by each motif's summed odds per base, within strata of GC content.")
        page.describe(
            f"For each of {counted(summary['motifs'], 'motif')}, the area under the recovery curve was taken over the "
            f"top {100 * summary['top_share']:g}% of {genes}, as in iRegulon, and standardised across motifs (NES). "
            "Its p-value was the larger of that against random lists and, given 100 motifs or more, that against an "
            f"empirical null fitted to all motifs, {adjusted}. "
            f"Motifs were called at {summary['rule']}. "
            f"Targets were the leading edge within rank {summary['max_rank']:,}."
        )
    page.describe("A link took the known mode of regulation of at least two thirds of its targets.", when=has_modes)
    if measured:
        page.describe(
            f"Factors whose expression did not vary (by {SMALLEST_CHANGE} log2 and beyond noise) were left out. Links "
            "with no known mode were signed by the Pearson correlation between a factor and the mean standardised "
            f"expression of its targets (|r| ≥ {WEAKEST_CORRELATION}, q ≤ {SIGN_FDR}), unless that came from time "
            "courses that were not both monotone."
        )
