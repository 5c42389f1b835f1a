"""The two earlier models that the paper compares with, each given θ and fitted to log intensity.

Neither knows mismatches, so a base or stack that an edit breaks is one more symbol.
"""

import numpy as np

from wherefrom.core.threads import blocks
from wherefrom.core.types import Flags, Floats, Integers
from wherefrom.probes.model.duplexes import Duplexes
from wherefrom.probes.model.weights import FRAME
from wherefrom.probes.training.measurements import Matrix, Measurements, centred, indicators

_ROUNDS, _RIDGE = 3, 0.01
_ROWS_PER_BLOCK = 8192


def bases_by_position(data: Measurements, used: Flags) -> Floats:
    """Mei et al. 2003: an effect of each base at each position. Returns every probe's affinity."""
    bases, broken = _framed(data.duplexes)
    symbols = np.where(broken, 4, bases)
    matrix = indicators(symbols + 5 * np.arange(FRAME), 5 * FRAME)
    return np.asarray(np.exp(matrix @ _regress(matrix, data, used)))


def weighted_stacks(data: Measurements, used: Flags) -> Floats:
    """Zhang et al. 2003, far from saturation: stacking energies times position weights, fitted in turn."""
    bases, broken = _framed(data.duplexes)
    stacks = np.where(broken[:, 1:] | broken[:, :-1], 16, 4 * bases[:, :-1] + bases[:, 1:])
    by_stack = indicators(stacks, 17)
    weights: Floats = np.ones(FRAME - 1)
    for _ in range(_ROUNDS):
        by_stack.data = np.tile(weights, len(data))
        energies = _regress(by_stack.toarray(), data, used)[stacks]
        weights = _regress(energies, data, used)
    return np.asarray(np.exp(energies @ weights))


def _framed(duplexes: Duplexes) -> tuple[Integers, Flags]:
    """The probe's base at each place of the frame, and whether an edit falls there."""
    last = duplexes.lengths.astype(int)[:, None] - 1
    positions = np.rint(np.linspace(0, 1, FRAME) * last).astype(int)
    shifts = (2 * (last - positions)).astype(np.uint64)
    probe, site = ((words[:, None] >> shifts).astype(np.int16) & 3 for words in (duplexes.probes, duplexes.sites))
    return probe, (probe != site) | (positions == duplexes.gaps[:, None])


def _regress(matrix: Matrix, data: Measurements, used: Flags) -> Floats:
    """Least squares within the `used` probesets, lightly damped because the symbols at a position sum to one."""
    weights = used / np.sqrt(np.bincount(data.probesets))[data.probesets]
    sums = _dense(indicators(data.probesets[:, None], data.probesets.max() + 1, weights).T @ matrix)
    within = _RIDGE * np.eye(matrix.shape[1]) - sums.T @ sums
    for block in blocks(len(data), _ROWS_PER_BLOCK):
        rows = _dense(matrix[block])[used[block]]
        within += rows.T @ rows
    return np.linalg.solve(within, matrix.T @ (used * centred(data.logs, data.probesets)))


def _dense(matrix: Matrix) -> Floats:
    return np.asarray(matrix if isinstance(matrix, np.ndarray) else matrix.toarray())
