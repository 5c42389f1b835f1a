"""The `titration` command."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

import wherefrom
from wherefrom.cli.common import PATH, analysis, comma_list, layer_option, scale_option, transcripts_option
from wherefrom.cli.compare import min_count_option, normalize_option

if TYPE_CHECKING:
    from wherefrom.report.result import Result


@analysis
@click.argument("expression", type=PATH)
@click.argument("samples", type=PATH)
@click.option("--column", help="Column of SAMPLES with the labels A to D.  [default: the one that has them]")
@click.option("--mixtures", nargs=2, type=float, default=(0.25, 0.75), show_default=True, help="Share of B in C and D.")
@click.option("--versus", type=PATH, multiple=True, help="Expression from another platform or method. May be repeated.")
@click.option("--versus-samples", type=PATH, help="Sample sheet of the --versus tables.  [default: SAMPLES]")
@click.option("--versus-scale", type=click.Choice(["counts", "linear", "log2"]), help="As --scale, for --versus.")
@click.option("--names", multiple=True, callback=comma_list, help="Names of the platforms, in order, such as rma,mas5.")
@click.option("--annotation", type=PATH, help="Output folder of `design`, or a table of probeset, repertoire, gene...")
@click.option(
    "--by", multiple=True, callback=comma_list, help="Annotation columns to split by.  [default: repertoire,probes]"
)
@click.option("--max-p", default=0.01, show_default=True, help="Differential probesets have p under this for A and B.")
@click.option("--min-fold", default=2.0, show_default=True, help="They also differ by more than this ratio.")
@click.option(
    "--min-intensity", default=0.0, help="Leave out probesets with a lower mean, unlogged; the paper's is 64."
)
@min_count_option
@normalize_option
@scale_option
@transcripts_option
@layer_option
def titration(**options: Any) -> Result:
    """Evaluate a platform on two RNAs and their mixtures.

    SAMPLES labels each sample A or B (the pure RNAs), C (3:1 of A to B) or D (1:3), as in the MAQC study.
    """
    return wherefrom.titration(**options)
