"""The compiled loop of the likelihood of a change."""

import numpy as np

from wherefrom.core.jit import kernel
from wherefrom.core.types import Floats, Integers

SMALLEST = 1e-140  # of a weight or a likelihood ratio, so that their product is still a normal number


@kernel(fastmath=True)
def integrate_folds(fits: Floats, cells: Integers, folds: Floats, df: int, sums: Floats) -> None:
    """Sum the likelihood of each fold over the draws. A fold is a narrow normal prior, which is integrated out.

    `fits` is (weight, best size, curvature, tilt) × genes × sets × draws, and `folds` is (log fold, its standard
    deviation) × folds. `sums` (genes × 3 × cells × folds) gets the likelihood times 1, the log fold and its square.
    `cells` (genes × sets × draws) says where each goes, if not negative.
    """
    _, genes, sets, draws = fits.shape
    centres, sds = folds[0], folds[1]
    sizes, count, least = np.tanh(centres / 2), len(centres), SMALLEST ** (1 / df)
    widths = sds * (1 - sizes**2) / 2
    base, likelihood, means, variances = np.empty(count), np.empty(count), np.empty(count), np.empty(count)
    for gene in range(genes):
        for each in range(sets):
            for draw in range(draws):
                cell = cells[gene, each, draw]
                if cell < 0:
                    continue
                total, first, second = sums[gene, 0, cell], sums[gene, 1, cell], sums[gene, 2, cell]
                weight, best = fits[0, gene, each, draw], fits[1, gene, each, draw]
                curvature, tilt = fits[2, gene, each, draw], fits[3, gene, each, draw]
                for fold in range(count):
                    rescale = 1 / (1 + sizes[fold] * tilt)
                    gap, width = best - sizes[fold] * rescale, rescale * rescale * widths[fold]
                    kept = 1 / (1 + width * width * df * curvature)
                    pull = gap * kept * curvature
                    base[fold] = max(1 / (1 + gap * pull), least * least)
                    likelihood[fold] = weight * np.sqrt(kept * base[fold] if df & 1 else kept)
                    means[fold] = centres[fold] + pull * width * df * sds[fold]
                    variances[fold] = kept * sds[fold] ** 2
                power = df >> 1
                while power:  # by squaring, which is several times quicker than a log and an exponential
                    if power & 1:
                        for fold in range(count):
                            likelihood[fold] *= base[fold]
                    power >>= 1
                    for fold in range(count):
                        base[fold] *= base[fold]
                for fold in range(count):
                    total[fold] += likelihood[fold]
                    first[fold] += likelihood[fold] * means[fold]
                    second[fold] += likelihood[fold] * (means[fold] ** 2 + variances[fold])
