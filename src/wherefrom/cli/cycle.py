"""The `cycle` command."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

import wherefrom
from wherefrom.cli.common import PATH, analysis, comma_list, layer_option, scale_option, transcripts_option

if TYPE_CHECKING:
    from wherefrom.report.result import Result


def _covariates(context: click.Context, option: click.Parameter, values: tuple[str, ...]) -> list[str] | None:
    names = comma_list(context, option, values)
    return [name for name in names if name.casefold() != "none"] if names else None


time_option = click.option(
    "--time", metavar="COLUMN", help="The sheet's column of times.  [default: time, age, dpp, ...]"
)
covariates_option = click.option(
    "--covariates",
    multiple=True,
    callback=_covariates,
    metavar="COLUMN,...",
    help="Sheet columns to allow for, or none.  [default: batch, if there is one]",
)


@analysis
@click.argument("expression", type=PATH)
@click.argument("samples", type=PATH)
@click.option(
    "--method",
    type=click.Choice(["phases", "f-test"], case_sensitive=False),
    default="phases",
    show_default=True,
    help="f-test is the published comparison of replicate variances.",
)
@click.option("--fdr", type=float, default=0.05, show_default=True, help="Call genes with q at most this.")
@click.option("--p-cutoff", type=float, help="Call genes with p below this, in place of --fdr; the paper used 0.05.")
@click.option("--min-fold", type=float, help="Least span of a gene's course.  [default: 1.5, less in quiet data]")
@click.option("--detection", type=PATH, help="MAS5 calls (P, M, A) to filter on.  [default: those from summarize]")
@click.option("--known", type=PATH, help="Genes known to cycle, to measure recall across cut-offs.")
@time_option
@covariates_option
@scale_option
@transcripts_option
@layer_option
def cycle(**options: Any) -> Result:
    """Find genes that follow a cycle, from their replicate variance.

    SAMPLES has the columns sample, time and period (synchronous or asynchronous). With no asynchronous
    sample, genes are tested for change over time alone.
    """
    return wherefrom.cycle(**options)
