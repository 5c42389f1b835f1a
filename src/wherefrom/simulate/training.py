"""Simulated training arrays: degenerate probes on a platform whose mismatch and gap effects are known.

The effects are drawn at random and peak off centre, so a fit cannot get them from its nearest-neighbour prior.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from wherefrom.core.sequences import decode, encode
from wherefrom.core.types import Floats
from wherefrom.probes.model.thermodynamics import STACKS
from wherefrom.probes.training.degenerate import degenerate_probes
from wherefrom.simulate.common import numbered

BACKGROUND, BACKGROUND_SD = 60.0, 12.0


@dataclass(frozen=True)
class Platform:
    """Losses of log affinity at the most sensitive position."""

    mismatches: Floats  # by probe base and target letter
    extra_target_base: float = 1.6
    extra_probe_base: float = 0.6
    neighbours_refund: float = 0.5  # for two mismatches side by side

    @staticmethod
    def sensitivity(fraction: Floats | float) -> Floats:
        return np.asarray(np.interp(fraction, [0, 0.35, 1], [0.15, 1, 0.3]))

    def loss(self, probe: str, target: str) -> float:
        edits = [column for column, pair in enumerate(zip(probe, target, strict=True)) if pair[0] != pair[1]]
        weights = self.sensitivity(np.array(edits) / (len(probe) - 1))
        if "-" in probe + target:
            return float(weights[0] * (self.extra_target_base if "-" in probe else self.extra_probe_base))
        loss = weights @ self.mismatches[encode(probe)[edits], encode(target)[edits]]
        return float(loss - (self.neighbours_refund * weights[0] if np.diff(edits).tolist() == [1] else 0))

    def affinity(self, probe: str, target: str) -> float:
        bases = encode(probe.replace("-", ""))
        return float(np.exp(-0.25 * (STACKS["DNA"][bases[:-1], bases[1:]] + 1.4).sum() - self.loss(probe, target)))


@dataclass(frozen=True)
class SimulatedTraining:
    table: pd.DataFrame  # probeset, probe, target and the arrays; the probeset named control binds nothing
    platform: Platform


def simulate_training(probesets: int = 20, probes: int = 10, arrays: int = 6, *, seed: int = 0) -> SimulatedTraining:
    rng = np.random.default_rng(seed)
    platform = Platform(rng.uniform(0.5, 2, (4, 4)))
    sequences = [decode(row) for row in rng.integers(4, size=(probesets * probes + 100, 25), dtype=np.uint8)]
    names = numbered("gene", probesets).repeat(probes)
    table = degenerate_probes(pd.DataFrame({"probeset": names, "sequence": sequences[:-100]}), seed)
    affinities = np.array(list(map(platform.affinity, table["probe"], table["target"])))
    # Each target has a share of affinity that its sequence does not explain.
    affinities *= np.repeat(rng.lognormal(0, 0.2, len(names)), len(table) // len(names))
    expression = rng.lognormal(7.5, 0.5, (probesets, 1)) * rng.lognormal(0, 0.3, (probesets, arrays))
    signal = affinities[:, None] * expression[pd.factorize(table["probeset"])[0]]
    controls = pd.DataFrame({"probeset": "control", "probe": sequences[-100:], "target": sequences[-100:]})
    table = pd.concat([table[["probeset", "probe", "target"]], controls], ignore_index=True)
    signal = np.vstack([signal * rng.lognormal(0, 0.15, signal.shape), np.zeros((len(controls), arrays))])
    intensities = (signal + rng.normal(BACKGROUND, BACKGROUND_SD, signal.shape)).round(1)
    return SimulatedTraining(table.join(pd.DataFrame(intensities, columns=numbered("array", arrays))), platform)
