"""The `summarize` command."""

import click

from wherefrom.cli.common import PATH, analysis, choice_option, list_option, path_option


@analysis
@click.argument("cels", metavar="CEL...", type=PATH, nargs=-1, required=True)
@path_option(
    "--layout",
    multiple=True,
    help="The chip's CDF or PGF file, or a folder with one. CLF and BGP files beside a PGF are found. "
    "Repeat the option to name them, or to add an MPS file for whole genes.",
)
@choice_option(
    "--method",
    ("rma", "rma-controls", "rma-gc", "li-wong", "mas5"),
    help="The RMA family gives log2 values, the others linear ones.",
)
@list_option(
    "--controls",
    metavar="NAMES",
    help="rma-controls: probesets that give the background, such as 'AFFX-Dap*,AFFX-Lys*'.  [default: tryptophan]",
)
@click.option("--percentile", default=15.0, help="rma-controls: their percentile to subtract.")
@click.option("--target", default=500.0, help="mas5: the trimmed mean to scale each array to.")
@click.option("--qc/--no-qc", default=True, help="Assess each array's quality.")
@click.option("--trust-layout", is_flag=True, help="Accept a layout of the right size that names another chip.")
def summarize() -> None:
    """Turn Affymetrix CEL files into expression values, and say which arrays to distrust.

    CEL is a CEL file of any format, gzipped or not, a folder of them, or an archive such as GEO's _RAW.tar.
    """
