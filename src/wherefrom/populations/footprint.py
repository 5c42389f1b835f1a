"""The patterns that expression shows across samples, on the linear scale where RNA mixes."""

from dataclasses import dataclass

import numpy as np

from wherefrom.core.types import Floats
from wherefrom.stats.factors import leading_factors

_WORK_LIMIT = 5e9  # genes × samples²
_MOST_GENES = 8000


@dataclass(frozen=True)
class Footprint:
    factors: Floats  # samples × patterns; true shares of RNA are a linear function of these
    noise: Floats  # each sample's scatter about the patterns, relative to the median sample


def find_footprint(levels: Floats, shares: Floats, covariates: Floats) -> Footprint:
    """`levels` is genes × samples, linear, with NaN for gaps."""
    samples, populations = shares.shape
    relative = _relative_levels(levels, shares, covariates)
    basis = shares
    spread = np.ones(samples)
    rank = samples - 1 - covariates.shape[1]
    limit = min(populations - 1 + min((rank - populations + 1) // 3, 10), rank - 2)
    factors = np.empty((samples, 0))
    # Noise is judged about the current patterns, which start as the measured shares.
    for _ in range(3):
        residual, leverage = _residuals(relative / spread, basis / spread[:, None])
        variance = (residual**2).mean(axis=1)
        sd = np.sqrt(variance + 0.1 * np.median(variance) + 1e-12)[:, None]
        squares = (residual / sd) ** 2 / np.maximum(1 - leverage, 0.05)
        noise = spread * np.sqrt(np.median(squares, axis=0) + 1e-12)
        spread = spread * np.sqrt(squares.mean(axis=0) + 1e-12)
        spread = np.maximum(spread / np.median(spread), 0.5)
        centred, _ = _residuals(relative / sd / spread, 1 / spread[:, None])
        patterns, clear = leading_factors(centred, rank=rank, limit=limit)
        # Where most populations show, the rest are likelier to be faint than absent.
        count = max(clear, populations - 1) if 2 * clear >= populations else clear
        factors = patterns[:, :count] * spread[:, None]
        basis = np.column_stack([np.ones(samples), factors])
    return Footprint(factors, noise / np.median(noise))


def _relative_levels(levels: Floats, shares: Floats, covariates: Floats) -> Floats:
    """The best-measured genes over their means, with the known covariates divided out and gaps filled."""
    means = np.nanmean(levels, axis=1)
    wanted = int(min(_MOST_GENES, _WORK_LIMIT / levels.shape[1] ** 2))
    best = np.argsort(-means, kind="stable")[: max(wanted, 2000)]
    relative = levels[best] / means[best, None]
    if (gaps := np.isnan(relative)).any():
        relative[gaps] = 1
        for _ in range(5):
            relative[gaps] = np.maximum(relative - _residuals(relative, shares)[0], 0)[gaps]
    if covariates.size:
        effects = np.log(relative + 0.02) @ np.linalg.pinv(np.column_stack([covariates, shares])).T
        relative = relative * np.exp(-effects[:, : covariates.shape[1]] @ covariates.T)
    return np.asarray(relative)


def _residuals(values: Floats, basis: Floats) -> tuple[Floats, Floats]:
    """What the basis leaves of each row, and each sample's leverage."""
    inverse = np.linalg.pinv(basis)
    return values - values @ inverse.T @ basis.T, (basis * inverse.T).sum(axis=1)
