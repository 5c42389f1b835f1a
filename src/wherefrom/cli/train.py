"""The `train` command."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

import wherefrom
from wherefrom.cli.common import PATH, analysis, comma_list

if TYPE_CHECKING:
    from wherefrom.report.result import Result


@analysis
@click.argument("table", type=PATH)
@click.option(
    "--method",
    type=click.Choice(["extended", "published"], case_sensitive=False),
    default="extended",
    show_default=True,
    help="published: the paper's additive LASSO. extended: on the log scale, with hairpins.",
)
@click.option(
    "--chemistry",
    type=click.Choice(["RNA", "DNA"], case_sensitive=False),
    help="What the labelled targets are made of.  [default: RNA]",
)
@click.option("--background", type=float, metavar="LEVEL", help="Intensity below which a probe shows nothing.")
@click.option(
    "--controls",
    multiple=True,
    callback=comma_list,
    metavar="NAMES",
    help="Probesets of the table that bind nothing, to take the background from. Wildcards work.",
)
@click.option(
    "--scale",
    type=click.Choice(["linear", "log2"], case_sensitive=False),
    help="Scale of the intensities. By default it is taken from unambiguous values.",
)
@click.option(
    "--degenerate", is_flag=True, help="Fit nothing: write training probes for a TABLE of probeset and sequence."
)
def train(**options: Any) -> Result:
    """Fit the hybridisation model to your own arrays.

    TABLE has the columns probeset, probe and target, then the intensities of each array. A target is written as its
    perfect probe would be, and '-' marks a gap.
    """
    return wherefrom.train(**options)
