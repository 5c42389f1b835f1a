"""The pairs of one batch of loci: the unit of work that is saved, resumed and sent to a cluster.

A small job searches every candidate at once. A large one searches a sample, which reveals the paralogs of each locus.
Its best pairs against those are searched next, and only where too few prove specific is every candidate searched.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wherefrom.core.intervals import STRIDE, run_starts
from wherefrom.core.progress import Advance
from wherefrom.core.threads import thread_map
from wherefrom.probes.primers.choice import Attempt, Obstacle, choose_pairs, find_candidates, margins_of, shortlist
from wherefrom.probes.primers.rules import MOST_SITES, SAME_PLACE, PrimerRules
from wherefrom.probes.primers.site_kernels import Primers
from wherefrom.probes.primers.sites import HITS_AT_ONCE, TOLERANCE, inferred_sites, sites_of
from wherefrom.probes.search.genome import Genome
from wherefrom.probes.search.hits import Hits, search_groups
from wherefrom.probes.targets import Targets

BATCH_BASES, MOST_BLOCKERS = 4_000_000, 10
_STRETCH = 20_000  # bases whose pairs are compared at once
_FEW_SITES = 300  # for the sample
_SAMPLED_EVERY, _GUESSES_PER_PAIR = 32, 2
# Up to this many bases of targets, one reading of the genome tries everything.
SMALL_JOB = 30_000


@dataclass
class _Stretch:
    genome: Genome
    rules: PrimerRules
    locus: int
    primers: Primers
    upcoming: Primers  # to search next
    attempt: Attempt
    guesses: int = 0  # pairs that its known paralogs leave

    def guess(self, hits: Hits) -> None:
        """From the sample's hits, decide which primers to search next."""
        sites = sites_of(self.genome, self.upcoming["word"], self.upcoming["length"], hits)
        known = inferred_sites(self.genome, sites, self.upcoming, self.primers)
        pairs, self.attempt = shortlist(known, self.primers, self.rules, _GUESSES_PER_PAIR * self.rules.pairs)
        self.upcoming, self.guesses = self.primers[sorted({one for pair in pairs for one in pair[:2]})], len(pairs)

    def choose(self, hits: Hits) -> None:
        sites = sites_of(self.genome, self.upcoming["word"], self.upcoming["length"], hits)
        self.attempt = choose_pairs(self.genome, sites, self.upcoming, self.rules)
        exhausted = self.upcoming is self.primers or len(self.attempt.pairs) >= self.guesses
        self.upcoming = self.primers[:0] if exhausted else self.primers


def design_pairs(
    rules: PrimerRules, loci: Targets, genome: Genome, batch: slice, advance: Advance
) -> list[dict[str, NDArray[Any]]]:
    """For each locus: its `pairs`, best first; some `blockers`; and in `loci` its obstacle and the counts of both."""
    small, loci = loci.bases.sum() <= SMALL_JOB, loci[batch]

    def begin(span: tuple[int, int, int]) -> _Stretch:
        own = find_candidates(genome, *span[1:], rules)
        return _Stretch(genome, rules, span[0], own, own if small else _sample(own), Attempt(Obstacle.NO_PRIMERS))

    stretches, full = thread_map(begin, _spans(loci, *rules.amplicon)), (_Stretch.choose, MOST_SITES)
    rounds = [full] if small else [(_Stretch.guess, _FEW_SITES), full, full]
    for learn, limit in rounds:
        settled = {own.locus for own in stretches if len(own.attempt.pairs) == rules.pairs}
        waiting = [own for own in stretches if len(own.upcoming) and own.locus not in settled]
        groups = [(own.upcoming["word"], own.upcoming["length"], partial(learn, own)) for own in waiting]
        search_groups(genome, groups, limit, TOLERANCE, HITS_AT_ONCE, lambda share: advance(share / len(rounds)))
    attempts = {locus: [Attempt(Obstacle.TOO_SHORT)] for locus in loci.loci.tolist()}
    for own in stretches:
        attempts[own.locus].append(own.attempt)
    return [_outcome(own, rules.pairs) for own in attempts.values()]


def _spans(loci: Targets, shortest: int, longest: int) -> Iterator[tuple[int, int, int]]:
    """Locus, start and end. They overlap, so that every amplicon lies within one."""
    for locus, start, end in zip(loci.piece_loci.tolist(), loci.starts.tolist(), loci.ends.tolist(), strict=True):
        for first in range(start, max(end - longest, start + 1), _STRETCH) if end - start >= shortest else ():
            yield locus, first, min(first + _STRETCH + longest, end)


def _sample(primers: Primers) -> Primers:
    """The best of each bin, in which the candidates already lie together."""
    firsts = run_starts(primers["edge"] // _SAMPLED_EVERY + STRIDE * primers["right"])
    bins, penalties = np.cumsum(firsts) - 1, primers["penalty"]
    best = np.flatnonzero(penalties == np.minimum.reduceat(penalties, np.flatnonzero(firsts))[bins])
    return primers.take(best[run_starts(bins[best])])


def _outcome(attempts: list[Attempt], most: int) -> dict[str, NDArray[Any]]:
    """From the attempts on one locus's stretches. Pairs go by their margin, now exact, then by penalty."""
    best = max(attempts, key=lambda attempt: (attempt.obstacle, -len(attempt.blockers)))
    pairs, kept = np.concatenate([attempt.pairs for attempt in attempts]), list[int]()
    ends = pairs["edges"] + pairs["lengths"] * [1, -1]
    for row in np.lexsort((pairs["penalty"], -margins_of(pairs))).tolist():
        if len(kept) < most and (np.abs(ends[kept] - ends[row]) >= SAME_PLACE).any(axis=1).all():
            kept.append(row)
    counts = np.array([[best.obstacle, len(kept), len(best.blockers)]])
    return {"pairs": pairs[kept], "blockers": best.blockers[:MOST_BLOCKERS], "loci": counts}
