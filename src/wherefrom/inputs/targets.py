"""A design's targets in any form, checked against the genome and cut into regions."""

from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from wherefrom.core.errors import InputError, counted, listing
from wherefrom.core.findings import Findings
from wherefrom.core.run import note
from wherefrom.core.sequences import Record, spelled_like
from wherefrom.formats.fasta import is_fasta, read_fasta
from wherefrom.formats.files import PathLike, refuse_larger
from wherefrom.formats.genomic.gff import LABELS
from wherefrom.formats.genomic.regions import frame_regions, read_regions
from wherefrom.formats.tables.workbooks import split_workbook
from wherefrom.inputs.genomes import Paths, ReferenceGenome, load_reference, read_outside
from wherefrom.probes.search.genome import Genome
from wherefrom.probes.search.locate import LEAST_SHARE, locate
from wherefrom.probes.targets import TargetLayout, lay_out

TargetSource: TypeAlias = PathLike | pd.DataFrame | Findings
LARGEST_FASTA_MB = 500


def load_targets(
    source: TargetSource, fasta: PathLike, outside: Paths, folder: PathLike | None
) -> tuple[ReferenceGenome, TargetLayout]:
    """Each of the `outside` sequences that no target lies in becomes a target too."""
    (given, brought), added = read_targets(source), read_outside(outside)
    reference = load_reference(fasta, brought + added, folder)
    if isinstance(given, list):
        rows = _located(given, reference.genome)
    else:
        chroms = spelled_like(given["chrom"], reference.genome.names, "the targets", "the genome")
        rows = given.assign(chrom=chroms.astype(object))
    targeted = set(rows["chrom"].unique())
    whole = [(record.name, 0, len(record.letters), "+", record.name) for record in added if record.name not in targeted]
    if whole:
        extra = pd.DataFrame(whole, columns=["chrom", "start", "end", "strand", "locus"]).assign(repertoire="outside")
        rows = pd.concat([rows, frame_regions(extra)], ignore_index=True)
    return reference, lay_out(rows, reference.genome)


def read_targets(source: TargetSource) -> tuple[pd.DataFrame | list[Record], list[Record]]:
    """Regions as `read_regions` gives them, or sequences; and the outside sequences that came with them."""
    if isinstance(source, pd.DataFrame):
        return frame_regions(source), []
    if isinstance(source, Findings):
        if source.run.command != "loci":
            raise InputError(f"The targets must be the result of `loci`, not of `{source.run.command}`.")
        database: Any = source
        loci = database.loci.drop(columns=["start", "end"]).iloc[database.exons["locus"]].reset_index(drop=True)
        exons = database.exons[["start", "end", "region"]].reset_index(drop=True)
        return frame_regions(loci.assign(**exons)), list(database.outside)
    if split_workbook(source):
        return read_regions(source), []
    path = Path(source)
    if path.is_dir():
        if not (path / "loci.gtf").is_file():
            raise InputError(f"{path} is a folder with no loci.gtf. Give the output of `loci`, or a BED, GTF or FASTA.")
        path /= "loci.gtf"
    if is_fasta(path):
        refuse_larger(path, LARGEST_FASTA_MB, "A FASTA file of targets", "The targets come first, then the genome.")
        return list(read_fasta(path)), []
    regions = read_regions(path)
    beside = path.with_name("outside.fa")
    from_loci = beside.is_file() and (regions["repertoire"] != "").any()
    return regions, list(read_fasta(beside)) if from_loci else []


def _located(sequences: list[Record], genome: Genome) -> pd.DataFrame:
    places = list(zip(sequences, locate(genome, sequences), strict=True))
    found = [(sequence.name, place) for sequence, place in places if place]
    hint = "A sequence that is not part of the genome, such as a virus, is given with --outside."
    if not found:
        raise InputError(f"No target sequence has {LEAST_SHARE:.0%} of its bases in the genome. {hint}")
    if lost := [sequence.name for sequence, place in places if not place]:
        note(f"{counted(len(lost), 'target sequence')} not found in the genome: {listing(lost)}. {hint}")
    if inexact := [f"{name} ({place.share:.1%})" for name, place in found if place.share < 1]:
        note(f"Only the bases that match the genome are used of {listing(inexact)}.")
    if repeated := [name for name, place in found if place.copies > 1]:
        note(f"The genome has identical copies of {listing(repeated)}. The first of each is the target.")
    rows: list[tuple[Any, ...]] = []
    for line, (sequence, place) in enumerate(places):
        if place is None:
            rows.append(("", 0, 0, ".", sequence.name, line))
            continue
        record = int(genome.locate(place.ends[-1:] - 1)[0][0])
        pieces = np.clip(np.array([place.starts, place.ends]).T - genome.starts[record], 0, genome.lengths[record])
        rows += [(genome.names[record], *piece, "+-"[place.reverse], sequence.name, line) for piece in pieces.tolist()]
    table = pd.DataFrame(rows, columns=["chrom", "start", "end", "strand", "locus", "line"])
    return table.assign(**dict.fromkeys(LABELS, ""))
