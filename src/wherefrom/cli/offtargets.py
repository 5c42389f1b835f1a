"""The `offtargets` command."""

import click

from wherefrom.cli.common import PATH, analysis, path_option
from wherefrom.cli.design import model_option, ratio_option


@analysis
@click.argument("probes", type=PATH)
@click.argument("genome", type=PATH)
@model_option
@ratio_option
@click.option(
    "--max-sites",
    type=int,
    help="List at most this many sites of a probe.  [default: at least 250, and 3 million over all repetitive probes]",
)
@path_option("--outside", multiple=True, help="FASTA of more sequences to search, such as viruses.")
@path_option("--work", help="Folder that keeps the packed genome between runs.")
def offtargets() -> None:
    """Find and score every site of given probes, to four mismatches.

    PROBES is a FASTA file, a table with a sequence column, or the output of `design`. Probes are 18 to 32 bases long.
    GENOME is a FASTA file.
    """
