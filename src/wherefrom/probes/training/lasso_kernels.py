"""Weighted LASSO by coordinate descent over the columns of a sparse matrix."""

from wherefrom.core.jit import kernel
from wherefrom.core.types import Floats, Integers

MOST_SWEEPS = 1000


@kernel(fastmath={"reassoc", "contract"})
def descend(
    starts: Integers,
    rows: Integers,
    values: Floats,
    penalties: Floats,
    tolerance: float,
    coefficients: Floats,
    state: Floats,
) -> None:
    """Minimise Σ weight·residual²/2 + Σ penalty·|coefficient|, updating the last two arrays in place.

    `state` has a weight and a residual in each row, side by side so that one read from memory brings both.
    It stops when no step of a sweep over every column lowers the sum of squares by more than about `tolerance`.
    """
    everything = True
    for _ in range(MOST_SWEEPS):
        settled = True
        for column in range(len(coefficients)):
            if not (everything or coefficients[column]):
                continue
            pull = curvature = 0.0
            for entry in range(starts[column], starts[column + 1]):
                weighted = state[rows[entry], 0] * values[entry]
                pull += weighted * state[rows[entry], 1]
                curvature += weighted * values[entry]
            pull += coefficients[column] * curvature
            penalty = penalties[column]
            shrunk = pull - penalty if pull > penalty else pull + penalty if pull < -penalty else 0.0
            step = shrunk / curvature - coefficients[column] if curvature else 0.0
            if step:
                coefficients[column] += step
                for entry in range(starts[column], starts[column + 1]):
                    state[rows[entry], 1] -= step * values[entry]
                settled &= curvature * step * step < tolerance
        if everything and settled:
            return
        everything = settled
