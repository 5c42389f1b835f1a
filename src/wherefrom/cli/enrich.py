"""The `enrich` command."""

import click

from wherefrom.cli.common import PATH, analysis, choice_option, expression_options, list_option, path_option, several
from wherefrom.cli.cycle import time_option

gene_list_options = several(
    click.option("--ranked", is_flag=True, help="GENES is a ranking, best first, or ids with scores."),
    click.option(
        "--rank-by", metavar="COLUMN", help="Rank by this column: p-values and ranks upwards, others downwards."
    ),
    path_option("--background", help="All the genes that were tested. An output folder brings its own."),
    path_option("--mapping", help="Table that links your ids to the database's, or to orthologues."),
    click.option("--fdr", default=0.05, help="False discovery rate of the calls."),
    path_option("--samples", help="Sample sheet with each sample's time or age."),
    time_option,
    expression_options,
)


@analysis
@click.argument("genes", type=PATH)
@path_option("--sets", multiple=True, help="GMT file, or table of gene and term. Can be repeated.")
@path_option("--ontology", help="GO ontology (go-basic.obo).")
@path_option("--annotations", help="GO annotations: a GAF, or a table of genes and GO ids.")
@click.option("--species", help="The genes' species. Without --sets or --ontology, uses the GO files from `fetch`.")
@path_option("--gene-table", help="Table of genes whose columns define sets.")
@list_option("--column", "columns", help="Columns of the gene table to test.  [default: chromosome and biotype]")
@list_option("--namespace", help="Only these GO namespaces (BP, MF, CC).")
@list_option("--exclude-evidence", help="Skip these GO evidence codes, such as IEA.")
@click.option("--min-size", default=5, help="Fewest tested genes in a set.")
@click.option("--max-size", type=int, help="Most tested genes in a set.  [default: 2000 for GO, else no limit]")
@choice_option("--method", ("hypergeometric", "ease"), help="Test of a plain list.")
@click.option("--top", type=int, help="Look no further down a ranked list than this.")
@choice_option(
    "--universe",
    ("annotated", "all"),
    default=None,
    help="Which genes of the background count: those in some set, or all.  [default: annotated when ranked, else all]",
)
@path_option("--expression", help="Expression table, to follow a set over time.")
@click.option("--follow", metavar="SET", help="The set to follow.  [default: the gene table's X chromosome]")
@gene_list_options
def enrich() -> None:
    """Find the GO terms and gene sets that a list is rich in.

    GENES is a list, a ranked list, or the output folder of assign, cycle, cluster or compare.
    """
