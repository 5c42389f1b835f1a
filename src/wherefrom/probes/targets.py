"""Target loci on the genome's axis, from rows of exons. A region is a locus or one of its named parts."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from wherefrom.core.errors import InputError, counted, listing
from wherefrom.core.intervals import STRIDE, run_starts, union
from wherefrom.core.run import note
from wherefrom.core.types import Flags, Integers
from wherefrom.probes.search.genome import Genome, Positions

MOST_REGION_BASES = 10_000_000
MARGINS = ("clear", "partial", "narrow")
NOT_IN_GENOME = "not in the genome"
_LOCUS_COLUMNS = ["locus", "chrom", "start", "end", "strand", "family", "structure", "repertoire"]


@dataclass(frozen=True)
class Targets:
    """Regions, in pieces that are sorted by region and then by start. Those of one region do not touch."""

    starts: Integers
    ends: Integers
    bounds: Positions  # region i has the pieces from bounds[i] to bounds[i + 1]
    loci: Integers  # the number of each region's locus
    reverse: Flags  # for each region: it lies on the minus strand

    @classmethod
    def joined(cls, regions: Integers, starts: Integers, ends: Integers, loci: Integers, strands: Any) -> "Targets":
        """From pieces that may overlap, each with the numbers of its region and locus; and each locus's strand."""
        starts, ends = union(regions * STRIDE + starts, regions * STRIDE + ends)
        bounds = np.append(np.flatnonzero(run_starts(starts // STRIDE)), len(starts))
        loci = loci[np.unique(regions, return_index=True)[1]]
        return cls(starts % STRIDE, ends % STRIDE, bounds, loci, np.asarray(strands == "-")[loci])

    def __len__(self) -> int:
        return len(self.loci)

    def __getitem__(self, regions: slice) -> "Targets":
        bounds = self.bounds[regions.start : regions.stop + 1]
        own = slice(bounds[0], bounds[-1])
        return Targets(self.starts[own], self.ends[own], bounds - bounds[0], self.loci[regions], self.reverse[regions])

    @property
    def bases(self) -> Integers:
        return np.add.reduceat(self.ends - self.starts, self.bounds[:-1])

    @property
    def spans(self) -> Integers:
        """Two rows: where each region starts, and where it ends."""
        return np.array([self.starts[self.bounds[:-1]], self.ends[self.bounds[1:] - 1]])

    @property
    def piece_loci(self) -> Integers:
        return np.repeat(self.loci, np.diff(self.bounds))

    def split(self, bases: int) -> list[slice]:
        """Cut the regions into the fewest runs of about equal size that average at most this many bases."""
        total = np.cumsum(self.bases)
        runs = max(-(-int(total[-1]) // bases), 1)
        cuts = np.searchsorted(total, np.arange(1, runs) * int(total[-1]) / runs, side="right")
        return [slice(*ends) for ends in pairwise(sorted({0, *cuts.tolist(), len(self)}))]

    def locus_at(self, positions: Integers) -> Positions:
        """The number of the locus at each position, or -1."""
        starts, ends, loci, farthest = self._by_start
        latest = np.searchsorted(starts, positions, side="right") - 1
        piece = np.where(positions < ends[latest], latest, farthest[latest])
        return np.where((latest >= 0) & (positions < ends[piece]), loci[piece], -1)

    def holds(self, loci: Integers, positions: Integers) -> Flags:
        """Whether each position lies in the locus with that number, whatever others overlap it."""
        offsets, keys = self.piece_loci * STRIDE, loci * STRIDE + positions
        starts, ends = union(offsets + self.starts, offsets + self.ends)
        return np.searchsorted(starts, keys, "right") > np.searchsorted(ends, keys, "right")

    @cached_property
    def _by_start(self) -> tuple[Integers, ...]:
        """The pieces' starts, ends and loci; and of the pieces up to each, the one that ends last."""
        order = np.argsort(self.starts, kind="stable")
        ends = self.ends[order]
        farthest = np.maximum.accumulate(np.where(ends == np.maximum.accumulate(ends), np.arange(len(ends)), 0))
        return self.starts[order], ends, self.piece_loci[order], farthest


@dataclass(frozen=True)
class TargetLayout:
    loci: pd.DataFrame  # in the order given, those that are not in the genome too
    region_names: NDArray[np.object_]
    targets: Targets

    def names(self, loci: Any) -> NDArray[np.object_]:
        """Those of loci by their numbers; empty for -1."""
        return labels([*self.loci["locus"], ""], loci)

    def whole_loci(self, wanted: Flags) -> Targets:
        """The wanted loci, each as one region."""
        loci = self.targets.piece_loci
        loci, starts, ends = (column[wanted[loci]] for column in (loci, self.targets.starts, self.targets.ends))
        return Targets.joined(loci, starts, ends, loci, self.loci["strand"])


def lay_out(rows: pd.DataFrame, genome: Genome) -> TargetLayout:
    """`rows` are exons with the genome's names for its sequences."""
    rows = rows.assign(record=pd.Index(genome.names).get_indexer(rows["chrom"]))
    _check_ends(rows[rows["record"] >= 0], genome)
    rows = rows.assign(number=rows.groupby(["locus", "chrom", "line"], sort=False).ngroup())
    spans = rows.groupby("number").agg(start=("start", "min"), end=("end", "max"))
    loci = rows.drop_duplicates("number").set_index("number").assign(**spans)
    if (again := loci.duplicated(["locus", "chrom", "start", "end", "strand"])).any():
        note(f"{counted(again.sum(), 'target')} given twice and designed once: {listing(loci['locus'][again])}.")
        loci, rows = loci[~again], rows[~again.to_numpy()[rows["number"]]]
        rows = rows.assign(number=loci.index.get_indexer(rows["number"]))
    loci = _named(loci[_LOCUS_COLUMNS].reset_index(drop=True))

    rows = rows[rows["record"] >= 0].sort_values(["number", "start"], kind="stable")
    regions = rows.groupby(["number", "region"], sort=False).ngroup().to_numpy()
    starts, ends = rows[["start", "end"]].to_numpy().T + genome.starts[rows["record"]]
    targets = Targets.joined(regions, starts, ends, rows["number"].to_numpy(), loci["strand"])
    if targets.bases.max() > MOST_REGION_BASES:
        name = loci["locus"][targets.loci[targets.bases.argmax()]]
        raise InputError(
            f"{name} has {targets.bases.max():,} bases, and a target may have {MOST_REGION_BASES:,}. "
            "It would get a single probeset; cut it into the regions to be measured."
        )
    return TargetLayout(loci, rows.drop_duplicates(["number", "region"])["region"].to_numpy(object), targets)


def _check_ends(rows: pd.DataFrame, genome: Genome) -> None:
    past = rows[rows["end"].to_numpy() > genome.lengths[rows["record"]]]
    if len(past):
        first, others = past.iloc[0], past["locus"].nunique() - 1
        raise InputError(
            f"{first['locus']} ends at {first['end']:,}, past the end of {first['chrom']}, which has "
            f"{genome.lengths[first['record']]:,} bases{f' (so do {others:,} more)' if others else ''}. "
            "Are the targets from another assembly, or is the genome cut short?"
        )


def _named(loci: pd.DataFrame) -> pd.DataFrame:
    """Give each locus a name of its own, and a family where the names show one."""
    names, shared = loci["locus"], loci["locus"].duplicated(keep=False)
    if not (loci["family"] != "").any():
        stems = names.where(shared, names.str.extract(r"^([^_]+)_", expand=False))
        if stems.notna().all() and stems.nunique() <= len(loci) / 2:
            note(f"The targets have no family, so it was taken from their names: {listing(stems.unique())}.")
            loci = loci.assign(family=stems)
    if shared.any():
        note(f"Several targets are named {listing(names[shared].unique())}, so their places were added to the names.")
        placed = names + "_" + loci["chrom"].astype(str) + "_" + loci["start"].astype(str)
        loci = loci.assign(locus=distinct(names.where(~shared, placed)))
    return loci


def distinct(names: pd.Series) -> pd.Series:
    """Number the names that repeat."""
    while (shared := names.duplicated(keep=False)).any():
        names = names.where(~shared, names + "_" + (names.groupby(names).cumcount() + 1).astype(str))
    return names


def labels(names: Any, codes: Any) -> NDArray[np.object_]:
    return np.asarray(np.array(names, object)[np.asarray(codes, np.intp)])


def places(genome: Genome, layout: TargetLayout | None, starts: Any, ends: Any) -> pd.DataFrame:
    """Stretches of the genome's axis as locus, chrom, start and end. A start of -1 gives empty cells."""
    known, middles = starts >= 0, (starts + ends) // 2
    records = np.where(known, genome.locate(middles)[0], -1)
    start, end = (pd.Series(edge - genome.starts[records], dtype="Int64").where(known) for edge in (starts, ends))
    locus = layout.names(np.where(known, layout.targets.locus_at(middles), -1)) if layout else ""
    return pd.DataFrame({"locus": locus, "chrom": labels([*genome.names, ""], records), "start": start, "end": end})


def coverage(loci: pd.DataFrame) -> dict[str, Any]:
    """A summary of a design's loci, each with its `margin` or the `reason` that it has none."""
    return {
        "loci": len(loci),
        "loci_designed": int((loci["reason"] == "").sum()),
        "loci_by_margin": {margin: int((loci["margin"] == margin).sum()) for margin in MARGINS},
        "reasons": loci.loc[loci["reason"] != "", "reason"].value_counts().to_dict(),
    }


def coverage_remarks(summary: Mapping[str, Any]) -> str:
    narrow, reasons = summary["loci_by_margin"]["narrow"], list(summary["reasons"])
    text = f" For {counted(narrow, 'locus', 'loci')} the margin over paralogs is narrow." if narrow else ""
    return text + (f" Where there is none, the commonest reason is: {reasons[0]}." if reasons else "")
