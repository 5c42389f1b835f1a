"""The pairs of one batch of loci: the unit of work that is saved, resumed and sent to a cluster.

A small job searches every candidate at once. A large one searches a sample, which reveals the paralogs of each locus.
Its best pairs against those are searched next, and only where too few prove specific is every candidate searched.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import groupby, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wherefrom.core.intervals import STRIDE, run_starts, union
from wherefrom.core.progress import Advance
from wherefrom.core.threads import thread_map
from wherefrom.probes.design.layout import TargetLayout
from wherefrom.probes.design.targets import Targets
from wherefrom.probes.primers.candidates import Candidates, find_candidates
from wherefrom.probes.primers.choice import (
    MOST_BLOCKERS,
    Attempt,
    Obstacle,
    choose_pairs,
    margins_of,
    no_pairs,
    shortlist,
)
from wherefrom.probes.primers.paralogs import inferred_sites
from wherefrom.probes.primers.rules import MOST_SITES, SAME_PLACE, PrimerRules
from wherefrom.probes.primers.site_kernels import PrimerSites
from wherefrom.probes.primers.sites import HITS_AT_ONCE, find_sites
from wherefrom.probes.search.genome import Genome

_STRETCH = 20_000  # bases whose pairs are compared at once
_FEW_SITES = 300  # for the sample
_SAMPLED_EVERY, _GUESSES_PER_PAIR = 32, 2
# Up to this many bases of targets, one reading of the genome tries everything.
SMALL_JOB = 30_000


@dataclass
class _Stretch:
    locus: int
    primers: Candidates
    upcoming: Candidates  # to search next
    attempt: Attempt
    guesses: int = 0  # pairs that its known paralogs leave


_Learn = Callable[[_Stretch, PrimerSites, int], None]


def whole_loci(layout: TargetLayout, wanted: NDArray[np.bool_]) -> tuple[Targets, NDArray[np.int64]]:
    """The wanted loci with their touching sub-regions joined, since an amplicon may cross them; and their numbers."""
    pieces = layout.targets
    owner = np.repeat(layout.regions["locus"].to_numpy(), np.diff(pieces.bounds))
    edges = ((owner * STRIDE + edge)[wanted[owner]] for edge in (pieces.starts, pieces.ends))
    starts, ends = np.array(union(*edges), np.int64)
    numbers, firsts = np.unique(starts // STRIDE, return_index=True)
    minus = (layout.loci["strand"] == "-").to_numpy()[numbers]
    return Targets(starts % STRIDE, ends % STRIDE, np.append(firsts, len(starts)), minus), numbers


def design_pairs(
    rules: PrimerRules, small: bool, genome: Genome, loci: Targets, advance: Advance
) -> dict[str, NDArray[Any]]:
    """The `pairs`, best first; and for each locus its `obstacles`, `others` amplified, and some of those `blockers`."""
    spans = list(_spans(loci, *rules.amplicon))
    found = thread_map(lambda span: find_candidates(genome, *span[1:], rules), spans)
    stretches = [
        _Stretch(locus, own, own if small else _sample(own), no_pairs(Obstacle.NO_PRIMERS))
        for (locus, _, _), own in zip(spans, found, strict=True)
    ]
    rounds = [(_choose, MOST_SITES)] if small else [(_guess, _FEW_SITES), (_choose, MOST_SITES), (_choose, MOST_SITES)]
    for learn, limit in rounds:
        settled = {own.locus for own in stretches if len(own.attempt.pairs) == rules.pairs}
        waiting = [own for own in stretches if len(own.upcoming) and own.locus not in settled]
        _search(genome, waiting, partial(learn, genome, rules), limit, lambda share: advance(share / len(rounds)))
    attempts = [no_pairs(Obstacle.TOO_SHORT)] * len(loci)
    for locus, parts in groupby(stretches, key=lambda own: own.locus):
        attempts[locus] = _merged([own.attempt for own in parts], rules.pairs)
    blockers = np.full((len(loci), MOST_BLOCKERS, 2), -1)
    for locus, attempt in enumerate(attempts):
        attempt.pairs["locus"], blockers[locus, : len(attempt.blockers)] = locus, attempt.blockers[:MOST_BLOCKERS]
    return {
        "pairs": np.concatenate([attempt.pairs for attempt in attempts]),
        "obstacles": np.array([attempt.obstacle for attempt in attempts]),
        "others": np.array([len(attempt.blockers) for attempt in attempts]),
        "blockers": blockers,
    }


def _spans(loci: Targets, shortest: int, longest: int) -> Iterator[tuple[int, int, int]]:
    """Locus, start and end. They overlap, so that every amplicon lies within one."""
    owners = np.repeat(np.arange(len(loci)), np.diff(loci.bounds))
    for locus, start, end in zip(owners.tolist(), loci.starts.tolist(), loci.ends.tolist(), strict=True):
        for first in range(start, max(end - longest, start + 1), _STRETCH) if end - start >= shortest else ():
            yield locus, first, min(first + _STRETCH + longest, end)


def _sample(primers: Candidates) -> Candidates:
    """The best of each bin, in which the candidates already lie together."""
    firsts = run_starts(primers["edge"] // _SAMPLED_EVERY + STRIDE * primers["right"])
    bins, penalties = np.cumsum(firsts) - 1, primers["penalty"]
    best = np.flatnonzero(penalties == np.minimum.reduceat(penalties, np.flatnonzero(firsts))[bins])
    return primers.take(best[run_starts(bins[best])])


def _search(genome: Genome, stretches: list[_Stretch], learn: _Learn, limit: int, advance: Advance) -> None:
    """Search the upcoming primers, in as few readings of the genome as the memory for their sites allows."""
    ends = np.cumsum([0, *(len(own.upcoming) for own in stretches)])
    cuts = [*np.flatnonzero(run_starts(ends[1:] * limit // HITS_AT_ONCE)).tolist(), len(stretches)]

    def read(first: int, stop: int) -> None:
        primers = np.concatenate([own.upcoming for own in stretches[first:stop]])
        sites = find_sites(genome, primers["word"], primers["length"], limit, lambda s: advance(s / (len(cuts) - 1)))
        thread_map(lambda index: learn(stretches[index], sites, int(ends[index] - ends[first])), range(first, stop))

    for part in pairwise(cuts):
        read(*part)
    advance(not stretches)


def _guess(genome: Genome, rules: PrimerRules, stretch: _Stretch, sites: PrimerSites, first: int) -> None:
    """From the sample's sites, decide which primers to search next."""
    known = inferred_sites(genome, sites, stretch.upcoming, first, stretch.primers)
    guesses = shortlist(known, stretch.primers, 0, rules, _GUESSES_PER_PAIR * rules.pairs)
    if not isinstance(guesses, Attempt):
        stretch.upcoming, stretch.guesses = stretch.primers[np.unique([pair[:2] for pair in guesses])], len(guesses)
    else:
        stretch.attempt, stretch.upcoming = guesses, stretch.primers[:0]


def _choose(genome: Genome, rules: PrimerRules, stretch: _Stretch, sites: PrimerSites, first: int) -> None:
    stretch.attempt = choose_pairs(genome, sites, stretch.upcoming, first, rules)
    exhausted = stretch.upcoming is stretch.primers or len(stretch.attempt.pairs) >= stretch.guesses
    stretch.upcoming = stretch.primers[:0] if exhausted else stretch.primers


def _merged(attempts: list[Attempt], most: int) -> Attempt:
    """One locus's attempt from those of its stretches. Pairs go by their margin, now exact, then by penalty."""
    best = max(attempts, key=lambda attempt: (attempt.obstacle, -len(attempt.blockers)))
    pairs, kept = np.concatenate([attempt.pairs for attempt in attempts]), list[int]()
    ends = pairs["edges"] + pairs["lengths"] * [1, -1]
    for row in np.lexsort((pairs["penalty"], -margins_of(pairs))).tolist():
        if len(kept) < most and (np.abs(ends[kept] - ends[row]) >= SAME_PLACE).any(axis=1).all():
            kept.append(row)
    return Attempt(best.obstacle, pairs[kept], best.blockers)
