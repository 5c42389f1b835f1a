"""A design's outcomes as the tables that users read."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from wherefrom.core.sequences import unpack
from wherefrom.probes.design.layout import TargetLayout, distinct
from wherefrom.probes.design.outcomes import MOST_BLOCKERS, Outcomes, Reason, Records
from wherefrom.probes.design.rules import NEAR_EDITS, WINDOW
from wherefrom.probes.search.genome import Genome, Positions

MARGINS = ("clear", "partial", "narrow")
REASONS = {
    Reason.TOO_SHORT: "too short for three probes",
    Reason.UNKNOWN_BASES: "too many unknown bases",
    Reason.WEAK: "too few probes reach the affinity threshold",
    Reason.NO_SPECIFIC_PROBE: "no probe is specific",
    Reason.TOO_FEW_PROBES: f"too few usable probes within {WINDOW} bases of a specific one",
    Reason.SHARED_PARALOG: "the usable probes cross-react with the same locus",
    Reason.DESIGNED: "",
}
NOT_IN_GENOME = "not in the genome"
_ORIENTATIONS = ("sense", "antisense")
# As Affymetrix does, a probeset is named for its target: a sense probe binds antisense targets.
_SUFFIXES = ("_at", "_st")


@dataclass(frozen=True)
class DesignTables:
    probes: pd.DataFrame
    probesets: pd.DataFrame
    regions: pd.DataFrame
    loci: pd.DataFrame
    families: pd.DataFrame
    maps: NDArray[np.int8]  # for each row of `regions`


def tabulate(outcomes: Outcomes, layout: TargetLayout, genome: Genome, length: int) -> DesignTables:
    tried, probes, blockers = (_in_order(records, layout) for records in outcomes)
    keys = _keys(tried, layout)
    owners = np.searchsorted(keys, _keys(probes, layout))
    numbers = layout.regions["locus"].to_numpy()[tried["region"]]
    regions = _region_table(tried, layout, numbers)
    regions["probeset"] = _probeset_names(regions).where(tried["reason"] == Reason.DESIGNED, "")
    regions["blocked_by"] = _blocked_by(
        blockers, np.searchsorted(keys, _keys(blockers, layout)), len(tried), layout, genome
    )
    probe_table = _probe_table(probes, regions, owners, layout, genome, length)
    firsts = np.flatnonzero(np.diff(owners, prepend=-1))
    margins = _margins(probes, firsts)
    probesets = _probeset_table(probe_table, firsts, margins)
    loci = _locus_table(layout.loci, regions, tried, numbers, pd.Series(margins, numbers[owners[firsts]]))
    return DesignTables(probe_table, probesets, regions, loci, _family_table(loci), tried["map"])


def _keys(records: Records, layout: TargetLayout) -> Positions:
    """Twice the region, plus 1 for antisense."""
    return np.asarray(2 * records["region"] + (records["strand"] != layout.targets.reverse[records["region"]]))


def _in_order(records: Records, layout: TargetLayout) -> Records:
    return records[np.argsort(_keys(records, layout), kind="stable")]


def _labels(labels: Any, codes: Any) -> NDArray[Any]:
    return np.asarray(np.asarray(labels, object)[np.asarray(codes, np.intp)])


def _region_table(tried: Records, layout: TargetLayout, numbers: Positions) -> pd.DataFrame:
    regions = layout.regions.iloc[tried["region"]]
    columns = {
        "locus": _labels(layout.loci["locus"], numbers),
        "region": regions["region"].to_numpy(),
        "orientation": _labels(_ORIENTATIONS, _keys(tried, layout) & 1),
        "chrom": _labels(layout.loci["chrom"], numbers),
        "start": regions["start"].to_numpy(),
        "end": regions["end"].to_numpy(),
        "strand": _labels(["+", "-"], tried["strand"]),
        "candidates": tried["candidates"],
        "probeset": "",
        "reason": _labels(list(REASONS.values()), tried["reason"]),
    }
    return pd.DataFrame(columns)


def _probeset_names(regions: pd.DataFrame) -> pd.Series:
    pairs = zip(regions["locus"].tolist(), regions["region"].tolist(), strict=True)
    stems = pd.Series(["_".join(f"{locus} {region}".split()) for locus, region in pairs], dtype=object)
    for orientation, suffix in zip(_ORIENTATIONS, _SUFFIXES, strict=True):
        rows = regions["orientation"] == orientation
        stems[rows] = distinct(stems[rows]) + suffix
    return stems


def _blocked_by(blockers: Records, owners: Positions, count: int, layout: TargetLayout, genome: Genome) -> list[str]:
    """A paralog is named if it is a target, and otherwise given by its place."""
    records, starts = genome.locate(blockers["start"])
    names, texts = layout.loci["locus"].tolist(), [""] * count
    columns = owners, blockers["locus"], records, starts, starts + blockers["end"] - blockers["start"]
    for owner, locus, record, start, end in zip(*(column.tolist() for column in columns), strict=True):
        paralog = names[locus] if locus >= 0 else f"{genome.names[record]}:{start}-{end}"
        texts[owner] += f", {paralog}" if texts[owner] else paralog
    return texts


def _probe_table(
    probes: Records, regions: pd.DataFrame, owners: Positions, layout: TargetLayout, genome: Genome, length: int
) -> pd.DataFrame:
    shared = {name: _labels(regions[name], owners) for name in ("probeset", "locus", "chrom", "strand")}
    starts = probes["start"] - layout.regions["offset"].to_numpy()[probes["region"]]
    ranks = np.arange(len(owners)) - np.searchsorted(owners, owners) + 1
    columns = {
        "probeset": shared["probeset"],
        "locus": shared["locus"],
        "sequence": np.array(unpack(probes["word"], length), object),
        "chrom": shared["chrom"],
        "start": starts,
        "end": starts + length,
        "strand": shared["strand"],
        "affinity": probes["affinity"],
        "category": _labels(["specific", "cross-hybridizing"], probes["cross"] > 0),
        "probe": shared["probeset"] + _labels([f"_{rank}" for rank in range(ranks.max(initial=0) + 1)], ranks),
        "region": _labels(regions["region"], owners),
        "orientation": _labels(regions["orientation"], owners),
        "off_targets": probes["sites"],
        "cross_reactions": probes["cross"],
        "summed_ratio": probes["total"],
    }
    return pd.DataFrame(columns | _worst_columns(probes, layout, genome, length) | {"background": probes["background"]})


def _worst_columns(probes: Records, layout: TargetLayout, genome: Genome, length: int) -> dict[str, Any]:
    """The strongest off-target of each probe; empty where it has none."""
    none = probes["sites"] == 0
    records, starts = genome.locate(probes["worst"] >> 1)

    def whole(values: Any) -> Any:
        return pd.arrays.IntegerArray(np.ascontiguousarray(values), none.copy())

    def text(labels: Any, codes: Any) -> NDArray[Any]:
        return _labels([*labels, ""], np.where(none, -1, codes))

    return {
        "worst_chrom": text(genome.names, records),
        "worst_start": whole(starts),
        "worst_end": whole(starts + probes["worst_length"]),
        "worst_strand": text("+-", probes["worst"] & 1),
        "worst_locus": text(layout.loci["locus"], probes["worst_locus"]),
        "worst_mismatches": whole(probes["worst_mismatches"]),
        "worst_gaps": whole((probes["worst_length"] != length).astype(np.int8)),
        "worst_affinity": np.where(none, np.nan, probes["worst_affinity"]),
        "worst_ratio": np.where(none, np.nan, probes["worst_affinity"] / probes["affinity"]),
        "worst_stretch": whole(probes["worst_stretch"]),
    }


def _margins(probes: Records, firsts: Positions) -> Positions:
    """Clear: no probe cross-reacts or has a near site. Narrow: even each specific probe has one a single edit away, or
    so many near ones that together they outweigh its own site."""
    specific, edits = probes["cross"] == 0, np.where(probes["sites"] > 0, probes["edits"], NEAR_EDITS + 1)
    clear = np.logical_and.reduceat(specific & (edits > NEAR_EDITS), firsts)
    anchored = np.logical_or.reduceat(specific & (edits > 1) & (probes["near_total"] <= 1), firsts)
    return np.select([clear, anchored], [0, 1], 2)


def _probeset_table(probes: pd.DataFrame, firsts: Positions, margins: Positions) -> pd.DataFrame:
    counts = np.diff(firsts, append=len(probes))
    table = probes[["probeset", "locus", "region", "orientation", "chrom", "start", "end", "strand"]].iloc[firsts]
    return table.reset_index(drop=True).assign(
        end=probes["end"].to_numpy()[firsts + counts - 1],
        probes=counts,
        specific_probes=np.add.reduceat(probes["cross_reactions"].to_numpy() == 0, firsts, dtype=int),
        margin=_labels(MARGINS, margins),
        worst_ratio=np.fmax.reduceat(probes["worst_ratio"].to_numpy(), firsts),
    )


def _locus_table(
    loci: pd.DataFrame, regions: pd.DataFrame, tried: Records, numbers: Positions, margins: pd.Series
) -> pd.DataFrame:
    """A locus with no probeset takes its reason from the region that came closest, and its blockers from all."""
    probesets = np.bincount(numbers[tried["reason"] == Reason.DESIGNED], minlength=len(loci))
    closest = np.lexsort((-tried["reason"], numbers))
    reasons = pd.Series(regions["reason"].to_numpy()[closest], numbers[closest]).groupby(level=0).first()
    blockers: dict[int, dict[str, None]] = {}
    failed = closest[probesets[numbers[closest]] == 0]
    for number, text in zip(numbers[failed].tolist(), regions["blocked_by"].to_numpy()[failed], strict=True):
        blockers.setdefault(number, {}).update(dict.fromkeys(filter(None, text.split(", "))))
    return loci.assign(
        regions=np.bincount(numbers[np.unique(tried["region"], return_index=True)[1]], minlength=len(loci)),
        probesets=probesets,
        status=np.where(probesets > 0, "designed", "no probeset"),
        margin=_labels([*MARGINS, ""], margins.groupby(level=0).min().reindex(loci.index, fill_value=-1)),
        reason=reasons.reindex(loci.index, fill_value=NOT_IN_GENOME),
        blocked_by=[", ".join(list(blockers.get(number, ()))[:MOST_BLOCKERS]) for number in range(len(loci))],
    )


def _family_table(loci: pd.DataFrame) -> pd.DataFrame:
    """Loci by their best margin. Those with no family go by their repertoire."""
    family = loci["family"].where(loci["family"] != "", loci["repertoire"].replace("", "targets"))
    counts = pd.DataFrame({"loci": 1, "designed": loci["probesets"] > 0} | {m: loci["margin"] == m for m in MARGINS})
    table = counts.groupby(family.rename("family")).sum().sort_values("loci", ascending=False, kind="stable")
    table.insert(2, "coverage", table["designed"] / table["loci"])
    return table.reset_index()
