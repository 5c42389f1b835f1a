"""The `cycle` command."""

import click

from wherefrom.cli.common import PATH, analysis, choice, comma_list, layer_option, scale_option, transcripts_option


def _covariates(context: click.Context, option: click.Parameter, values: tuple[str, ...]) -> list[str] | None:
    names = comma_list(context, option, values)
    return [name for name in names if name.casefold() != "none"] if names else None


time_option = click.option(
    "--time", metavar="COLUMN", help="The sheet's column of times.  [default: time, age, dpp, ...]"
)
subject_option = click.option(
    "--subject", metavar="COLUMN", help="Who was sampled repeatedly, or none.  [default: subject, patient, mouse, ...]"
)
condition_option = click.option(
    "--condition",
    multiple=True,
    callback=lambda *given: comma_list(*given) or None,
    metavar="COLUMN,...",
    help="The conditions to keep apart, or none.  [default: condition, treatment, genotype, ...]",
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
@click.option("--cycle-length", type=float, help="Test for rhythms of this length, in the sheet's unit of time.")
@click.option(
    "--method",
    type=choice("phases", "f-test"),
    default="phases",
    help="f-test is the published comparison of replicate variances.",
)
@click.option("--fdr", type=float, default=0.05, help="Call genes with q at most this.")
@click.option("--p-cutoff", type=float, help="Call genes with p below this, in place of --fdr; the paper used 0.05.")
@click.option("--min-fold", type=float, help="Least span of a gene's course.  [default: 1.5, less in quiet data]")
@click.option("--detection", type=PATH, help="MAS5 calls (P, M, A) to filter on.  [default: those from summarize]")
@click.option("--known", type=PATH, help="Genes known to cycle, to measure recall across cut-offs.")
@time_option
@subject_option
@condition_option
@click.option("--reference", metavar="CONDITION", help="What rhythms are compared with.  [default: control, WT, ...]")
@covariates_option
@scale_option
@transcripts_option
@layer_option
def cycle() -> None:
    """Find genes that change over time, have a rhythm or follow a cycle.

    SAMPLES has the columns sample and time. Subjects, conditions and batches are used where it has them. With a
    column period (synchronous or asynchronous), a cycle is told from drift by the asynchronous replicates.
    """
