"""Patterns across samples that many genes share, told from noise by the Marchenko-Pastur edge."""

import numpy as np

from wherefrom.core.types import Floats

# Real noise is neither Gaussian nor equal between genes, so an eigenvalue must clear the edge with room to spare.
_MARGIN = 1.25


def noise_edge(dimensions: float, observations: float) -> float:
    """The largest eigenvalue that the sample covariance of unit noise reaches."""
    return float((1 + np.sqrt(dimensions / observations)) ** 2)


def leading_factors(values: Floats, *, rank: int, limit: int) -> tuple[Floats, int]:
    """The first `limit` sample patterns of genes × samples values, and how many of them stand clear of noise.

    The noise must be even across samples, and span `rank` dimensions.
    """
    strengths, patterns = np.linalg.eigh(values.T @ values)
    strengths, patterns = strengths[::-1][:rank], patterns[:, ::-1]
    clear = [
        count
        for count in range(1, min(limit, rank - 1, len(values) // 4) + 1)
        if strengths[count - 1] > _MARGIN * noise_edge(rank - count + 1, len(values)) * strengths[count:].mean()
        and strengths[count - 1] > 1e-10 * strengths[0]
    ]
    return patterns[:, : max(limit, 0)], max(clear, default=0)
