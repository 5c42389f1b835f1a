"""The report of `loci`."""

import pandas as pd

from wherefrom.core.errors import listing
from wherefrom.core.version import VERSION
from wherefrom.plots import loci as plots
from wherefrom.report.page import Facts, Link, Page, Table, Tables

_FAMILIES_DRAWN, _LOCI_DRAWN = 25, 20
_STRUCTURES = (
    "A complete LTR element has an LTR on each side of an internal region, however much of that region is left; "
    "a truncated one lacks one LTR or both; a solo LTR has no internal region. Other repeats are complete when they "
    "hold 90% of their model."
)
_KEY = {
    "start": "Zero-based, as in BED.",
    "coverage": "The share of the model, or of the internal model, that a locus holds. Low is usual for old repeats.",
}


def loci_page(tables: Tables, summary: Facts) -> Page:
    page, loci = Page("Locus database"), tables["loci"]
    repeats = loci[loci["source"] != "given"]
    if len(repeats):
        _repeats(page, repeats, tables["exons"], tables["families"])
    if (orfs := tables.get("orfs")) is not None:
        ranked = orfs.sort_values(["intact", "open_codons"], ascending=False, kind="stable")
        ranked = ranked[["locus", "orf", "intact", "open_codons", "prototype_codons", "coverage", "start", "end"]]
        page.section(
            "Reading frames",
            "A reading frame is intact when it runs from end to end without a stop or a frameshift, is within 10% of "
            "the prototype's length, and keeps its start codon. That does not show that it is expressed.",
            Table(ranked, "orfs.tsv"),
        )
    if len(repeats) < len(loci):
        added = loci.loc[loci["source"] == "given", ["locus", "repertoire", "chrom", "start", "end", "strand", "bases"]]
        page.section("Other repertoires", Table(added, "loci.tsv", name="added"))
    _methods(page, summary)
    return page


def _repeats(page: Page, repeats: pd.DataFrame, exons: pd.DataFrame, families: pd.DataFrame) -> None:
    page.section("Families", _STRUCTURES)
    which = f", in the {_FAMILIES_DRAWN} largest families" if len(families) > _FAMILIES_DRAWN else ""
    page.plot("families", f"Loci by structure{which}.", plots.family_sizes, families[:_FAMILIES_DRAWN], table="loci")
    page.add(Table(families, "families.tsv", links=[Link("loci", "family")]))
    page.section("Loci")
    ranked = repeats.sort_values("bases", ascending=False, kind="stable")
    typical = ranked[(ranked["structure"] == "complete") & ranked["family"].isin(families["family"][:200])]
    typical = typical.sort_values("coverage", ascending=False, kind="stable")
    drawn = pd.concat([typical, ranked]).drop_duplicates("family").head(_LOCI_DRAWN)
    caption = (
        "The fullest locus of some families. Each sub-region gets its own probeset; a thin line is a gap or a nested "
        "insertion, which gets none."
    )
    page.plot("maps", caption, plots.locus_maps, drawn, exons)
    page.plot("lengths", "Sizes of the loci.", plots.locus_lengths, repeats)
    page.add(Table(ranked, "loci.tsv", key=_KEY))


def _methods(page: Page, summary: Facts) -> None:
    page.describe(f"The locus database was built with wherefrom {VERSION}, after Becker et al. (2017).")
    if summary["annotation_format"]:
        chosen, source = listing(summary["chosen"]), summary["annotation_format"]
        page.describe(f"Fragments of {chosen} repeats were read from {source} annotation.")
    if summary["queries"]:
        where = "over the whole genome" if summary["exhaustive"] else "around spaced-seed matches"
        page.describe(
            f"Copies of {summary['queries']:,} prototype parts or profiles were found with nhmmer (pyhmmer) {where}, "
            "at the profile's trusted cutoff or 30 bits, and any features were carried over through the alignments."
        )
    if summary["repeat_loci"]:
        page.describe(
            "Overlapping hits were merged, and those on opposite strands or of different classes settled by score. "
            "Fragments on one strand were joined when their model coordinates ran on "
            "within 2.5 kb (1 kb for LTRs and other short models), or within 25 kb where other repeats filled the gap. "
            "LTRs within 1 kb of an internal region of their family, or parted from it only by an insertion, were "
            "joined to it."
        )
    page.describe("Repeats were removed from the exons of lncRNAs.", when="lncRNA" in summary["added"])
