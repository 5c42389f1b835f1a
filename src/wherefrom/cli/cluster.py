"""The `cluster` command."""

import click

from wherefrom.cli.common import PATH, analysis, choice_option, expression_options, path_option
from wherefrom.cli.cycle import condition_option, covariates_option, subject_option, time_option


@analysis
@click.argument("expression", type=PATH)
@click.argument("samples", type=PATH)
@path_option("--genes", help="Output of cycle or compare (its calls are used), or a list.  [default: all]")
@click.option("-k", "--clusters", "k", type=int, help="Number of clusters.  [default: chosen from the data]")
@click.option("--k-range", type=(int, int), metavar="FEWEST MOST", help="Try every K in this range.")
@click.option(
    "--standardize/--no-standardize", default=True, help="Cluster shapes, whatever a gene's level and amplitude."
)
@choice_option("--method", ("robust", "gaussian"), help="gaussian is the published mixture, with K by BIC.")
@click.option("--restarts", default=3, help="Random starts; each gives a fit for every K.")
@click.option("--classes", type=int, help="Number of broad classes.  [default: chosen, at most 6]")
@time_option
@subject_option
@condition_option
@covariates_option
@expression_options
def cluster() -> None:
    """Group genes by their replicated time course.

    SAMPLES has the columns sample and time. Times are numbers or labels such as P6 or 9 weeks.
    """
