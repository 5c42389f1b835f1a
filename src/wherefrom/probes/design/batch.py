"""The design of one batch of regions: the unit of work that is saved, resumed and sent to a cluster."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from wherefrom.core.intervals import run_starts
from wherefrom.core.progress import Advance
from wherefrom.core.threads import thread_map
from wherefrom.core.types import Flags, Integers
from wherefrom.probes.design import rules as r
from wherefrom.probes.design.candidates import Candidates, State
from wherefrom.probes.design.choice import best_sets, best_specific, decide, shortlist
from wherefrom.probes.design.sites import score_sites
from wherefrom.probes.search.genome import Genome
from wherefrom.probes.targets import Targets

MAP_BINS, MOST_BLOCKERS = 80, 5
# In the order in which a track can fail. The last is that of one with a probeset.
REASONS = (
    "too short for three probes",
    "too many unknown bases",
    "too few probes reach the affinity threshold",
    "no probe is specific",
    f"too few usable probes within {r.WINDOW} bases of a specific one",
    "the usable probes cross-react with the same locus",
    "",
)
_CHUNK_BASES = 200_000
_ONE_PARALOG = 2000  # unannotated sites this close are reported as one paralog


def design_batch(
    rules: r.ProbeRules, targets: Targets, genome: Genome, batch: slice, advance: Advance
) -> list[dict[str, NDArray[Any]]]:
    """In parts: records of the `tracks` and their `maps`, and of as many `probes` and `blockers` as each has."""
    parts = targets[batch].split(_CHUNK_BASES * rules.step)
    parts = [slice(batch.start + part.start, batch.start + part.stop) for part in parts]
    chunks = thread_map(lambda part: Candidates(genome, targets, part, rules), parts)
    decide(chunks, advance)
    return thread_map(_outcomes, chunks)


def _outcomes(own: Candidates) -> dict[str, NDArray[Any]]:
    sets = best_sets(own)[1]
    failed = sets[:, 0] < 0
    blockers = _blockers(own, failed)
    tracks = _records(
        start=own.lows,
        end=own.highs,
        minus=own.minus,
        candidates=own.count(own.state < State.WEAK),
        reason=np.where(failed, _reasons(own, own.spread(failed)), REASONS.index("")),
        probes=(sets >= 0).sum(axis=1),
        blockers=np.bincount(blockers["track"], minlength=len(sets)),
    )
    return {"tracks": tracks, "maps": _maps(own), "probes": _probes(own, sets[sets >= 0]), "blockers": blockers}


def _records(**columns: NDArray[Any]) -> NDArray[Any]:
    return np.rec.fromarrays(list(columns.values()), [(name, values.dtype) for name, values in columns.items()])


def _reasons(own: Candidates, failed: Flags) -> Integers:
    """How many of the ways to fail each track gets past."""

    def has_set(allowed: Flags, anchors: Flags) -> Flags:
        """Whether three allowed candidates, with an anchor among them, lie far enough apart and close enough."""
        worth = (anchors[failed & allowed] * 2 * r.MOST_PROBES * r.CROWDING.max()).astype(np.float32)
        return best_specific(shortlist(own, failed & allowed)._replace(values=worth), own.rules)[0] > 0

    specific = own.state == State.SPECIFIC
    passed = [has_set(own.state < worst, failed) for worst in (State.NO_CANDIDATE, State.UNKNOWN_BASES, State.WEAK)]
    passed += [own.count(specific) > 0, has_set(own.state <= State.CROSS_HYBRIDIZING, specific)]
    return np.asarray(np.logical_and.accumulate(passed).sum(axis=0))


def _maps(own: Candidates) -> NDArray[np.int8]:
    """The most useful state in each of `MAP_BINS` equal parts of each track's span, by the candidates' middles."""
    origins, nothing = own.lows + own.shifts - own.rules.length // 2, np.int8(State.NO_CANDIDATE)
    edges = origins[:, None] + (own.highs - own.lows)[:, None] * np.arange(MAP_BINS + 1) // MAP_BINS
    cuts = np.searchsorted(own.places, edges)
    best = np.minimum.reduceat(np.append(own.state, nothing), cuts.ravel()).reshape(cuts.shape)
    # In a short region a part may be narrower than the step; it then shows the next candidate.
    empty = (np.diff(cuts) == 0) & (np.diff(edges) >= own.rules.step) | (cuts[:, :-1] == own.bounds[1:, None])
    return np.where(empty, nothing, best[:, :-1])


def _probes(own: Candidates, chosen: Integers) -> NDArray[Any]:
    words, starts, tally = own.words(chosen), own.starts(chosen), own.tally[chosen]
    # A probe with no off-target is aligned to its own site, and that is left out of the tables.
    worst, reverse = np.divmod(np.where(tally["sites"] > 0, tally["worst"][:, 0], 2 * starts + own.reverse[chosen]), 2)
    scored = score_sites(own.genome, words, worst, reverse == 1, own.rules)
    return _records(
        start=starts,
        word=words,
        affinity=own.rules.model.perfect(words, own.rules.length),
        **{name: tally[name] for name in ("sites", "cross", "total", "near_total", "edits")},
        worst_start=worst,
        worst_minus=reverse == 1,
        **{f"worst_{name}": values for name, values in scored._asdict().items()},
    )


def _blockers(own: Candidates, failed: Flags) -> NDArray[Any]:
    """The paralogs of each failed track, led by those that most often are a candidate's only obstacles."""
    crossing = own.state == State.CROSS_HYBRIDIZING
    blocked = np.flatnonzero((crossing | (own.state == State.REJECTED)) & own.spread(failed))
    tally = own.tally[blocked]
    rows, ranks = np.nonzero(np.arange(r.MOST_CROSS_REACTIONS) < np.maximum(tally["cross"], 1)[:, None])
    starts, tracks = tally["worst"][rows, ranks] >> 1, np.searchsorted(own.bounds, blocked[rows], side="right") - 1
    loci = own.targets.locus_at(starts + own.rules.length // 2)
    order = np.lexsort((starts, loci, tracks))
    tracks, loci, starts, decisive = tracks[order], loci[order], starts[order], crossing[blocked[rows[order]]]
    apart = (np.diff(starts, prepend=0) > _ONE_PARALOG) | run_starts(own.genome.locate(starts)[0])
    firsts = np.flatnonzero(run_starts(tracks, loci) | (loci < 0) & apart)
    ends = np.maximum.reduceat(starts, firsts) + own.rules.length
    paralogs = _records(track=tracks[firsts], locus=loci[firsts], start=starts[firsts], end=ends)
    sites, votes = np.diff(firsts, append=len(starts)), np.add.reduceat(decisive, firsts, dtype=int)
    paralogs = paralogs[np.lexsort((-sites, -votes, paralogs["track"]))]
    return paralogs[np.arange(len(paralogs)) - np.searchsorted(paralogs["track"], paralogs["track"]) < MOST_BLOCKERS]
