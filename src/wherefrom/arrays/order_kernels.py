"""Quantiles by selection, for the many small sets of values in a probeset."""

import numpy as np

from wherefrom.core.jit import kernel
from wherefrom.core.types import Floats


@kernel(inline="always")
def _move_below(values: Floats, low: int, high: int, limit: float) -> int:
    """Move what is under `limit` to the front of low:high, without a branch that could be mispredicted."""
    split = low
    for index in range(low, high):
        value = values[np.uint64(index)]
        values[np.uint64(index)] = values[np.uint64(split)]
        values[np.uint64(split)] = value
        split += value < limit
    return split


@kernel
def quantile(values: Floats, count: int, share: float) -> float:
    """The interpolated quantile of the first `count` values, which it reorders."""
    position = share * (count - 1)
    wanted = int(position)
    # `next_up` is the least value known to lie beyond low:high.
    low, high, next_up = 0, count, np.inf
    while True:
        first, middle, last = values[low], values[(low + high) >> 1], values[high - 1]
        pivot = max(min(first, middle), min(max(first, middle), last))
        split = _move_below(values, low, high, pivot)
        if wanted < split:
            high, next_up = split, pivot
        elif split > low:
            low = split
        else:
            # The pivot is the least value: set its copies aside.
            for index in range(low, high):
                value = values[index]
                values[index], values[split] = values[split], value
                split += not value > pivot
            if wanted < split:
                break
            low = split
    if wanted + 1 < split or position == wanted:
        return float(pivot)
    for index in range(split, high):
        next_up = min(next_up, values[index])
    return float((1 - (position - wanted)) * pivot + (position - wanted) * next_up)
