"""Simulated Affymetrix arrays: an expression table becomes a binary CDF, and a CEL file for each sample."""

import math
import struct
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from wherefrom.core.chips import Layout
from wherefrom.core.types import Floats
from wherefrom.formats.affymetrix import cdf, cel
from wherefrom.simulate.common import numbered, write_files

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

PIXELS = 16


@dataclass(frozen=True)
class SimulatedArrays:
    layout: Layout
    images: dict[str, Floats]  # By sample, each of shape (rows, columns).

    def write(self, folder: Path) -> tuple[Path, Path]:
        """Write gzipped CEL files and their CDF. Returns the folder of CEL files and the path of the CDF."""
        (path,) = write_files(folder, {f"{CHIP_TYPE}.CDF.gz": binary_cdf(self.layout)})
        return write_scans(folder, self.images, CHIP_TYPE), path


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
    values = levels * rng.lognormal(0, 0.1, (genes, samples))
    return pd.DataFrame(values, numbered("gene", genes) + "_at", numbered("array", samples))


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


def write_scans(folder: Path, images: Mapping[str, Floats], chip_type: str) -> Path:
    """Write a gzipped CEL file for each sample, and return the subfolder that holds them."""
    write_files(folder / "cel", {f"{sample}.CEL.gz": binary_cel(image, chip_type) for sample, image in images.items()})
    return folder / "cel"


def scan_settings(image: Floats, chip_type: str) -> str:
    rows, columns = image.shape
    return (
        f"Cols={columns}\nRows={rows}\nTotalX={columns}\nTotalY={rows}\nOffsetX=0\nOffsetY=0\n"
        f"GridCornerUL=0 0\nGridCornerUR={columns} 0\nGridCornerLR={columns} {rows}\nGridCornerLL=0 {rows}\n"
        f"DatHeader=[0..65535]  simulated: \x14  \x14 {chip_type}.1sq \x14 6\n"
        "Algorithm=Percentile\nAlgorithmParameters=Percentile:75\n"
    )


def binary_cel(image: Floats, chip_type: str) -> bytes:
    """image[y, x] is the cell of index x + columns * y."""
    cells = np.zeros(image.size, cel.BINARY_CELL)
    cells["mean"], cells["pixels"] = image.ravel(), PIXELS
    head = cel.BINARY_MAGIC + struct.pack("<3i", *image.shape, image.size)
    for text in (scan_settings(image, chip_type).encode(), b"Percentile", b"Percentile:75"):
        head += struct.pack("<i", len(text)) + text
    return head + struct.pack("<4i", 2, 0, 0, 0) + cells.tobytes()


def binary_cdf(layout: Layout) -> bytes:
    """Version 1, for probesets of one size whose every probe has a mismatch partner."""
    count, atoms, names = len(layout.probesets), int(layout.sizes[0]), [name.encode() for name in layout.probesets]
    cells = np.zeros((count, atoms, 2), cdf.BINARY_CELL)
    cells["Y"], cells["X"] = np.divmod(np.column_stack([layout.pm, layout.mm]).reshape(cells.shape), layout.columns)
    cells["ATOM"] = cells["position"] = np.arange(atoms)[:, None]
    cells["PBASE"], cells["TBASE"] = list(b"TA"), ord("A")
    units = [
        struct.pack("<HBiiiiB", 1, 1, atoms, 1, 2 * atoms, unit, 2)
        + struct.pack("<iiBBii64s", atoms, 2 * atoms, 2, 1, 0, 0, name)
        + cells[unit].tobytes()
        for unit, name in enumerate(names)
    ]
    head = cdf.BINARY_MAGIC + struct.pack("<iHHiii", 1, layout.columns, layout.rows, count, 0, 0)
    positions = len(head) + (cdf.NAME_BYTES + 4) * count + len(units[0]) * np.arange(count)
    return head + np.array(names, f"S{cdf.NAME_BYTES}").tobytes() + positions.astype("<i4").tobytes() + b"".join(units)
