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
from wherefrom.probes.design.sites import score_sites
from wherefrom.probes.search.genome import Genome
from wherefrom.probes.targets import MARGINS, NOT_IN_GENOME, TargetLayout, distinct, labels, places

Outcomes = Mapping[str, NDArray[Any]]


def tabulate(outcomes: Outcomes, layout: TargetLayout, genome: Genome, rules: ProbeRules) -> dict[str, pd.DataFrame]:
    """From what `design_batch` gives. The table `regions` has a row for each track."""
    chosen, reasons, designed = outcomes["tallies"], outcomes["reasons"], outcomes["probe_counts"] > 0
    numbers, sizes = layout.targets.loci[rules.tracks(len(layout.targets))[0]], outcomes["probe_counts"][designed]
    blockers = _blocker_names(outcomes, layout, genome)
    regions = _region_table(outcomes, layout, genome, rules).assign(blocked_by=_joined(blockers, len(numbers)))
    probes, firsts = _probe_table(outcomes, regions, layout, genome, rules), np.cumsum(sizes) - sizes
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
    closest = pd.Series(reasons).groupby(numbers).max().reindex(index, fill_value=-1)
    best = pd.Series(margins).groupby(numbers[designed]).min().reindex(index, fill_value=-1)
    order = np.argsort(-reasons[blockers.index], kind="stable")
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


def _blocker_names(outcomes: Outcomes, layout: TargetLayout, genome: Genome) -> pd.Series:
    """By track. A paralog is named if it is a target, and otherwise given by its place."""
    (loci, starts, ends), counts = outcomes["blockers"].T, outcomes["blocker_counts"]
    found = zip(layout.names(loci), places(genome, None, starts, ends).itertuples(), strict=True)
    names = [name or f"{place.chrom}:{place.start}-{place.end}" for name, place in found]
    return pd.Series(names, np.repeat(np.arange(len(counts)), counts), object)


def _joined(blockers: pd.Series, count: int) -> list[str]:
    """For each of `count` rows, the first few blockers that have its number."""
    names: list[dict[str, None]] = [{} for _ in range(count)]
    for row, name in blockers.items():
        names[row][name] = None
    return [", ".join(list(own)[:MOST_BLOCKERS]) for own in names]


def _region_table(outcomes: Outcomes, layout: TargetLayout, genome: Genome, rules: ProbeRules) -> pd.DataFrame:
    regions, antisense = rules.tracks(len(layout.targets))
    records, (starts, ends) = genome.locate(layout.targets.spans[:, regions])
    loci = layout.names(layout.targets.loci[regions])
    stems = pd.Series(["_".join(name.split()) for name in loci + " " + layout.region_names[regions]], dtype=object)
    # As Affymetrix does, a probeset is named for its target: a sense probe binds antisense targets.
    names = stems.groupby(antisense).transform(distinct) + labels(["_at", "_st"], antisense)
    columns = {
        "locus": loci,
        "region": layout.region_names[regions],
        "orientation": labels(ORIENTATIONS, antisense),
        "chrom": labels(genome.names, records[0]),
        "start": starts,
        "end": ends,
        "strand": labels(["+", "-"], layout.targets.reverse[regions] ^ antisense),
        "candidates": outcomes["candidates"],
        "probeset": names.where(outcomes["probe_counts"] > 0, ""),
        "reason": labels(REASONS, outcomes["reasons"]),
    }
    return pd.DataFrame(columns)


def _probe_table(
    outcomes: Outcomes, regions: pd.DataFrame, layout: TargetLayout, genome: Genome, rules: ProbeRules
) -> pd.DataFrame:
    owners, ranks = ranges(np.ones(len(regions), int), outcomes["probe_counts"] + 1)
    track = regions[["probeset", "locus", "chrom", "strand", "region", "orientation"]].take(owners).reset_index()
    words = genome.windows(outcomes["starts"], rules.length, track["strand"] == "-")
    starts, tally = genome.locate(outcomes["starts"])[1], outcomes["tallies"]
    some = tally["sites"] > 0
    sites, minus = np.divmod(tally["worst"][some, 0], 2)
    scored = score_sites(genome, words[some], sites, minus == 1, rules)
    worst = places(genome, layout, sites, sites + rules.length + scored.shift).assign(
        strand=labels(["+", "-"], minus),
        mismatches=pd.array(scored.mismatches),
        gaps=pd.array(abs(scored.shift)),
        affinity=scored.affinity,
        ratio=scored.ratio,
        stretch=pd.array(scored.stretch),
    )
    worst.insert(4, "locus", worst.pop("locus"))
    worst = worst.set_axis(np.flatnonzero(some)).reindex(track.index).fillna({"chrom": "", "strand": "", "locus": ""})
    return track[["probeset", "locus"]].assign(
        sequence=np.array(unpack(words, rules.length), object),
        chrom=track["chrom"],
        start=starts,
        end=starts + rules.length,
        strand=track["strand"],
        affinity=rules.model.perfect(words, rules.length),
        category=labels(["specific", "cross-hybridizing"], tally["cross"] > 0),
        probe=track["probeset"] + labels([f"_{rank}" for rank in range(ranks.max(initial=0) + 1)], ranks),
        **track[["region", "orientation"]],
        off_targets=tally["sites"],
        cross_reactions=tally["cross"],
        summed_ratio=tally["total"],
        **worst.add_prefix("worst_"),
        background=rules.model.background(words, rules.length),
    )


def _margins(tally: NDArray[Any], firsts: NDArray[np.int64]) -> NDArray[np.int64]:
    """Clear: no probe cross-reacts or has a near site. Narrow: even each specific probe has one a single edit away, or
    so many near ones that together they outweigh its own site."""
    specific, edits = tally["cross"] == 0, np.where(tally["sites"] > 0, tally["edits"], NEAR_EDITS + 1)
    clear = np.logical_and.reduceat(specific & (edits > NEAR_EDITS), firsts)
    anchored = np.logical_or.reduceat(specific & (edits > 1) & (tally["near_total"] <= 1), firsts)
    return np.select([clear, anchored], [0, 1], 2)


def _families(loci: pd.DataFrame) -> pd.DataFrame:
    """Loci by their best margin. Those with no family go by their repertoire."""
    family = loci["family"].where(loci["family"] != "", loci["repertoire"].replace("", "targets"))
    counts = pd.DataFrame({"loci": 1, "designed": loci["probesets"] > 0} | {m: loci["margin"] == m for m in MARGINS})
    table = counts.groupby(family.rename("family")).sum().sort_values("loci", ascending=False, kind="stable")
    table.insert(2, "coverage", table["designed"] / table["loci"])
    return table.reset_index()
