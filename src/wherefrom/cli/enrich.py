"""The `enrich` command."""

from collections.abc import Callable

import click

from wherefrom.cli.common import PATH, analysis, choice, layer_option, list_option, scale_option, transcripts_option
from wherefrom.cli.cycle import time_option

SHARE = click.FloatRange(0, 1, min_open=True, max_open=True)
COUNT = click.IntRange(min=1)
_SHARED_OPTIONS = (
    click.option("--ranked", is_flag=True, help="GENES is a ranking, best first, or ids with scores."),
    click.option(
        "--rank-by", metavar="COLUMN", help="Rank by this column: p-values and ranks upwards, others downwards."
    ),
    click.option("--background", type=PATH, help="All the genes that were tested. An output folder brings its own."),
    click.option("--mapping", type=PATH, help="Table that links your ids to the database's, or to orthologues."),
    click.option("--fdr", type=SHARE, default=0.05, help="False discovery rate of the calls."),
    click.option("--samples", type=PATH, help="Sample sheet with each sample's time or age."),
    time_option,
    scale_option,
    transcripts_option,
    layer_option,
)


def gene_list_options(function: Callable[[], None]) -> Callable[[], None]:
    for option in reversed(_SHARED_OPTIONS):
        function = option(function)
    return function


@analysis
@click.argument("genes", type=PATH)
@click.option("--sets", type=PATH, multiple=True, help="GMT file, or table of gene and term. Can be repeated.")
@click.option("--ontology", type=PATH, help="GO ontology (go-basic.obo).")
@click.option("--annotations", type=PATH, help="GO annotations: a GAF, or a table of genes and GO ids.")
@click.option("--species", help="The genes' species. Without --sets or --ontology, uses the GO files from `fetch`.")
@click.option("--gene-table", type=PATH, help="Table of genes whose columns define sets.")
@list_option("--column", "columns", help="Columns of the gene table to test.  [default: chromosome and biotype]")
@list_option("--namespace", help="Only these GO namespaces (BP, MF, CC).")
@list_option("--exclude-evidence", help="Skip these GO evidence codes, such as IEA.")
@click.option("--min-size", type=COUNT, default=5, help="Fewest tested genes in a set.")
@click.option("--max-size", type=COUNT, help="Most tested genes in a set.  [default: 2000 for GO, else no limit]")
@click.option("--method", type=choice("hypergeometric", "ease"), default="hypergeometric", help="Test of a plain list.")
@click.option("--top", type=COUNT, help="Look no further down a ranked list than this.")
@click.option(
    "--universe",
    type=choice("annotated", "all"),
    help="Which genes of the background count: those in some set, or all.  [default: annotated when ranked, else all]",
)
@click.option("--expression", type=PATH, help="Expression table, to follow a set over time.")
@click.option("--follow", metavar="SET", help="The set to follow.  [default: the gene table's X chromosome]")
@gene_list_options
def enrich() -> None:
    """Find the GO terms and gene sets that a list is rich in.

    GENES is a list, a ranked list, or the output folder of assign, cycle, cluster or compare.
    """
