"""The `primers` command."""

from pathlib import Path

import click

from wherefrom.cli.common import PATH, analysis, list_option, path_option
from wherefrom.cli.design import outside_option, resumable, scheduler_option, work_option


def _targets_and_genome(context: click.Context, _argument: click.Parameter, files: tuple[Path, ...]) -> None:
    if not 1 <= len(files) <= 2:
        raise click.UsageError("Give the targets and then the genome, or the genome and pairs to --audit.")
    context.params.update(targets=files[0] if len(files) == 2 else None, genome=files[-1])


@resumable
@analysis
@click.argument(
    "files", type=PATH, nargs=-1, callback=_targets_and_genome, expose_value=False, metavar="TARGETS GENOME"
)
@list_option("--locus", metavar="NAMES", help="Design only for these targets.")
@click.option("--pairs", default=5, help="Pairs for each locus.")
@path_option(
    "--audit",
    metavar="PAIRS",
    help="Judge these pairs instead of designing: a table (forward, reverse), or oligos whose names end in F and R. "
    "TARGETS then only name the products, and may be left out.",
)
@click.option("--amplicon", type=int, nargs=2, default=(70, 250), metavar="MIN MAX", help="Length.")
@click.option("--tm", type=float, default=60, help="The primers' melting temperature (°C).")
@click.option("--monovalent", type=float, default=50, help="Sodium and potassium (mM).")
@click.option("--magnesium", type=float, default=1.5, help="Magnesium (mM).")
@click.option("--dntp", type=float, default=0.6, help="All four dNTPs together (mM).")
@click.option("--primer-nm", type=float, default=50, help="Each primer (nM).")
@outside_option
@work_option
@click.option("--batch", type=int, metavar="BASES", help="Batch size.  [default: 4000000]")
@scheduler_option
def primers() -> None:
    """Design qPCR primers that amplify one locus alone, or audit your own.

    TARGETS and GENOME are as for `design`. A run that was stopped resumes when the same command is given again.
    """
