"""The sites of probes, aligned and scored."""

from typing import NamedTuple

import numpy as np

from wherefrom.core.sequences import Words, reverse_complement_words
from wherefrom.core.types import Flags, Floats, Integers
from wherefrom.probes.design.rules import OFF_TARGET, ProbeRules
from wherefrom.probes.model.duplexes import Duplexes
from wherefrom.probes.model.weights import UNPAIRED
from wherefrom.probes.search.align_kernels import align_sites
from wherefrom.probes.search.genome import Genome


class ScoredSites(NamedTuple):
    """A gapped site may also pair without its gap, from either end. It binds as the best of its forms does."""

    mismatches: Integers  # of the alignment with the fewest edits
    shift: Integers  # the site's length less the probe's, which is 0 without a gap
    stretch: Integers  # the most bases in a row that match, in any form
    affinity: Floats
    ratio: Floats  # of that to the probe's affinity for its own target
    crossing: Flags  # as an off-target, it cross-reacts

    @property
    def edits(self) -> Integers:
        return self.mismatches + abs(self.shift)

    @property
    def severity(self) -> Floats:
        """Orders a probe's off-targets: those that cross-react, then by strength."""
        return np.asarray(self.ratio.astype(float) + self.crossing)


def score_sites(genome: Genome, probes: Words, starts: Integers, reverse: Flags, rules: ProbeRules) -> ScoredSites:
    """Hits, each given with its probe. An unknown base is a mismatch."""
    duplexes, shift, stretch = _align(genome, probes, starts, reverse, rules.length, True)
    (affinity, own), gapped = rules.model.affinity_and_perfect(duplexes), np.flatnonzero(shift)
    for either_end in (starts[gapped], starts[gapped] + shift[gapped]):
        forms, _, their_stretch = _align(genome, probes[gapped], either_end, reverse[gapped], rules.length, False)
        real = (forms.mismatches <= OFF_TARGET.mismatches) | (their_stretch >= OFF_TARGET.stretch)
        affinity[gapped[real]] = np.maximum(affinity[gapped[real]], rules.model.affinity(forms[real]))
        stretch[gapped] = np.maximum(stretch[gapped], their_stretch)
    # The paper's threshold alone would pass a weak probe whose paralog falls just under it. A largest ratio of 1 asks
    # for that rule all the same.
    alike = (affinity / own > rules.max_ratio) | (stretch >= OFF_TARGET.stretch)
    crossing = (affinity >= rules.model.threshold) | alike & (rules.max_ratio < 1)
    return ScoredSites(duplexes.mismatches.astype(np.int8), shift, stretch, affinity, affinity / own, crossing)


def _align(
    genome: Genome, probes: Words, starts: Integers, reverse: Flags, length: int, gaps: bool
) -> tuple[Duplexes, Integers, Integers]:
    """Also gives the shifts and the stretches. A probe on the minus strand is turned to align it, and turned back."""
    queries, sites, outcomes = probes.copy(), np.empty_like(probes), np.empty((4, len(probes)), np.int8)
    queries[reverse] = reverse_complement_words(probes[reverse], length)
    align_sites(genome.text, queries, length, np.ascontiguousarray(starts), gaps, sites, outcomes)
    shift, gap, extra, stretch = outcomes
    sites[reverse] = reverse_complement_words(sites[reverse], length)
    gap = np.where(reverse & (shift != 0), length - gap - (shift < 0), gap)
    extra = np.where(shift < 0, UNPAIRED, np.where(reverse, 3 - extra, extra) * shift)
    return Duplexes.of_length(probes, sites, length, gap, extra), shift, stretch
