"""Simulated Affymetrix arrays: an expression table becomes a layout and one scan for each sample."""

import gzip
import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from wherefrom.core.chips import Layout
from wherefrom.core.types import Floats
from wherefrom.simulate.chip_files import binary_cdf, write_scans

Fault = Literal["bubble", "noisy", "dim", "no-spikes"]
CHIP_TYPE = "Simulated-1"
OPTICAL_BACKGROUND = 40.0
SATURATION = 65535.0
# The signal of each control on a healthy array. Tryptophan is never spiked.
CONTROLS = {
    "AFFX-BioB-3_at": 150.0,
    "AFFX-BioC-3_at": 500.0,
    "AFFX-BioDn-3_at": 2500.0,
    "AFFX-CreX-3_at": 10000.0,
    "AFFX-LysX-3_at": 150.0,
    "AFFX-PheX-3_at": 300.0,
    "AFFX-ThrX-3_at": 600.0,
    "AFFX-DapX-3_at": 2200.0,
    "AFFX-TrpnX-5_at": 0.0,
    "AFFX-TrpnX-M_at": 0.0,
    "AFFX-TrpnX-3_at": 0.0,
}


@dataclass(frozen=True)
class SimulatedArrays:
    layout: Layout
    images: dict[str, Floats]  # By sample, each of shape (rows, columns).

    def write(self, folder: Path) -> tuple[Path, Path]:
        """Write gzipped CEL files and their CDF. Returns the folder of CEL files and the path of the CDF."""
        scans, cdf = write_scans(folder, self.images, CHIP_TYPE), folder / f"{CHIP_TYPE}.CDF.gz"
        cdf.write_bytes(gzip.compress(binary_cdf(self.layout), 1, mtime=0))
        return scans, cdf


def simulate_arrays(
    expression: pd.DataFrame, *, probes: int = 11, faults: Mapping[str, Fault] | None = None, seed: int = 0
) -> SimulatedArrays:
    """Hybridise a genes × samples table to a chip with one probeset for each gene, plus the usual controls.

    Expression is linear, in scanner units: 20 is lost in the background and 20,000 is close to saturation.
    `faults` spoils the samples it names.
    """
    rng, faults = np.random.default_rng(seed), faults or {}
    layout = _scattered_layout([*map(str, expression.index), *CONTROLS], probes, rng)
    affinity = rng.lognormal(0, 0.6, len(layout.pm))
    affinity[-len(CONTROLS) * probes :] = np.tile(affinity[:probes], len(CONTROLS))
    mismatch_share = rng.beta(2, 5, len(layout.pm))
    nonspecific = rng.lognormal(3.3, 0.5, layout.rows * layout.columns)
    nonspecific[layout.mm] = nonspecific[layout.pm] * rng.lognormal(0, 0.2, len(layout.pm))
    images = {}
    for sample, column in expression.items():
        fault = faults.get(sample)
        spikes = np.array(list(CONTROLS.values())) * (fault != "no-spikes")
        signal = affinity * np.repeat(np.concatenate([column.to_numpy(float), spikes]), probes)
        cells = nonspecific.copy()
        cells[layout.pm] += signal
        cells[layout.mm] += signal * mismatch_share
        images[str(sample)] = scan_chip(cells.reshape(layout.rows, layout.columns), fault, rng)
    return SimulatedArrays(layout, images)


def simulate_expression(genes: int = 500, samples: int = 6, *, seed: int = 0) -> pd.DataFrame:
    """Replicates of one tissue on the scale that `simulate_arrays` takes, with a third of the genes silent."""
    rng = np.random.default_rng(seed)
    levels = rng.lognormal(5.5, 1.3, (genes, 1)) * (rng.random((genes, 1)) > 1 / 3)
    return pd.DataFrame(
        levels * rng.lognormal(0, 0.1, (genes, samples)),
        index=[f"gene{number}_at" for number in range(1, genes + 1)],
        columns=[f"array{number}" for number in range(1, samples + 1)],
    )


def _scattered_layout(probesets: list[str], probes: int, rng: np.random.Generator) -> Layout:
    """An oblong chip with pairs at random places, each mismatch cell below its perfect match."""
    pairs = len(probesets) * probes
    columns = math.ceil(math.sqrt(2.5 * pairs))
    rows = 2 * math.ceil(pairs / columns)
    pair_row, x = np.divmod(rng.permutation(columns * rows // 2)[:pairs], columns)
    pm = x + columns * 2 * pair_row
    starts = np.arange(len(probesets) + 1) * probes
    return Layout((CHIP_TYPE,), columns, rows, probesets, probesets, starts, pm, pm + columns)


def scan_chip(bound: Floats, fault: Fault | None, rng: np.random.Generator) -> Floats:
    gain = rng.lognormal(0, 0.12) * (0.08 if fault == "dim" else 1)
    image = gain * bound * rng.lognormal(0, 0.45 if fault == "noisy" else 0.12, bound.shape)
    if fault == "bubble":
        y, x = np.indices(bound.shape) / np.reshape(bound.shape, (2, 1, 1))
        image[np.hypot(x - 0.35, y - 0.4) < 0.22] *= 0.15
    image += rng.normal(OPTICAL_BACKGROUND, 3, bound.shape)
    return np.asarray(np.clip(image, 1, SATURATION).round(1))
