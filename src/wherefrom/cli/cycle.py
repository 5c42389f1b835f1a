"""The `cycle` command."""

import click

from wherefrom.cli.common import PATH, analysis, choice_option, expression_options, list_option, path_option

time_option = click.option(
    "--time", metavar="COLUMN", help="The sheet's column of times.  [default: time, age, dpp, ...]"
)
subject_option = click.option(
    "--subject", metavar="COLUMN", help="Who was sampled repeatedly, or none.  [default: subject, patient, mouse, ...]"
)
condition_option = list_option(
    "--condition",
    metavar="COLUMN,...",
    help="The conditions to keep apart, or none.  [default: condition, treatment, genotype, ...]",
)
covariates_option = list_option(
    "--covariates", metavar="COLUMN,...", help="Sheet columns to allow for, or none.  [default: batch, if there is one]"
)


@analysis
@click.argument("expression", type=PATH)
@click.argument("samples", type=PATH)
@click.option("--cycle-length", type=float, help="Test for rhythms of this length, in the sheet's unit of time.")
@choice_option("--method", ("phases", "f-test"), help="f-test is the published comparison of replicate variances.")
@click.option("--fdr", default=0.05, help="Call genes with q at most this.")
@click.option("--p-cutoff", type=float, help="Call genes with p below this, in place of --fdr; the paper used 0.05.")
@click.option("--min-fold", type=float, help="Least span of a gene's course.  [default: 1.5, less in quiet data]")
@path_option("--detection", help="MAS5 calls (P, M, A) to filter on.  [default: those from summarize]")
@path_option("--known", help="Genes known to cycle, to measure recall across cut-offs.")
@time_option
@subject_option
@condition_option
@click.option("--reference", metavar="CONDITION", help="What rhythms are compared with.  [default: control, WT, ...]")
@covariates_option
@expression_options
def cycle() -> None:
    """Find genes that change over time, have a rhythm or follow a cycle.

    SAMPLES has the columns sample and time. Subjects, conditions and batches are used where it has them. With a
    column period (synchronous or asynchronous), a cycle is told from drift by the asynchronous replicates.
    """
