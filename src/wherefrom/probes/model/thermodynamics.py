"""What published nearest-neighbour constants expect of a mismatch or a gap: the prior of every model.

Free energies are in kcal/mol at 37 °C. Rows and columns run A, C, G, T.
"""

import numpy as np

from wherefrom.core.types import Floats, Integers
from wherefrom.probes.energies import STACKED, free_energy
from wherefrom.probes.model.weights import FRAME, LONGEST, PROBE_BULGE, SHAPES, TARGET_BULGE

# Stacks by the probe's two bases, 5' to 3', on a DNA target (SantaLucia and Hicks 2004) or RNA (Sugimoto et al. 1995).
STACKS = {
    "DNA": -np.array(
        [[0.99, 1.45, 1.29, 0.87], [1.46, 1.83, 2.16, 1.29], [1.31, 2.23, 1.83, 1.45], [0.59, 1.31, 1.46, 0.99]]
    ),
    "RNA": -np.array(
        [[0.21, 1.10, 0.89, 0.89], [1.59, 2.91, 1.69, 1.81], [1.50, 2.70, 2.10, 2.09], [0.60, 1.31, 0.91, 1.01]]
    ),
}
# DNA's stacks with one mismatch, indexed as `STACKED` and 0 where the bases pair. They stand in for RNA targets too.
_MISMATCH_STACKS = free_energy(STACKED).round(2) * (1 - np.eye(4)[::-1])
_BULGE_LOOP = 4.0
_WEAK_CLOSURE = np.array([0.5, 0, 0, 0.5])
_RT = 0.616
# Edits side by side share a broken stack, so they cost less than their sum.
_SHARED_COST = {0: 1.9, 1: 1.9, 2: 0.5}

# Arrays feel a fraction of a change in free energy. Training refits this wherever it has mismatched probes.
LOG_PER_KCAL = 0.2
LOG_PER_BASE = 0.1


def exposure() -> Floats:
    """How much an edit matters at each position: fully in the middle, a fifth at the ends, which fray anyway."""
    return 1 - 0.8 * np.linspace(-1, 1, FRAME) ** 2


def edit_costs(chemistry: str) -> Floats:
    """The free energy lost to each edit of the `edits` table, weighted by its position."""
    before, base, after, kind = np.indices(SHAPES["edits"][1:])
    stacks, letter = STACKS[chemistry], kind % 4
    broken = -stacks[before, base] - stacks[base, after]
    mismatch = broken + _MISMATCH_STACKS[before, base, 3 - letter] + _MISMATCH_STACKS[3 - after, 3 - letter, base]
    unpaired = broken + stacks[before, after] + _bulge(before, base, after)
    costs = np.select([kind < TARGET_BULGE, kind < PROBE_BULGE], [mismatch, _bulge(before, letter, base)], unpaired)
    placed = exposure().reshape(-1, 1, 1, 1, 1) * costs
    # A terminal base has one neighbour.
    placed[0] = placed[0].mean(axis=0, keepdims=True)
    placed[-1] = placed[-1].mean(axis=2, keepdims=True)
    return np.asarray(placed)


def _bulge(before: Integers, base: Integers, after: Integers) -> Floats:
    places = 1 + (before == base) + (after == base)  # a bulge in a run can sit at any of its bases
    return np.asarray(_BULGE_LOOP + _WEAK_CLOSURE[before] + _WEAK_CLOSURE[after] - _RT * np.log(places))


def interaction_refunds() -> Floats:
    """The free energy given back when two edits are close, for the `interactions` table."""
    by_distance = np.array([_SHARED_COST.get(distance, 0) for distance in range(LONGEST)])
    return np.outer(exposure(), by_distance)
