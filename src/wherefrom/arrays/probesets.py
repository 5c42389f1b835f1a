"""Probesets of one size stacked into a block, so that NumPy can work on all of them at once."""

import io
import tempfile
import threading
import weakref
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from wherefrom.core.chips import Layout
from wherefrom.core.errors import InputError
from wherefrom.core.threads import blocks, thread_map
from wherefrom.core.types import Floats, Integers

MEMORY_LIMIT = 400 << 20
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
    """A value for each array and probe, written by array and fitted by probeset. Threads may share it.

    A large one is kept in a file that has no name, so that nothing is left behind however the process ends.
    """

    def __init__(self, layout: Layout, arrays: int, dtype: DTypeLike) -> None:
        self.layout, self.arrays, self._dtype = layout, arrays, np.dtype(dtype)
        self._stacks = stacks(layout, max(LEAST_BLOCK_PROBES, BLOCK_VALUES // arrays))
        self._order = np.concatenate([stack.probes.ravel() for stack in self._stacks])
        self._row_bytes, self._lock = len(layout.pm) * self._dtype.itemsize, threading.Lock()
        size = arrays * self._row_bytes
        self._file = io.BytesIO(bytes(size)) if size <= MEMORY_LIMIT else tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def write(self, array: int, values: NDArray[Any]) -> None:
        stored = values.take(self._order).astype(self._dtype, copy=False)
        try:
            with self._lock:
                self._file.seek(array * self._row_bytes)
                self._file.write(stored.data)
        except OSError as error:
            raise InputError(
                f"This many arrays need {self.arrays * self._row_bytes / 1e9:.1f} GB of temporary space in "
                f"{tempfile.gettempdir()} ({error.strerror}). Set TMPDIR to a folder with more room."
            ) from error

    def read(self, array: int) -> NDArray[Any]:
        values = np.empty(len(self._order), self._dtype)
        values[self._order] = self._block([array], 0, len(values))[0]
        return values

    def fit(self, model: Callable[[NDArray[Any], Stack], Floats], label: str, dtype: DTypeLike = float) -> Floats:
        """Probesets × arrays, from a `model` that is given each stack's values as probesets × arrays × probes."""
        fitted = np.empty((len(self.layout.probesets), self.arrays), dtype)
        starts = np.cumsum([0, *(stack.probes.size for stack in self._stacks)]).tolist()

        def fit_stack(number: int) -> None:
            stack = self._stacks[number]
            values = self._block(range(self.arrays), starts[number], stack.probes.size)
            fitted[stack.probesets] = model(values.reshape(self.arrays, *stack.probes.shape).swapaxes(0, 1), stack)

        thread_map(fit_stack, range(len(self._stacks)), label=label)
        return fitted

    def _block(self, arrays: Sequence[int], start: int, count: int) -> NDArray[Any]:
        values = np.empty((len(arrays), count), self._dtype)
        with self._lock:
            for array, row in zip(arrays, values, strict=True):
                self._file.seek(array * self._row_bytes + start * self._dtype.itemsize)
                self._file.readinto(row.data)
        return values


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
