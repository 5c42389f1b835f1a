"""The sites of given probes, scored, and a verdict on each probe."""

from collections.abc import Iterable
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wherefrom.core.progress import Advance
from wherefrom.core.sequences import Words
from wherefrom.core.threads import thread_map
from wherefrom.core.types import Flags, Floats
from wherefrom.probes.design.rules import MOST_CROSS_REACTIONS, OFF_TARGET, ProbeRules, severity
from wherefrom.probes.model.background import background
from wherefrom.probes.search.genome import Genome, Positions
from wherefrom.probes.search.hits import Hits, find_hits
from wherefrom.probes.search.seeds import EXACT, TWO_EDITS
from wherefrom.probes.search.sites import align

Columns = dict[str, NDArray[Any]]

CATEGORIES = ("specific", "cross-hybridizing", "non-specific", "weak", "no perfect site", "not searched")
# By default the repetitive probes share this many rows.
SITE_BUDGET = 3_000_000
_SCORED_AT_ONCE = 50_000


def audit(
    genome: Genome, probes: Words, rules: ProbeRules, max_sites: int | None, advance: Advance
) -> tuple[Columns, Columns]:
    """Each probe's verdict, and its listed sites from the strongest down. Both number the probes from 0."""
    most = rules.most_sites(genome.size)
    hits = find_hits(genome, probes, rules.length, limit=most, tolerance=OFF_TARGET, advance=advance)
    repeats = np.flatnonzero(~hits.complete)
    listed, complete = max_sites or max(SITE_BUDGET // max(len(repeats), 1), most), np.ones(len(probes), bool)
    near = _near_hits(genome, probes[repeats], rules.length, listed)
    hits, complete[repeats] = hits.led_by(near, repeats, listed + most), near.complete

    def judge(run: tuple[int, int]) -> tuple[Columns, Columns]:
        own_hits, words = hits.of(*run), probes[slice(*run)]
        own = rules.model.perfect(words, rules.length)
        sites = _scored(genome, words, own, own_hits, rules)
        verdicts = _verdicts(sites, own, ~own_hits.complete, rules)
        verdicts["background"] = background(words, rules.length, rules.model.chemistry)
        counts, sites = _strongest(sites, complete[slice(*run)], listed)
        return verdicts | counts, sites | {"probe": sites["probe"] + run[0]}

    runs = np.cumsum(hits.counts() + 1) // _SCORED_AT_ONCE
    cuts = [*np.flatnonzero(np.diff(runs, prepend=-1)).tolist(), len(probes)]
    verdicts, sites = zip(*thread_map(judge, pairwise(cuts)), strict=True)
    return stacked(verdicts), stacked(sites)


def stacked(tables: Iterable[Columns]) -> Columns:
    """The rows of all the tables, which are emptied to save memory."""
    parts = list(tables)
    if len(parts) == 1:
        return parts[0]
    return {name: np.concatenate([part.pop(name) for part in parts]) for name in list(parts[0])}


def _near_hits(genome: Genome, probes: Words, length: int, limit: int) -> Hits:
    """The sites within two edits; for a probe with too many, its perfect sites and then others."""
    hits = find_hits(genome, probes, length, limit=limit, tolerance=TWO_EDITS)
    cut = np.flatnonzero(~hits.complete)
    return hits.led_by(find_hits(genome, probes[cut], length, limit=limit, tolerance=EXACT), cut, limit)


def _scored(genome: Genome, probes: Words, own: Floats, hits: Hits, rules: ProbeRules) -> Columns:
    aligned = align(genome, probes[hits.probe], rules.length, hits.start, hits.reverse, OFF_TARGET)
    affinity, edits = aligned.affinity(rules.model), aligned.edits
    # Positive floats sort as their bits do, so one integer key does the work of three.
    weakness = (~affinity.view(np.uint32)).astype(np.int64)
    order = np.argsort(hits.probe << 36 | weakness << 4 | edits, kind="stable")
    records, starts = genome.locate(hits.start)
    columns: Columns = {
        "probe": hits.probe,
        "record": records.astype(np.int32),
        "start": starts,
        "end": starts + aligned.lengths,
        "reverse": hits.reverse,
        "mismatches": aligned.duplexes.mismatches.astype(np.int8),
        "gaps": aligned.duplexes.gapped.astype(np.int8),
        "stretch": aligned.stretches,
        "distant": edits > TWO_EDITS.mismatches,
        "affinity": affinity,
        "ratio": affinity / own[hits.probe],
    }
    return {name: values[order] for name, values in columns.items()}


def _verdicts(sites: Columns, own: Floats, repetitive: Flags, rules: ProbeRules) -> Columns:
    """One perfect site, which comes first, is taken to be the intended one; every other site is an off-target."""

    def count(flags: Flags | slice) -> Positions:
        return np.bincount(sites["probe"][flags], minlength=len(own))

    counts, perfect = count(slice(None)), count(sites["mismatches"] + sites["gaps"] == 0)
    elsewhere = np.ones(len(sites["probe"]), bool)
    elsewhere[(np.cumsum(counts) - counts)[perfect > 0]] = False
    crossing = rules.cross_reacts(sites["affinity"], sites["ratio"], sites["stretch"]) & elsewhere
    cross, worst = count(crossing), np.full(len(own), np.nan)
    np.fmax.at(worst, sites["probe"][elsewhere], severity(sites["ratio"], crossing)[elsewhere])
    faults = {
        "non-specific": (cross > MOST_CROSS_REACTIONS) | repetitive,
        "no perfect site": perfect == 0,
        "weak": own < rules.model.threshold,
        "cross-hybridizing": cross > 0,
    }
    category = np.select(list(faults.values()), list(map(CATEGORIES.index, faults)), CATEGORIES.index("specific"))
    return {
        "category": np.array(CATEGORIES, object)[category],
        "affinity": own,
        "perfect_sites": perfect,
        "cross_reactions": cross,
        "worst_ratio": (worst - (cross > 0)).astype(np.float32),
    }


def _strongest(sites: Columns, complete: Flags, most: int) -> tuple[Columns, Columns]:
    """Each probe's counts of sites, and the sites: the strongest `most` within two edits, and as many beyond."""
    listed, totals = np.empty(len(sites["probe"]), bool), []
    for rows in (~sites["distant"], sites["distant"]):
        owners = sites["probe"][rows]
        totals.append(total := np.bincount(owners, minlength=len(complete)))
        listed[rows] = np.arange(len(owners)) - (np.cumsum(total) - total)[owners] < most
    near, distant = np.minimum(totals, most)
    counts = {"sites": near, "distant_sites": distant, "complete": complete & (totals[0] <= most)}
    return counts, {name: values[listed] for name, values in sites.items()}
