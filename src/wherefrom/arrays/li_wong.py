"""Li and Wong's model-based expression index: intensity = expression × probe sensitivity, on perfect matches."""

import numpy as np

from wherefrom.arrays.invariant_set import Baseline
from wherefrom.arrays.probesets import ProbeMatrix
from wherefrom.core.errors import InputError, counted
from wherefrom.core.run import note
from wherefrom.core.threads import thread_map
from wherefrom.core.types import Floats

FEWEST_ARRAYS = 2


def normalise_to_baseline(intensities: ProbeMatrix, names: list[str]) -> str:
    """Normalise every array in place to the one of middling brightness, and return that one's name."""
    means = [intensities.read(array).mean(dtype=float) for array in range(intensities.arrays)]
    chosen = int(np.argsort(means, kind="stable")[(len(means) - 1) // 2])
    baseline = Baseline(intensities.read(chosen).astype(float))

    def normalise(array: int) -> None:
        try:
            normalised = baseline.normalise(intensities.read(array).astype(float))
        except InputError as error:
            raise InputError(f"Li-Wong cannot use {names[array]}: {error} ({names[chosen]}).") from None
        intensities.write(array, normalised)

    thread_map(normalise, [array for array in range(len(names)) if array != chosen], label="Normalising")
    return names[chosen]


def fit_probesets(values: Floats) -> tuple[Floats, int]:
    """From probesets × arrays × probes: the expression on each array, and the number of fits that did not settle."""
    from wherefrom.arrays.li_wong_kernels import fit_tables

    if values.shape[2] == 1:
        return values[:, :, 0], 0
    expression = np.zeros(values.shape[:2])
    return expression, fit_tables(np.ascontiguousarray(values, float), expression)


def expression_indexes(intensities: ProbeMatrix) -> Floats:
    """Linear expression, probesets × arrays."""
    expression, unsettled = np.empty((len(intensities.layout.probesets), intensities.arrays)), 0
    for stack, (fitted, failures) in intensities.map(fit_probesets, "Li-Wong model"):
        expression[stack.probesets] = fitted
        unsettled += failures
    if unsettled:
        note(f"Li-Wong's outlier search did not settle for {counted(unsettled, 'probeset')}; the last fit is given.")
    return expression
