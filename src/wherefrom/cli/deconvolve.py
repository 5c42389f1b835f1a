"""The `deconvolve` command."""

import click

from wherefrom.cli.assign import content_pairs
from wherefrom.cli.common import PATH, SCALES, analysis, choice_option, expression_options, path_option


@analysis
@click.argument("expression", type=PATH)
@click.argument("reference", type=PATH)
@click.option(
    "--labels",
    metavar="TABLE|COLUMN",
    help="The population of each cell or sorted sample: a table, or a column of obs.",
)
@click.option("--label-column", metavar="COLUMN", help="The column of that table to use.  [default: like cell_type]")
@path_option("--counted", help="Cell counts of a few samples, which calibrate the rest.")
@click.option(
    "--rna-content", callback=content_pairs, metavar="A=1,B=2.5|FILE", help="RNA per cell, to give shares of cells."
)
@path_option("--samples", help="Sample sheet, with a condition or time for the figures.")
@click.option("--group", metavar="COLUMN", help="Sheet column that groups the figures.")
@path_option("--mapping", help="Table that links the expression's ids to the reference's, or to orthologues.")
@expression_options
@choice_option(
    "--reference-scale",
    (*SCALES, "log1p"),
    default=None,
    help="Scale of the reference, where its values are ambiguous. log1p is natural logs.",
)
@click.option("--reference-layer", metavar="NAME", help="Layer of an h5ad reference, or raw.  [default: its counts]")
def deconvolve() -> None:
    """Estimate each sample's composition, from bulk expression and a reference.

    EXPRESSION is genes by samples, as for assign. REFERENCE is a table of genes by populations; sorted samples or
    single cells with --labels, as a table, an h5ad file or a 10x folder; or the folder of assign.

    Shares are of RNA, unless --counted or --rna-content turns them into shares of cells. The output folder is a
    composition for assign and compare.
    """
