"""RMA's summary: Tukey's median polish of each probeset."""

import numpy as np

from wherefrom.arrays.probesets import medians
from wherefrom.arrays.quantiles import QuantileNormalised
from wherefrom.core.types import Floats

ROUNDS, TOLERANCE = 10, 0.01


def median_polish(normalised: QuantileNormalised) -> Floats:
    """log2 expression, probesets × arrays."""
    ranks, target = normalised.ranks, normalised.log2_target
    expression = np.empty((len(ranks.layout.probesets), ranks.arrays))
    for stack, fitted in ranks.map(lambda block: polish(target.take(block)), "Median polish"):
        expression[stack.probesets] = fitted
    return expression


def polish(residuals: Floats) -> Floats:
    """Each probeset's level on each array, from probesets × arrays × probes, which are overwritten."""
    count, arrays, probes = residuals.shape
    array_effects, probe_effects = np.zeros((count, arrays)), np.zeros((count, probes))
    unsettled, previous = np.arange(count), np.zeros(count)
    for _ in range(ROUNDS):
        for axis, effects in ((1, probe_effects), (2, array_effects)):
            shift = medians(residuals, axis)
            residuals -= shift
            effects[unsettled] += shift.squeeze(axis)
        total = np.abs(residuals).sum(axis=(1, 2))
        moving = (total > 0) & (np.abs(total - previous) >= TOLERANCE * total)
        if not moving.any():
            break
        if not moving.all():
            unsettled, residuals = unsettled[moving], residuals[moving]
        previous = total[moving]
    return array_effects + medians(probe_effects)
