"""A Huber fit of row and column effects to each probeset.

The effects of the table's longer side are eliminated, so each round solves a system the size of its shorter side:
the cost is linear in the number of arrays, and in the size of a probeset.
"""

import math

import numpy as np

from wherefrom.arrays.order_kernels import median
from wherefrom.core.jit import kernel, subroutine
from wherefrom.core.types import Floats, Integers

ROUNDS, TOLERANCE, HUBER, NORMAL_MAD, EXACT_FIT = 20, 1e-4, 1.345, 0.6745, 1e-10
VECTORISED = {"reassoc", "contract"}


@subroutine(fastmath=VECTORISED)
def _factorise(weights: Floats, shares: Floats, totals: Floats, factor: Floats) -> None:
    """The Cholesky factor of the row effects' equations. Adding 1 throughout makes those effects sum to zero."""
    rows, columns = weights.shape
    for column in range(columns):
        totals[column] = 0.0
    for row in range(rows):
        for column in range(columns):
            totals[column] += weights[row, column]
    for row in range(rows):
        row_total = 0.0
        for column in range(columns):
            shares[row, column] = weights[row, column] / totals[column]
            row_total += weights[row, column]
        for other in range(row + 1):
            entry = 1.0 + (row_total if other == row else 0.0)
            for column in range(columns):
                entry -= shares[row, column] * weights[other, column]
            for earlier in range(other):
                entry -= factor[row, earlier] * factor[other, earlier]
            factor[row, other] = math.sqrt(entry) if other == row else entry / factor[other, other]


@subroutine
def _forward(factor: Floats, vector: Floats) -> float:
    """Solve the lower triangle in place, and return the solution's squared length."""
    length = 0.0
    for row in range(len(vector)):
        for earlier in range(row):
            vector[row] -= factor[row, earlier] * vector[earlier]
        vector[row] /= factor[row, row]
        length += vector[row] ** 2
    return length


@subroutine(fastmath=VECTORISED)
def _solve(table: Floats, weights: Floats, shares: Floats, factor: Floats, by_row: Floats, by_column: Floats) -> None:
    rows, columns = table.shape
    for column in range(columns):
        by_column[column] = 0.0
    for row in range(rows):
        for column in range(columns):
            by_column[column] += shares[row, column] * table[row, column]
    for row in range(rows):
        total = 0.0
        for column in range(columns):
            total += weights[row, column] * (table[row, column] - by_column[column])
        by_row[row] = total
    _forward(factor, by_row)
    for row in range(rows - 1, -1, -1):
        for later in range(row + 1, rows):
            by_row[row] -= factor[later, row] * by_row[later]
        by_row[row] /= factor[row, row]
        effect = by_row[row]
        for column in range(columns):
            by_column[column] -= shares[row, column] * effect


@subroutine(fastmath=VECTORISED)
def _fit(table: Floats, rows_are_arrays: bool, levels: Floats, errors: Floats, probe_effects: Floats) -> None:
    rows, columns = table.shape
    weights, shares, residuals = np.ones((rows, columns)), np.empty((rows, columns)), np.zeros((rows, columns))
    totals, factor, sizes = np.empty(columns), np.empty((rows, rows)), np.empty(rows * columns)
    by_row, by_column = np.empty(rows), np.empty(columns)
    for round_ in range(ROUNDS + 1):
        _factorise(weights, shares, totals, factor)
        _solve(table, weights, shares, factor, by_row, by_column)
        change = before = 0.0
        for row in range(rows):
            for column in range(columns):
                residual = table[row, column] - by_row[row] - by_column[column]
                change += (residual - residuals[row, column]) ** 2
                before += residuals[row, column] ** 2
                residuals[row, column] = residual
                sizes[np.uint64(row * columns + column)] = abs(residual)
        if round_ == ROUNDS or change < TOLERANCE**2 * before:
            break
        scale = median(sizes, len(sizes)) / NORMAL_MAD
        if scale < EXACT_FIT:
            break
        for row in range(rows):
            for column in range(columns):
                weights[row, column] = HUBER * scale / max(abs(residuals[row, column]), HUBER * scale)

    # An array's level is its effect plus the mean probe effect. NUSE is a ratio, so the residual scale drops out.
    offset, contrast = 0.0, np.empty(rows)
    if rows_are_arrays:
        shared, mean_shares = 0.0, np.zeros(rows)
        for column in range(columns):
            offset += by_column[column] / columns
            shared += 1 / (totals[column] * columns**2)
            for row in range(rows):
                mean_shares[row] += shares[row, column] / columns
        for array in range(rows):
            for row in range(rows):
                contrast[row] = (row == array) - mean_shares[row]
            levels[array], errors[array] = by_row[array] + offset, math.sqrt(shared + _forward(factor, contrast))
        for probe in range(columns):
            probe_effects[probe] = by_column[probe] - offset
    else:
        for array in range(columns):
            for row in range(rows):
                contrast[row] = 1 / rows - shares[row, array]
            levels[array], errors[array] = by_column[array], math.sqrt(1 / totals[array] + _forward(factor, contrast))
        for probe in range(rows):
            probe_effects[probe] = by_row[probe]
    if before + change < EXACT_FIT**2:
        errors[:] = np.nan


@kernel
def fit_probesets(values: Floats, starts: Integers) -> tuple[Floats, Floats, Floats]:
    """From arrays × probes: each probeset's level on each array, its unscaled standard error, and probe effects."""
    arrays, probes = values.shape
    levels, errors = np.empty((len(starts) - 1, arrays)), np.empty((len(starts) - 1, arrays))
    probe_effects = np.empty(probes)
    for probeset in range(len(starts) - 1):
        first, last = starts[probeset], starts[probeset + 1]
        wide = arrays < last - first
        table = np.empty((arrays, last - first) if wide else (last - first, arrays))
        for array in range(arrays):
            for probe in range(last - first):
                table[(array, probe) if wide else (probe, array)] = values[array, first + probe]
        _fit(table, wide, levels[probeset], errors[probeset], probe_effects[first:last])
    return levels, errors, probe_effects
