"""Li and Wong's model-based expression index: intensity = expression × probe sensitivity, on perfect matches."""

import numpy as np

from wherefrom.arrays.invariant_set import Baseline
from wherefrom.arrays.rma import map_probesets
from wherefrom.core.chips import Layout
from wherefrom.core.errors import InputError, counted
from wherefrom.core.run import note
from wherefrom.core.scratch import ScratchMatrix
from wherefrom.core.threads import thread_map
from wherefrom.core.types import Floats

FEWEST_ARRAYS = 2


def normalise_to_baseline(intensities: ScratchMatrix, names: list[str]) -> str:
    """Normalise every array in place to the one of middling brightness, and return that one's name."""
    means = [intensities.row(array).mean(dtype=float) for array in range(intensities.rows)]
    chosen = int(np.argsort(means, kind="stable")[(len(means) - 1) // 2])
    baseline = Baseline(intensities.row(chosen).astype(float))

    def normalise(array: int) -> None:
        try:
            normalised = baseline.normalise(intensities.row(array).astype(float))
        except InputError as error:
            raise InputError(f"Li-Wong cannot use {names[array]}: {error} ({names[chosen]}).") from None
        intensities.write_row(array, normalised)

    thread_map(normalise, [array for array in range(len(names)) if array != chosen], label="Normalising")
    return names[chosen]


def expression_indexes(intensities: ScratchMatrix, layout: Layout) -> Floats:
    """Linear expression, probesets × arrays."""
    from wherefrom.arrays.li_wong_kernels import fit_probesets

    expression, unsettled = np.empty((len(layout.probesets), intensities.rows)), 0
    for block, (fitted, failures) in map_probesets(
        lambda values, starts: fit_probesets(values.astype(float), starts), intensities, layout, "Li-Wong model"
    ):
        expression[block] = fitted
        unsettled += failures
    if unsettled:
        note(f"Li-Wong's outlier search did not settle for {counted(unsettled, 'probeset')}; the last fit is given.")
    return expression
