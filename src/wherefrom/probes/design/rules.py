"""What makes a probe and a probeset acceptable, and what makes one better than another."""

from dataclasses import dataclass

import numpy as np

from wherefrom.core.errors import OptionError
from wherefrom.core.sequences import Words
from wherefrom.core.types import Flags, Floats, Integers
from wherefrom.probes.model.hybridisation import HybridisationModel
from wherefrom.probes.model.weights import LONGEST, SHORTEST

# The paper's rules.
FEWEST_PROBES, MOST_PROBES = 3, 6
WINDOW = 400
SPACING = 8
MOST_CROSS_REACTIONS = 2  # three sites with the probe's own

MOST_SITES = 250  # a probe with more is a repeat, however weakly it binds each
SAME_LOCUS = 10_000  # two sites this close may lie in one element, annotated or not
STRANDS = ("both", "sense", "antisense")

# What it costs a set to have neighbours whose starts are only `ProbeRules.gaps` apart.
CROWDING = np.array([0.6, 0.4, 0.1, 0.0])
_RUN_COST = 0.3
# A candidate with the best value within this many bases gets a bonus. That trades a little affinity for speed: these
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
        if not SHORTEST <= self.length <= LONGEST:
            raise OptionError(f"Probes must be {SHORTEST} to {LONGEST} bases long, not {self.length}.")
        if not 1 <= self.step <= self.reach // (FEWEST_PROBES - 1):
            raise OptionError(f"The step must be 1 to {self.reach // 2}, so that three probes fit in {WINDOW} bases.")
        if self.strand not in STRANDS:
            raise OptionError(f"The strand must be one of {', '.join(STRANDS)}, not {self.strand!r}.")
        if not 0 <= self.max_ratio <= 1:
            raise OptionError("The largest ratio of an off-target's affinity must be from 0 to 1.")

    @property
    def reach(self) -> int:
        """The farthest apart that two starts in a probeset may be."""
        return WINDOW - self.length

    @property
    def gaps(self) -> Integers:
        return np.array([SPACING, 2 * SPACING, self.length, 2 * self.length])

    def cross_reacts(self, affinity: Floats, ratio: Floats) -> Flags:
        """The paper's threshold alone would pass a weak probe whose paralog falls just under it.

        A largest ratio of 1 asks for that rule all the same.
        """
        return np.asarray((affinity >= self.model.threshold) | (ratio > self.max_ratio) & (self.max_ratio < 1))

    def clean_value(self, probes: Words, affinity: Floats) -> Floats:
        """What a probe with no off-target adds to a set: 1 to 2 by its affinity, less a little for a long run."""
        floor = self.model.threshold or 1.0
        runs = _has_run(probes, self.length, 6) | _has_run(probes, self.length, 4, base=2)
        return np.asarray(1 + affinity / (affinity + 2 * floor) - _RUN_COST * runs, np.float32)


def describe_cross_reaction(max_ratio: float) -> str:
    relative = f" or exceeded {max_ratio:g} of the probe's own" if max_ratio < 1 else ""
    return f"An off-target was taken to cross-react if its affinity reached the threshold{relative}."


def off_target_cost(worst: Floats, total: Floats, cross_reactions: Integers, close: Flags) -> Floats:
    """From the worst and the summed ratios of a probe's off-targets, and whether one is within a single edit.

    Any off-target outweighs the probe's value, so such a probe is only taken to make up a set of three. The cost
    never falls as more sites are found, which lets a partial search bound it.
    """
    return np.asarray(3 + 4 * worst + total / (1 + total / 8) + 4 * close + 4 * cross_reactions)


def _has_run(words: Words, length: int, run: int, base: int | None = None) -> Flags:
    each_base = 0x5555555555555555
    other, run, span = (
        (words >> np.uint64(2), run - 1, length - 1) if base is None else (np.uint64(base * each_base), run, length)
    )
    changes = words ^ other
    same = ~(changes | changes >> np.uint64(1)) & np.uint64(each_base >> 64 - 2 * span)
    for _ in range(run - 1):
        same &= same >> np.uint64(2)
    return np.asarray(same != 0)
