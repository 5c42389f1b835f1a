"""Writers of every form of CEL and CDF file. A path that ends in .gz is compressed."""

import struct

import numpy as np
from xopen import xopen

from wherefrom.core.chips import NO_CELL
from wherefrom.simulate.arrays import PIXELS, binary_cel, scan_settings

TEXT_CDF_COLUMNS = "X Y PROBE FEAT QUAL EXPOS POS CBASE PBASE TBASE ATOM INDEX CODONIND CODON REGIONTYPE REGION"


def write_cel(path, image, chip_type, *, form="binary"):
    """Write intensities of shape (rows, columns): image[y, x] is the cell of index x + columns * y."""
    encode = {"text": _text_cel, "binary": binary_cel, "command-console": _command_console_cel}[form]
    return _write(path, encode(image, chip_type))


def write_cdf(path, layout, *, form="text", version=1):
    """`version` is that of the binary form, from 1 to 4."""
    return _write(path, _text_cdf(layout) if form == "text" else _binary_cdf(layout, version))


def _write(path, content):
    with xopen(path, "wb", compresslevel=1, threads=0) as file:
        file.write(content)
    return path


def _corners(image):
    rows, columns = image.shape
    return {"UL": (0, 0), "UR": (columns, 0), "LR": (columns, rows), "LL": (0, rows)}


def _dat_header(chip_type):
    return f"[0..65535]  simulated: \x14  \x14 {chip_type}.1sq \x14 6"


def _text_cel(image, chip_type):
    cells = "".join(
        f"{x:3}\t{y:3}\t{value:.1f}\t0.0\t{PIXELS:3}\n"
        for y, row in enumerate(image.tolist())
        for x, value in enumerate(row)
    )
    text = (
        f"[CEL]\nVersion=3\n\n[HEADER]\n{scan_settings(image, chip_type)}\n"
        f"[INTENSITY]\nNumberCells={image.size}\nCellHeader=X\tY\tMEAN\tSTDV\tNPIXELS\n{cells}\n"
        "[MASKS]\nNumberCells=0\nCellHeader=X\tY\n\n[OUTLIERS]\nNumberCells=0\nCellHeader=X\tY\n\n"
        "[MODIFIED]\nNumberCells=0\nCellHeader=X\tY\tORIGMEAN\n"
    )
    return text.replace("\n", "\r\n").encode()


def _narrow(value):
    return struct.pack(">i", len(value)) + value


def _wide(text):
    return struct.pack(">i", len(text)) + text.encode("utf-16-be")


def _command_console_header(kind, texts, numbers, parent=b""):
    parameters = [(name, text.encode("utf-16-be"), "text/plain") for name, text in texts.items()]
    parameters += [(name, struct.pack(">i12x", value), "text/x-calvin-integer-32") for name, value in numbers.items()]
    return b"".join(
        [
            _narrow(b"affymetrix-calvin-" + kind) + _narrow(b"simulated") + _wide("") + _wide("en-US"),
            struct.pack(">i", len(parameters)),
            *(_wide(f"affymetrix-{name}") + _narrow(value) + _wide(mime) for name, value, mime in parameters),
            struct.pack(">i", bool(parent)) + parent,
        ]
    )


def _command_console_cel(image, chip_type):
    rows, columns = image.shape
    scan = _command_console_header(b"scan-acquisition", {"dat-header": _dat_header(chip_type), "scan-date": ""}, {})
    texts = {"array-type": chip_type, "algorithm-name": "Percentile"}
    numbers = {"cel-rows": rows, "cel-cols": columns}
    for corner, (x, y) in _corners(image).items():
        numbers |= {f"algorithm-param-Grid{corner}X": x, f"algorithm-param-Grid{corner}Y": y}
    header = _command_console_header(b"intensity", texts, numbers, scan)
    content = struct.pack(">BBiI", 59, 1, 1, 10 + len(header)) + header
    no_cells = np.zeros((0, 2), ">i2")
    datasets = {
        "Intensity": image.astype(">f4").reshape(-1, 1),
        "StdDev": np.zeros((image.size, 1), ">f4"),
        "Pixel": np.full((image.size, 1), PIXELS, ">i2"),
        "Outlier": no_cells,
        "Mask": no_cells,
    }
    group = _wide("Default Group")
    content += struct.pack(">IIi", 0, len(content) + 12 + len(group), len(datasets)) + group
    for name, values in datasets.items():
        titles = [name] if len(values) else ["X", "Y"]
        column_type = struct.pack(">bi", 6 if values.dtype.kind == "f" else 2, values.itemsize)
        description = _wide(name) + struct.pack(">iI", 0, len(titles))
        description += b"".join(_wide(title) + column_type for title in titles) + struct.pack(">I", len(values))
        first = len(content) + 8 + len(description)
        content += struct.pack(">II", first, first + values.nbytes) + description + values.tobytes()
    return content


def _cells(layout, probeset):
    """Atom, x, y and probe base of each cell. The target base is always A, so T marks a perfect match."""
    probes = slice(layout.starts[probeset], layout.starts[probeset + 1])
    return [
        (atom, cell % layout.columns, cell // layout.columns, base)
        for atom, pair in enumerate(zip(layout.pm[probes].tolist(), layout.mm[probes].tolist(), strict=True))
        for cell, base in zip(pair, "TA", strict=True)
        if cell != NO_CELL
    ]


def _text_cdf(layout):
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


def _binary_cdf(layout, version):
    # Version 2 adds wobble and allele to a block, and length and group to a cell; version 3, channel and replication.
    block_tail = struct.pack("<HH", 0, 0) * (version >= 2) + struct.pack("BB", 0, 0) * (version >= 3)
    cell_tail = struct.pack("<HH", 25, 0) * (version >= 2)
    units = []
    for unit, (name, atoms) in enumerate(zip(layout.probesets, layout.sizes.tolist(), strict=True)):
        cells = _cells(layout, unit)
        per_atom = len(cells) // atoms
        units.append(
            struct.pack("<HBiiiiB", 1, 1, atoms, 1, len(cells), unit, per_atom)
            + struct.pack("<iiBBii64s", atoms, len(cells), per_atom, 1, 0, 0, name.encode())
            + block_tail
            + b"".join(
                struct.pack("<iHHicc", atom, x, y, atom, base.encode(), b"A") + cell_tail for atom, x, y, base in cells
            )
        )
    head = struct.pack("<ii", 67, version)
    if version == 4:
        chip_type = layout.chip_types[0].encode()
        head += struct.pack("<i4s32sBi", 4, b"guid", b"", 1, len(chip_type)) + chip_type
    head += struct.pack("<HHiii", layout.columns, layout.rows, len(units), 0, 0)
    head += b"".join(struct.pack("64s", name.encode()) for name in layout.probesets)
    positions = len(head) + 4 * len(units) + np.cumsum([0, *map(len, units[:-1])])
    return head + struct.pack(f"<{len(units)}i", *positions) + b"".join(units)
