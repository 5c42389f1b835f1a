"""Loci that are not repeats: genes, lncRNAs with their repeats masked, and sequences outside the genome."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from wherefrom.core.errors import InputError, counted, listing
from wherefrom.core.intervals import STRIDE, disjoint_exons, on_axis, subtract
from wherefrom.core.run import note
from wherefrom.core.sequences import Record
from wherefrom.loci.database import Database

SHORTEST_EXON = 18  # no probe fits in less


def from_exons(exons: pd.DataFrame, repertoire: str, mask: pd.DataFrame | None = None) -> Database:
    """One locus for each name, sequence and strand, made of the union of its exons less the masked bases."""
    if (exons["strand"] == ".").any():
        note(f"Entries of the {repertoire} repertoire that have no strand were put on the plus strand.")
    keys = exons.assign(strand=exons["strand"].replace(".", "+"), name=exons["locus"])[["name", "chrom", "strand"]]
    exons = exons.assign(locus=keys.groupby(list(keys), sort=False).ngroup(), region="exons").query("end > start")
    if mask is not None:
        chroms = pd.Categorical(mask["chrom"])
        number = chroms.categories.get_indexer(exons["chrom"]) + 1  # 0 where the mask lacks the sequence
        row, start, end = subtract(*on_axis(exons, number), *on_axis(mask, chroms.codes.astype(int) + 1))
        exons = exons.iloc[row].assign(start=start % STRIDE, end=end % STRIDE)[end - start >= SHORTEST_EXON]
    loci = keys.drop_duplicates(ignore_index=True)
    kept, number = np.unique(exons["locus"], return_inverse=True)
    if len(lost := loci["name"].drop(kept)):
        note(f"{counted(len(lost), repertoire)} with no bases outside repeats left out: {listing(lost)}.")
    loci = loci.iloc[kept].assign(family=".", structure=".", repertoire=repertoire, coverage=np.nan, source="given")
    return {"loci": loci, "exons": disjoint_exons(exons.assign(locus=number))}


def soft_masked(genome: Iterable[Record]) -> pd.DataFrame:
    """The runs of lower case."""
    runs = []
    for record in genome:
        lower = np.frombuffer(record.letters, np.uint8) >= ord("a")
        edges = np.flatnonzero(np.diff(lower, prepend=False, append=False))
        runs.append(pd.DataFrame({"chrom": record.name, "start": edges[::2], "end": edges[1::2]}))
    if not any(map(len, runs)):
        raise InputError("Masking the repeats of lncRNAs needs a repeat annotation, or a soft-masked --genome.")
    return pd.concat(runs, ignore_index=True)
