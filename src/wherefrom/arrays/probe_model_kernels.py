"""One round of the probe-level model's Huber fit. In NumPy, the fit to 60 arrays takes twice as long."""

import math

import numpy as np

from wherefrom.core.jit import kernel
from wherefrom.core.types import Floats, Integers


@kernel(fastmath={"reassoc", "contract"})
def refit(
    tables: Floats, chosen: Integers, limits: Floats, fit: tuple[Floats, ...], sizes: Floats, changes: Floats
) -> None:
    """Fit row and column effects to the `chosen` tables, giving less weight where the last residual passed a limit.

    `limits` has an entry for each chosen table. So do `sizes`, which receives the new residuals without their signs,
    and `changes`, their relative squared change. `fit` has every table's row effects, column effects, residuals and
    weights, and the Cholesky factor of the equations for its row effects.
    """
    _, rows, columns = tables.shape
    by_row, by_column, residuals, weights, factor = fit
    inverse_totals, shares = np.empty(columns), np.empty(columns)
    for place in range(len(chosen)):
        table, limit = chosen[place], limits[place]
        for column in range(columns):
            inverse_totals[column] = by_column[table, column] = 0.0
        for row in range(rows):
            for column in range(columns):
                size = abs(residuals[table, row, column])
                weights[table, row, column] = weight = limit / (size if size > limit else limit)
                inverse_totals[column] += weight
                by_column[table, column] += weight * tables[table, row, column]
        for column in range(columns):
            inverse_totals[column] = 1 / inverse_totals[column]
            by_column[table, column] *= inverse_totals[column]

        # Factorise the row effects' equations and solve forwards. Adding 1 throughout makes the effects sum to zero.
        for row in range(rows):
            row_total = excess = 0.0
            for column in range(columns):
                weight = weights[table, row, column]
                shares[column] = weight * inverse_totals[column]
                row_total += weight
                excess += weight * (tables[table, row, column] - by_column[table, column])
            for other in range(row + 1):
                entry = 1.0
                for column in range(columns):
                    entry -= shares[column] * weights[table, other, column]
                for earlier in range(other):
                    entry -= factor[table, row, earlier] * factor[table, other, earlier]
                if other < row:
                    factor[table, row, other] = entry = entry / factor[table, other, other]
                    excess -= entry * by_row[table, other]
            factor[table, row, row] = entry = math.sqrt(entry + row_total)
            by_row[table, row] = excess / entry
        for row in range(rows - 1, -1, -1):
            by_row[table, row] = effect = by_row[table, row] / factor[table, row, row]
            for earlier in range(row):
                by_row[table, earlier] -= factor[table, row, earlier] * effect
            for column in range(columns):
                by_column[table, column] -= weights[table, row, column] * inverse_totals[column] * effect

        change = before = 0.0
        for row in range(rows):
            effect = by_row[table, row]
            for column in range(columns):
                last = residuals[table, row, column]
                new = tables[table, row, column] - effect - by_column[table, column]
                change += (new - last) * (new - last)
                before += last * last
                residuals[table, row, column] = new
                sizes[place, row, column] = abs(new)
        changes[place] = change / before
