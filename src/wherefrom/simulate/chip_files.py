"""Binary CEL and CDF files, for simulated arrays."""

import gzip
import struct
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from wherefrom.core.chips import Layout
from wherefrom.core.types import Floats
from wherefrom.formats.affymetrix import cdf, cel

PIXELS = 16


def write_scans(folder: Path, images: Mapping[str, Floats], chip_type: str) -> Path:
    """Write a gzipped CEL file for each sample, and return the subfolder that holds them."""
    (folder / "cel").mkdir(parents=True, exist_ok=True)
    for sample, image in images.items():
        (folder / "cel" / f"{sample}.CEL.gz").write_bytes(gzip.compress(binary_cel(image, chip_type), 1, mtime=0))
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
