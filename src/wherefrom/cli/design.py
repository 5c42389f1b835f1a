"""The `design` command, and the options that `offtargets` and `primers` share with it."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from wherefrom.cli.common import PATH, analysis, choice, list_option

model_option = click.option("--model", type=PATH, help="The model.npz of `train`.  [default: the shipped model]")
ratio_option = click.option(
    "--max-ratio",
    type=click.FloatRange(0, 1),
    default=0.5,
    help="An off-target cross-reacts if it is stable, has 20 matching bases in a row, or binds more than this share as "
    "well as the probe's own site. With 1, only stability counts, as in the paper.",
)
work_option = click.option(
    "--work",
    type=PATH,
    help="Folder that keeps the packed genome and finished batches.  [default: beside the output, until the run ends]",
)
scheduler_option = click.option(
    "--scheduler", metavar="ADDRESS", help="Run the batches on this Dask scheduler's workers."
)


def resumable(command: click.Command) -> click.Command:
    """Without --work, keep the work beside the output, and remove it once the result is written."""
    run: Callable[..., None] = command.callback  # type: ignore[assignment]

    def callback(*, output: Path, work: Path | None, **options: Any) -> None:
        temporary = output / f"{command.name}.work" if output.is_dir() else Path(f"{output}.work")
        run(output=output, work=work or temporary, **options)
        if work is None:
            from wherefrom.inputs.work_folder import clear

            clear(temporary)

    command.callback = callback
    return command


@resumable
@analysis
@click.argument("targets", type=PATH)
@click.argument("genome", type=PATH)
@model_option
@click.option("--length", type=click.IntRange(18, 32), default=25, help="Bases in a probe.")
@click.option("--step", type=click.IntRange(min=1), default=1, help="Bases between candidates.")
@click.option(
    "--strand",
    type=choice("both", "sense", "antisense"),
    default="both",
    help="Sense probes read as the locus does, and bind antisense targets such as cRNA or first-strand cDNA.",
)
@ratio_option
@click.option("--outside", type=PATH, multiple=True, help="FASTA of sequences to add as targets and off-targets.")
@click.option(
    "--controls",
    type=PATH,
    help="Control probes to add to the array: a table (probeset, sequence), FASTA, or the vendor's probe file.",
)
@list_option("--show", metavar="LOCI", help="Loci for the report to draw.")
@work_option
@click.option("--batch", type=click.IntRange(min=1), metavar="TILES", help="Batch size.  [default: by genome size]")
@scheduler_option
def design() -> None:
    """Design probesets that tell target loci from their paralogs.

    TARGETS is the output of `loci`; a BED, GTF or GFF3 file; a table with chrom, start and end; or a FASTA file of
    sequences to find in GENOME. A run that was stopped resumes when the same command is given again.
    """
