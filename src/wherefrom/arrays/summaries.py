"""The five summary methods, behind one interface that sees each array once."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from wherefrom.arrays import background, li_wong
from wherefrom.arrays.controls import negative_controls
from wherefrom.arrays.mas5 import Mas5, Mas5Array, paired_probes
from wherefrom.arrays.median_polish import median_polish
from wherefrom.arrays.probesets import ProbeMatrix
from wherefrom.arrays.quantiles import QuantileNormalised
from wherefrom.core.chips import Layout
from wherefrom.core.errors import InputError, counted, listing
from wherefrom.core.run import note
from wherefrom.core.types import Floats
from wherefrom.stats.quantiles import Ranked

METHODS = {
    "rma": "RMA",
    "rma-controls": "RMA on a control-probe background",
    "rma-gc": "RMA on a GC-matched background",
    "li-wong": "Li-Wong",
    "mas5": "MAS5",
}


@dataclass(frozen=True)
class Summary:
    expression: Floats  # Probesets × arrays.
    scale: str
    detection_p: Floats | None = None
    measures: dict[str, Floats] = field(default_factory=dict)  # One value for each array.


class Summariser(Protocol):
    layout: Layout

    def prepare(self, cells: Floats) -> Any:
        """The work on one array that needs no other. Runs on any thread."""

    def add(self, array: int, prepared: Any) -> None:
        """Called for each array in turn."""

    def finish(self) -> Summary: ...


class RmaSummariser:
    def __init__(self, layout: Layout, arrays: int, correct: background.Background | None = None) -> None:
        self.layout, self._correct = layout, correct or background.convolution_background(layout)
        self.is_standard = correct is None
        self.normalised = QuantileNormalised(layout, arrays)

    def prepare(self, cells: Floats) -> Ranked:
        return self._correct(cells)

    def add(self, array: int, prepared: Ranked) -> None:
        self.normalised.add(array, prepared)

    def finish(self) -> Summary:
        return Summary(median_polish(self.normalised), "log2")


class LiWongSummariser:
    def __init__(self, layout: Layout, names: list[str]) -> None:
        if len(names) < li_wong.FEWEST_ARRAYS:
            raise InputError(
                f"Li-Wong learns each probe's sensitivity across arrays and needs at least {li_wong.FEWEST_ARRAYS}. "
                "The method mas5 works on a single array."
            )
        self.layout, self._names = layout, names
        self._intensities = ProbeMatrix(layout, len(names), np.float32)

    def prepare(self, cells: Floats) -> Floats:
        return cells[self.layout.pm]

    def add(self, array: int, prepared: Floats) -> None:
        self._intensities.write(array, prepared)

    def finish(self) -> Summary:
        baseline = li_wong.normalise_to_baseline(self._intensities, self._names)
        note(f"The arrays were normalised to {baseline}, whose brightness is the median.")
        return Summary(li_wong.expression_indexes(self._intensities), "linear")


class Mas5Summariser:
    def __init__(self, layout: Layout, arrays: int, target: float) -> None:
        self.layout = paired_probes(layout)
        self._mas5, shape = Mas5(self.layout, target), (arrays, len(self.layout.probesets))
        self._signals, self._p, self._factors = np.empty(shape), np.empty(shape, np.float32), np.empty(arrays)

    def prepare(self, cells: Floats) -> Mas5Array:
        return self._mas5(cells)

    def add(self, array: int, prepared: Mas5Array) -> None:
        self._signals[array], self._p[array] = prepared.signal, prepared.detection_p
        self._factors[array] = prepared.scale_factor

    def finish(self) -> Summary:
        return Summary(self._signals.T, "linear", self._p.T, {"scale_factor": self._factors})


def summariser(
    method: str, layout: Layout, names: list[str], *, controls: Sequence[str], percentile: float, target: float
) -> Summariser:
    if method == "mas5":
        return Mas5Summariser(layout, len(names), target)
    if method == "li-wong":
        return LiWongSummariser(layout, names)
    if method == "rma-gc":
        return RmaSummariser(layout, len(names), background.gc_background(layout))
    if method == "rma-controls":
        probesets, cells = negative_controls(layout, controls)
        note(f"The background is percentile {percentile:g} of {counted(len(cells), 'probe')} in {listing(probesets)}.")
        return RmaSummariser(layout, len(names), background.control_background(layout, cells, percentile))
    return RmaSummariser(layout, len(names))
