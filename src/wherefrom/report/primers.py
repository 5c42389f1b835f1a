"""The reports of `primers`: a design, or an audit."""

import re
from collections.abc import Mapping
from typing import Any

import pandas as pd

from wherefrom.core.errors import counted
from wherefrom.core.version import VERSION
from wherefrom.plots import primers as plots
from wherefrom.probes.primers import rules as r
from wherefrom.probes.primers.audit import AUDITED_SITES, LISTED_PRODUCTS
from wherefrom.report.charts import text_chart
from wherefrom.report.page import Facts, Page, Table

_ROWS_DRAWN, _ALIGNMENTS = 30, 25_000
_DISTANCE = (
    "The nearest miss is the other place that a pair comes closest to amplifying. Its distance adds up the mismatches "
    "of both primers: 4 for one in a primer's last two bases, 2 in the three before, and else 1; a gap adds 2. The "
    "margin is clear from 8, partial from 6, and else narrow."
)
_KEY = {
    "forward": "5′ to 3′, like the reverse primer.",
    "hairpin_tm": "Where the last hairpin of either primer melts (°C). Lower is better.",
    "dimer_dg": f"ΔG of the most stable dimer (kcal/mol at 37 °C). Above {r.DIMER:g} is good.",
    "miss_distance": f"How far the nearest other place is from being amplified. {r.CLEAR} or more is good.",
    "near_misses": f"Other places at a distance under {r.CLEAR}. None is best.",
}
_FIGURES = ["length", "forward_tm", "reverse_tm", "hairpin_tm", "dimer_dg"]


def primers_page(pairs: pd.DataFrame, loci: pd.DataFrame, summary: Facts) -> Page:
    page = Page("Primer design")
    if len(pairs):
        columns = ["pair", "forward", "reverse", "margin", "miss_distance", "near_misses", *_FIGURES, "locus"]
        text = "Each locus's best pair comes first. Choose one to see its nearest miss; order.tsv is the order sheet."
        page.section("Pairs", text, _DISTANCE, _with_alignments(pairs, columns, "primers.tsv"))
        page.section("Loci")
        drawn, best = loci[loci["pairs"] > 0].head(_ROWS_DRAWN), pairs[pairs["rank"] == 1]
        which = f", for the first {_ROWS_DRAWN} loci" if len(best) > _ROWS_DRAWN else ""
        caption = f"The best pair's amplicon, and under it the others{which}."
        page.plot("amplicons", caption, plots.amplicon_map, drawn, pairs, table="primers")
        if best["miss_distance"].count() > 1:
            page.plot("margins", "The farther, the safer.", plots.miss_distances, best)
    if summary["reasons"]:
        failed = loci.loc[loci["pairs"] == 0, ["locus", "reason", "other_products", "blocked_by"]]
        text = "Where paralogs are the reason, blocked_by has what even the most selective pair also amplifies."
        page.section("Loci without a pair", text, Table(failed, "loci.tsv"))
    if narrow := summary["loci_by_margin"]["narrow"]:
        page.cautions.append(_narrow(f"the best pair of {counted(narrow, 'locus', 'loci')}"))
    page.describe(
        f"Primers were designed with wherefrom {VERSION}, for amplicons of {summary['amplicon'][0]} to "
        f"{summary['amplicon'][1]} bases. They have {r.SHORTEST} to {r.LONGEST} bases, {r.LEAST_GC:.0%} to "
        f"{r.MOST_GC:.0%} GC, no run over {r.LONGEST_RUN}, a melting temperature within {r.TM_TOLERANCE:g} °C of "
        f"{summary['tm']:g} °C and of each other, no hairpin above {summary['tm'] - r.HAIRPIN_BELOW_TM:g} °C, and no "
        f"dimer under {r.DIMER:g} kcal/mol ({r.END_DIMER:g} at a 3′ end). {_common_methods(summary)} Only pairs with "
        "one product were kept, and they were ranked by their mismatches to other places, most of all near the 3′ end."
    )
    return page


def audit_page(audit: pd.DataFrame, products: pd.DataFrame, summary: Facts) -> Page:
    page = Page("Primer audit")
    text = (
        "A pair is specific if it has one product, of both its primers; one of a single primer is counted, but the "
        f"verdict is no product. It is undecided if a primer has over {AUDITED_SITES:,} sites and no second product "
        "was seen among those. Faults are the limits on designed pairs that it is outside. Choose a pair to see its "
        "nearest miss, or its second product."
    )
    page.section("Pairs", text, _DISTANCE)
    which = f", for the first {_ROWS_DRAWN}" if len(audit) > _ROWS_DRAWN else ""
    page.plot("products", f"Products of each pair{which}.", plots.product_counts, audit.head(_ROWS_DRAWN))
    columns = ["pair", "verdict", "products", "margin", "faults", "locus", "forward", "reverse", *_FIGURES]
    page.add(_with_alignments(audit, columns, "audit.tsv"))
    if len(products):
        text = f"Up to {LISTED_PRODUCTS:,} for each pair, the best matched first. A distance of 0 is a perfect match."
        page.section("Products", text, Table(products, "products.tsv"))
    if narrow := int((audit["margin"] == "narrow").sum()):
        page.cautions.append(_narrow(counted(narrow, "pair")))
    page.describe(f"Primer pairs were audited with wherefrom {VERSION}.", _common_methods(summary))
    return page


def _with_alignments(pairs: pd.DataFrame, columns: list[str], file: str) -> Table:
    chart = text_chart([miss_alignment(row) for row in pairs.head(_ALIGNMENTS).to_dict("records")])
    return Table(pairs[columns], file, chart, key=_KEY)


def miss_alignment(pair: Mapping[Any, Any]) -> str:
    """Each primer over the bases that stand in its place at the pair's nearest miss."""
    if not pair["miss_place"]:
        return f"{pair['pair']}: no other place comes near."
    where = f"{pair['miss_locus']} ({pair['miss_place']})" if pair["miss_locus"] else pair["miss_place"]
    kind = "also amplifies" if pair.get("products", 1) > 1 else "nearest miss"
    lines = [f"{pair['pair']}: {kind} {where}, distance {pair['miss_distance']}"]
    for side in ("left", "right"):
        role, site = pair[f"miss_{side}_primer"], re.findall(r"\(.\)|.", pair[f"miss_{side}_site"])
        bases = iter(pair[role][-r.LONGEST :])
        primer = "".join("-" if len(base) > 1 else next(bases) for base in site)
        bars, genome = "".join("|" if base.isupper() else " " for base in site), "".join(site).replace("(", "")
        lines += ["", f"{role:8}5′ {primer} 3′", f"{'':11}{bars}", f"{'genome':8}5′ {genome.replace(')', '')} 3′"]
    return "\n".join(lines)


def _narrow(subject: str) -> str:
    return (
        f"The margin is narrow for {subject}: another place differs by little more than one base at a 3′ end, or four "
        "elsewhere. That delays its product and may not prevent it. Use a polymerase without proofreading, and "
        "sequence the product."
    )


def _common_methods(summary: Facts) -> str:
    return (
        "Melting temperatures are by nearest neighbours (SantaLucia 1998), and structures after SantaLucia and Hicks "
        f"(2004), in {summary['monovalent']:g} mM monovalent salt, {summary['magnesium']:g} mM magnesium, "
        f"{summary['dntp']:g} mM dNTPs and {summary['primer']:g} nM primer. Both strands of "
        f"{summary['genome_bases']:,} bases were searched for every site of each primer with up to {r.MISMATCHES} "
        "mismatches outside its last two bases, a one-base gap counting as two. Any two sites that face each other "
        f"within {r.LONGEST_PRODUCT:,} bases, of either primer, counted as a product."
    )
