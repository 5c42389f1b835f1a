"""The Li-Wong fit of each probeset, with its three kinds of outlier: single values, arrays and probes."""

import math

import numpy as np

from wherefrom.arrays.order_kernels import quantile
from wherefrom.core.jit import kernel, subroutine
from wherefrom.core.types import Flags, Floats

TOLERANCE, FIT_ROUNDS, OUTLIER_CYCLES = 1e-6, 50, 17
# An outlier is this many times the typical error, or holds this share of the sum of squared effects.
OUTLYING, DOMINANT = 3.0, 0.8
TYPICAL_RESIDUAL = 0.9
# With more single outliers than this, it is the array or the probe that is at fault.
MOST_SINGLES = 0.14
FEWEST_KEPT = 3


@subroutine
def _kept(outlying: Flags) -> int:
    count = 0
    for flag in outlying:
        count += not flag
    return count


@subroutine
def _fit(table: Floats, odd_arrays: Flags, odd_probes: Flags, theta: Floats, phi: Floats, residuals: Floats) -> bool:
    """Alternating least squares for table ≈ theta × phi, with phi's mean square 1. Returns whether it converged."""
    arrays, probes = table.shape
    kept, converged = _kept(odd_probes), False
    for round_ in range(FIT_ROUNDS):
        phi[:] = 0.0
        for array in range(arrays):
            weight = 1.0 if round_ == 0 else theta[array] * (not odd_arrays[array])
            for probe in range(probes):
                phi[probe] += weight * table[array, probe]
        squares = change = 0.0
        for probe in range(probes):
            squares += phi[probe] ** 2 * (not odd_probes[probe])
        for probe in range(probes):
            phi[probe] *= math.sqrt(kept / squares) if squares > 0 else 0.0
        for array in range(arrays):
            total = 0.0
            for probe in range(probes):
                total += table[array, probe] * phi[probe] * (not odd_probes[probe])
            change = max(change, abs(total / kept - theta[array]) * (not odd_arrays[array]))
            theta[array] = total / kept
        converged = round_ > 1 and change <= TOLERANCE
        if converged:
            break
    for array in range(arrays):
        for probe in range(probes):
            residuals[array, probe] = table[array, probe] - theta[array] * phi[probe]
    return converged


@kernel
def mark_singles(residuals: Floats, most_in_array: float, most_in_probe: float, singles: Flags, work: Floats) -> None:
    """Values far above the model, such as dust, unless their array or probe has many."""
    arrays, probes = residuals.shape
    for array in range(arrays):
        for probe in range(probes):
            work[array * probes + probe] = abs(residuals[array, probe])
    limit = OUTLYING * quantile(work, arrays * probes, TYPICAL_RESIDUAL)
    for array in range(arrays):
        count = 0
        for probe in range(probes):
            count += residuals[array, probe] > limit
        for probe in range(probes):
            singles[array, probe] = residuals[array, probe] > limit and count <= most_in_array
    for probe in range(probes):
        count = 0
        for array in range(arrays):
            count += singles[array, probe]
        for array in range(arrays):
            singles[array, probe] &= count <= most_in_probe


@subroutine
def _mark_rows(residuals: Floats, effects: Floats, odd_columns: Flags, odd_rows: Flags, work: Floats) -> bool:
    """Rows that fit badly or dominate the fit. Returns whether the set of them changed."""
    rows, columns = residuals.shape
    errors, squares, changed = np.zeros(rows), 0.0, False
    for row in range(rows):
        for column in range(columns):
            errors[row] += residuals[row, column] ** 2 * (not odd_columns[column])
        errors[row] = work[row] = math.sqrt(errors[row])
        squares += effects[row] ** 2
    limit = OUTLYING * quantile(work, rows, 0.5)
    for row in range(rows):
        odd = errors[row] > limit or effects[row] ** 2 > DOMINANT * squares
        changed |= odd != odd_rows[row]
        odd_rows[row] = odd
    return changed


@subroutine
def _fit_with_outliers(observed: Floats, theta: Floats) -> bool:
    """Look for each kind of outlier in turn, until none changes. Returns whether that happened."""
    arrays, probes = observed.shape
    table, residuals, phi, work = observed.copy(), np.empty((arrays, probes)), np.empty(probes), np.empty(observed.size)
    odd_arrays, odd_probes = np.zeros(arrays, np.bool_), np.zeros(probes, np.bool_)
    singles, last_singles = np.zeros((arrays, probes), np.bool_), np.zeros((arrays, probes), np.bool_)
    arrays_changed = probes_changed = converged = True
    for step in range(3 * OUTLIER_CYCLES - 1):
        turn = step % 3
        if (turn == 0 and probes_changed) or (turn == 2 and arrays_changed):
            converged = _fit(table, odd_arrays, odd_probes, theta, phi, residuals)
        if turn == 0:
            mark_singles(residuals, MOST_SINGLES * _kept(odd_probes), MOST_SINGLES * _kept(odd_arrays), singles, work)
        elif turn == 1:
            arrays_changed = _mark_rows(residuals, theta, odd_probes, odd_arrays, work)
        else:
            probes_changed = _mark_rows(residuals.T.copy(), phi, odd_arrays, odd_probes, work)
        singles_changed = False
        for array in range(arrays):
            for probe in range(probes):
                singles[array, probe] &= not ((turn == 1 and odd_arrays[array]) or (turn == 2 and odd_probes[probe]))
                singles_changed |= singles[array, probe] != last_singles[array, probe]
                if turn == 0:
                    last_singles[array, probe] = singles[array, probe]
                table[array, probe] = theta[array] * phi[probe] if singles[array, probe] else observed[array, probe]
        if not converged or (turn > 0 and _kept(odd_arrays if turn == 1 else odd_probes) < FEWEST_KEPT):
            return False
        if not (arrays_changed or probes_changed or singles_changed):
            return True
    return False


@kernel
def fit_tables(tables: Floats, expression: Floats) -> int:
    """Fill in each probeset's row of `expression`, and return the number of fits that did not settle."""
    unsettled = 0
    for probeset in range(len(tables)):
        unsettled += not _fit_with_outliers(tables[probeset], expression[probeset])
    return unsettled
