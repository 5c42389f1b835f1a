"""The `summarize` command."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

import wherefrom
from wherefrom.cli.common import PATH, analysis, comma_list

if TYPE_CHECKING:
    from wherefrom.report.result import Result


@analysis
@click.argument("cels", metavar="CEL...", type=PATH, nargs=-1, required=True)
@click.option(
    "--layout",
    type=PATH,
    multiple=True,
    help="The chip's CDF or PGF file, or a folder with one. CLF and BGP files beside a PGF are found. "
    "Repeat the option to name them, or to add an MPS file for whole genes.",
)
@click.option(
    "--method",
    type=click.Choice(["rma", "rma-controls", "rma-gc", "li-wong", "mas5"], case_sensitive=False),
    default="rma",
    show_default=True,
    help="The RMA family gives log2 values, the others linear ones.",
)
@click.option(
    "--controls",
    metavar="NAMES",
    multiple=True,
    callback=comma_list,
    help="rma-controls: probesets that give the background, such as 'AFFX-Dap*,AFFX-Lys*'.  [default: tryptophan]",
)
@click.option("--percentile", default=15.0, show_default=True, help="rma-controls: their percentile to subtract.")
@click.option("--target", default=500.0, show_default=True, help="mas5: the trimmed mean to scale each array to.")
@click.option("--qc/--no-qc", default=True, show_default=True, help="Assess each array's quality.")
@click.option("--trust-layout", is_flag=True, help="Accept a layout of the right size that names another chip.")
def summarize(**options: Any) -> Result:
    """Turn Affymetrix CEL files into expression values, and say which arrays to distrust.

    CEL is a CEL file of any format, gzipped or not, a folder of them, or an archive such as GEO's _RAW.tar.
    """
    return wherefrom.summarize(**options)
