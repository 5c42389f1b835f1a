"""The `design` command, and the options that `offtargets` and `primers` share with it."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from wherefrom.cli.common import PATH, analysis, choice_option, list_option, path_option

model_option = path_option("--model", help="The model.npz of `train`.  [default: the shipped model]")
ratio_option = click.option(
    "--max-ratio",
    default=0.5,
    help="An off-target cross-reacts if it is stable, has 20 matching bases in a row, or binds more than this share as "
    "well as the probe's own site. With 1, only stability counts, as in the paper.",
)
outside_option = path_option("--outside", multiple=True, help="FASTA of sequences to add as targets and off-targets.")
work_option = path_option(
    "--work",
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
@click.option("--length", default=25, help="Bases in a probe, from 18 to 32.")
@click.option("--step", default=1, help="Bases between candidates.")
@choice_option(
    "--strand",
    ("both", "sense", "antisense"),
    help="Sense probes read as the locus does, and bind antisense targets such as cRNA or first-strand cDNA.",
)
@ratio_option
@outside_option
@path_option(
    "--controls",
    help="Control probes to add to the array: a table (probeset, sequence), FASTA, or the vendor's probe file.",
)
@list_option("--show", metavar="LOCI", help="Loci for the report to draw.")
@work_option
@click.option("--batch", type=int, metavar="TILES", help="Batch size.  [default: by genome size]")
@scheduler_option
def design() -> None:
    """Design probesets that tell target loci from their paralogs.

    TARGETS is the output of `loci`; a BED, GTF or GFF3 file; a table with chrom, start and end; or a FASTA file of
    sequences to find in GENOME. A run that was stopped resumes when the same command is given again.
    """
