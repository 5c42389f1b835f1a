"""Weighted LASSO by coordinate descent over the columns of a sparse matrix."""

import numpy as np

from wherefrom.core.jit import kernel
from wherefrom.core.types import Floats, Integers

MOST_SWEEPS = 1000


@kernel(fastmath=True)
def descend(
    starts: Integers,
    rows: Integers,
    values: Floats,
    weights: Floats,
    penalties: Floats,
    tolerance: float,
    coefficients: Floats,
    residuals: Floats,
) -> None:
    """Minimise Σ weight·residual²/2 + Σ penalty·|coefficient|, updating the last two arrays in place.

    It stops when no step of a sweep over every column lowers the sum of squares by more than about `tolerance`.
    """
    curvatures = np.zeros(len(coefficients))
    for column in range(len(coefficients)):
        for entry in range(starts[column], starts[column + 1]):
            curvatures[column] += weights[rows[entry]] * values[entry] ** 2
    everything = True
    for _ in range(MOST_SWEEPS):
        largest = 0.0
        for column in range(len(coefficients)):
            if curvatures[column] == 0 or not (everything or coefficients[column]):
                continue
            pull = coefficients[column] * curvatures[column]
            for entry in range(starts[column], starts[column + 1]):
                pull += weights[rows[entry]] * values[entry] * residuals[rows[entry]]
            step = np.sign(pull) * max(abs(pull) - penalties[column], 0.0) / curvatures[column] - coefficients[column]
            if step:
                coefficients[column] += step
                for entry in range(starts[column], starts[column + 1]):
                    residuals[rows[entry]] -= step * values[entry]
                largest = max(largest, curvatures[column] * step * step)
        if everything and largest < tolerance:
            return
        everything = largest < tolerance
