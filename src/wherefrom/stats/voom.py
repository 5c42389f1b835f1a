"""Read counts made fit for a linear model: library sizes, log counts per million and precision weights."""

import numpy as np

from wherefrom.core.types import Flags, Floats
from wherefrom.stats.linear import orthonormal_basis
from wherefrom.stats.smoothing import lowess

TREND_SPAN = 0.5
RATIO_TRIM, ABUNDANCE_TRIM = 0.3, 0.05


def well_counted(counts: Floats, design: Floats, min_count: float) -> Flags:
    """Genes with `min_count` reads, at the median depth, in as many samples as the smallest group (Chen 2016)."""
    depth = counts.sum(axis=0)
    basis, _ = orthonormal_basis(design)
    samples = 1 / (basis**2).sum(axis=1).max()
    if samples > 10:
        samples = 10 + 0.7 * (samples - 10)
    enough = (counts >= min_count * depth / np.median(depth)).sum(axis=1) >= samples - 1e-9
    return np.asarray(enough & (counts.sum(axis=1) >= 1.5 * min_count))


def tmm_library_sizes(counts: Floats) -> Floats:
    """Totals corrected for composition by the trimmed mean of M values (Robinson and Oshlack 2010)."""
    libraries = np.ascontiguousarray(counts[counts.any(axis=1)].T)
    totals = libraries.sum(axis=1)
    quartiles = np.quantile(libraries, 0.75, axis=1) / totals
    typical = np.abs(quartiles - quartiles.mean()) if np.median(quartiles) > 0 else -np.sqrt(libraries).sum(axis=1)
    shifts = np.array([_trimmed_log_ratio(library, libraries[typical.argmin()]) for library in libraries])
    return np.asarray(totals * 2 ** (shifts - shifts.mean()))


def _trimmed_log_ratio(library: Floats, reference: Floats) -> float:
    shared = (library > 0) & (reference > 0)
    if not shared.any():
        return 0.0
    total, reference_total = library.sum(), reference.sum()
    share, reference_share = library[shared] / total, reference[shared] / reference_total
    ratio = np.log2(share / reference_share)
    kept = _middle(ratio, RATIO_TRIM) & _middle(np.log2(share) + np.log2(reference_share), ABUNDANCE_TRIM)
    variance = (1 / share[kept] - 1) / total + (1 / reference_share[kept] - 1) / reference_total
    return float(np.average(ratio[kept], weights=1 / variance)) if kept.any() and variance.all() else 0.0


def _middle(values: Floats, trim: float) -> Flags:
    """Drop a share from each end. Tied values stay or go together, by their average rank."""
    dropped = int(len(values) * trim)
    kept = np.ones(len(values), bool)
    for side in (values, -values):
        edge = np.partition(side, dropped)[dropped]
        inside, reached = side > edge, side >= edge
        average_rank = len(values) - (inside.sum() + reached.sum() - 1) / 2
        kept &= reached if average_rank >= dropped + 1 else inside
    return kept


def log_cpm(counts: Floats, library_sizes: Floats) -> Floats:
    return np.asarray(np.log2((counts + 0.5) * (1e6 / (library_sizes + 1))))


def voom_weights(values: Floats, library_sizes: Floats, design: Floats) -> Floats:
    """The inverse variance of each log CPM, read from the mean-variance trend at its fitted count (Law 2014)."""
    basis, _ = orthonormal_basis(design)
    fitted = values @ basis @ basis.T
    variance = ((values - fitted) ** 2).sum(axis=1) / (basis.shape[0] - basis.shape[1])
    to_log_count = np.log2((library_sizes + 1) / 1e6)
    counted = (values + to_log_count).max(axis=1) > -1 + 1e-9  # a count of zero became log2(0.5)
    log_counts, root_sd = lowess(
        values.mean(axis=1)[counted] + to_log_count.mean(), variance[counted] ** 0.25, TREND_SPAN
    )
    fitted += to_log_count
    sd = np.maximum(np.interp(fitted, log_counts, root_sd), 1e-3) ** 2
    return np.asarray(1 / sd**2)
