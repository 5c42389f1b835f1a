"""Sites of unsearched primers, read off the paralogs that a searched sample has revealed.

They are true sites, though not all of them. So a pair that they show to amplify a paralog does, and needs no search.
"""

import numpy as np

from wherefrom.core.intervals import run_starts
from wherefrom.probes.primers.candidates import Candidates
from wherefrom.probes.primers.site_kernels import POSITION, RECORD_SHIFT, PrimerSites, follow_diagonals
from wherefrom.probes.primers.sites import blank_sites
from wherefrom.probes.search.genome import Genome

_BIN = 64  # the candidates in so many bases share the paralogs of the sampled primers in and around them
_INVERTED = RECORD_SHIFT + 1


def inferred_sites(
    genome: Genome, sites: PrimerSites, sample: Candidates, first: int, primers: Candidates
) -> PrimerSites:
    """`sample` are the primers of `sites` from `first` on, and lie in the same stretch as `primers`."""
    bounds, origin = sites.bounds[2 * first : 2 * (first + len(sample)) + 1], primers["edge"].min() - _BIN
    lists = np.repeat(np.arange(2 * len(sample)), np.diff(bounds))
    offsets, inverted = sample["edge"][lists >> 1] - origin, (lists & 1) ^ sample["right"][lists >> 1]
    places, keys = sites.places[bounds[0] : bounds[-1]] & POSITION, []
    for bins in ((offsets - _BIN // 2) // _BIN, (offsets + _BIN // 2) // _BIN):
        # A diagonal goes by the place that faces its bin's first base.
        facing = places + (offsets - bins * _BIN) * (2 * inverted - 1)
        keys.append((2 * bins + inverted) << _INVERTED | facing.clip(0))
    diagonals = np.sort(np.concatenate(keys))
    firsts = run_starts(diagonals)
    diagonals = diagonals[firsts & ~np.roll(firsts, -1)]  # those that only one primer shows are mostly chance
    bins, offsets = np.divmod(primers["edge"] - origin, _BIN)
    groups = 2 * bins[:, None] + (np.arange(2) ^ primers["right"][:, None])
    spans = np.searchsorted(diagonals, (groups.reshape(-1, 1) + np.arange(2)) << _INVERTED)
    shifts = (offsets[:, None] * (1 - 2 * (groups & 1))).ravel()
    diagonals &= POSITION
    diagonals |= (np.searchsorted(genome.starts, diagonals + _BIN // 2, side="right") - 1).clip(0) << RECORD_SHIFT
    found = blank_sites(primers["word"], primers["length"], np.empty(np.diff(spans).sum(), np.int64))
    follow_diagonals(genome.words, genome.edges, diagonals, spans, shifts, found)
    return found
