"""What a primer and a pair must meet, and how they are ranked. Penalties are in units of 1 °C off the target."""

from dataclasses import dataclass

from wherefrom.core.errors import OptionError
from wherefrom.probes.primers.thermodynamics import Reaction

# A primer.
SHORTEST, LONGEST = 20, 30
TM_TOLERANCE = 3.0  # from the target, and between the two primers
LEAST_GC, MOST_GC = 0.3, 0.7
LONGEST_RUN = 4
HAIRPIN_BELOW_TM = 13.0  # a hairpin must melt this far under the target
DIMER, END_DIMER = -9.0, -6.0  # the lowest ΔG, anywhere and at a 3' end

# Its sites. A gap of one base counts as two mismatches.
MISMATCHES, EXACT_END = 3, 2
MOST_SITES = 2000
SHORTEST_PRODUCT, LONGEST_PRODUCT = 25, 1000

# A site's distance adds up its mismatches: 4 for one in the last two bases, 2 in the three before, and else 1. So a
# site that does not bind has at least 4. A place has the sum of its two sites'.
MARGINS = {"clear": 8, "partial": 6, "narrow": 4}
CLEAR = MARGINS["clear"]

PER_BASE, PER_GC, PER_STICKY_END = 0.2, 10.0, 1.0  # past the shortest; from one half; four G or C among the last five
PER_SITE_DOUBLING, PER_MISS_DOUBLING, PER_DISTANCE = 0.25, 1.0, 5.0  # the last for each point short of clear
IDEAL_AMPLICON, PER_AMPLICON_BASE = 150, 0.01
SAME_PLACE, PER_SHARED_PLACE = 12, 2.0  # a primer that ends this near one of a better pair is no real alternative


@dataclass(frozen=True)
class PrimerRules:
    reaction: Reaction
    tm: float = 60
    amplicon: tuple[int, int] = (70, 250)
    pairs: int = 5  # for each locus

    def __post_init__(self) -> None:
        if not 45 <= self.tm <= 75:
            raise OptionError("The melting temperature must be between 45 and 75 °C.")
        if len(self.amplicon) != 2 or not 2 * LONGEST <= self.amplicon[0] <= self.amplicon[1] <= LONGEST_PRODUCT:
            raise OptionError(f"Give the shortest amplicon, then the longest, from {2 * LONGEST} to {LONGEST_PRODUCT}.")
        if not 1 <= self.pairs <= 100:
            raise OptionError("A locus can have 1 to 100 pairs.")

    @property
    def hairpin(self) -> float:
        return self.tm - HAIRPIN_BELOW_TM
