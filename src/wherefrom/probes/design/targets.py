"""Target regions on the genome's axis. A region is a locus or one of its named parts, and may have several pieces."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from wherefrom.core.types import Flags
from wherefrom.probes.search.genome import Positions


@dataclass(frozen=True)
class Targets:
    """Pieces are sorted by region, then by start. Those of one region do not overlap."""

    starts: Positions
    ends: Positions
    bounds: Positions  # region i has the pieces from bounds[i] to bounds[i + 1]
    reverse: Flags  # for each region: it lies on the minus strand

    def __len__(self) -> int:
        return len(self.reverse)

    def __getitem__(self, regions: slice) -> "Targets":
        bounds = self.bounds[regions.start : regions.stop + 1]
        pieces = slice(bounds[0], bounds[-1])
        return Targets(self.starts[pieces], self.ends[pieces], bounds - bounds[0], self.reverse[regions])

    @property
    def bases(self) -> Positions:
        return np.add.reduceat(self.ends - self.starts, self.bounds[:-1])

    def split(self, bases: int) -> list[slice]:
        """Cut the regions into the fewest runs of about equal size that average at most this many bases."""
        total = np.cumsum(self.bases)
        runs = max(-(-int(total[-1]) // bases), 1)
        cuts = np.searchsorted(total, np.arange(1, runs) * int(total[-1]) / runs, side="right")
        return [slice(*ends) for ends in pairwise(sorted({0, *cuts.tolist(), len(self)}))]


@dataclass(frozen=True)
class LocusIndex:
    """Tells which target locus an off-target site lies in."""

    starts: Positions  # of all pieces, in order
    ends: Positions
    loci: Positions

    @cached_property
    def _farthest(self) -> Positions:
        """Of the pieces up to each, the one that ends last."""
        leads = self.ends == np.maximum.accumulate(self.ends)
        return np.maximum.accumulate(np.where(leads, np.arange(len(leads)), 0))

    def at(self, positions: Positions) -> Positions:
        """The locus at each position, or -1."""
        latest = np.searchsorted(self.starts, positions, side="right") - 1
        piece = np.where(positions < self.ends[latest], latest, self._farthest[latest])
        return np.where((latest >= 0) & (positions < self.ends[piece]), self.loci[piece], -1)
