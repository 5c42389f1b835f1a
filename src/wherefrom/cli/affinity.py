"""The `affinity` command."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

import wherefrom
from wherefrom.cli.common import PATH, analysis

if TYPE_CHECKING:
    from wherefrom.report.result import Result


@analysis
@click.argument("pairs", type=PATH)
@click.option("--model", type=PATH, help="The model.npz of `train`.  [default: the shipped model]")
def affinity(**options: Any) -> Result:
    """Predict how strongly probes bind given targets.

    PAIRS has the columns probe and target. A target is written as its perfect probe would be, so equal sequences are a
    perfect match, and '-' marks a gap.
    """
    return wherefrom.affinity(**options)
