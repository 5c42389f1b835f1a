"""Genes that follow a pattern which the composition does not explain, as markers of an uncounted population do.

Only the part of such a pattern that no counted population mimics can be seen. The rest may be as large, and would
pass for a difference between populations, so these genes are trusted less.
"""

import numpy as np

from wherefrom.core.threads import blocks
from wherefrom.core.types import Floats

# A batch moves every gene a little and is allowed for elsewhere. A stray moves this many times the typical variance.
_OUTLYING = 9
_MIMICKED = 2  # the variance allowed for the unseen part of a pattern, relative to the seen part
_LEAST_OF_EXPLAINED = 0.15  # real markers never fit exactly, and are not strays for that
_MEDIAN_SQUARE = 0.455  # of a standard normal
_FEWEST_SPARE_SAMPLES = 3
_GENES_PER_BLOCK = 2000
_NOTABLE_GENES, _NOTABLE_SHARE = 20, 0.02


def stray_doubt(levels: Floats, shares: Floats, covariates: Floats, patterns: Floats) -> Floats:
    """A factor of one or more for each gene's variance. `patterns` is samples × all that expression shows."""
    contrasts, known = shares.shape[1] - 1, np.linalg.qr(np.column_stack([shares, covariates]))[0]
    spare = len(known) - known.shape[1]
    count = min(patterns.shape[1] - contrasts, spare - _FEWEST_SPARE_SAMPLES)
    if count < 1:
        return np.ones(len(levels))
    span = np.linalg.qr(patterns - patterns.mean(axis=0))[0]
    unexplained = np.linalg.svd(span - known @ (known.T @ span), full_matrices=False)[0][:, :count]
    basis = np.column_stack([known, unexplained])
    parts, totals = np.empty((len(levels), basis.shape[1])), np.empty(len(levels))
    for block in blocks(len(levels), _GENES_PER_BLOCK):
        relative = np.nan_to_num(levels[block] / np.nanmean(levels[block], axis=1, keepdims=True) - 1)
        parts[block], totals[block] = (relative @ basis) ** 2, (relative**2).sum(axis=1)
    explained, squares = parts[:, : shares.shape[1]].sum(axis=1), parts[:, -count:]
    noise = np.maximum(totals - parts.sum(axis=1), 0) / (spare - count) + 1e-9
    # To stray, a gene must move more than most do, both outright and for its own noise.
    typical = np.maximum(np.median(squares, axis=0), np.outer(noise, np.median(squares / noise[:, None], axis=0)))
    excess = np.maximum(squares - _OUTLYING * typical / _MEDIAN_SQUARE, 0).sum(axis=1)
    return np.where(excess > _LEAST_OF_EXPLAINED * explained, 1 + _MIMICKED * excess / noise / contrasts, 1)


def stray_cautions(strays: int, genes: int) -> list[str]:
    if strays < max(_NOTABLE_GENES, _NOTABLE_SHARE * genes):
        return []
    return [
        f"{strays:,} genes follow a pattern that the composition does not explain, as the markers of an uncounted "
        "population would. They are marked as stray and trusted less, but other calls may suffer too. If some cells "
        "were not counted, add them to the composition."
    ]
