"""The `primers` command."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import wherefrom
from wherefrom.cli.common import PATH, analysis, comma_list
from wherefrom.cli.resuming import resumable, scheduler_option, work_option

if TYPE_CHECKING:
    from wherefrom.report.result import Result


@resumable
@analysis
@click.argument("files", type=PATH, nargs=-1, metavar="TARGETS GENOME")
@click.option("--locus", multiple=True, callback=comma_list, metavar="NAMES", help="Design only for these targets.")
@click.option("--pairs", type=int, default=5, show_default=True, help="Pairs for each locus.")
@click.option(
    "--audit",
    type=PATH,
    metavar="PAIRS",
    help="Judge these pairs instead of designing: a table (forward, reverse), or oligos whose names end in F and R. "
    "TARGETS then only name the products, and may be left out.",
)
@click.option("--amplicon", type=int, nargs=2, default=(70, 250), show_default=True, metavar="MIN MAX", help="Length.")
@click.option("--tm", type=float, default=60, show_default=True, help="The primers' melting temperature (°C).")
@click.option("--monovalent", type=float, default=50, show_default=True, help="Sodium and potassium (mM).")
@click.option("--magnesium", type=float, default=1.5, show_default=True, help="Magnesium (mM).")
@click.option("--dntp", type=float, default=0.6, show_default=True, help="All four dNTPs together (mM).")
@click.option("--primer-nm", type=float, default=50, show_default=True, help="Each primer (nM).")
@click.option("--outside", type=PATH, multiple=True, help="FASTA of sequences to add as targets and off-targets.")
@work_option
@click.option("--batch", type=click.IntRange(min=1), metavar="BASES", help="Batch size.  [default: 4000000]")
@scheduler_option
def primers(files: tuple[Path, ...], **options: Any) -> Result:
    """Design qPCR primers that amplify one locus alone, or audit your own.

    TARGETS and GENOME are as for `design`. A run that was stopped resumes when the same command is given again.
    """
    if not 1 <= len(files) <= 2:
        raise click.UsageError("Give the targets and then the genome, or the genome and pairs to --audit.")
    return wherefrom.primers(files[0] if len(files) == 2 else None, files[-1], **options)
