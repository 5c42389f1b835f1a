"""`compare` and `titration`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

import wherefrom
from wherefrom.cli.common import PATH, analysis, comma_list, scale_option, transcripts_option

if TYPE_CHECKING:
    from wherefrom.api.result import Result

_min_count_option = click.option(
    "--min-count",
    type=click.FloatRange(min=0),
    default=10,
    show_default=True,
    help="For counts: reads that a gene needs in as many samples as a group has; 0 keeps all.",
)
_normalize_option = click.option(
    "--normalize",
    type=click.Choice(["auto", "none", "quantile"], case_sensitive=False),
    default="auto",
    show_default=True,
    help="auto: TMM for counts; quantile for other values only if replicates plainly differ in brightness.",
)


@analysis
@click.argument("expression", type=PATH)
@click.argument("samples", type=PATH)
@click.option("--design", metavar="FORMULA", help='Such as "~ batch + group".  [default: the tested column alone]')
@click.option("--contrast", nargs=3, multiple=True, metavar="COLUMN B A", help="Test B over A. May be repeated.")
@click.option(
    "--combine", nargs=2, multiple=True, metavar="COLUMN SUM", help='Test a sum of levels, such as "B - (A + C)/2".'
)
@click.option("--term", help="Test all levels of a column, a slope, or an interaction such as genotype:drug.")
@click.option("--within", nargs=2, multiple=True, metavar="COLUMN LEVEL", help="Test at one level of another factor.")
@click.option(
    "--trend/--no-trend",
    default=None,
    help="Let the prior variance follow intensity.  [default: on, except for counts or under 100 genes]",
)
@click.option("--robust/--no-robust", default=True, show_default=True, help="Shield the prior from outlying variances.")
@click.option("--fdr", default=0.05, show_default=True, help="False discovery rate of the calls.")
@click.option(
    "--min-fold", type=float, help="Smallest ratio to call, either way.  [default: none; 2 on a designed array]"
)
@click.option(
    "--min-intensity", default=0.0, help="Smallest median of the brightest group, unlogged; the paper's is 16."
)
@_min_count_option
@_normalize_option
@click.option(
    "--annotation",
    type=PATH,
    help="Output folder of `design`, for results by locus and family; or a table of probesets and gene symbols.",
)
@click.option(
    "--genome", type=PATH, help="The design's genome, to check for paralogs.  [default: where `design` read it]"
)
@click.option("--regions", type=PATH, help="BED or GTF of another study's regions, to test for overlap.")
@scale_option
@transcripts_option
def compare(within: tuple[tuple[str, str], ...], **options: Any) -> Result:
    """Find the genes or loci that differ between groups.

    SAMPLES is a table with a row per sample and a column for each variable of the design.

    \b
    wherefrom compare expression.tsv samples.tsv --design "~ batch + group" --contrast group treated control
    """
    return wherefrom.compare(within=dict(within), **options)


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
@_min_count_option
@_normalize_option
@scale_option
@transcripts_option
def titration(**options: Any) -> Result:
    """Evaluate a platform on two RNAs and their mixtures.

    SAMPLES labels each sample A or B (the pure RNAs), C (3:1 of A to B) or D (1:3), as in the MAQC study.
    """
    return wherefrom.titration(**options)
