"""`loci`: the locus database, from repeat annotation, from prototypes, or from both."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from wherefrom.core.errors import InputError, OptionError, counted, listing
from wherefrom.core.options import as_list
from wherefrom.core.run import note, recording
from wherefrom.core.sequences import Record
from wherefrom.formats.fasta import fasta_text, read_fasta
from wherefrom.formats.files import PathLike
from wherefrom.formats.genomic.regions import read_regions
from wherefrom.formats.sizes import refuse_larger
from wherefrom.formats.tables.table import TableSource
from wherefrom.report.result import Result

if TYPE_CHECKING:
    from wherefrom.inputs.locus_routes import Repeats
    from wherefrom.loci.database import Database
    from wherefrom.report.page import Page

Paths = PathLike | Sequence[PathLike]
LARGEST_GENES_MB, LARGEST_OUTSIDE_MB = 6_000, 1_000
_FRAGMENT_COLUMNS = ["chrom", "start", "end", "strand", "name", "locus", "region", "model_start", "model_end", "score"]


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class LociResult(Result):
    """`exons` holds the sub-regions; its `locus` is a row number in `loci`. It is written as the GTF and the BED."""

    loci: pd.DataFrame
    fragments: pd.DataFrame
    families: pd.DataFrame
    exons: pd.DataFrame
    features: pd.DataFrame | None = None
    orfs: pd.DataFrame | None = None
    outside: Sequence[Record] = field(default=())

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
        from wherefrom.formats.genomic.locus_files import write_bed, write_gtf
        from wherefrom.formats.tables.long_tables import write_long_table

        writers: dict[str, Callable[[Path], object]] = {
            "loci.tsv": partial(write_long_table, self.loci),
            "fragments.tsv": partial(write_long_table, self.fragments),
            "loci.gtf": partial(write_gtf, self.loci, self.exons),
            "loci.bed": partial(write_bed, self.loci, self.exons),
        }
        if self.outside:
            text = fasta_text((record.name, record.sequence) for record in self.outside)
            writers["outside.fa"] = lambda path: path.write_text(text, encoding="utf-8")
        return writers

    def page(self) -> Page:
        from wherefrom.report.loci import loci_page

        return loci_page(self.loci, self.exons, self.families, self.orfs, self.summary)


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

    `annotation` is one file or several: RepeatMasker's .out or GFF, a UCSC rmsk table (or DataFrame), or Dfam or
    nhmmer hits. `families` is a table of family, internal models and LTR models, and `library` a FASTA file that
    gives models their class and length. `classes` and `family` choose repeats; with neither, the LTR class is kept.

    `prototypes` (FASTA files or profile HMMs) are searched for in `genome` (FASTA), and their `features` (GFF) carried
    onto each copy; `exhaustive` aligns everywhere, not only around seeds. `genes` and `lncrnas` (GTF, GFF3 or BED) and
    `outside` (FASTA) add other repertoires.

    Nothing here is random, so `seed` changes nothing. `threads` (all cores by default) changes only the time taken.
    """
    with recording("loci", locals()) as run:
        sources, prototypes, genes, lncrnas, outside = map(as_list, (annotation, prototypes, genes, lncrnas, outside))
        _check_options(sources, genome, prototypes, features, bool(genes or lncrnas or outside))
        from wherefrom.inputs.locus_routes import find_repeats
        from wherefrom.loci import database, repertoires

        exons = {"gene": list(map(_read_genes, genes)), "lncRNA": list(map(_read_genes, lncrnas))}
        records = [record for path in outside for record in _read_outside(path)]
        repeats = find_repeats(
            sources,
            families=families,
            classes=as_list(classes),
            family=as_list(family),
            library=library,
            genome=genome,
            prototypes=prototypes,
            features=features,
            exhaustive=exhaustive,
        )
        parts = [repeats.database] if repeats.database else []
        parts += [_gene_repertoire(kind, tables, repeats, genome) for kind, tables in exons.items() if tables]
        if records:
            taken = [*repeats.sequences, *(chrom for part in parts for chrom in part.loci["chrom"].unique())]
            parts.append(repertoires.outside_genome(records, taken))
        if not any(len(part.loci) for part in parts):
            raise InputError("No locus is left to write.")
        whole, renumbered = database.finish(database.concatenate(parts))
        tables = _tables(whole, repeats, whole.loci["locus"].to_numpy()[renumbered])
        summary = _summary(tables, repeats)
        return LociResult(run=run, summary=summary, exons=whole.exons, outside=records, **tables)


def _read_genes(path: PathLike) -> pd.DataFrame:
    refuse_larger(path, LARGEST_GENES_MB, "A file of genes", "Keep only its exon lines.")
    return read_regions(path, genes_only=True)


def _read_outside(path: PathLike) -> Iterator[Record]:
    refuse_larger(path, LARGEST_OUTSIDE_MB, "A file of outside sequences", "Give the genome with --genome.")
    return read_fasta(path)


def _check_options(annotation: object, genome: object, prototypes: object, features: object, others: bool) -> None:
    if prototypes and genome is None:
        raise OptionError("--prototypes needs --genome, the sequences to search.")
    if features is not None and not prototypes:
        raise OptionError("--features needs --prototypes, the sequences that it annotates.")
    if not annotation and not prototypes and not others:
        raise OptionError("Give a repeat annotation, or --genome with --prototypes.")


def _gene_repertoire(kind: str, tables: list[pd.DataFrame], repeats: Repeats, genome: PathLike | None) -> Database:
    from wherefrom.loci import repertoires

    if repeats.sequences:
        spelled = partial(
            repertoires.spelled_like, names=repeats.sequences, what=f"the {kind}s", reference="the repeats"
        )
        tables = [table.assign(chrom=spelled(table["chrom"])) for table in tables]
    exons = pd.concat([table.astype({"chrom": object}) for table in tables], ignore_index=True)
    return repertoires.from_exons(exons, kind, _repeat_mask(exons, repeats, genome) if kind == "lncRNA" else None)


def _repeat_mask(exons: pd.DataFrame, repeats: Repeats, genome: PathLike | None) -> pd.DataFrame:
    from wherefrom.loci import repertoires

    if repeats.annotation is not None:
        return repeats.annotation
    mask = repertoires.soft_masked(read_fasta(genome)) if genome is not None else None
    if mask is None or mask.empty:
        raise InputError("Masking the repeats of lncRNAs needs a repeat annotation, or a soft-masked --genome.")
    note("The lower-case bases of the genome were taken as the repeats to mask in lncRNAs.")
    return mask.assign(
        chrom=repertoires.spelled_like(mask["chrom"], list(exons["chrom"].unique()), "the genome", "the lncRNAs")
    )


def _tables(whole: Database, repeats: Repeats, names: Any) -> dict[str, Any]:
    """`names` are those of the loci in the order they had before `finish`."""
    from wherefrom.loci.database import count_families

    found = whole.loci.copy(deep=False)
    fragments = whole.fragments.reindex(columns=[*_FRAGMENT_COLUMNS, "best", "source"])
    fragments["locus"] = found["locus"].to_numpy()[fragments["locus"]]
    tables = {"loci": found, "fragments": fragments}
    for name, table in (("features", repeats.features), ("orfs", repeats.orfs)):
        if table is not None:
            table = table.assign(locus=names[table["locus"].to_numpy(int)])
            tables[name] = table.sort_values(["chrom", "start", "end"], kind="stable", ignore_index=True)
    if "orfs" in tables:
        intact = tables["orfs"][tables["orfs"]["intact"]].groupby("locus")["orf"].agg(",".join)
        found["intact_orfs"] = found["locus"].map(intact.to_dict()).astype(object)
    return tables | {"families": count_families(found)}


def _summary(tables: dict[str, Any], repeats: Repeats) -> dict[str, Any]:
    from wherefrom.loci.database import STRUCTURES

    found, families = tables["loci"], tables["families"]
    return {
        "loci": len(found),
        "repeat_loci": int(families["loci"].sum()),
        "fragments": len(tables["fragments"]),
        "families": len(families),
        "structures": {name: int(families[name].sum()) for name in STRUCTURES},
        "added": found["repertoire"][found["source"] == "given"].astype(object).value_counts(sort=False).to_dict(),
        "chosen": repeats.chosen,
        "annotation_format": repeats.annotation_format,
        "queries": repeats.queries,
        "exhaustive": repeats.exhaustive,
        "loci_with_intact_orf": int(found["intact_orfs"].notna().sum()) if "intact_orfs" in found else None,
    }
