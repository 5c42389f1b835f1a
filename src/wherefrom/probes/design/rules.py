"""What makes a probe and a probeset acceptable, and what makes one better than another."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wherefrom.core.errors import OptionError
from wherefrom.core.sequences import EACH_BASE, Words, differing, pack
from wherefrom.core.types import Flags, Floats, Integers
from wherefrom.probes.model.hybridisation import HybridisationModel
from wherefrom.probes.model.weights import check_length
from wherefrom.probes.search.seeds import Tolerance

# The paper's rules.
FEWEST_PROBES, MOST_PROBES = 3, 6
WINDOW = 400
SPACING = 8
MOST_CROSS_REACTIONS = 2  # three sites with the probe's own

OFF_TARGET = Tolerance(mismatches=4, gaps=True, stretch=20)
NEAR_EDITS = 3  # a mammal's genome has sites farther than this from nearly any probe
# A probe with more sites than this, beyond those that chance gives it, is a repeat, however weakly it binds each.
MOST_SITES = 250
# Real sequence repeats itself far more than random text does.
_CHANCE_FACTOR, _MOST_CHANCE_SITES = 10, 10_000
SAME_LOCUS = 10_000  # two sites this close may lie in one element, annotated or not
ORIENTATIONS = ("sense", "antisense")  # a sense probe reads as its region's own strand

# What it costs a set to have neighbours whose starts are only `ProbeRules.gaps` apart.
CROWDING = np.array([0.6, 0.4, 0.1, 0.0])
_RUN_COST = 0.3
_DISTANT_COST = 0.2
# A candidate with the best value within this many bases gets a bonus. That trades a little signal for speed: these
# peaks are searched first, and their neighbours then seldom need to be.
PEAK_RADIUS, PEAK_BONUS = 10, 0.3


@dataclass(frozen=True)
class ProbeRules:
    model: HybridisationModel
    length: int = 25
    step: int = 1
    strand: str = "both"
    max_ratio: float = 0.5

    def __post_init__(self) -> None:
        check_length(self.length)
        if not 1 <= self.step <= self.reach // (FEWEST_PROBES - 1):
            raise OptionError(f"The step must be 1 to {self.reach // 2}, so that three probes fit in {WINDOW} bases.")
        if not 0 <= self.max_ratio <= 1:
            raise OptionError("The largest ratio of an off-target's affinity must be from 0 to 1.")

    @property
    def reach(self) -> int:
        """The farthest apart that two starts in a probeset may be."""
        return WINDOW - self.length

    @property
    def gaps(self) -> Integers:
        return np.array([SPACING, 2 * SPACING, self.length, 2 * self.length])

    def chance_sites(self, genome_bases: int) -> int:
        """As many sites as a probe that is no repeat might have."""
        variants = sum(math.comb(self.length, count) * 3**count for count in range(OFF_TARGET.mismatches + 1))
        return min(_CHANCE_FACTOR * 2 * genome_bases * variants // 4**self.length, _MOST_CHANCE_SITES)

    def most_sites(self, genome_bases: int) -> int:
        return MOST_SITES + self.chance_sites(genome_bases)

    def tracks(self, regions: int) -> tuple[Integers, Flags]:
        """Each region in each wanted orientation: its number, and whether that is antisense."""
        antisense = [name == "antisense" for name in ORIENTATIONS if self.strand in (name, "both")]
        return np.repeat(np.arange(regions), len(antisense)), np.tile(antisense, regions)

    def clean_value(self, probes: Words, affinity: Floats) -> Floats:
        """What a probe with no off-target adds to a set: 1 to 2 by signal over background, less a little for a run."""
        signal = affinity / (affinity + 2 * (self.model.threshold or 1.0))
        contrast = np.minimum(2 * signal / self.model.background(probes, self.length), 1)
        six_alike = _agree_in_a_row(probes, probes >> np.uint64(2), self.length - 1, 5)
        runs = six_alike | _agree_in_a_row(probes, pack(["G" * self.length], self.length), self.length, 4)
        return np.asarray(1 + contrast - _RUN_COST * runs, np.float32)


def describe_off_targets(max_ratio: float) -> str:
    stretch = f"{OFF_TARGET.stretch} matching bases in a row"
    alike = f", if that exceeded {max_ratio:g} of the probe's own, or if it had {stretch}" if max_ratio < 1 else ""
    return (
        f"A site had up to {OFF_TARGET.mismatches} mismatches, a one-base gap and up to one mismatch, or {stretch}. "
        f"An off-target was taken to cross-react if its affinity reached the threshold{alike}."
    )


def off_target_cost(tally: NDArray[Any]) -> Floats:
    """What a probe's off-targets (see `TALLY`) take from its value.

    One within two edits outweighs that value, so such a probe is only taken to make up a set of three. The cost never
    falls as more sites are found, which lets a partial search bound it.
    """
    edits, cross, near, total = tally["edits"], tally["cross"].astype(int), tally["near_total"], tally["total"]
    steps = 3 * ((edits <= 2) | (cross > 0)) + 4 * (edits <= 1) + 4 * cross
    return np.asarray(steps + 4 * tally["near_worst"] + near / (1 + near / 8) + _DISTANT_COST * total / (1 + total))


def _agree_in_a_row(one: Words, other: Words, last: int, run: int) -> Flags:
    """Whether two words have the same `run` bases in a row among their `last`."""
    same = ~differing(one, other) & EACH_BASE >> np.uint64(64 - 2 * last)
    for _ in range(run - 1):
        same &= same >> np.uint64(2)
    return np.asarray(same != 0)
