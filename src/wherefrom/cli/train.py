"""The `train` command."""

import click

from wherefrom.cli.common import PATH, analysis, choice_option, list_option


@analysis
@click.argument("table", type=PATH)
@choice_option(
    "--method",
    ("extended", "published"),
    help="published: the paper's additive LASSO. extended: on the log scale, with hairpins.",
)
@choice_option(
    "--chemistry", ("RNA", "DNA"), default=None, help="What the labelled targets are made of.  [default: RNA]"
)
@click.option("--background", type=float, metavar="LEVEL", help="Intensity below which a probe shows nothing.")
@list_option(
    "--controls",
    metavar="NAMES",
    help="Probesets of the table that bind nothing, to take the background from. Wildcards work.",
)
@choice_option(
    "--scale",
    ("linear", "log2"),
    default=None,
    help="Scale of the intensities. By default it is taken from unambiguous values.",
)
@click.option(
    "--degenerate", is_flag=True, help="Fit nothing: write training probes for a TABLE of probeset and sequence."
)
def train() -> None:
    """Fit the hybridisation model to your own arrays.

    TABLE has the columns probeset, probe and target, then the intensities of each array. A target is written as its
    perfect probe would be, and '-' marks a gap.
    """
