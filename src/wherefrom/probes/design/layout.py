"""From rows of exons to named loci and the regions that each get a probeset."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from wherefrom.core.errors import InputError, counted, listing
from wherefrom.core.intervals import STRIDE, union
from wherefrom.core.run import note
from wherefrom.probes.design.targets import LocusIndex, Targets
from wherefrom.probes.search.genome import Genome

MOST_REGION_BASES = 10_000_000
_LOCUS_COLUMNS = ["locus", "chrom", "start", "end", "strand", "family", "structure", "repertoire"]


@dataclass(frozen=True)
class TargetLayout:
    loci: pd.DataFrame  # in the order given, those that are not in the genome too
    regions: pd.DataFrame  # one row for each of `targets`: locus (a row number), region, start, end, offset
    targets: Targets
    index: LocusIndex


def lay_out(rows: pd.DataFrame, genome: Genome) -> TargetLayout:
    """`rows` are exons with the genome's names for its sequences. `offset` is where a region's sequence begins."""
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
    member = rows.groupby(["number", "region"], sort=False).ngroup().to_numpy()
    starts, ends = union(member * STRIDE + rows["start"].to_numpy(), member * STRIDE + rows["end"].to_numpy())
    firsts = rows.iloc[np.unique(member, return_index=True)[1]]
    owner, numbers, offsets = starts // STRIDE, firsts["number"].to_numpy(), genome.starts[firsts["record"]]
    bounds = np.searchsorted(owner, np.arange(len(firsts) + 1))
    starts, ends = starts % STRIDE, ends % STRIDE
    regions = pd.DataFrame(
        {
            "locus": numbers,
            "region": firsts["region"].to_numpy(object),
            "start": starts[bounds[:-1]],
            "end": ends[bounds[1:] - 1],
            "offset": offsets,
        }
    )
    targets = Targets(
        starts + offsets[owner], ends + offsets[owner], bounds, (loci["strand"] == "-").to_numpy()[numbers]
    )
    if targets.bases.max() > MOST_REGION_BASES:
        name = loci["locus"][numbers[targets.bases.argmax()]]
        raise InputError(
            f"{name} has {targets.bases.max():,} bases, and a target may have {MOST_REGION_BASES:,}. "
            "It would get a single probeset; cut it into the regions to be measured."
        )
    order = np.argsort(targets.starts, kind="stable")
    return TargetLayout(
        loci, regions, targets, LocusIndex(targets.starts[order], targets.ends[order], numbers[owner][order])
    )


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
