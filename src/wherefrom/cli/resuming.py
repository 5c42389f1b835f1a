"""The options of the commands that search a genome in batches, and their work folder."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from wherefrom.cli.common import PATH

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
