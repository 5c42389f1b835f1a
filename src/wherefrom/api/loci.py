"""`loci`: the locus database, from repeat annotation, from prototypes, or from both."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import pandas as pd

from wherefrom.core.errors import OptionError, counted, listing
from wherefrom.core.options import as_list
from wherefrom.core.run import command
from wherefrom.core.sequences import Record
from wherefrom.formats.fasta import fasta_text
from wherefrom.formats.files import PathLike
from wherefrom.formats.genomic.locus_files import bed_rows, gtf_rows, write_loci
from wherefrom.formats.tables.table import TableSource
from wherefrom.inputs.genomes import Paths, read_outside
from wherefrom.inputs.repeats import read_repertoires, read_sources
from wherefrom.loci.database import count_loci, finish
from wherefrom.loci.routes import find_repeats
from wherefrom.report.page import Page
from wherefrom.report.result import Result


class LociResult(Result):
    """`exons` holds the sub-regions; its `locus` is a row number in `loci`. It is written as the GTF and the BED."""

    loci: pd.DataFrame
    fragments: pd.DataFrame
    families: pd.DataFrame
    exons: pd.DataFrame
    features: pd.DataFrame | None = None
    orfs: pd.DataFrame | None = None
    outside: Sequence[Record] = ()

    @property
    def answer(self) -> str:
        summary, sentences = self.summary, []
        if summary["repeat_loci"]:
            structures = [
                f"{count:,} {name.replace('_', ' ')}" for name, count in summary["structures"].items() if count
            ]
            sentences.append(
                f"From {counted(summary['fragments'], 'fragment')}, {counted(summary['repeat_loci'], 'locus', 'loci')} "
                f"of {counted(summary['families'], 'family', 'families')}: {listing(structures)}."
            )
        if self.orfs is not None:
            sentences.append(f"Loci with an intact reading frame: {summary['loci_with_intact_orf']:,}.")
        if added := summary["added"]:
            nouns = [counted(count, name.replace("outside", "outside sequence")) for name, count in added.items()]
            sentences.append(f"The database {'also ' * bool(sentences)}holds {listing(nouns)}.")
        return " ".join(sentences)

    def tables(self) -> dict[str, pd.DataFrame]:
        return {name: table for name, table in super().tables().items() if name != "exons"}

    def files(self) -> dict[str, Callable[[Path], object]]:
        writers: dict[str, Callable[[Path], object]] = {
            "loci.gtf": partial(write_loci, gtf_rows, self.loci, self.exons),
            "loci.bed": partial(write_loci, bed_rows, self.loci, self.exons),
        }
        if self.outside:
            text = fasta_text((record.name, record.sequence) for record in self.outside)
            writers["outside.fa"] = lambda path: path.write_text(text, encoding="utf-8")
        return writers

    def page(self) -> Page:
        from wherefrom.report.loci import loci_page

        return loci_page(self.tables() | {"exons": self.exons}, self.summary)


@command
def loci(
    annotation: TableSource | Sequence[TableSource] | None = None,
    *,
    families: TableSource | None = None,
    classes: str | Sequence[str] = (),
    family: str | Sequence[str] = (),
    library: PathLike | None = None,
    genome: PathLike | None = None,
    prototypes: Paths = (),
    features: PathLike | None = None,
    exhaustive: bool = False,
    genes: Paths = (),
    lncrnas: Paths = (),
    outside: Paths = (),
    seed: int = 0,
    threads: int | None = None,
) -> LociResult:
    """Build the locus database that `design` takes.

    Args:
        annotation: One file or several: RepeatMasker's .out or GFF, a UCSC rmsk table (or DataFrame), or Dfam or
            nhmmer hits.
        families: A table of family, internal models and LTR models.
        classes: Repeat classes to keep. With neither this nor `family`, the LTR class is kept.
        family: Families, models or superfamilies to keep.
        library: A FASTA file that gives models their class and length.
        genome: The FASTA file in which to find the prototypes.
        prototypes: FASTA files or profile HMMs.
        features: A GFF file on the prototypes, whose features are carried onto each copy.
        exhaustive: Align everywhere, not only around seeds.
        genes: GTF, GFF3 or BED files of genes to add.
        lncrnas: Likewise; their repeats are masked.
        outside: FASTA files of sequences outside the genome.
        seed: Has no effect, since nothing here is random.
        threads: All cores by default. It changes only the time taken.

    Returns:
        The tables `loci`, `fragments`, `families` and `exons`, and with annotated prototypes `features` and `orfs`.

    Example:
        >>> import pathlib, tempfile, wherefrom
        >>> from wherefrom.simulate.repeats import simulate_repeats
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     files = simulate_repeats(families=2, copies=5).write(pathlib.Path(folder))
        ...     result = wherefrom.loci(files["genome.fa.out"], families=files["families.tsv"])
        >>> result.families["loci"].tolist()
        [5, 5]
    """
    given, prototypes = as_list(annotation), as_list(prototypes)
    if prototypes and genome is None:
        raise OptionError("--prototypes needs --genome, the sequences to search.")
    if features is not None and not prototypes:
        raise OptionError("--features needs --prototypes, the sequences that it annotates.")
    if not any(map(as_list, (given, prototypes, genes, lncrnas, outside))):
        raise OptionError("Give a repeat annotation, or --genome with --prototypes.")
    records = read_outside(outside)
    sources = read_sources(given, families, library, genome, prototypes, features)
    added = read_repertoires(sources, as_list(genes), as_list(lncrnas), records)
    repeats, searched = find_repeats(sources, as_list(classes), as_list(family), exhaustive)
    tables = finish([*repeats, *added])
    summary = count_loci(tables) | searched
    summary |= {"annotation_format": sources.annotation_format, "exhaustive": exhaustive}
    return LociResult(summary=summary, outside=records, **tables)
