"""MAS5 signals and detection calls, which treat each array on its own."""

import math
from dataclasses import dataclass

import numpy as np

from wherefrom.core.chips import NO_CELL, Layout
from wherefrom.core.errors import InputError, counted
from wherefrom.core.run import note
from wherefrom.core.types import Floats, Integers

ZONES_PER_SIDE = 4
LOWEST_SHARE = 0.02
TRIMMED_SHARE = 0.02
TARGET = 500.0
PRESENT_BELOW, MARGINAL_BELOW = 0.04, 0.06
CALLS = ("P", "M", "A")


@dataclass(frozen=True)
class Mas5Array:
    signal: Floats
    detection_p: Floats
    scale_factor: float


def paired_probes(layout: Layout) -> Layout:
    """The part of a layout that MAS5 can use."""
    paired = layout.mm != NO_CELL
    if paired.mean() < 0.5:
        raise InputError(
            f"MAS5 needs a mismatch partner for each probe, and {1 - paired.mean():.0%} of this chip's probes have "
            "none. Use the method rma."
        )
    if paired.all():
        return layout
    note(f"Left out {counted(int((~paired).sum()), 'probe')} without the mismatch partner that MAS5 needs.")
    return layout.only(paired)


class Mas5:
    def __init__(self, layout: Layout, target: float = TARGET) -> None:
        self._layout, self._target = layout, target
        used = np.zeros(layout.columns * layout.rows, bool)
        used[layout.pm] = used[layout.mm] = True
        cells = np.flatnonzero(used)
        y, x = np.divmod(cells, layout.columns)
        zone = _strips(layout.columns)[x] + ZONES_PER_SIDE * _strips(layout.rows)[y]
        zones = [cells[zone == number] for number in range(ZONES_PER_SIDE**2)]
        # A custom layout may leave part of the chip unused.
        usable = np.array([len(members) >= 2 for members in zones])
        if not usable.any():
            raise InputError("The layout has too few probes for MAS5 to estimate a background.")
        self._zones = [members for members in zones if len(members) >= 2]
        middles = (np.arange(ZONES_PER_SIDE) + 0.5) / ZONES_PER_SIDE
        # The zones' centres in zero-based coordinates.
        self._x = np.tile(middles * layout.columns - 0.5, ZONES_PER_SIDE)[usable]
        self._y = np.repeat(middles * layout.rows - 0.5, ZONES_PER_SIDE)[usable]

    def __call__(self, cells: Floats) -> Mas5Array:
        from wherefrom.arrays.mas5_kernels import detection_p_values, signals, subtract_zones

        layout = self._layout
        lowest = [_lowest(cells[members]) for members in self._zones]
        levels = np.array([values.mean() for values in lowest])
        noise = np.array([values.std(ddof=1) for values in lowest])
        corrected = subtract_zones(cells.reshape(layout.rows, layout.columns), self._x, self._y, levels, noise).ravel()
        signal = signals(corrected[layout.pm], corrected[layout.mm], layout.starts)
        trimmed = math.floor(TRIMMED_SHARE * len(signal))
        factor = self._target / float(np.sort(signal)[trimmed : len(signal) - trimmed].mean())
        return Mas5Array(signal * factor, detection_p_values(cells[layout.pm], cells[layout.mm], layout.starts), factor)


def detection_calls(p_values: Floats) -> Integers:
    """Positions in `CALLS`."""
    return (p_values >= PRESENT_BELOW).astype(np.int8) + (p_values >= MARGINAL_BELOW)


def _strips(length: int) -> Integers:
    """The strip of zones that each coordinate falls in."""
    return np.searchsorted(np.arange(1, ZONES_PER_SIDE) * length // ZONES_PER_SIDE, np.arange(length), "right")


def _lowest(values: Floats) -> Floats:
    count = max(2, int(LOWEST_SHARE * len(values)))
    return np.partition(values, count - 1)[:count]
