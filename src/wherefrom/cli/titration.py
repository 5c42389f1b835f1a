"""The `titration` command."""

import click

from wherefrom.cli.common import PATH, SCALES, analysis, choice_option, expression_options, list_option, path_option
from wherefrom.cli.compare import min_count_option, normalize_option


@analysis
@click.argument("expression", type=PATH)
@click.argument("samples", type=PATH)
@click.option("--column", help="Column of SAMPLES with the labels A to D.  [default: the one that has them]")
@click.option("--mixtures", nargs=2, type=float, default=(0.25, 0.75), help="Share of B in C and D.")
@path_option("--versus", multiple=True, help="Expression from another platform or method. May be repeated.")
@path_option("--versus-samples", help="Sample sheet of the --versus tables.  [default: SAMPLES]")
@choice_option("--versus-scale", SCALES, default=None, help="As --scale, for --versus.")
@list_option("--names", help="Names of the platforms, in order, such as rma,mas5.")
@path_option("--annotation", help="Output folder of `design`, or a table of probeset, repertoire, gene...")
@list_option("--by", help="Annotation columns to split by.  [default: repertoire,probes]")
@click.option("--max-p", default=0.01, help="Differential probesets have p under this for A and B.")
@click.option("--min-fold", default=2.0, help="They also differ by more than this ratio.")
@click.option(
    "--min-intensity", default=0.0, help="Leave out probesets with a lower mean, unlogged; the paper's is 64."
)
@min_count_option
@normalize_option
@expression_options
def titration() -> None:
    """Evaluate a platform on two RNAs and their mixtures.

    SAMPLES labels each sample A or B (the pure RNAs), C (3:1 of A to B) or D (1:3), as in the MAQC study.
    """
