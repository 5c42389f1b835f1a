"""The library files of newer chips: PGF (probesets), CLF (cells), BGP (background probes) and MPS (groups).

Messages say what is wrong with "it"; the caller adds the file's name. The files of a designed array are written from
its order sheet, whose probesets each take consecutive rows.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from wherefrom.core.chips import NO_CELL, Layout, check_chip_size
from wherefrom.core.errors import InputError, counted
from wherefrom.core.run import note_left_out
from wherefrom.core.threads import blocks
from wherefrom.core.types import Integers
from wherefrom.formats.tables.text_columns import TextColumn

MAX_PROBE_LENGTH = 255
PROBESET_TYPES = {"design": "main", "antigenomic": "control->bgp->antigenomic", "control": "control->affx"}
# The format names a probe for its target: one that reads as the sense strand takes an antisense target.
_PROBE_TYPES = {"antisense": "pm:st", "sense": "pm:at", "": "pm:st"}
_LINE_BREAKS = re.compile(r"[\t\r\n]")
_ROWS_AT_ONCE = 100_000


class LibraryFile:
    """`#%key=value` settings, then lines whose indentation gives their level."""

    def __init__(self, content: bytes) -> None:
        lines = TextColumn.of_lines(content)
        self.size = int(lines.ends[-1]) + content.endswith(b"\n")
        self.settings: dict[str, list[str]] = {}
        for line in lines.starting(b"#%").texts():
            key, _, value = line.rstrip().partition("=")
            self.settings.setdefault(key, []).append(value)
        self.chip_types = tuple(self.settings.get("chip_type", ()))
        self.titles = [self.settings.get(f"header{level}", [""])[0].split("\t") for level in range(3)]
        self.levels: list[TextColumn] = []
        for level in range(3):
            first = lines.letters(level)
            self.levels.append(lines[(first > ord(" ")) & (first != ord("#"))])
            lines = lines[first == ord("\t")]
        if "header0" not in self.settings and len(self.levels[0]):
            self.titles[0], self.levels[0] = self.levels[0][:1].texts()[0].rstrip().split("\t"), self.levels[0][1:]

    def setting(self, key: str) -> str:
        """A file that the vendor's tools joined from two keeps their settings as file0_key and file1_key."""
        return next((self.settings[name][-1] for name in (key, f"file1_{key}") if name in self.settings), "")

    def column(self, title: str, level: int = 0) -> TextColumn:
        if title not in self.titles[level]:
            raise InputError(f"it has no column {title}")
        return self.levels[level].fields([self.titles[level].index(title)])[0]

    def numbers(self, title: str, level: int = 0) -> Integers:
        return self.column(title, level).whole_numbers(title)

    def words(self, title: str, *, required: bool = True) -> list[str]:
        if not required and title not in self.titles[0]:
            return [""] * len(self.levels[0])
        return list(map(str.strip, self.column(title).texts()))


def parse_clf(file: LibraryFile) -> tuple[int, int, pd.Series]:
    """The chip's columns and rows, and the cell of each probe id. The ids run through the cells, or are listed."""
    try:
        columns, rows = int(file.setting("cols")), int(file.setting("rows"))
        first = int(np.int32(file.settings.get("sequential", ["-1"])[0]))
    except (ValueError, OverflowError):
        raise InputError("it is damaged: #%rows, #%cols or #%sequential is missing or not a number") from None
    check_chip_size(columns, rows)
    if first >= 0 and file.setting("order") in ("col_major", "row_major"):
        x_fastest = file.setting("order") == "col_major"
        # "Row major" can be read both ways, so the listed cells have the last word.
        file.levels[0] = file.levels[0][:2]
        if len(file.levels[0]) == 2 and file.numbers("probe_id").tolist() == [first, first + 1]:
            x_fastest = file.numbers("x")[1] == 1
        cells = np.arange(rows * columns).reshape(rows, columns).ravel("C" if x_fastest else "F")
        return columns, rows, pd.Series(cells, range(first, first + len(cells)), copy=False)
    ids, x, y = (file.numbers(title) for title in ("probe_id", "x", "y"))
    if not len(ids) or x.max() >= columns or y.max() >= rows:
        raise InputError(f"it is damaged: it lists no cells, or some outside its {columns} × {rows}")
    ids, firsts = np.unique(ids, return_index=True)
    return columns, rows, pd.Series((x + columns * y)[firsts], ids)


def _cells(cell_of: pd.Series, probes: Integers) -> Integers:
    places = cell_of.index.get_indexer(probes)
    if len(unknown := probes[places < 0]):
        raise InputError(
            f"the CLF file has no cell for {counted(len(unknown), 'probe')} of it, such as {unknown[0]}; "
            "the two files are not for the same chip"
        )
    return np.asarray(cell_of.to_numpy()[places])


def parse_pgf(file: LibraryFile, columns: int, rows: int, cell_of: pd.Series) -> Layout:
    """Probesets without a perfect-match probe stay in, empty, so that they line up with the file's ids."""
    probesets, atoms, probes = (lines.starts for lines in file.levels)
    if not (len(probesets) and len(atoms) and len(probes) and probesets[0] < atoms[0] < probes[0]):
        raise InputError("it is truncated or damaged: it does not list probesets, atoms and probes")
    first, last = (line.rstrip().split("\t") for line in file.levels[2][np.array([0, -1])].texts())
    is_cut = file.levels[2].ends[-1] == file.size and (len(last) < len(first) or len(last[-1]) < len(first[-1]))
    if is_cut or probes[-1] < max(atoms[-1], probesets[-1]):
        raise InputError("it is truncated: its last probeset is unfinished")
    kinds = file.column("type", 2)
    pm, mm = (np.searchsorted(kinds.starts, kinds.starting(kind).starts - len(kind)) for kind in (b"pm", b"mm"))
    if not len(pm):
        raise InputError("it lists no perfect-match probes")
    cells, atom = _cells(cell_of, file.numbers("probe_id", 2)), np.searchsorted(atoms, probes)
    partners = np.full(len(atoms) + 1, NO_CELL)
    partners[atom[mm]] = cells[mm]
    gc = file.numbers("gc_count", 2)[pm].clip(max=MAX_PROBE_LENGTH) if "gc_count" in file.titles[2] else None
    starts = np.append(np.searchsorted(probes[pm], probesets), len(pm))
    names, aliases = _probeset_names(file)
    layout = Layout(file.chip_types, columns, rows, names, aliases, starts, cells[pm], partners[atom[pm]], gc)
    types = file.words("type", required=False)
    antigenomic = layout.probes_of(index for index, kind in enumerate(types) if "antigenomic" in kind)
    if gc is None or not len(antigenomic):
        return layout
    return replace(layout, antigenomic=layout.pm[antigenomic], antigenomic_gc=gc[antigenomic])


def _probeset_names(file: LibraryFile) -> tuple[list[str], list[str]]:
    """Exon and Gene ST chips are annotated by probeset id; other chips by name, where names are distinct."""
    ids = file.words("probeset_id")
    aliases = [name or number for name, number in zip(file.words("probeset_name", required=False), ids, strict=True)]
    by_id = any("st" in chip_type.split("-") for chip_type in file.chip_types) or len(set(aliases)) < len(aliases)
    return ids if by_id else aliases, aliases


def with_background(layout: Layout, bgp: LibraryFile, cell_of: pd.Series) -> Layout:
    if not len(bgp.levels[0]):
        raise InputError("it lists no probes")
    cells, gc = _cells(cell_of, bgp.numbers("probe_id")), bgp.numbers("gc_count").clip(max=MAX_PROBE_LENGTH)
    return replace(layout, antigenomic=cells, antigenomic_gc=gc)


def with_groups(layout: Layout, mps: LibraryFile, pgf: LibraryFile) -> Layout:
    """Merge the probesets that the MPS file lists together, usually the exons of one transcript cluster."""
    position = {name: index for index, name in enumerate(pgf.words("probeset_id"))}
    lists = [members.split() for members in mps.words("probeset_list")]
    groups = {
        name: [position[member] for member in members if member in position]
        for name, members in zip(_probeset_names(mps)[0], lists, strict=True)
    }
    if len(groups) < len(lists):
        raise InputError("it lists a probeset_id more than once")
    sizes = layout.sizes.tolist()
    found = {name: members for name, members in groups.items() if any(sizes[member] for member in members)}
    if not found:
        raise InputError("none of its probesets is in the PGF file; the two files are not for the same chip")
    missing = sum(map(len, lists)) - sum(map(len, groups.values()))
    note_left_out(missing, "probeset", "that the MPS file lists and the PGF file lacks")
    note_left_out(len(groups) - len(found), "group", "of the MPS file without a perfect-match probe")
    return layout.merged(found)


def write_pgf(path: Path, order: pd.DataFrame, chip_type: str) -> None:
    def lines() -> Iterator[str]:
        previous = 0
        for number, name, role, atom, cell, kind, gc, bases in _probes(order):
            if number != previous:
                yield f"{number}\t{PROBESET_TYPES[role]}\t{_LINE_BREAKS.sub(' ', name)}\n"
                previous = number
            yield f"\t{atom}\n\t\t{cell}\t{kind}\t{gc}\t{len(bases)}\t{(len(bases) + 1) // 2}\t{bases}\n"

    titles = {"header0": "probeset_id\ttype\tprobeset_name", "header1": "\tatom_id"}
    titles["header2"] = "\t\tprobe_id\ttype\tgc_count\tprobe_length\tinterrogation_position\tprobe_sequence"
    _write(path, chip_type, lines(), pgf_format_version="1.0", **titles)


def write_clf(path: Path, side: int, chip_type: str) -> None:
    lines = ("".join([f"{y * side + x + 1}\t{x}\t{y}\n" for x in range(side)]) for y in range(side))
    layout = {"rows": side, "cols": side, "sequential": 1, "order": "col_major"}
    _write(path, chip_type, lines, clf_format_version="1.0", **layout, header0="probe_id\tx\ty")


def write_bgp(path: Path, order: pd.DataFrame, chip_type: str) -> None:
    lines = ["probeset_id\tprobeset_type\tatom_id\tprobe_id\tprobe_type\tgc_count\tprobe_length\tprobe_sequence\n"]
    for number, _, role, atom, cell, kind, gc, bases in _probes(order, only="antigenomic"):
        lines.append(f"{number}\t{PROBESET_TYPES[role]}\t{atom}\t{cell}\t{kind}\t{gc}\t{len(bases)}\t{bases}\n")
    _write(path, chip_type, lines)


def _probes(order: pd.DataFrame, only: str | None = None) -> Iterator[tuple[int, str, str, int, int, str, int, str]]:
    numbered = order.assign(number=pd.factorize(order["probeset"])[0] + 1, atom=np.arange(len(order)) + 1)
    chosen = numbered[numbered["role"] == only] if only else numbered
    for rows in blocks(len(chosen), _ROWS_AT_ONCE):
        part = chosen.iloc[rows]
        yield from zip(
            *(part[column].tolist() for column in ("number", "probeset", "role", "atom", "probe_id")),
            [_PROBE_TYPES[orientation] for orientation in part["orientation"].tolist()],
            part["gc_count"].tolist(),
            # These files run from the array's surface outwards, which is 3' to 5'.
            [sequence[::-1] for sequence in part["sequence"].tolist()],
            strict=True,
        )


def _write(path: Path, chip_type: str, lines: Iterable[str], **settings: object) -> None:
    settings = {"chip_type": chip_type, "lib_set_name": chip_type, "lib_set_version": "r1", **settings}
    with path.open("w", encoding="utf-8", newline="") as stream:
        stream.writelines(f"#%{key}={value}\n" for key, value in settings.items())
        stream.writelines(lines)
