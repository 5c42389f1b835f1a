"""The `loci` command."""

import click

from wherefrom.cli.common import PATH, analysis, list_option, path_option


@analysis
@click.argument("annotation", type=PATH, nargs=-1)
@path_option("--families", help="Table of family, internal models and LTR models, as Telescope's.")
@list_option(
    "--class",
    "classes",
    help="Repeat classes to keep, such as LINE, LINE/L1 or all.  [default: LTR, unless --family is given]",
)
@list_option("--family", help="Families to keep, such as HML2, ERVK or L1HS.")
@path_option("--library", help="Repeat library (FASTA), for annotation that lacks classes or lengths.")
@path_option("--genome", help="Genome (FASTA) in which to find the prototypes.")
@path_option("--prototypes", "--profiles", multiple=True, help="Prototypes (FASTA) or profile HMMs to search for.")
@path_option("--features", help="The prototypes' features (GFF): LTRs, U3, R, U5, reading frames.")
@click.option("--exhaustive", is_flag=True, help="Align prototypes everywhere, not only around seeds. Slow.")
@path_option("--genes", multiple=True, help="Add genes (GTF, GFF3 or BED).")
@path_option("--lncrnas", multiple=True, help="Add lncRNAs (GTF, GFF3 or BED), with their repeats masked.")
@path_option("--outside", multiple=True, help="Add sequences outside the genome, such as viruses (FASTA).")
def loci() -> None:
    """Rebuild repeat loci from annotation, or find them with prototypes.

    ANNOTATION is RepeatMasker's .out or GFF, a UCSC rmsk table, or Dfam or nhmmer hits, in one file or several. The
    output folder is what `design` takes.
    """
