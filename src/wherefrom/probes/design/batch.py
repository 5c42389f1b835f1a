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
    """The outcomes of the batch's tracks, in parts."""
    parts = targets[batch].split(_CHUNK_BASES * rules.step)
    parts = [slice(batch.start + part.start, batch.start + part.stop) for part in parts]
    chunks = thread_map(lambda part: Candidates(genome, targets, part, rules), parts)
    decide(chunks, advance)
    return thread_map(_outcomes, chunks)


def _outcomes(own: Candidates) -> dict[str, NDArray[Any]]:
    sets = best_sets(own)[1]
    failed, chosen = sets[:, 0] < 0, sets[sets >= 0]
    blocked, blockers = _blockers(own, failed)
    return {
        # For each track.
        "candidates": own.count(own.state < State.WEAK),
        "reasons": np.where(failed, _reasons(own, own.spread(failed)), REASONS.index("")),
        "maps": _maps(own),
        "probe_counts": (sets >= 0).sum(axis=1),
        "blocker_counts": np.bincount(blocked, minlength=len(sets)),
        # For each of their probes, and of their blockers.
        "starts": own.starts(chosen),
        "tallies": own.tally[chosen],
        "blockers": blockers,
    }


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


def _blockers(own: Candidates, failed: Flags) -> tuple[Integers, Integers]:
    """The paralogs of each failed track, led by those that most often are a candidate's only obstacles.

    Gives their tracks, and rows of locus, start and end.
    """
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
    sites, votes = np.diff(firsts, append=len(starts)), np.add.reduceat(decisive, firsts, dtype=int)
    order = np.lexsort((-sites, -votes, tracks[firsts]))
    order = order[np.arange(len(order)) - np.searchsorted(tracks[firsts], tracks[firsts]) < MOST_BLOCKERS]
    return tracks[firsts[order]], np.column_stack([loci[firsts], starts[firsts], ends])[order]
