"""Inner loops of MAS5, with the constants of Affymetrix's Statistical Algorithms Description Document."""

import math

import numpy as np

from wherefrom.arrays.order_kernels import median
from wherefrom.core.jit import kernel, subroutine
from wherefrom.core.types import Floats, Integers

SMOOTHING, NOISE_SHARE, LEAST_INTENSITY = 100.0, 0.5, 0.5
BIWEIGHT_REACH, BIWEIGHT_EPSILON = 5.0, 1e-4
CONTRAST_TAU, SCALE_TAU, LEAST_SIGNAL = 0.03, 10.0, 2.0**-20
DETECTION_TAU, SATURATION = 0.015, 46000.0


@kernel
def subtract_zones(image: Floats, centre_x: Floats, centre_y: Floats, levels: Floats, noise: Floats) -> Floats:
    """Subtract a blend of the zones' backgrounds, weighted by nearness, and keep the result above the noise."""
    rows, columns = image.shape
    corrected = np.empty((rows, columns))
    for y in range(rows):
        total, level, spread = np.zeros(columns), np.zeros(columns), np.zeros(columns)
        for zone in range(len(levels)):
            zone_x, zone_level, zone_noise = centre_x[zone], levels[zone], noise[zone]
            offset = (y - centre_y[zone]) ** 2 + SMOOTHING
            for x in range(columns):
                weight = 1 / ((np.int32(x) - zone_x) ** 2 + offset)
                total[x] += weight
                level[x] += weight * zone_level
                spread[x] += weight * zone_noise
        for x in range(columns):
            above = max(image[y, x], LEAST_INTENSITY) - level[x] / total[x]
            corrected[y, x] = max(above, NOISE_SHARE * spread[x] / total[x], LEAST_SIGNAL)
    return corrected


@subroutine
def _biweight(values: Floats, count: int, work: Floats) -> float:
    for index in range(count):
        work[index] = values[index]
    centre = median(work, count)
    for index in range(count):
        work[index] = abs(values[index] - centre)
    reach = BIWEIGHT_REACH * median(work, count) + BIWEIGHT_EPSILON
    total = weighted = 0.0
    for index in range(count):
        weight = max(0.0, 1 - ((values[index] - centre) / reach) ** 2) ** 2
        total += weight
        weighted += weight * values[index]
    return weighted / total


@kernel
def signals(pm: Floats, mm: Floats, starts: Integers) -> Floats:
    """The robust mean of each probeset's PM less an ideal mismatch, which is never above the PM."""
    result, values, work = np.empty(len(starts) - 1), np.empty(len(pm)), np.empty(len(pm))
    for probeset in range(len(result)):
        first, size = starts[probeset], starts[probeset + 1] - starts[probeset]
        for pair in range(size):
            values[pair] = math.log2(pm[first + pair] / mm[first + pair])
        contrast = _biweight(values, size, work)
        if contrast <= CONTRAST_TAU:
            contrast = CONTRAST_TAU / (1 + (CONTRAST_TAU - contrast) / SCALE_TAU)
        share = 2.0**-contrast
        for pair in range(size):
            perfect, mismatch = pm[first + pair], mm[first + pair]
            ideal = mismatch if mismatch < perfect else perfect * share
            values[pair] = math.log2(max(perfect - ideal, LEAST_SIGNAL))
        result[probeset] = 2.0 ** _biweight(values, size, work)
    return result


@kernel
def detection_p_values(pm: Floats, mm: Floats, starts: Integers) -> Floats:
    """A one-sided signed-rank test that each probeset's discrimination scores exceed a small threshold."""
    result, scores = np.empty(len(starts) - 1), np.empty(len(pm))
    for probeset in range(len(result)):
        first, last = starts[probeset], starts[probeset + 1]
        all_saturated, count = True, 0
        for pair in range(first, last):
            all_saturated &= mm[pair] > SATURATION
        for pair in range(first, last):
            scores[count] = (pm[pair] - mm[pair]) / (pm[pair] + mm[pair]) - DETECTION_TAU
            count += abs(scores[count]) > 0 and (all_saturated or mm[pair] <= SATURATION)
        statistic, variance = -count * (count + 1) / 4, count * (count + 1) * (2 * count + 1) / 24
        for pair in range(count):
            size, smaller, tied = abs(scores[pair]), 0, 0
            for other in range(count):
                smaller += abs(scores[other]) < size
                tied += abs(scores[other]) == size
            statistic += (scores[pair] > 0) * (smaller + (tied + 1) / 2)
            # Bioconductor corrects for one tie fewer than the textbook does, and not at the top rank.
            variance -= (smaller + tied < count) * (tied - 1) * (tied - 2) / 48
        result[probeset] = math.erfc(statistic / math.sqrt(2 * variance)) / 2 if count else 1.0
    return result
