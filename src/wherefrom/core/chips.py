"""The layout of an Affymetrix chip: which cells measure which probeset."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from wherefrom.core.types import Integers

NO_CELL = -1
# Scanners report 16 bits; the margin allows for files that were rescaled afterwards.
MAX_INTENSITY = 1e7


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

    @property
    def sizes(self) -> Integers:
        return np.diff(self.starts)

    def probes_of(self, probesets: Iterable[int]) -> Integers:
        """Positions in `pm` of the probes of these probesets."""
        chosen = np.fromiter(probesets, np.int64)
        sizes = self.starts[chosen + 1] - self.starts[chosen]
        return np.repeat(self.starts[chosen] - (np.cumsum(sizes) - sizes), sizes) + np.arange(sizes.sum())

    def merged(self, groups: dict[str, list[int]]) -> "Layout":
        """Each group of probesets as one, with a probe that they share counted once."""
        members = np.array([member for group in groups.values() for member in group])
        group_of_member = np.repeat(np.arange(len(groups)), [len(group) for group in groups.values()])
        probes, owners = self.probes_of(members), np.repeat(group_of_member, self.sizes[members])
        first = np.unique(owners * (self.columns * self.rows) + self.pm[probes], return_index=True)[1]
        probes = probes[first]
        return replace(
            self,
            probesets=list(groups),
            aliases=list(groups),
            starts=np.searchsorted(owners[first], np.arange(len(groups) + 1)),
            pm=self.pm[probes],
            mm=self.mm[probes],
            gc=None if self.gc is None else self.gc[probes],
        )
