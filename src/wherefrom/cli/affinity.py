"""The `affinity` command."""

import click

from wherefrom.cli.common import PATH, analysis
from wherefrom.cli.design import model_option


@analysis
@click.argument("pairs", type=PATH)
@model_option
def affinity() -> None:
    """Predict how strongly probes bind given targets.

    PAIRS has the columns probe and target. A target is written as its perfect probe would be, so equal sequences are a
    perfect match, and '-' marks a gap.
    """
