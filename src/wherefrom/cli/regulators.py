"""The `regulators` command."""

import click

from wherefrom.cli.common import PATH, analysis, choice
from wherefrom.cli.enrich import COUNT, SHARE, gene_list_options


@analysis
@click.argument("genes", type=PATH)
@click.option("--rankings", type=PATH, help="cisTarget ranking database (Feather).")
@click.option("--motif-factors", type=PATH, help="Table of each motif's factors (cisTarget's motif2tf).")
@click.option("--similar-motifs", is_flag=True, help="Also link factors known only from a similar motif.")
@click.option("--promoters", type=PATH, help="Promoter FASTA, one record a gene, to build the rankings from.")
@click.option("--motifs", type=PATH, help="JASPAR motifs to score the promoters with.")
@click.option("--save-rankings", is_flag=True, help="Write the built rankings as a cisTarget database.")
@click.option("--targets", type=PATH, help="Table of factors' known targets (DoRothEA), in place of motifs.")
@click.option("--confidence", default="ABC", help="DoRothEA grades to use.")
@click.option("--species", help="The genes' species, where their ids do not show it.")
@click.option(
    "--method",
    type=choice("calibrated", "paper"),
    default="calibrated",
    help="Call motifs by q-value, or by the paper's NES of 4 or more.",
)
@click.option("--nes", type=float, help="Call motifs by this NES instead.")
@click.option("--top", type=COUNT, help="Genes to take from a ranked list.  [default: a tenth, at most 500]")
@click.option("--top-share", type=SHARE, default=0.03, help="Share of a ranking that the AUC covers.")
@click.option("--max-rank", type=COUNT, default=5000, help="Deepest rank of a target.")
@click.option("--expression", type=PATH, help="Expression table, to sign links and drop factors that do not vary.")
@gene_list_options
def regulators() -> None:
    """Find the transcription factors that could drive a list.

    GENES is a list, a ranked list, or the output folder of assign, cycle, cluster or compare.
    """
