"""The library files of newer chips: PGF (probesets), CLF (cells), BGP (background probes) and MPS (groups).

Messages say what is wrong with "it"; the caller adds the file's name.
"""

from dataclasses import dataclass, replace

import numpy as np

from wherefrom.core.chips import NO_CELL, Layout, check_chip_size
from wherefrom.core.errors import InputError, counted
from wherefrom.core.run import note
from wherefrom.core.types import Integers
from wherefrom.formats.tables.text_columns import TextColumn

MAX_PROBE_LENGTH = 255


class LibraryFile:
    """`#%key=value` settings, then lines whose indentation gives their level."""

    def __init__(self, content: bytes) -> None:
        lines = TextColumn.of_lines(content)
        self.size = int(lines.ends[-1]) + content.endswith(b"\n")
        self.settings: dict[str, list[str]] = {}
        for line in lines.starting(b"#%").texts():
            key, _, value = line.rstrip().partition("=")
            self.settings.setdefault(key, []).append(value)
        self.titles = [self.settings.get(f"header{level}", [""])[0].split("\t") for level in range(3)]
        self.levels: list[TextColumn] = []
        for level in range(3):
            first = lines.letters(level)
            self.levels.append(lines[(first > ord(" ")) & (first != ord("#"))])
            lines = lines[first == ord("\t")]
        if "header0" not in self.settings and len(self.levels[0]):
            self.titles[0], self.levels[0] = self.levels[0][:1].texts()[0].rstrip().split("\t"), self.levels[0][1:]

    @property
    def chip_types(self) -> tuple[str, ...]:
        return tuple(self.settings.get("chip_type", ()))

    def setting(self, key: str) -> str:
        """A file that the vendor's tools joined from two keeps their settings as file0_key and file1_key."""
        return next((self.settings[name][-1] for name in (key, f"file1_{key}") if name in self.settings), "")

    def column(self, title: str, level: int = 0) -> TextColumn:
        if title not in self.titles[level]:
            raise InputError(f"it has no column {title}")
        return self.levels[level].fields([self.titles[level].index(title)])[0]

    def number_column(self, title: str, level: int = 0) -> Integers:
        return self.column(title, level).whole_numbers(title)

    def words(self, title: str) -> list[str]:
        return list(map(str.strip, self.column(title).texts()))

    def word_column(self, title: str) -> list[str]:
        return self.words(title) if title in self.titles[0] else [""] * len(self.levels[0])

    def gc_counts(self, level: int) -> Integers:
        return self.number_column("gc_count", level).clip(max=MAX_PROBE_LENGTH)


@dataclass(frozen=True)
class CellMap:
    """A CLF file. Probe ids run through the cells in order from `first_id`, or are listed one by one."""

    columns: int
    rows: int
    first_id: int
    x_fastest: bool
    listed: tuple[Integers, Integers] | None  # Sorted probe ids and their cells.

    def cells(self, probes: Integers) -> Integers:
        if self.listed:
            ids, cells = self.listed
            nearest = np.searchsorted(ids, probes).clip(max=len(ids) - 1)
            known, found = ids[nearest] == probes, cells[nearest]
        else:
            step = probes - self.first_id
            known = (step >= 0) & (step < self.columns * self.rows)
            found = step if self.x_fastest else step // self.rows + self.columns * (step % self.rows)
        if not known.all():
            raise InputError(
                f"the CLF file has no cell for {counted(int((~known).sum()), 'probe')} of it, such as "
                f"{probes[~known][0]}; the two files are not for the same chip"
            )
        return np.asarray(found)


def parse_clf(file: LibraryFile) -> CellMap:
    try:
        columns, rows = int(file.setting("cols")), int(file.setting("rows"))
        first_id = int(np.int32(file.settings.get("sequential", ["-1"])[0]))
    except (ValueError, OverflowError):
        raise InputError("it is damaged: #%rows, #%cols or #%sequential is missing or not a number") from None
    check_chip_size(columns, rows)
    if first_id >= 0 and file.setting("order") in ("col_major", "row_major"):
        x_fastest = file.setting("order") == "col_major"
        # "Row major" can be read both ways, so the listed cells have the last word.
        file.levels[0] = file.levels[0][:2]
        if len(file.levels[0]) == 2 and file.number_column("probe_id").tolist() == [first_id, first_id + 1]:
            x_fastest = file.number_column("x")[1] == 1
        return CellMap(columns, rows, first_id, bool(x_fastest), None)
    ids, x, y = (file.number_column(title) for title in ("probe_id", "x", "y"))
    if not len(ids) or x.max() >= columns or y.max() >= rows:
        raise InputError(f"it is damaged: it lists no cells, or some outside its {columns} × {rows}")
    order = np.argsort(ids, kind="stable")
    return CellMap(columns, rows, 0, True, (ids[order], (x + columns * y)[order]))


def parse_pgf(file: LibraryFile, chip: CellMap) -> Layout:
    """Probesets without a perfect-match probe stay in, empty, so that they line up with the file's ids."""
    probesets, atoms, probes = (lines.starts for lines in file.levels)
    if not (len(probesets) and len(atoms) and len(probes) and probesets[0] < atoms[0] < probes[0]):
        raise InputError("it is truncated or damaged: it does not list probesets, atoms and probes")
    if probes[-1] < max(atoms[-1], probesets[-1]) or _last_line_is_cut(file):
        raise InputError("it is truncated: its last probeset is unfinished")
    kinds = file.column("type", 2)
    pm, mm = (np.searchsorted(kinds.starts, kinds.starting(kind).starts - len(kind)) for kind in (b"pm", b"mm"))
    if not len(pm):
        raise InputError("it lists no perfect-match probes")
    cells, atom = chip.cells(file.number_column("probe_id", 2)), np.searchsorted(atoms, probes)
    partners = np.full(len(atoms) + 1, NO_CELL)
    partners[atom[mm]] = cells[mm]
    gc = file.gc_counts(2)[pm] if "gc_count" in file.titles[2] else None
    starts = np.append(np.searchsorted(probes[pm], probesets), len(pm))
    names, aliases = _probeset_names(file)
    layout = Layout(file.chip_types, chip.columns, chip.rows, names, aliases, starts, cells[pm], partners[atom[pm]], gc)
    antigenomic = layout.probes_of(i for i, kind in enumerate(file.word_column("type")) if "antigenomic" in kind)
    if gc is None or not len(antigenomic):
        return layout
    return replace(layout, antigenomic=layout.pm[antigenomic], antigenomic_gc=gc[antigenomic])


def _last_line_is_cut(file: LibraryFile) -> bool:
    first, last = (line.rstrip().split("\t") for line in file.levels[2][np.array([0, -1])].texts())
    unended = file.levels[2].ends[-1] == file.size
    return bool(unended and (len(last) < len(first) or len(last[-1]) < len(first[-1])))


def _probeset_names(file: LibraryFile) -> tuple[list[str], list[str]]:
    """Exon and Gene ST chips are annotated by probeset id; other chips by name, where names are distinct."""
    ids = file.words("probeset_id")
    aliases = [name or number for name, number in zip(file.word_column("probeset_name"), ids, strict=True)]
    by_id = any("st" in chip_type.split("-") for chip_type in file.chip_types) or len(set(aliases)) < len(aliases)
    return ids if by_id else aliases, aliases


def with_background(layout: Layout, bgp: LibraryFile, chip: CellMap) -> Layout:
    if not len(bgp.levels[0]):
        raise InputError("it lists no probes")
    return replace(layout, antigenomic=chip.cells(bgp.number_column("probe_id")), antigenomic_gc=bgp.gc_counts(0))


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
    if missing := sum(map(len, lists)) - sum(map(len, groups.values())):
        note(f"Left out {counted(missing, 'probeset')} that the MPS file lists and the PGF file lacks.")
    if empty := len(groups) - len(found):
        note(f"Left out {counted(empty, 'group')} of the MPS file without a perfect-match probe.")
    return layout.merged(found)
