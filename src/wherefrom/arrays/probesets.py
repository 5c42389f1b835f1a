"""Probesets of one size stacked into a block, so that NumPy can work on all of them at once."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from wherefrom.core.chips import Layout
from wherefrom.core.scratch import ScratchMatrix
from wherefrom.core.threads import blocks, thread_map
from wherefrom.core.types import Floats, Integers

# A block should stay in the processor's cache, yet be worth a read from disk for each array.
BLOCK_VALUES, LEAST_BLOCK_PROBES = 1 << 17, 512
_LONGEST_SORTED = 128  # beyond this, selection is quicker


class Stack(NamedTuple):
    probesets: Integers
    probes: Integers  # Probesets × their positions in the layout's `pm`.


def stacks(layout: Layout, most_probes: int) -> list[Stack]:
    order = np.argsort(layout.sizes, kind="stable")
    sizes, firsts = np.unique(layout.sizes[order], return_index=True)
    return [
        Stack(alike[part], layout.starts[alike[part], None] + np.arange(size))
        for size, alike in zip(sizes.tolist(), np.split(order, firsts[1:]), strict=True)
        for part in blocks(len(alike), max(1, most_probes // size))
    ]


class ProbeMatrix:
    """A value for each array and probe, written by array and fitted by probeset. It may be too large for memory."""

    def __init__(self, layout: Layout, arrays: int, dtype: DTypeLike) -> None:
        self.layout, self.arrays = layout, arrays
        self._stacks = stacks(layout, max(LEAST_BLOCK_PROBES, BLOCK_VALUES // arrays))
        self._order = np.concatenate([stack.probes.ravel() for stack in self._stacks])
        self._stored = ScratchMatrix(arrays, len(layout.pm), dtype)

    def write(self, array: int, values: NDArray[Any]) -> None:
        self._stored.write_row(array, values.take(self._order))

    def read(self, array: int) -> NDArray[Any]:
        stored = self._stored.row(array)
        values = np.empty_like(stored)
        values[self._order] = stored
        return values

    def fit(self, model: Callable[[NDArray[Any], Stack], Floats], label: str, dtype: DTypeLike = float) -> Floats:
        """Probesets × arrays, from a `model` that is given each stack's values as probesets × arrays × probes."""
        fitted = np.empty((len(self.layout.probesets), self.arrays), dtype)
        edges = np.cumsum([0, *(stack.probes.size for stack in self._stacks)]).tolist()

        def fit_stack(number: int) -> None:
            stack, values = self._stacks[number], self._stored.block(edges[number], edges[number + 1])
            fitted[stack.probesets] = model(values.reshape(self.arrays, *stack.probes.shape).swapaxes(0, 1), stack)

        thread_map(fit_stack, range(len(self._stacks)), label=label)
        return fitted


def medians(values: Floats, axis: int = -1) -> Floats:
    """`np.median` with the axis kept, several times faster on short runs of values. NaN counts as the largest."""
    count, work = values.shape[axis], values.swapaxes(axis, -1).copy()
    if count <= _LONGEST_SORTED:
        work.sort()
        lower = work[..., (count - 1) // 2]
    else:
        work.partition(count // 2)
        lower = work[..., count // 2] if count % 2 else work[..., : count // 2].max(axis=-1)
    return np.asarray((lower + work[..., count // 2])[..., None] / 2).swapaxes(axis, -1)
