"""The files that `loci` builds its database from, with the names of their sequences matched."""

from collections.abc import Iterator, Sequence

import pandas as pd

from wherefrom.core.errors import InputError
from wherefrom.core.run import note
from wherefrom.core.sequences import Record, spelled_like
from wherefrom.formats.fasta import read_fasta
from wherefrom.formats.files import PathLike
from wherefrom.formats.genomic.regions import read_regions
from wherefrom.formats.genomic.repeat_models import read_families, read_features, read_library, read_prototypes
from wherefrom.formats.genomic.repeats import read_repeats
from wherefrom.formats.tables.table import TableSource
from wherefrom.loci.database import Database
from wherefrom.loci.queries import RepeatQuery, make_queries
from wherefrom.loci.repertoires import from_exons, soft_masked
from wherefrom.loci.routes import RepeatSources


def read_sources(
    annotation: Sequence[TableSource],
    families: TableSource | None,
    library: PathLike | None,
    genome: PathLike | None,
    prototypes: Sequence[PathLike],
    features: PathLike | None,
) -> RepeatSources:
    members = [] if families is None else read_families(families)
    models = None if library is None else read_library(library)
    whole = [RepeatQuery(*record) for path in prototypes for record in read_prototypes(path)]
    queries = make_queries(whole, None if features is None else read_features(features))
    rows, title = read_repeats(*annotation) if annotation else (None, None)

    def records() -> Iterator[Record]:
        return read_fasta(genome) if genome else iter(())

    lengths: dict[str, int] = {}
    for record in records():
        if record.name in lengths:
            raise InputError(f"The genome has more than one sequence named {record.name}.")
        lengths[record.name] = len(record.letters)
    if rows is not None and lengths:
        rows["chrom"] = spelled_like(rows["chrom"], list(lengths), "the annotation", "the genome")
        for chrom, end in rows.groupby("chrom", observed=True)["end"].max().items():
            if end > lengths.get(chrom, end):
                raise InputError(
                    f"The annotation reaches base {end:,} of {chrom}, which has {lengths[chrom]:,} in the genome. "
                    "Are they of the same assembly?"
                )
    names = list(lengths if lengths or rows is None else rows["chrom"].cat.categories)
    return RepeatSources(rows, title, queries, members, models, records, names)


def read_repertoires(
    sources: RepeatSources, genes: Sequence[PathLike], lncrnas: Sequence[PathLike], outside: list[Record]
) -> list[Database]:
    parts = [from_exons(_exons(genes, sources, "the genes"), "gene")] if genes else []
    if lncrnas:
        mask = sources.annotation
        if mask is None:
            mask = soft_masked(sources.genome())
            note("The lower-case bases of the genome were taken as the repeats to mask in lncRNAs.")
        parts.append(from_exons(_exons(lncrnas, sources, "the lncRNAs"), "lncRNA", mask))
    if outside:
        taken = set(sources.sequences).union(*(part["loci"]["chrom"] for part in parts))
        for record in outside:
            if record.name in taken:
                raise InputError(f"The outside sequence {record.name} has the name of another sequence. Rename it.")
            if not record.letters:
                raise InputError(f"The outside sequence {record.name} is empty.")
            taken.add(record.name)
        whole = [(record.name, 0, len(record.letters), "+", record.name) for record in outside]
        parts.append(from_exons(pd.DataFrame(whole, columns=["chrom", "start", "end", "strand", "locus"]), "outside"))
    return parts


def _exons(paths: Sequence[PathLike], sources: RepeatSources, what: str) -> pd.DataFrame:
    tables = []
    for path in paths:
        tables.append(rows := read_regions(path, genes_only=True))
        if sources.sequences:
            reference = "the genome" if sources.annotation is None else "the repeats"
            rows["chrom"] = spelled_like(rows["chrom"], sources.sequences, what, reference).astype(object)
    return pd.concat(tables, ignore_index=True)
