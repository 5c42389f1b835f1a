"""The robust probe-level model, log2 intensity = probe effect + array effect, and NUSE and RLE from it.

The effects of a table's longer side are eliminated, so each round solves a system the size of its shorter side:
the cost is linear in the number of arrays, and in the size of a probeset.
"""

from dataclasses import dataclass

import numpy as np

from wherefrom.arrays.probesets import medians
from wherefrom.arrays.quantiles import QuantileNormalised
from wherefrom.core.types import Floats

ROUNDS, TOLERANCE, HUBER, NORMAL_MAD, EXACT_FIT = 20, 1e-4, 1.345, 0.6745, 1e-10


@dataclass(frozen=True)
class ProbeModel:
    nuse: Floats  # Probesets × arrays. NaN where a probeset leaves no residual, as with a single probe.
    rle: Floats
    baseline: Floats  # The fitted log2 intensity of each probe on a typical array.


@dataclass(frozen=True)
class _TwoWayFit:
    """Each field has an entry for each table. The effects of the rows sum to zero."""

    by_row: Floats
    by_column: Floats
    residuals: Floats
    weights: Floats
    factor: Floats  # The Cholesky factor of the equations for `by_row`.


def fit_probe_model(normalised: QuantileNormalised) -> ProbeModel:
    ranks, target = normalised.ranks, normalised.log2_target
    shape = len(ranks.layout.probesets), ranks.arrays
    model = ProbeModel(np.empty(shape, np.float32), np.empty(shape, np.float32), np.empty(len(ranks.layout.pm)))
    fits = ranks.map(lambda block: fit_probesets(target.take(block)), "Probe-level model")
    for stack, (levels, errors, probe_effects) in fits:
        typical = medians(levels)
        model.rle[stack.probesets] = levels - typical
        model.nuse[stack.probesets] = errors / medians(errors)
        model.baseline[stack.probes] = probe_effects + typical
    return model


def fit_probesets(values: Floats) -> tuple[Floats, Floats, Floats]:
    """From probesets × arrays × probes: the level on each array, its unscaled standard error, and probe effects.

    An array's level is its effect plus the mean probe effect. NUSE is a ratio, so the residual scale drops out.
    """
    _, arrays, probes = values.shape
    fit = _huber_fit(np.ascontiguousarray(values if arrays < probes else values.mT))
    totals = fit.weights.sum(axis=1, keepdims=True)
    shares = fit.weights / totals
    if arrays < probes:
        offset = fit.by_column.mean(axis=1, keepdims=True)
        levels, probe_effects = fit.by_row + offset, fit.by_column - offset
        own, contrasts = (1 / totals).mean(axis=2) / probes, np.eye(arrays) - shares.mean(axis=2, keepdims=True)
    else:
        levels, probe_effects = fit.by_column, fit.by_row
        own, contrasts = 1 / totals[:, 0], 1 / probes - shares
    errors = np.sqrt(own + _variances(contrasts, fit.factor))
    errors[np.einsum("trc,trc->t", fit.residuals, fit.residuals) < EXACT_FIT**2] = np.nan
    return levels, errors, probe_effects


def _huber_fit(tables: Floats) -> _TwoWayFit:
    """Refit each table with weights from its last residuals, until those settle."""
    from wherefrom.arrays.probe_model_kernels import refit

    count, rows, columns = tables.shape
    by_row, by_column, factor = np.empty((count, rows)), np.empty((count, columns)), np.empty((count, rows, rows))
    residuals, weights, sizes = np.zeros(tables.shape), np.empty(tables.shape), np.empty(tables.shape)
    changes, fit = np.empty(count), (by_row, by_column, residuals, weights, factor, *np.empty((2, columns)))
    unsettled, limits = np.arange(count), np.ones(count)
    for _ in range(ROUNDS + 1):
        refit(tables, unsettled, limits, fit, sizes, changes)
        scales = medians(sizes[: len(unsettled)].reshape(len(unsettled), -1), overwrite=True)[:, 0] / NORMAL_MAD
        moving = (changes[: len(unsettled)] >= TOLERANCE**2) & (scales >= EXACT_FIT)
        unsettled, limits = unsettled[moving], HUBER * scales[moving]
        if not len(unsettled):
            break
    return _TwoWayFit(by_row, by_column, residuals, weights, factor)


def _variances(contrasts: Floats, factor: Floats) -> Floats:
    """The unscaled variance of each column of contrasts of the row effects, by forward substitution in place."""
    for row in range(factor.shape[1]):
        contrasts[:, row] -= (factor[:, None, row, :row] @ contrasts[:, :row])[:, 0]
        contrasts[:, row] /= factor[:, row, row, None]
    return np.asarray(np.einsum("trc,trc->tc", contrasts, contrasts))
