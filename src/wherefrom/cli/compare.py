"""The `compare` command."""

import click

from wherefrom.cli.common import PATH, analysis, choice, layer_option, scale_option, transcripts_option

min_count_option = click.option(
    "--min-count",
    type=click.FloatRange(min=0),
    default=10,
    help="For counts: reads that a gene needs in as many samples as a group has; 0 keeps all.",
)
normalize_option = click.option(
    "--normalize",
    type=choice("auto", "none", "quantile"),
    default="auto",
    help="auto: TMM for counts; quantile for other values only if replicates plainly differ in brightness.",
)


@analysis
@click.argument("expression", type=PATH)
@click.argument("samples", type=PATH)
@click.option(
    "--design",
    metavar="FORMULA",
    help='Such as "~ batch + group" or "~ group + (1|patient)".  [default: the tested column alone]',
)
@click.option("--contrast", nargs=3, multiple=True, metavar="COLUMN B A", help="Test B over A. May be repeated.")
@click.option(
    "--combine", nargs=2, multiple=True, metavar="COLUMN SUM", help='Test a sum of levels, such as "B - (A + C)/2".'
)
@click.option(
    "--term", multiple=True, help="Test a whole column, or an interaction such as genotype:drug. May be repeated."
)
@click.option(
    "--within",
    nargs=2,
    multiple=True,
    callback=lambda _context, _option, pairs: dict(pairs),
    metavar="COLUMN LEVEL",
    help="Test at one level of another factor.",
)
@click.option(
    "--subject",
    metavar="COLUMN",
    help="Says whose each sample is, or `none`.  [default: a column named like patient, donor or mouse]",
)
@click.option(
    "--composition",
    type=PATH,
    help="Cell counts or shares, or the folder of `deconvolve`, to ask whether the cells changed or their genes.",
)
@click.option("--merge", multiple=True, metavar="[NAME=]A,B", help="Populations to add up. May be repeated.")
@click.option(
    "--trend/--no-trend",
    default=None,
    help="Let the prior variance follow intensity.  [default: on, except for counts or under 100 genes]",
)
@click.option("--robust/--no-robust", default=True, help="Shield the prior from outlying variances.")
@click.option("--fdr", default=0.05, help="False discovery rate of the calls.")
@click.option(
    "--min-fold", type=float, help="Smallest ratio to call, either way.  [default: none; 2 on a designed array]"
)
@click.option(
    "--min-intensity", default=0.0, help="Smallest median of the brightest group, unlogged; the paper's is 16."
)
@min_count_option
@normalize_option
@click.option(
    "--annotation",
    type=PATH,
    help="Folder of `design` or `loci`, for results by locus and family; or a table of probesets and gene symbols.",
)
@click.option(
    "--locus",
    multiple=True,
    metavar="NAME",
    help="Draw this locus in the heat map. May be repeated.  [default: those called]",
)
@click.option(
    "--genome", type=PATH, help="The design's genome, to check for paralogs.  [default: where `design` read it]"
)
@click.option("--regions", type=PATH, help="BED or GTF of another study's regions, to test for overlap.")
@scale_option
@transcripts_option
@layer_option
def compare() -> None:
    """Find the genes or loci that differ between groups.

    SAMPLES is a table with a row per sample and a column for each variable of the design.

    \b
    wherefrom compare expression.tsv samples.tsv --design "~ batch + group" --contrast group treated control
    """
