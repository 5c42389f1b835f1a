"""The robust probe-level model, log2 intensity = probe effect + array effect, and NUSE and RLE from it.

The effects of a table's longer side are eliminated, so each round solves a system the size of its shorter side:
the cost is linear in the number of arrays, and in the size of a probeset.
"""

import numpy as np

from wherefrom.arrays.probesets import Stack, medians
from wherefrom.arrays.rma import Rma
from wherefrom.core.types import Floats, Integers

ROUNDS, TOLERANCE, HUBER, NORMAL_MAD, EXACT_FIT = 20, 1e-4, 1.345, 0.6745, 1e-10


def fit_probe_model(rma: Rma) -> tuple[Floats, Floats, Floats]:
    """NUSE and RLE as probesets × arrays, and the fitted log2 intensity of each probe on a typical array.

    NUSE is NaN where a probeset leaves no residual, as with a single probe.
    """
    nuse, baseline = np.empty((len(rma.layout.probesets), rma.ranks.arrays), np.float32), np.empty(len(rma.layout.pm))

    def relative_levels(ranks: Integers, stack: Stack) -> Floats:
        levels, errors, probe_effects = fit_probesets(rma.log2_target.take(ranks))
        typical = medians(levels)
        nuse[stack.probesets], baseline[stack.probes] = errors / medians(errors), probe_effects + typical
        return levels - typical

    return nuse, rma.ranks.fit(relative_levels, "Probe-level model", np.float32), baseline


def fit_probesets(values: Floats) -> tuple[Floats, Floats, Floats]:
    """From probesets × arrays × probes: the level on each array, its unscaled standard error, and probe effects.

    An array's level is its effect plus the mean probe effect. NUSE is a ratio, so the residual scale drops out.
    """
    _, arrays, probes = values.shape
    tables = np.ascontiguousarray(values if arrays < probes else values.mT)
    by_row, by_column, residuals, weights, factor = _huber_fit(tables)
    totals = weights.sum(axis=1, keepdims=True)
    if arrays < probes:
        offset = by_column.mean(axis=1, keepdims=True)
        levels, probe_effects = by_row + offset, by_column - offset
        own, contrasts = (1 / totals).mean(axis=2) / probes, np.eye(arrays) - (weights / totals).mean(2, keepdims=True)
    else:
        levels, probe_effects = by_column, by_row
        own, contrasts = 1 / totals[:, 0], 1 / probes - weights / totals
    for row in range(factor.shape[1]):  # Forward substitution, after which a contrast's variance is its squared length.
        contrasts[:, row] -= (factor[:, None, row, :row] @ contrasts[:, :row])[:, 0]
        contrasts[:, row] /= factor[:, row, row, None]
    errors = np.sqrt(own + np.einsum("trc,trc->tc", contrasts, contrasts))
    errors[np.einsum("trc,trc->t", residuals, residuals) < EXACT_FIT**2] = np.nan
    return levels, errors, probe_effects


def _huber_fit(tables: Floats) -> tuple[Floats, ...]:
    """Refit each table with weights from its last residuals, until those settle. Returns `fit` as `refit` has it."""
    from wherefrom.arrays.probe_model_kernels import refit

    count, rows, columns = tables.shape
    residuals, weights, sizes = np.zeros((3, *tables.shape))
    fit = np.empty((count, rows)), np.empty((count, columns)), residuals, weights, np.empty((count, rows, rows))
    live, limits, changes = np.arange(count), np.ones(count), np.empty(count)
    for _ in range(ROUNDS + 1):
        refit(tables, live, limits, fit, sizes, changes)
        scales = medians(sizes[: len(live)].reshape(len(live), -1))[:, 0] / NORMAL_MAD
        moving = (changes[: len(live)] >= TOLERANCE**2) & (scales >= EXACT_FIT)
        live, limits = live[moving], HUBER * scales[moving]
        if not len(live):
            break
    return fit
