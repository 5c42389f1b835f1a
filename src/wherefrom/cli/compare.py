"""The `compare` command."""

import click

from wherefrom.cli.common import PATH, analysis, choice_option, expression_options, merge_option, path_option

min_count_option = click.option(
    "--min-count",
    default=10.0,
    help="For counts: reads that a gene needs in as many samples as a group has; 0 keeps all.",
)
normalize_option = choice_option(
    "--normalize",
    ("auto", "none", "quantile"),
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
@path_option(
    "--composition",
    help="Cell counts or shares, or the folder of `deconvolve`, to ask whether the cells changed or their genes.",
)
@merge_option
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
@path_option(
    "--annotation",
    help="Folder of `design` or `loci`, for results by locus and family; or a table of probesets and gene symbols.",
)
@click.option(
    "--locus",
    multiple=True,
    metavar="NAME",
    help="Draw this locus in the heat map. May be repeated.  [default: those called]",
)
@path_option("--genome", help="The design's genome, to check for paralogs.  [default: where `design` read it]")
@path_option("--regions", help="BED or GTF of another study's regions, to test for overlap.")
@expression_options
def compare() -> None:
    """Find the genes or loci that differ between groups.

    SAMPLES is a table with a row per sample and a column for each variable of the design.

    \b
    wherefrom compare expression.tsv samples.tsv --design "~ batch + group" --contrast group treated control
    """
