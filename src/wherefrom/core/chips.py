"""The layout of an Affymetrix chip: which cells measure which probeset."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from wherefrom.core.errors import InputError
from wherefrom.core.intervals import ranges
from wherefrom.core.types import Flags, Integers

NO_CELL = -1
# The largest expression chips have 2,680 × 2,572 cells.
MAX_SIDE = 4096


def check_chip_size(columns: int, rows: int) -> None:
    if not (0 < columns <= MAX_SIDE and 0 < rows <= MAX_SIDE):
        raise InputError(
            f"its header gives an absurd size of {columns:,} × {rows:,} cells (the limit is {MAX_SIDE:,} a side)"
        )


@dataclass(frozen=True)
class CelHeader:
    chip_type: str  # Empty if the file does not say.
    columns: int
    rows: int

    def __post_init__(self) -> None:
        check_chip_size(self.columns, self.rows)

    def __str__(self) -> str:
        return f"{self.chip_type or 'an unnamed chip'} ({self.columns} × {self.rows} cells)"

    @property
    def cells(self) -> int:
        return self.columns * self.rows


@dataclass(frozen=True)
class Layout:
    """Probes in probeset order. A cell's index is x + columns * y, and probeset i owns starts[i]:starts[i + 1]."""

    chip_types: tuple[str, ...]  # Empty where the format records none.
    columns: int
    rows: int
    probesets: list[str]
    aliases: list[str]  # The vendor's name of each probeset, by which controls are known.
    starts: Integers
    pm: Integers
    mm: Integers  # NO_CELL where a probe has no mismatch partner.
    gc: Integers | None = None  # G and C bases in each perfect-match probe.
    antigenomic: Integers | None = None  # Cells that match nothing in the genome.
    antigenomic_gc: Integers | None = None
    parts: "Layout | None" = None  # The probesets before `merged`, which is where the controls are.
    file: str = ""

    @property
    def sizes(self) -> Integers:
        return np.diff(self.starts)

    def probes_of(self, probesets: Iterable[int]) -> Integers:
        """Positions in `pm` of the probes of these probesets."""
        chosen = np.fromiter(probesets, np.int64)
        return ranges(self.starts[chosen], self.starts[chosen + 1])[1]

    def merged(self, groups: dict[str, list[int]]) -> "Layout":
        """Each group of probesets as one, with a probe that they share counted once."""
        members = np.array([member for group in groups.values() for member in group])
        group_of_member = np.repeat(np.arange(len(groups)), [len(group) for group in groups.values()])
        probes, owners = self.probes_of(members), np.repeat(group_of_member, self.sizes[members])
        first = np.unique(owners * (self.columns * self.rows) + self.pm[probes], return_index=True)[1]
        merged = self._from_probes(probes[first], owners[first], list(groups), list(groups))
        return replace(merged, parts=self)

    def only(self, kept: Flags) -> "Layout":
        """These probes alone, without the probesets that are left empty."""
        owners = np.repeat(np.arange(len(self.probesets)), self.sizes)
        return self._from_probes(np.flatnonzero(kept), owners[kept], self.probesets, self.aliases)

    def _from_probes(self, probes: Integers, owners: Integers, names: list[str], aliases: list[str]) -> "Layout":
        present, starts = np.unique(owners, return_index=True)
        return replace(
            self,
            probesets=[names[owner] for owner in present.tolist()],
            aliases=[aliases[owner] for owner in present.tolist()],
            starts=np.append(starts, len(probes)),
            pm=self.pm[probes],
            mm=self.mm[probes],
            gc=None if self.gc is None else self.gc[probes],
        )
