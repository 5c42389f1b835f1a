"""Compiled loops of the posterior.

Under a component, a gene's whitened values less the component's mean lie partly along a few axes, in which its
profile can vary by `spread` (a variance), and partly outside them, where there is only noise.
"""

import numpy as np
from numpy.typing import NDArray

from wherefrom.core.jit import kernel

Singles = NDArray[np.float32]
_GOLDEN_RATIO = 1.618034


@kernel(fastmath=True)
def fit_components(
    along: Singles, squares: Singles, spread: Singles, df: float, noise: Singles, misfit: Singles, volume: Singles
) -> None:
    """From `along` (genes × axes × components) and `squares` (genes × components, the prior's included), fill the
    noise variance outside the axes, the scaled squares along them, and the root of the Occam factor."""
    genes, axes, components = along.shape
    for gene in range(genes):
        variance, total, product = noise[gene], misfit[gene], volume[gene]
        for component in range(components):
            variance[component], total[component], product[component] = squares[gene, component], 0, 1
        for axis in range(axes):
            distance = along[gene, axis]
            for component in range(components):
                variance[component] -= distance[component] ** 2
        for component in range(components):
            variance[component] = max(variance[component], np.float32(1e-6) * squares[gene, component]) / np.float32(df)
        for axis in range(axes):
            distance, width = along[gene, axis], spread[axis]
            for component in range(components):
                precision = np.float32(1) / (variance[component] + width[component])
                total[component] += distance[component] ** 2 * precision
                product[component] *= np.sqrt(np.sqrt(variance[component] * precision))


@kernel(fastmath=True)
def draw_profiles(
    probabilities: Singles,
    along: Singles,
    noise: Singles,
    scale: Singles,
    spread: Singles,
    centres: Singles,
    roots: Singles,
    deviates: Singles,
    profiles: Singles,
) -> None:
    """Fill `profiles` (genes × populations × draws) by systematic sampling of the components."""
    genes, populations, draws = profiles.shape
    for gene in range(genes):
        # Where draws are few, each gene takes another stretch of the deviates, and of the components.
        shift = gene * draws % (deviates.shape[1] - draws + 1)
        first, reached = 0, 0.5 if draws == deviates.shape[1] else gene * _GOLDEN_RATIO % 1
        for component in range(len(centres)):
            reached += probabilities[gene, component] * draws
            last = draws if component == len(centres) - 1 else min(int(reached), draws)
            if last == first:
                continue
            for population in range(populations):
                profiles[gene, population, first:last] = centres[component, population]
            for axis in range(populations - 1):
                variance = noise[gene, component]
                precision = 1 / (variance + spread[axis, component])
                mean = along[gene, axis, component] * np.sqrt(spread[axis, component]) * precision
                sd = np.sqrt(variance * precision * scale[gene, component])
                for population in range(populations):
                    slope = roots[component, population, axis]
                    for draw in range(first, last):
                        profiles[gene, population, draw] += slope * (mean + sd * deviates[axis, shift + draw])
            first = last
