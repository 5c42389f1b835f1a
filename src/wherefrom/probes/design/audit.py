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
from wherefrom.probes.design.rules import MOST_CROSS_REACTIONS, MOST_SITES, ProbeRules
from wherefrom.probes.search.genome import Genome, Positions
from wherefrom.probes.search.hits import Hits, find_hits
from wherefrom.probes.search.seeds import EXACT
from wherefrom.probes.search.sites import align, site_lengths

Columns = dict[str, NDArray[Any]]

CATEGORIES = ("specific", "cross-hybridizing", "non-specific", "weak", "no perfect site", "not searched")
# By default the probes with more than MOST_SITES sites share this many rows.
SITE_BUDGET = 3_000_000
_SCORED_AT_ONCE = 50_000


def audit(
    genome: Genome, probes: Words, rules: ProbeRules, max_sites: int | None, advance: Advance
) -> tuple[Columns, Columns]:
    """Each probe's verdict, and its sites from the strongest down. Both number the probes from 0."""
    hits = _judged_hits(genome, probes, rules.length, max_sites, advance)

    def judge(run: tuple[int, int]) -> tuple[Columns, Columns]:
        own_hits, words = hits.of(*run), probes[slice(*run)]
        own = rules.model.perfect(words, rules.length)
        sites = _scored(genome, words, own, own_hits, rules)
        verdicts = _verdicts(sites, own, own_hits.complete, rules)
        if max_sites and max_sites < MOST_SITES:
            verdicts, sites = _strongest(verdicts, sites, max_sites)
        return verdicts, sites | {"probe": sites["probe"] + run[0]}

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


def _judged_hits(genome: Genome, probes: Words, length: int, max_sites: int | None, advance: Advance) -> Hits:
    """All hits; for a probe with too many, its perfect sites and then others, never too few to judge it by."""
    limit = max(max_sites or SITE_BUDGET // len(probes), MOST_SITES)
    hits = find_hits(genome, probes, length, limit=limit, advance=advance)
    cut = np.flatnonzero(~hits.complete)
    if len(cut) and max_sites is None:
        repeats = (hits.counts() > MOST_SITES) | ~hits.complete
        if (share := SITE_BUDGET // int(repeats.sum())) > limit:
            fuller, limit = find_hits(genome, probes[cut], length, limit=share), share
            hits.complete[cut] = fuller.complete
            hits, cut = hits.led_by(fuller, cut, limit), cut[~fuller.complete]
    if len(cut):
        hits = hits.led_by(find_hits(genome, probes[cut], length, limit=limit, tolerance=EXACT), cut, limit)
    return hits


def _scored(genome: Genome, probes: Words, own: Floats, hits: Hits, rules: ProbeRules) -> Columns:
    duplexes = align(genome, probes[hits.probe], rules.length, hits.start, hits.reverse)
    affinity, mismatches, gaps = rules.model.affinity(duplexes), duplexes.mismatches, duplexes.gapped
    # Positive floats sort as their bits do, so one integer key does the work of three.
    weakness = (~affinity.view(np.uint32)).astype(np.int64)
    order = np.argsort(hits.probe << 34 | weakness << 2 | mismatches + gaps, kind="stable")
    records, starts = genome.locate(hits.start[order])
    return {
        "probe": hits.probe,
        "record": records.astype(np.int32),
        "start": starts,
        "end": starts + site_lengths(duplexes)[order],
        "reverse": hits.reverse[order],
        "mismatches": mismatches[order].astype(np.int8),
        "gaps": gaps[order].astype(np.int8),
        "affinity": affinity[order],
        "ratio": affinity[order] / own[hits.probe],
    }


def _verdicts(sites: Columns, own: Floats, complete: Flags, rules: ProbeRules) -> Columns:
    """One perfect site, which comes first, is taken to be the intended one; every other site is an off-target."""

    def count(flags: Flags | slice) -> Positions:
        return np.bincount(sites["probe"][flags], minlength=len(own))

    counts, perfect = count(slice(None)), count(sites["mismatches"] + sites["gaps"] == 0)
    firsts, found = np.cumsum(counts) - counts, perfect > 0
    crossing = rules.cross_reacts(sites["affinity"], sites["ratio"])
    crossing[firsts[found]] = False
    cross, worst = count(crossing), np.append(sites["ratio"], 0)[firsts + found]
    faults = {
        "non-specific": (cross > MOST_CROSS_REACTIONS) | (counts > MOST_SITES) | ~complete,
        "no perfect site": ~found,
        "weak": own < rules.model.threshold,
        "cross-hybridizing": cross > 0,
    }
    category = np.select(list(faults.values()), list(map(CATEGORIES.index, faults)), CATEGORIES.index("specific"))
    return {
        "category": np.array(CATEGORIES, object)[category],
        "affinity": own,
        "sites": counts,
        "perfect_sites": perfect,
        "cross_reactions": cross,
        "worst_ratio": np.where(counts > found, worst, np.nan),
        "complete": complete,
    }


def _strongest(verdicts: Columns, sites: Columns, most: int) -> tuple[Columns, Columns]:
    """List only each probe's strongest sites. Its category stays."""
    counts = verdicts["sites"]
    listed = np.arange(counts.sum()) - (np.cumsum(counts) - counts)[sites["probe"]] < most
    verdicts = verdicts | {"sites": np.minimum(counts, most), "complete": verdicts["complete"] & (counts <= most)}
    return verdicts, {name: values[listed] for name, values in sites.items()}
