"""The `regulators` command."""

import click

from wherefrom.cli.common import PATH, analysis, choice_option, path_option
from wherefrom.cli.enrich import gene_list_options


@analysis
@click.argument("genes", type=PATH)
@path_option("--rankings", help="cisTarget ranking database (Feather).")
@path_option("--motif-factors", help="Table of each motif's factors (cisTarget's motif2tf).")
@click.option("--similar-motifs", is_flag=True, help="Also link factors known only from a similar motif.")
@path_option("--promoters", help="Promoter FASTA, one record a gene, to build the rankings from.")
@path_option("--motifs", help="JASPAR motifs to score the promoters with.")
@click.option("--save-rankings", is_flag=True, help="Write the built rankings as a cisTarget database.")
@path_option("--targets", help="Table of factors' known targets (DoRothEA), in place of motifs.")
@click.option("--confidence", default="ABC", help="DoRothEA grades to use.")
@click.option("--species", help="The genes' species, where their ids do not show it.")
@choice_option("--method", ("calibrated", "paper"), help="Call motifs by q-value, or by the paper's NES of 4 or more.")
@click.option("--nes", type=float, help="Call motifs by this NES instead.")
@click.option("--top", type=int, help="Genes to take from a ranked list.  [default: a tenth, at most 500]")
@click.option("--top-share", default=0.03, help="Share of a ranking that the AUC covers.")
@click.option("--max-rank", default=5000, help="Deepest rank of a target.")
@path_option("--expression", help="Expression table, to sign links and drop factors that do not vary.")
@gene_list_options
def regulators() -> None:
    """Find the transcription factors that could drive a list.

    GENES is a list, a ranked list, or the output folder of assign, cycle, cluster or compare.
    """
