"""A design's outcomes as the tables that users read."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from wherefrom.core.intervals import ranges
from wherefrom.core.sequences import unpack
from wherefrom.probes.design.batch import MOST_BLOCKERS, REASONS
from wherefrom.probes.design.rules import NEAR_EDITS, ORIENTATIONS, ProbeRules
from wherefrom.probes.model.background import background
from wherefrom.probes.search.genome import Genome
from wherefrom.probes.targets import MARGINS, NOT_IN_GENOME, TargetLayout, distinct, labels, places

Records = NDArray[Any]


def tabulate(
    outcomes: Mapping[str, Records], layout: TargetLayout, genome: Genome, rules: ProbeRules
) -> dict[str, pd.DataFrame]:
    """From what `design_batch` gives. The table `regions` has a row for each track."""
    tracks, chosen = outcomes["tracks"], outcomes["probes"]
    numbers = layout.targets.loci[rules.tracks(len(layout.targets))[0]]
    blockers = _blocker_names(outcomes["blockers"], layout, genome)
    blockers.index = np.repeat(np.arange(len(tracks)), tracks["blockers"])
    regions = _region_table(tracks, layout, genome, rules).assign(blocked_by=_joined(blockers, len(tracks)))
    probes = _probe_table(chosen, tracks, regions, layout, genome, rules)

    designed = tracks["probes"] > 0
    sizes = tracks["probes"][designed]
    firsts = np.cumsum(sizes) - sizes
    margins = _margins(chosen, firsts)
    probesets = probes[["probeset", "locus", "region", "orientation", "chrom", "start", "end", "strand"]].iloc[firsts]
    probesets = probesets.reset_index(drop=True).assign(
        end=probes["end"].to_numpy()[firsts + sizes - 1],
        probes=sizes,
        specific_probes=np.add.reduceat(chosen["cross"] == 0, firsts, dtype=int),
        margin=labels(MARGINS, margins),
        worst_ratio=np.fmax.reduceat(probes["worst_ratio"].to_numpy(), firsts),
    )

    # A locus with no probeset takes its reason from the track that came closest, and its blockers from all.
    index, counts = layout.loci.index, np.bincount(numbers[designed], minlength=len(layout.loci))
    closest = pd.Series(tracks["reason"]).groupby(numbers).max().reindex(index, fill_value=-1)
    best = pd.Series(margins).groupby(numbers[designed]).min().reindex(index, fill_value=-1)
    order = np.argsort(-tracks["reason"][blockers.index], kind="stable")
    blockers = blockers.set_axis(numbers[blockers.index]).iloc[order]
    loci = layout.loci.assign(
        regions=np.bincount(layout.targets.loci, minlength=len(index)),
        probesets=counts,
        status=np.where(counts > 0, "designed", "no probeset"),
        margin=labels([*MARGINS, ""], best),
        reason=labels([*REASONS, NOT_IN_GENOME], closest),
        blocked_by=_joined(blockers[counts[blockers.index] == 0], len(index)),
    )
    return {"probes": probes, "probesets": probesets, "regions": regions, "loci": loci, "families": _families(loci)}


def _blocker_names(blockers: Records, layout: TargetLayout, genome: Genome) -> pd.Series:
    """A paralog is named if it is a target, and otherwise given by its place."""
    found = places(genome, None, blockers["start"], blockers["end"]).itertuples(index=False)
    names = zip(layout.names(blockers["locus"]), found, strict=True)
    return pd.Series([name or f"{place.chrom}:{place.start}-{place.end}" for name, place in names], dtype=object)


def _joined(blockers: pd.Series, count: int) -> list[str]:
    """For each of `count` rows, the first few blockers that have its number."""
    names: list[dict[str, None]] = [{} for _ in range(count)]
    for row, name in blockers.items():
        names[row][name] = None
    return [", ".join(list(own)[:MOST_BLOCKERS]) for own in names]


def _region_table(tracks: Records, layout: TargetLayout, genome: Genome, rules: ProbeRules) -> pd.DataFrame:
    regions, antisense = rules.tracks(len(layout.targets))
    (records, starts), loci = genome.locate(tracks["start"]), layout.names(layout.targets.loci[regions])
    stems = pd.Series(["_".join(name.split()) for name in loci + " " + layout.region_names[regions]], dtype=object)
    # As Affymetrix does, a probeset is named for its target: a sense probe binds antisense targets.
    names = stems.groupby(antisense).transform(distinct) + labels(["_at", "_st"], antisense)
    columns = {
        "locus": loci,
        "region": layout.region_names[regions],
        "orientation": labels(ORIENTATIONS, antisense),
        "chrom": labels(genome.names, records),
        "start": starts,
        "end": starts + tracks["end"] - tracks["start"],
        "strand": labels(["+", "-"], tracks["minus"]),
        "candidates": tracks["candidates"],
        "probeset": names.where(tracks["probes"] > 0, ""),
        "reason": labels(REASONS, tracks["reason"]),
    }
    return pd.DataFrame(columns)


def _probe_table(
    probes: Records, tracks: Records, regions: pd.DataFrame, layout: TargetLayout, genome: Genome, rules: ProbeRules
) -> pd.DataFrame:
    owners, ranks = ranges(np.ones(len(tracks), int), tracks["probes"] + 1)
    track, starts = regions.take(owners).reset_index(drop=True), genome.locate(probes["start"])[1]
    some, worst_end = pd.Series(probes["sites"] > 0), probes["worst_start"] + rules.length + probes["worst_shift"]
    worst = places(genome, layout, np.where(some, probes["worst_start"], -1), worst_end)
    return track[["probeset", "locus"]].assign(
        sequence=np.array(unpack(probes["word"], rules.length), object),
        chrom=track["chrom"],
        start=starts,
        end=starts + rules.length,
        strand=track["strand"],
        affinity=probes["affinity"],
        category=labels(["specific", "cross-hybridizing"], probes["cross"] > 0),
        probe=track["probeset"] + labels([f"_{rank}" for rank in range(ranks.max(initial=0) + 1)], ranks),
        **track[["region", "orientation"]],
        off_targets=probes["sites"],
        cross_reactions=probes["cross"],
        summed_ratio=probes["total"],
        **worst[["chrom", "start", "end"]].add_prefix("worst_"),
        worst_strand=labels(["+", "-", ""], np.where(some, probes["worst_minus"], -1)),
        worst_locus=worst["locus"],
        worst_mismatches=pd.Series(probes["worst_mismatches"], dtype="Int8").where(some),
        worst_gaps=pd.Series(abs(probes["worst_shift"]), dtype="Int8").where(some),
        worst_affinity=np.where(some, probes["worst_affinity"], np.nan),
        worst_ratio=np.where(some, probes["worst_ratio"], np.nan),
        worst_stretch=pd.Series(probes["worst_stretch"], dtype="Int8").where(some),
        background=background(probes["word"], rules.length, rules.model.chemistry),
    )


def _margins(probes: Records, firsts: NDArray[np.int64]) -> NDArray[np.int64]:
    """Clear: no probe cross-reacts or has a near site. Narrow: even each specific probe has one a single edit away, or
    so many near ones that together they outweigh its own site."""
    specific, edits = probes["cross"] == 0, np.where(probes["sites"] > 0, probes["edits"], NEAR_EDITS + 1)
    clear = np.logical_and.reduceat(specific & (edits > NEAR_EDITS), firsts)
    anchored = np.logical_or.reduceat(specific & (edits > 1) & (probes["near_total"] <= 1), firsts)
    return np.select([clear, anchored], [0, 1], 2)


def _families(loci: pd.DataFrame) -> pd.DataFrame:
    """Loci by their best margin. Those with no family go by their repertoire."""
    family = loci["family"].where(loci["family"] != "", loci["repertoire"].replace("", "targets"))
    counts = pd.DataFrame({"loci": 1, "designed": loci["probesets"] > 0} | {m: loci["margin"] == m for m in MARGINS})
    table = counts.groupby(family.rename("family")).sum().sort_values("loci", ascending=False, kind="stable")
    table.insert(2, "coverage", table["designed"] / table["loci"])
    return table.reset_index()
