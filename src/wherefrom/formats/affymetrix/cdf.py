"""CDF layouts: text, binary, or as Bioconductor's `*cdf` packages.

Messages say what is wrong with "it"; the caller adds the file's name.
"""

import io
import re
import struct
import tarfile
import warnings
from typing import Any

import numpy as np

from wherefrom.core.chips import NO_CELL, Layout, check_chip_size
from wherefrom.core.errors import InputError
from wherefrom.core.run import note_left_out
from wherefrom.core.types import Integers
from wherefrom.formats.affymetrix.binary import Cursor
from wherefrom.formats.tables.text_columns import TextColumn

BINARY_MAGIC = b"\x43\0\0\0"
PACKAGE_MAGIC = rb"RD[XAB][23]\n|(?s:.{257})ustar"  # R data, or a tar archive
NAME_BYTES = 64
UNIT_HEADER = struct.Struct("<H5xI9x")  # Its type and its number of blocks.
# Unknown, expression and expression control units. The two formats number the types differently.
BINARY_EXPRESSION_UNITS, TEXT_EXPRESSION_UNITS = (0, 1, 7), (0, 3, 10)
# An atom is a probe with its mismatch partner. The bases are the central ones of probe and target.
COLUMNS = ("X", "Y", "ATOM", "PBASE", "TBASE")
BINARY_CELL = [("ATOM", "<u4"), ("X", "<u2"), ("Y", "<u2"), ("position", "<u4"), ("PBASE", "u1"), ("TBASE", "u1")]
# By format version: the bytes that follow a block's name, and those that follow a cell.
BINARY_SIZES = {1: (0, 0), 2: (4, 4), 3: (6, 4), 4: (6, 4)}
# Brainarray runs the chip, the species and the kind of id together: hgu133plus2hsentrezgcdf.
_CUSTOM = re.compile(r"[a-z]{2}(entrezg|ens[get]|refseq|tair[gt]|gencode[gt])$")


def parse_cdf(content: bytes) -> Layout:
    if content.startswith(BINARY_MAGIC):
        return _binary_layout(Cursor(content, "<"))
    return _package_layout(content) if re.match(PACKAGE_MAGIC, content) else _text_layout(content)


def _binary_layout(cursor: Cursor) -> Layout:
    (version,) = cursor.unpack("4xi")
    if version not in BINARY_SIZES:
        raise InputError(f"it is a binary CDF of unknown version {version}")
    chip_types: tuple[str, ...] = ()
    if version == 4:
        cursor.string(), cursor.skip(32)  # Identifier and checksum.
        chip_types = tuple(_name(cursor.string()) for _ in range(cursor.unpack("B")[0]))
    columns, rows = cursor.unpack("HH")
    units, control_units = cursor.count(), cursor.count()
    cursor.string()  # The reference sequence of a resequencing chip.
    unit_names = cursor.take(NAME_BYTES * units)
    cursor.skip(4 * control_units)
    after_name, after_cell = BINARY_SIZES[version]
    record = np.dtype([*BINARY_CELL, ("rest", f"V{after_cell}")])
    block_header, content = struct.Struct(f"<4xI10x{NAME_BYTES}s{after_name}x"), cursor.content
    names, blocks, others = [], [], 0
    starts, position = np.frombuffer(cursor.take(4 * units), "<u4").tolist(), cursor.position
    try:  # The cursor's checks would double the time of this loop.
        for unit, start in enumerate(starts):
            if start < position:
                raise InputError("it is damaged: its probesets overlap")
            unit_type, block_count = UNIT_HEADER.unpack_from(content, start)
            position = start + UNIT_HEADER.size
            others += unit_type not in BINARY_EXPRESSION_UNITS
            for _ in range(block_count if unit_type in BINARY_EXPRESSION_UNITS else 0):
                cell_count, name = block_header.unpack_from(content, position)
                names.append(_name(name) or _name(unit_names[NAME_BYTES * unit : NAME_BYTES * (unit + 1)]))
                first_cell = position + block_header.size
                position = first_cell + cell_count * record.itemsize
                blocks.append(content[first_cell:position])
    except struct.error:
        raise InputError("it is truncated or damaged: a probeset runs past its end") from None
    cursor.skip(position - cursor.position)
    block = np.repeat(np.arange(len(blocks)), [len(cells) // record.itemsize for cells in blocks])
    return _layout(chip_types, columns, rows, names, block, np.frombuffer(b"".join(blocks), record), others)


def _name(padded: bytes) -> str:
    return padded.partition(b"\0")[0].decode("latin-1").strip()


def _text_layout(content: bytes) -> Layout:
    chip = content.partition(b"[Unit")[0].partition(b"[QC")[0]
    sizes = [re.search(rb"(?m)^%s=(\d{1,30})\s" % key, chip) for key in (b"Cols", b"Rows", b"NumberOfUnits")]
    if not all(sizes):
        raise InputError("it is truncated or damaged: its header lacks Cols, Rows or NumberOfUnits")
    columns, rows, unit_count = (int(size[1]) for size in sizes if size)
    chip_types = tuple(_name(name) for name in re.findall(rb"(?m)^(?:Name|ChipType)=(.*)", chip))

    lines = TextColumn.of_lines(content)
    sections = lines.starting(b"[")
    opened = sections.starting(b"Unit")
    is_block = np.array(["_Block" in title for title in opened.texts()], bool)
    units, blocks = opened.starts[~is_block], opened.starts[is_block]
    if len(units) != unit_count or not len(blocks) or not len(units) or not (units[0] < blocks[0] and is_block[-1]):
        raise InputError(f"it is truncated or damaged: it holds {len(units):,} of its {unit_count:,} units")

    def setting(key: str, owners: Integers) -> TextColumn:
        """The first value of this key after each of these section titles."""
        values = lines.starting(f"{key}=".encode())
        following = np.searchsorted(values.starts, owners)
        if (following == len(values)).any():
            raise InputError(f"it is truncated or damaged: a unit has no {key}")
        return values[following]

    expressing = np.isin(setting("UnitType", units).whole_numbers("UnitType"), TEXT_EXPRESSION_UNITS)
    blocks = blocks[expressing[np.searchsorted(units, blocks) - 1]]
    if not len(blocks):
        raise InputError("it describes no expression probesets")
    cells = lines.starting(b"Cell")
    section = sections.starts[np.searchsorted(sections.starts, cells.starts) - 1] + len("Unit")
    inside = np.isin(section, blocks) & (cells.letters() != ord("H"))
    cells, block = cells[inside], np.searchsorted(blocks, section[inside])
    if (np.bincount(block, minlength=len(blocks)) != setting("NumCells", blocks).whole_numbers("NumCells")).any():
        raise InputError("it is truncated or damaged: a probeset holds other than its stated number of cells")
    titles = setting("CellHeader", blocks[:1]).texts()[0].rstrip().split("\t")
    if not set(COLUMNS) <= set(titles):
        raise InputError(f"it is damaged: its cells lack one of the columns {', '.join(COLUMNS)}")
    (values,) = cells.fields([1], separator=ord("="))
    fields = TextColumn(cells.data, values.starts, cells.ends).fields(map(titles.index, COLUMNS))
    table = {
        title: field.letters() if "BASE" in title else field.whole_numbers(title)
        for title, field in zip(COLUMNS, fields, strict=True)
    }
    names = [name.partition("\t")[0].strip() for name in setting("Name", blocks).texts()]
    return _layout(chip_types, columns, rows, names, block, table, int((~expressing).sum()))


def _layout(
    chip_types: tuple[str, ...], columns: int, rows: int, names: list[str], block: Integers, cells: Any, others: int
) -> Layout:
    """`cells` has the `COLUMNS` of every cell in the expression blocks, and `block` its place among their `names`."""
    x, y, atom, probe_base, target_base = (cells[title].astype(np.int64) for title in COLUMNS)
    check_chip_size(columns, rows)
    if (x >= columns).any() or (y >= rows).any():
        raise InputError(f"it is damaged: it places probes outside its {columns} × {rows} cells")
    complement = np.zeros(256, np.uint8)
    complement[list(b"acgtACGT")] = list(b"tgcatgca")
    perfect = complement.take(probe_base) == target_base | 32
    if not perfect.any():
        raise InputError("it describes no expression probesets")
    note_left_out(others, "unit", "of the layout meant for something other than expression")
    index, key = x + columns * y, block << 32 | atom & 0xFFFFFFFF
    pm, mm = (kind[np.argsort(key[kind], kind="stable")] for kind in map(np.flatnonzero, (perfect, ~perfect)))
    partners, wanted, offered = np.full(len(pm), NO_CELL), key[pm], key[mm]
    if np.array_equal(wanted, offered):
        partners = index[mm]
    elif len(mm):
        nearest = np.searchsorted(offered, wanted).clip(max=len(mm) - 1)
        partners = np.where(offered[nearest] == wanted, index[mm[nearest]], NO_CELL)
    starts = np.searchsorted(block[pm], np.arange(len(names) + 1))
    return Layout(chip_types, columns, rows, names, names, starts, index[pm], partners)


def _package_layout(content: bytes) -> Layout:
    """The package's data file, or its source archive. For each probeset it has a matrix of cells, counted from 1."""
    objects = _objects(content)
    name = next((name for name in objects if name.endswith("cdf")), "")
    chip = name.removesuffix("cdf")
    try:
        columns, rows = (int(objects[f"{chip}dim"][side][0]) for side in ("NCOL", "NROW"))
        probesets = sorted(map(str, objects[name]))
        matrices = [np.asarray(objects[name][probeset], float)[:, :2] for probeset in probesets]
        pm, mm = np.concatenate(matrices).T - 1
    except (KeyError, IndexError, TypeError, ValueError):
        raise InputError("it is not the data of a cdf package, with objects like hgu133acdf and hgu133adim") from None
    check_chip_size(columns, rows)
    cells = np.concatenate([pm, mm[~np.isnan(mm)]])
    if not ((cells >= 0) & (cells < columns * rows)).all():
        raise InputError(f"it is damaged: it places probes outside its {columns} × {rows} cells")
    starts, partners = np.cumsum([0, *map(len, matrices)]), np.nan_to_num(mm, nan=NO_CELL).astype(np.int64)
    return Layout((_CUSTOM.sub("", chip),), columns, rows, probesets, probesets, starts, pm.astype(np.int64), partners)


def _objects(content: bytes) -> dict[str, Any]:
    import rdata

    try:
        if not content.startswith(b"RD"):
            with tarfile.open(fileobj=io.BytesIO(content)) as archive:
                files = [archive.extractfile(file) for file in archive if file.name.endswith("cdf.rda")]
                if len(files) != 1 or files[0] is None:
                    raise InputError("it is an archive, but not of one cdf package. Unpack it, and give the layout")
                content = files[0].read()
        with warnings.catch_warnings(action="ignore"):
            return dict(rdata.conversion.convert(rdata.parser.parse_data(content), default_encoding="latin-1"))
    except InputError:
        raise
    except Exception as error:  # rdata has no error class of its own
        raise InputError(f"it is truncated or damaged, or not R data ({type(error).__name__})") from error
