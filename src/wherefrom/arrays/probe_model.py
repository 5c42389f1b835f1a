"""The robust probe-level model, log2 intensity = probe effect + array effect, and NUSE and RLE from it."""

from dataclasses import dataclass

import numpy as np

from wherefrom.arrays.rma import QuantileNormalised, map_probesets
from wherefrom.core.chips import Layout
from wherefrom.core.types import Floats


@dataclass(frozen=True)
class ProbeModel:
    nuse: Floats  # Probesets × arrays. NaN where a probeset leaves no residual, as with a single probe.
    rle: Floats
    baseline: Floats  # The fitted log2 intensity of each probe on a typical array.


def fit_probe_model(normalised: QuantileNormalised, layout: Layout) -> ProbeModel:
    from wherefrom.arrays.probe_model_kernels import fit_probesets

    shape, target = (len(layout.probesets), normalised.ranks.rows), normalised.log2_target
    model = ProbeModel(np.empty(shape, np.float32), np.empty(shape, np.float32), np.empty(len(layout.pm)))
    for block, (levels, errors, probe_effects) in map_probesets(
        lambda ranks, starts: fit_probesets(target.take(ranks), starts), normalised.ranks, layout, "Probe-level model"
    ):
        typical = np.median(levels, axis=1)
        model.rle[block] = levels - typical[:, None]
        model.nuse[block] = errors / np.median(errors, axis=1, keepdims=True)
        starts = layout.starts[block.start : block.stop + 1]
        model.baseline[starts[0] : starts[-1]] = probe_effects + np.repeat(typical, np.diff(starts))
    return model
