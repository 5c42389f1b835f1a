"""The sites of given probes, scored, and a verdict on each probe."""

from typing import Any

import numpy as np
import pandas as pd

from wherefrom.core.progress import Advance
from wherefrom.core.sequences import Words
from wherefrom.core.threads import blocks, thread_map
from wherefrom.probes.design.rules import MOST_CROSS_REACTIONS, MOST_SITES, Rules
from wherefrom.probes.search.genome import Genome, Positions
from wherefrom.probes.search.hits import Hits, find_hits
from wherefrom.probes.search.sites import align, site_lengths

CATEGORIES = ("specific", "cross-hybridizing", "non-specific", "weak", "no perfect site", "not searched")
# By default the probes with more than MOST_SITES sites share this many rows.
SITE_BUDGET = 3_000_000
_SCORED_AT_ONCE = 200_000


def audit(
    genome: Genome, probes: Words, rules: Rules, max_sites: int | None, advance: Advance
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each probe's verdict, and its sites from the strongest down. Both number the probes from 0."""
    hits = _listed_hits(genome, probes, rules.length, max_sites, advance)
    parts = thread_map(
        lambda rows: _scored(genome, probes, hits, rows, rules), blocks(len(hits.probe) + 1, _SCORED_AT_ONCE)
    )
    sites = pd.concat(parts, ignore_index=True)
    edits = (sites["mismatches"] + sites["gaps"]).to_numpy()
    sites = sites.take(_strongest_first(hits.probe, sites["affinity"].to_numpy(), edits)).reset_index(drop=True)
    own = rules.model.perfect(probes, rules.length)
    sites["ratio"] = sites["affinity"] / own[hits.probe]
    return _verdicts(sites, own, hits, rules), sites


def _listed_hits(genome: Genome, probes: Words, length: int, max_sites: int | None, advance: Advance) -> Hits:
    """All hits; for a probe with too many, its perfect sites and then others up to the limit."""
    limit = max_sites or MOST_SITES
    hits = find_hits(genome, probes, length, limit=limit, advance=advance)
    repeats = np.flatnonzero(~hits.complete)
    if len(repeats) and max_sites is None and SITE_BUDGET // len(repeats) > limit:
        limit = SITE_BUDGET // len(repeats)
        fuller = find_hits(genome, probes[repeats], length, limit=limit)
        hits.complete[repeats] = fuller.complete
        hits = _led_by(hits, fuller, repeats, limit)
        repeats = repeats[~fuller.complete]
    return _led_by(hits, find_hits(genome, probes[repeats], length, limit=limit, exact=True), repeats, limit)


def _led_by(hits: Hits, leaders: Hits, probes: Positions, limit: int) -> Hits:
    """Add the hits of some of the probes, which take precedence where there are more than `limit`."""
    if not len(probes):
        return hits
    first = Hits(probes[leaders.probe], leaders.reverse, leaders.start, hits.complete).packed()
    others = hits.packed()
    others = others[np.append(first, -1)[np.searchsorted(first, others)] != others]
    return Hits.from_packed(np.concatenate([first, others]), limit, hits.complete)


def _scored(genome: Genome, probes: Words, hits: Hits, rows: slice, rules: Rules) -> pd.DataFrame:
    duplexes = align(genome, probes[hits.probe[rows]], rules.length, hits.start[rows], hits.reverse[rows])
    records, starts = genome.locate(hits.start[rows])
    columns: dict[str, Any] = {
        "probe": hits.probe[rows],
        "record": records.astype(np.int32),
        "start": starts,
        "end": starts + site_lengths(duplexes),
        "reverse": hits.reverse[rows],
        "mismatches": duplexes.mismatches.astype(np.int8),
        "gaps": duplexes.gapped.astype(np.int8),
        "affinity": rules.model.affinity(duplexes),
    }
    return pd.DataFrame(columns)


def _strongest_first(probe: Positions, affinity: Any, edits: Any) -> Positions:
    # Positive floats sort as their bits do, so one integer key does the work of three.
    weakness = (~affinity.view(np.uint32)).astype(np.int64)
    return np.argsort(probe << 34 | weakness << 2 | edits, kind="stable")


def _verdicts(sites: pd.DataFrame, own: Any, hits: Hits, rules: Rules) -> pd.DataFrame:
    """One perfect site is taken to be the intended one; every other site is an off-target."""

    def count(flags: Any) -> Positions:
        return np.bincount(hits.probe[np.asarray(flags)], minlength=len(own))

    counts, perfect = np.bincount(hits.probe, minlength=len(own)), count(sites["mismatches"] + sites["gaps"] == 0)
    found = perfect > 0
    binding = rules.cross_reacts(sites["affinity"].to_numpy(), sites["ratio"].to_numpy())
    cross = count(binding) - found
    worst = np.append(sites["ratio"].to_numpy(), 0)[np.cumsum(counts) - counts + found]
    many = (cross > MOST_CROSS_REACTIONS) | (counts > MOST_SITES) | ~hits.complete
    category = np.select([many, ~found, own < rules.model.threshold, cross > 0], [2, 4, 3, 1], 0)
    columns = {
        "category": np.array(CATEGORIES, object)[category],
        "affinity": own,
        "sites": counts,
        "perfect_sites": perfect,
        "cross_reactions": cross,
        "worst_ratio": np.where(counts > found, worst, np.nan),
        "complete": hits.complete,
    }
    return pd.DataFrame(columns)
