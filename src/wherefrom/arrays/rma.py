"""RMA's quantile normalisation and median polish, for more arrays than fit in memory."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np

from wherefrom.core.chips import Layout
from wherefrom.core.progress import progress
from wherefrom.core.scratch import ScratchMatrix
from wherefrom.core.threads import thread_imap
from wherefrom.core.types import Floats, Integers

Outcome = TypeVar("Outcome")
BLOCK_VALUES, LEAST_BLOCK_PROBES = 1 << 18, 1024


@dataclass(frozen=True)
class Ranked:
    """One array's values in order, and twice each value's rank from zero, which stays whole when ties average."""

    ordered: Floats
    double_ranks: Integers


def rank(values: Floats) -> Ranked:
    from wherefrom.arrays.rma_kernels import double_ranks

    order = _rough_order(values)
    ordered = values[order]
    if (ordered[1:] < ordered[:-1]).any():
        order = order[np.argsort(ordered, kind="stable")]  # Quick on what is nearly sorted.
        ordered = values[order]
    return Ranked(ordered, double_ranks(ordered, order))


def _rough_order(values: Floats) -> Integers:
    """Exact unless values are negative or all but equal. Sorting them with their positions in place of their last
    bits is several times faster than `argsort`."""
    position_bits = (1 << len(values).bit_length()) - 1
    keys = values.astype(np.float64, copy=False).view(np.int64) & ~position_bits
    keys |= np.arange(len(values))
    keys.sort()
    return keys & position_bits


class QuantileNormalised:
    """Takes arrays one at a time and keeps their ranks alone; values are looked up once all are in."""

    def __init__(self, arrays: int, probes: int) -> None:
        self.ranks = ScratchMatrix(arrays, probes, np.uint32)
        self._total = np.zeros(probes)

    def add(self, array: int, ranked: Ranked) -> None:
        self.ranks.write_row(array, ranked.double_ranks)
        self._total += ranked.ordered

    @cached_property
    def target(self) -> Floats:
        """The normalised value for each double rank."""
        doubled = np.repeat(self._total / self.ranks.rows, 2)
        return (doubled[:-1] + doubled[1:]) / 2

    @cached_property
    def log2_target(self) -> Floats:
        return np.log2(self.target)


def map_probesets(
    fit: Callable[[Any, Integers], Outcome], values: ScratchMatrix, layout: Layout, label: str
) -> Iterator[tuple[slice, Outcome]]:
    """Call `fit(arrays × probes, starts)` on blocks of whole probesets, and yield each block with its outcome."""
    width = max(LEAST_BLOCK_PROBES, BLOCK_VALUES // values.rows)
    edges = np.unique(np.append(np.searchsorted(layout.starts, range(0, len(layout.pm), width)), len(layout.probesets)))
    blocks = [slice(first, last) for first, last in pairwise(edges.tolist())]

    def fit_block(block: slice) -> tuple[slice, Outcome]:
        starts = layout.starts[block.start : block.stop + 1]
        return block, fit(values.block(starts[0], starts[-1]), starts - starts[0])

    with progress(label, len(blocks)) as advance:
        for outcome in thread_imap(fit_block, blocks):
            yield outcome
            advance(1)


def median_polish(normalised: QuantileNormalised, layout: Layout) -> Floats:
    """log2 expression, probesets × arrays."""
    from wherefrom.arrays.rma_kernels import polish_probesets

    expression, target = np.empty((len(layout.probesets), normalised.ranks.rows)), normalised.log2_target
    for block, fitted in map_probesets(
        lambda ranks, starts: polish_probesets(target.take(ranks), starts), normalised.ranks, layout, "Median polish"
    ):
        expression[block] = fitted
    return expression


def quantile_normalise(values: Floats) -> Floats:
    """Give every column of a complete table the same distribution."""
    probes, arrays = values.shape
    normalised = QuantileNormalised(arrays, probes)
    for array in range(arrays):
        normalised.add(array, rank(values[:, array].astype(float)))
    return normalised.target.take(normalised.ranks.block(0, probes)).T
