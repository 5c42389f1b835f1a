"""Writers of CEL and CDF files, for simulated arrays. A path that ends in .gz is compressed."""

import struct
from pathlib import Path
from typing import Literal

import numpy as np
from xopen import xopen

from wherefrom.core.chips import NO_CELL, Layout
from wherefrom.core.types import Floats

CelFormat = Literal["text", "binary", "command-console"]
PIXELS = 16
TEXT_CDF_COLUMNS = "X Y PROBE FEAT QUAL EXPOS POS CBASE PBASE TBASE ATOM INDEX CODONIND CODON REGIONTYPE REGION"


def write_cel(path: Path, image: Floats, chip_type: str, *, form: CelFormat = "binary") -> Path:
    """Write intensities of shape (rows, columns): image[y, x] is the cell of index x + columns * y."""
    encode = {"text": _text_cel, "binary": _binary_cel, "command-console": _command_console_cel}[form]
    return _write(path, encode(image, chip_type))


def write_cdf(path: Path, layout: Layout, *, form: Literal["text", "binary"] = "text") -> Path:
    return _write(path, _text_cdf(layout) if form == "text" else _binary_cdf(layout))


def _write(path: Path, content: bytes) -> Path:
    with xopen(path, "wb", compresslevel=1, threads=0) as file:
        file.write(content)
    return path


def _scan_settings(image: Floats, chip_type: str) -> str:
    rows, columns = image.shape
    corners = zip(("UL", "UR", "LR", "LL"), ("0 0", f"{columns} 0", f"{columns} {rows}", f"0 {rows}"), strict=True)
    return (
        f"Cols={columns}\nRows={rows}\nTotalX={columns}\nTotalY={rows}\nOffsetX=0\nOffsetY=0\n"
        + "".join(f"GridCorner{corner}={position}\n" for corner, position in corners)
        + f"DatHeader=[0..65535]  simulated:CLS={columns} RWS={rows} \x14  \x14 {chip_type}.1sq \x14 6\n"
        "Algorithm=Percentile\nAlgorithmParameters=Percentile:75\n"
    )


def _text_cel(image: Floats, chip_type: str) -> bytes:
    cells = "".join(
        f"{x:3}\t{y:3}\t{value:.1f}\t0.0\t{PIXELS:3}\n"
        for y, row in enumerate(image.tolist())
        for x, value in enumerate(row)
    )
    text = (
        f"[CEL]\nVersion=3\n\n[HEADER]\n{_scan_settings(image, chip_type)}\n"
        f"[INTENSITY]\nNumberCells={image.size}\nCellHeader=X\tY\tMEAN\tSTDV\tNPIXELS\n{cells}\n"
        "[MASKS]\nNumberCells=0\nCellHeader=X\tY\n\n[OUTLIERS]\nNumberCells=0\nCellHeader=X\tY\n\n"
        "[MODIFIED]\nNumberCells=0\nCellHeader=X\tY\tORIGMEAN\n"
    )
    return text.replace("\n", "\r\n").encode()


def _binary_cel(image: Floats, chip_type: str) -> bytes:
    rows, columns = image.shape
    cells = np.zeros(image.size, [("mean", "<f4"), ("deviation", "<f4"), ("pixels", "<i2")])
    cells["mean"], cells["pixels"] = image.ravel(), PIXELS
    texts = (_scan_settings(image, chip_type).encode(), b"Percentile", b"Percentile:75")
    return b"".join(
        [
            struct.pack("<5i", 64, 4, rows, columns, image.size),
            *(struct.pack("<i", len(text)) + text for text in texts),
            struct.pack("<4i", 2, 0, 0, 0),
            cells.tobytes(),
        ]
    )


def _narrow(value: bytes) -> bytes:
    return struct.pack(">i", len(value)) + value


def _wide(text: str) -> bytes:
    return struct.pack(">i", len(text)) + text.encode("utf-16-be")


def _command_console_cel(image: Floats, chip_type: str) -> bytes:
    rows, columns = image.shape
    parameters = [
        ("affymetrix-array-type", chip_type.encode("utf-16-be"), "text/plain"),
        ("affymetrix-cel-rows", struct.pack(">i12x", rows), "text/x-calvin-integer-32"),
        ("affymetrix-cel-cols", struct.pack(">i12x", columns), "text/x-calvin-integer-32"),
    ]
    header = _narrow(b"affymetrix-calvin-intensity") + _narrow(b"simulated") + _wide("") + _wide("en-US")
    header += struct.pack(">i", len(parameters))
    header += b"".join(_wide(name) + _narrow(value) + _wide(kind) for name, value, kind in parameters)
    header += struct.pack(">i", 0)
    content = struct.pack(">BBiI", 59, 1, 1, 10 + len(header)) + header
    datasets = [
        ("Intensity", 6, image.astype(">f4").ravel()),
        ("StdDev", 6, np.zeros(image.size, ">f4")),
        ("Pixel", 2, np.full(image.size, PIXELS, ">i2")),
    ]
    group = _wide("Default Group")
    content += struct.pack(">IIi", 0, len(content) + 12 + len(group), len(datasets)) + group
    for name, type_code, values in datasets:
        description = _wide(name) + struct.pack(">iI", 0, 1) + _wide(name)
        description += struct.pack(">biI", type_code, values.itemsize, values.size)
        first = len(content) + 8 + len(description)
        content += struct.pack(">II", first, first + values.nbytes) + description + values.tobytes()
    return content


def _cells(layout: Layout, probeset: int) -> list[tuple[int, int, int, str]]:
    """Atom, x, y and probe base of each cell. The target base is always A, so T marks a perfect match."""
    probes = slice(layout.starts[probeset], layout.starts[probeset + 1])
    return [
        (atom, cell % layout.columns, cell // layout.columns, base)
        for atom, pair in enumerate(zip(layout.pm[probes].tolist(), layout.mm[probes].tolist(), strict=True))
        for cell, base in zip(pair, "TA", strict=True)
        if cell != NO_CELL
    ]


def _text_cdf(layout: Layout) -> bytes:
    count, cell_header = len(layout.probesets), TEXT_CDF_COLUMNS.replace(" ", "\t")
    parts = [
        f"[CDF]\nVersion=GC3.0\n\n[Chip]\nName={layout.chip_types[0]}\nRows={layout.rows}\nCols={layout.columns}\n"
        f"NumberOfUnits={count}\nMaxUnit={count}\nNumQCUnits=0\nChipReference=\n"
    ]
    for unit, (name, atoms) in enumerate(zip(layout.probesets, layout.sizes.tolist(), strict=True), 1):
        cells = _cells(layout, unit - 1)
        sizes = f"NumAtoms={atoms}\nNumCells={len(cells)}\n"
        parts.append(
            f"\n[Unit{unit}]\nName=NONE\nDirection=1\n{sizes}UnitNumber={unit}\nUnitType=3\nNumberBlocks=1\n\n"
            f"[Unit{unit}_Block1]\nName={name}\nBlockNumber=1\n{sizes}StartPosition=0\nStopPosition={atoms - 1}\n"
            f"CellHeader={cell_header}\n"
        )
        parts.extend(
            f"Cell{number}={x}\t{y}\tN\tcontrol\t{name}\t{atom}\t13\tA\t{base}\tA\t{atom}\t{x + layout.columns * y}"
            "\t-1\t-1\t99\t\n"
            for number, (atom, x, y, base) in enumerate(cells, 1)
        )
    return "".join(parts).replace("\n", "\r\n").encode()


def _binary_cdf(layout: Layout) -> bytes:
    units = []
    for unit, (name, atoms) in enumerate(zip(layout.probesets, layout.sizes.tolist(), strict=True)):
        cells = _cells(layout, unit)
        per_atom = len(cells) // atoms
        units.append(
            struct.pack("<HBiiiiB", 1, 1, atoms, 1, len(cells), unit, per_atom)
            + struct.pack("<iiBBii64s", atoms, len(cells), per_atom, 1, 0, 0, name.encode())
            + b"".join(struct.pack("<iHHicc", atom, x, y, atom, base.encode(), b"A") for atom, x, y, base in cells)
        )
    head = struct.pack("<iiHHiii", 67, 1, layout.columns, layout.rows, len(units), 0, 0)
    head += b"".join(struct.pack("64s", name.encode()) for name in layout.probesets)
    positions = len(head) + 4 * len(units) + np.cumsum([0, *map(len, units[:-1])])
    return head + positions.astype("<i4").tobytes() + b"".join(units)
