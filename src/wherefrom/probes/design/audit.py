"""The sites of given probes, scored, and a verdict on each probe."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from wherefrom.core.errors import InputError, counted, listing
from wherefrom.core.progress import Advance, progress
from wherefrom.core.run import note
from wherefrom.core.sequences import Words, pack
from wherefrom.core.threads import thread_imap
from wherefrom.core.types import Flags, Integers
from wherefrom.probes.design.rules import MOST_CROSS_REACTIONS, OFF_TARGET, ProbeRules
from wherefrom.probes.design.sites import score_sites
from wherefrom.probes.model.weights import LONGEST, SHORTEST
from wherefrom.probes.search.genome import Genome
from wherefrom.probes.search.hits import Hits, find_hits, runs_within
from wherefrom.probes.search.seeds import EXACT, TWO_EDITS

# The verdicts by the probes' numbers, their sites within two edits, and those beyond.
_Tables = tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]

CATEGORIES = ("specific", "cross-hybridizing", "non-specific", "weak", "no perfect site", "not searched")
SITE_BUDGET = 3_000_000  # by default the repetitive probes share this many rows
_SCORED_AT_ONCE = 50_000
# These keep whole numbers whole beside the empty cells of probes that were not searched.
_TYPES = dict.fromkeys(("sites", "perfect_sites", "cross_reactions", "distant_sites"), "Int64") | {
    "complete": "boolean"
}


def searchable(probes: pd.DataFrame) -> pd.Series:
    """The sequences that can be searched. A note names the other probes."""
    faults = {
        f"not {SHORTEST} to {LONGEST} bases long": ~probes["sequence"].str.len().between(SHORTEST, LONGEST),
        "with letters other than A, C, G, T and U": probes["sequence"].str.contains("[^ACGT]"),
    }
    named = {fault: probes["probe"][rows] for fault, rows in faults.items() if rows.any()}
    problems = listing(
        f"{counted(len(names), 'probe')} {fault} ({listing(names, 3)})" for fault, names in named.items()
    )
    usable = probes["sequence"][~np.logical_or(*faults.values())]
    if usable.empty:
        raise InputError(f"No probe can be searched: {problems}.")
    if problems:
        note(f"Not searched: {problems}.")
    return usable


def audit(
    genome: Genome, probes: pd.DataFrame, sequences: pd.Series, rules: ProbeRules, max_sites: int | None
) -> dict[str, pd.DataFrame]:
    """The tables of `offtargets`. `sequences` are the `searchable` ones of `probes`."""
    by_length, parts = sequences.groupby(sequences.str.len()), list[_Tables]()
    with progress("Searching the genome", len(by_length)) as advance:
        for length, own in by_length:
            parts += _audit_one_length(genome, own, replace(rules, length=int(length)), max_sites, advance)
    verdicts, *both = map(pd.concat, zip(*parts, strict=True))
    parts.clear()
    probes = probes.join(verdicts.astype(_TYPES)).fillna({"category": CATEGORIES[-1]})
    tables = {}
    for name in ("sites", "distant_sites"):
        sites = tables[name] = both.pop(0).sort_values("probe", kind="stable", ignore_index=True)
        for column, names in {"probe": probes["probe"], "chrom": genome.names, "strand": ["+", "-"]}.items():
            sites[column] = pd.Index(names).take(sites[column])
    if "probeset" in probes:
        counts = pd.DataFrame({"probes": 1} | {name: probes["category"] == name for name in CATEGORIES})
        tables["probesets"] = counts.groupby(probes["probeset"], sort=False).sum().reset_index()
    return tables | {"probes": probes}


def _audit_one_length(
    genome: Genome, sequences: pd.Series, rules: ProbeRules, max_sites: int | None, advance: Advance
) -> Iterator[_Tables]:
    words, most = pack(sequences.tolist(), rules.length), rules.most_sites(genome.size)
    hits = find_hits(genome, words, rules.length, limit=most, tolerance=OFF_TARGET, advance=advance)
    cut = np.flatnonzero(~hits.complete)
    listed = max_sites or max(SITE_BUDGET // max(len(cut), 1), most)
    # A repeat gets its sites within two edits, and if those are too many to list, at least its perfect ones.
    for tolerance in (TWO_EDITS, EXACT):
        if len(cut):
            more = find_hits(genome, words[cut], rules.length, limit=listed + 1, tolerance=tolerance)
            hits, cut = hits.plus(more, cut), cut[~more.complete]
    runs, numbers = runs_within(hits.counts() + 1, _SCORED_AT_ONCE), sequences.index.to_numpy()
    return thread_imap(lambda run: _judge(genome, numbers[run], words[run], hits.of(run), rules, listed), runs)


def _judge(genome: Genome, numbers: Integers, words: Words, hits: Hits, rules: ProbeRules, listed: int) -> _Tables:
    """One perfect site of a probe is taken to be the intended one; every other site is an off-target."""
    scored, probe = score_sites(genome, words[hits.probe], hits.start, hits.reverse, rules), hits.probe
    (records, starts), edits = genome.locate(hits.start), scored.edits
    columns = {
        "probe": numbers[probe],
        "chrom": records.astype(np.int32),
        "start": starts,
        "end": starts + rules.length + scored.shift,
        "strand": hits.reverse.view(np.int8),
        "mismatches": scored.mismatches,
        "gaps": abs(scored.shift),
        "affinity": scored.affinity,
        "stable": scored.affinity >= rules.model.threshold,
        "ratio": scored.ratio,
        "stretch": scored.stretch,
    }

    def count(sites: Flags) -> Integers:
        return np.bincount(probe[sites], minlength=len(words))

    def strongest(sites: Flags) -> pd.DataFrame:
        rows, total = order[sites[order]], count(sites)
        rows = rows[np.arange(len(rows)) - (np.cumsum(total) - total)[probe[rows]] < listed]
        return pd.DataFrame({name: values[rows] for name, values in columns.items()}, copy=False)

    # Positive floats sort as their bits do, so one integer key does the work of three.
    order = np.argsort(probe << 36 | (~scored.affinity.view(np.uint32)).astype(np.int64) << 4 | edits, kind="stable")
    perfect, near, elsewhere = np.flatnonzero(edits == 0), edits <= TWO_EDITS.mismatches, np.ones(len(probe), bool)
    elsewhere[perfect[np.unique(probe[perfect], return_index=True)[1]]] = False
    own, cross = rules.model.perfect(words, rules.length), count(scored.crossing & elsewhere)
    worst = np.full(len(words), np.nan)
    np.fmax.at(worst, probe[elsewhere], scored.severity[elsewhere])
    faults = {
        "non-specific": (cross > MOST_CROSS_REACTIONS) | ~hits.complete,
        "no perfect site": count(edits == 0) == 0,
        "weak": own < rules.model.threshold,
        "cross-hybridizing": cross > 0,
    }
    verdicts = {
        "category": np.select(list(faults.values()), list(faults), "specific"),
        "affinity": own,
        "sites": np.minimum(count(near), listed),
        "perfect_sites": count(edits == 0),
        "cross_reactions": cross,
        "worst_ratio": (worst - (cross > 0)).astype(np.float32),
        "complete": count(near) <= listed,
        "distant_sites": np.minimum(count(~near), listed),
        "background": rules.model.background(words, rules.length),
    }
    return pd.DataFrame(verdicts, numbers), strongest(near), strongest(~near)
