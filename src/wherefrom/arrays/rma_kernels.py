"""Inner loops of RMA."""

import math

import numpy as np

from wherefrom.arrays.order_kernels import median
from wherefrom.core.jit import kernel
from wherefrom.core.types import Floats, Integers

POLISH_ROUNDS, POLISH_TOLERANCE = 10, 0.01


@kernel
def linear_bins(values: Floats, low: float, high: float, points: int) -> Floats:
    """Share each value between the two grid points beside it."""
    bins, step = np.zeros(points), (high - low) / (points - 1)
    for value in values:
        position = (value - low) / step
        left = min(int(position), points - 2)
        bins[left] += 1 - (position - left)
        bins[left + 1] += position - left
    return bins


@kernel
def expected_signal(intensities: Floats, mean: float, deviation: float, rate: float) -> Floats:
    signal = np.empty(len(intensities))
    for probe in range(len(intensities)):
        if probe and intensities[probe] == intensities[probe - 1]:  # Most do, once sorted.
            signal[probe] = signal[probe - 1]
            continue
        z = (intensities[probe] - mean - rate * deviation**2) / deviation
        if z < -30:  # The normal tail underflows here; this is its series.
            z = -(1 - 2 / z**2 + 10 / z**4) / z
        elif z < 9:
            z += math.sqrt(2 / math.pi) * math.exp(-z * z / 2) / math.erfc(-z / math.sqrt(2))
        signal[probe] = deviation * z
    return signal


@kernel
def double_ranks(ordered: Floats, order: Integers) -> Integers:
    ranks, first = np.empty(len(order), np.uint32), 0
    for last in range(len(order)):
        if last + 1 == len(order) or ordered[last + 1] != ordered[last]:
            for tied in range(first, last + 1):
                ranks[order[tied]] = first + last
            first = last + 1
    return ranks


@kernel
def polish_probesets(values: Floats, starts: Integers) -> Floats:
    """Tukey's median polish of each probeset in arrays × probes, which is left holding the residuals."""
    arrays, probes = values.shape
    expression = np.zeros((len(starts) - 1, arrays))
    probe_effects, work = np.zeros(probes), np.empty(max(arrays, probes))
    for probeset in range(len(starts) - 1):
        first, size = starts[probeset], starts[probeset + 1] - starts[probeset]
        previous = 0.0
        for _ in range(POLISH_ROUNDS):
            for probe in range(first, first + size):
                for array in range(arrays):
                    work[array] = values[array, probe]
                shift = median(work, arrays)
                probe_effects[probe] += shift
                for array in range(arrays):
                    values[array, probe] -= shift
            total = 0.0
            for array in range(arrays):
                for probe in range(size):
                    work[probe] = values[array, first + probe]
                shift = median(work, size)
                expression[probeset, array] += shift
                for probe in range(first, first + size):
                    values[array, probe] -= shift
                    total += abs(values[array, probe])
            if total == 0 or abs(1 - previous / total) < POLISH_TOLERANCE:
                break
            previous = total
        for probe in range(size):
            work[probe] = probe_effects[first + probe]
        overall = median(work, size)
        for array in range(arrays):
            expression[probeset, array] += overall
    return expression
