"""Results by locus: probesets collapsed, families tallied, and overlap with another study's regions."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from wherefrom.core.errors import InputError, counted, listing
from wherefrom.core.intervals import covered_before, on_axis, union
from wherefrom.core.run import note
from wherefrom.core.sequences import match_chromosomes
from wherefrom.core.types import Integers
from wherefrom.differential.comparison import fold_column
from wherefrom.stats.fdr import benjamini_hochberg

NOT_REPEATS = ("gene", "lncrna", "outside")
MOST_LENGTH_CLASSES, LOCI_PER_CLASS = 50, 100
_Spans = tuple[Integers, Integers]  # starts and ends


@dataclass(frozen=True)
class Overlap:
    """Called loci against another study's regions. `expected` allows for the loci's lengths."""

    called_loci: int
    shared_loci: int
    expected: float
    p: float
    regions: int
    shared_regions: int
    called_bases: int
    shared_bases: int


def locus_tests(
    probesets: pd.DataFrame, known: pd.DataFrame, regions: pd.DataFrame | None, fdr: float
) -> tuple[pd.DataFrame, pd.DataFrame | None, Overlap | None, dict[str, Any]]:
    """The loci, the families, the overlap, and their summary."""
    loci, overlap = collapse_to_loci(probesets, known, fdr), None
    if regions is not None:
        loci["shared_bases"], overlap = overlap_regions(loci, regions)
    families = tally_families(loci)
    summary: dict[str, Any] = {"loci": len(loci), "called_loci": int(loci["called"].sum())}
    if "explained_by" in loci:
        summary["explained_loci"] = loci["explained_by"][loci["explained_by"] != ""].value_counts().to_dict()
    if families is not None:
        summary["enriched_families"] = list(families.index[families["q"] <= fdr])
    return loci, families, overlap, summary | ({"overlap": asdict(overlap)} if overlap else {})


def collapse_to_loci(probesets: pd.DataFrame, loci: pd.DataFrame, fdr: float) -> pd.DataFrame:
    """`probesets` is a table of tests with a `locus` column; `loci` describes each locus, by name.

    A locus's p-value is Simes's (1986) over its probesets, so that having many gives it no advantage. It is called
    if that passes the false discovery rate over loci and one of its probesets is itself called.
    """
    tested = probesets[probesets["locus"].isin(loci.index)].rename_axis("best_probeset").reset_index()
    tested = tested.sort_values("p", kind="stable")
    by_locus = tested.groupby("locus", sort=False)
    simes = (tested["p"] * by_locus["p"].transform("size") / (by_locus.cumcount() + 1)).groupby(tested["locus"]).min()
    fold = fold_column(tested)
    reasons = [name for name in ("explained_by", "paralog") if name in tested]
    # A called probeset stands for its locus, and failing that one whose call was withdrawn.
    passed = tested[reasons].ne("").any(axis=1)
    best = tested.iloc[np.lexsort([~passed, ~tested["called"]])].drop_duplicates("locus").set_index("locus")
    table = best[[fold]].assign(p=simes)
    table["q"] = benjamini_hochberg(table["p"].to_numpy())
    table["called"] = best["called"] & (table["q"] <= fdr)
    if fold == "log2_fold":
        called = tested[tested["called"]]
        up, down = (table.index.isin(called["locus"][sign * called[fold] > 0]) for sign in (1, -1))
        table["direction"] = np.select([~table["called"], up & down, up], ["", "mixed", "up"], "down")
    table = table.join(best[reasons]).assign(
        probesets=by_locus.size(), called_probesets=by_locus["called"].sum(), best_probeset=best["best_probeset"]
    )
    return table.join(loci).rename_axis("locus").sort_values(["called", "p"], ascending=[False, True], kind="stable")


def tally_families(loci: pd.DataFrame) -> pd.DataFrame | None:
    """Whether each repeat family has more of the called loci than its share of the array."""
    labels = loci.reindex(columns=["family", "repertoire"], fill_value="")
    repeats = loci[(labels["family"] != "") & ~labels["repertoire"].str.casefold().isin(NOT_REPEATS)]
    if repeats.empty:
        return None
    families = repeats.groupby("family")
    table = families.agg(loci=("p", "size"), probesets=("probesets", "sum"), called_loci=("called", "sum"))
    for direction in ("up", "down") if "direction" in repeats else ():
        table[direction] = (repeats["direction"] == direction).groupby(repeats["family"]).sum()
    called, calls = table["called_loci"].to_numpy(), int(repeats["called"].sum())
    share = table["loci"].to_numpy() / len(repeats)
    table["share_called"] = called / table["loci"]
    table["expected"] = calls * share
    table["p"] = bdtrc(called - 1, calls, share)  # the chance of as many or more
    table["q"] = benjamini_hochberg(table["p"].to_numpy())
    table["p_by_probesets"] = bdtrc(called - 1, calls, table["probesets"].to_numpy() / table["probesets"].sum())
    return table.sort_values(["p", "called_loci"], ascending=[True, False], kind="stable")


def overlap_regions(loci: pd.DataFrame, regions: pd.DataFrame) -> tuple[Integers, Overlap]:
    """The bases that each locus shares with the regions, and a binomial test against all tested loci."""
    (start, end), theirs = _on_one_axis(loci, regions)
    merged, called = union(*theirs), loci["called"].to_numpy()
    bases = _covered((start, end), merged)
    hit, length = bases > 0, end - start
    # A long locus is both easier to call and likelier to touch a region.
    classes = np.clip(len(loci) // LOCI_PER_CLASS, 1, MOST_LENGTH_CLASSES)
    edges = np.quantile(length, np.arange(1, classes) / classes)
    chance = pd.Series(hit).groupby(np.searchsorted(edges, length)).transform("mean").to_numpy()
    calls, shared, expected = int(called.sum()), int(hit[called].sum()), float(chance[called].sum())
    called_spans = union(start[called], end[called])
    return bases, Overlap(
        called_loci=calls,
        shared_loci=shared,
        expected=expected,
        p=float(bdtrc(shared - 1, calls, expected / max(calls, 1))),
        regions=len(merged[0]),
        shared_regions=int(np.count_nonzero(_covered(merged, called_spans))),
        called_bases=int(np.sum(called_spans[1] - called_spans[0])),
        shared_bases=int(_covered(called_spans, merged).sum()),
    )


def _on_one_axis(loci: pd.DataFrame, regions: pd.DataFrame) -> tuple[_Spans, _Spans]:
    """Lay the sequences end to end. `chr1` and `1` are the same sequence."""
    renamed = regions["chrom"].map(match_chromosomes(regions["chrom"].unique(), loci["chrom"].unique()))
    elsewhere = renamed.isna().to_numpy()
    if elsewhere.all():
        raise InputError(
            f"The regions are on {listing(regions['chrom'].unique(), 3)}, but the loci are on "
            f"{listing(loci['chrom'].unique(), 3)}. Both must come from the same genome assembly."
        )
    if elsewhere.any():
        note(f"No tested locus is on the same sequence as {counted(elsewhere.sum(), 'region')} of the other study.")
    both = pd.concat([loci, regions.assign(chrom=renamed.fillna(regions["chrom"]))], join="inner")
    start, end = on_axis(both, pd.factorize(both["chrom"])[0])
    return (start[: len(loci)], end[: len(loci)]), (start[len(loci) :], end[len(loci) :])


def _covered(spans: _Spans, merged: _Spans) -> Integers:
    """The bases of each span that lie in the sorted, disjoint `merged`."""
    return covered_before(spans[1], *merged) - covered_before(spans[0], *merged)


def as_bed(loci: pd.DataFrame) -> pd.DataFrame:
    """The called loci as BED6, scored by -10 log10(q) up to BED's limit of 1000."""
    called = loci[loci["called"]].reset_index().sort_values(["chrom", "start"])
    score = np.rint(-10 * np.log10(called["q"].clip(lower=1e-100))).astype(int)
    strand = called["strand"].replace("", ".") if "strand" in called else "."
    return called[["chrom", "start", "end", "locus"]].assign(score=score, strand=strand)
