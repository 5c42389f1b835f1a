"""Loci that are not repeats: genes, lncRNAs with their repeats masked, and sequences outside the genome."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from wherefrom.core.errors import InputError, counted, listing
from wherefrom.core.intervals import STRIDE, disjoint_exons, on_axis, subtract
from wherefrom.core.run import note
from wherefrom.core.sequences import Record, match_chromosomes
from wherefrom.loci.database import Database

SHORTEST_EXON = 18  # no probe fits in less


def from_exons(exons: pd.DataFrame, repertoire: str, mask: pd.DataFrame | None = None) -> Database:
    """One locus for each name, sequence and strand, made of the union of its exons less the masked bases."""
    if (exons["strand"] == ".").any():
        note(f"Entries of the {repertoire} repertoire that have no strand were put on the plus strand.")
    exons = exons.assign(strand=exons["strand"].replace(".", "+"))
    exons["number"] = exons.groupby(["locus", "chrom", "strand"], sort=False).ngroup()
    names = exons.drop_duplicates("number").set_index("number")["locus"]
    exons = exons[exons["end"] > exons["start"]]
    if mask is not None:
        exons = _masked(exons, mask)
    kept = np.unique(exons["number"])
    if len(kept) < len(names):
        lost = names.drop(kept)
        note(f"{counted(len(lost), repertoire)} with no bases outside repeats left out: {listing(lost)}.")
    loci = exons.drop_duplicates("number").sort_values("number").rename(columns={"locus": "name"})
    loci = loci[["chrom", "strand", "name"]].reset_index(drop=True)
    loci = loci.assign(family=".", structure=".", repertoire=repertoire, coverage=np.nan, source="given")
    pieces = exons[["start", "end"]].assign(locus=np.searchsorted(kept, exons["number"]), region="exons")
    return Database(loci, disjoint_exons(pieces), pd.DataFrame({"locus": kept[:0]}))


def _masked(exons: pd.DataFrame, mask: pd.DataFrame) -> pd.DataFrame:
    chroms = pd.Categorical(mask["chrom"])
    number = chroms.categories.get_indexer(exons["chrom"])
    number = np.where(number < 0, len(chroms.categories), number)
    row, start, end = subtract(*on_axis(exons, number), *on_axis(mask, chroms.codes))
    return exons.iloc[row].assign(start=start % STRIDE, end=end % STRIDE)[end - start >= SHORTEST_EXON]


def outside_genome(records: Sequence[Record], genome_names: Iterable[str]) -> Database:
    """Each sequence is one locus."""
    names = pd.Index([record.name for record in records])
    if len(taken := names[names.duplicated() | names.isin(list(genome_names))]):
        raise InputError(f"The outside sequence {taken[0]} has the name of another sequence. Rename it.")
    if empty := [record.name for record in records if not record.letters]:
        raise InputError(f"The outside sequence {empty[0]} is empty.")
    ends = [len(record.letters) for record in records]
    return from_exons(pd.DataFrame({"chrom": names, "start": 0, "end": ends, "strand": "+", "locus": names}), "outside")


def soft_masked(genome: Iterable[Record]) -> pd.DataFrame:
    """The runs of lower case."""
    runs = []
    for record in genome:
        edges = np.flatnonzero(
            np.diff(np.frombuffer(record.letters, np.uint8) >= ord("a"), prepend=False, append=False)
        )
        runs.append(pd.DataFrame({"chrom": record.name, "start": edges[::2], "end": edges[1::2]}))
    return pd.concat(runs, ignore_index=True)


def spelled_like(chroms: pd.Series, names: Sequence[str], what: str, reference: str) -> pd.Series:
    """Sequence names as the reference spells them (chr1 for 1). Those that it lacks stay as they are."""
    own = [str(name) for name in chroms.unique()]
    spelling = match_chromosomes(own, names)
    if not spelling:
        raise InputError(
            f"The sequences of {what} ({listing(own, 3)}) are not those of {reference} ({listing(names, 3)})."
        )
    if changed := [f"{name} is {other}" for name, other in spelling.items() if name != other]:
        note(f"Sequence names in {what} were matched to those of {reference}: {listing(changed, 2)}.")
    if absent := [name for name in own if name not in spelling]:
        note(f"Some sequences of {what} are not in {reference}: {listing(absent)}.")
    return chroms.map({name: spelling.get(name, name) for name in own}).astype("category")
