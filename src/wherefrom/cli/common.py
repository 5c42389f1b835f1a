"""What every command shares: its common options, the error boundary, and writing the result."""

import functools
import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

import wherefrom
from wherefrom.cli.bars import terminal_progress
from wherefrom.core.errors import InputError, MissingExtraError, OptionError

# Readers name a missing file themselves, so that the library and the command say the same.
PATH = click.Path(path_type=Path)
# Every command takes --seed, so that a pipeline can pass it to all. These use it.
_SEED_FIXES = {
    "assign": "the shuffles of --method pmca, and has no effect on the default method",
    "cluster": "the random starts, and the genes held out to choose K",
    "demo": "the simulation",
    "design": "the antigenomic controls and the layout, and has no effect on the designed probes",
    "regulators": "the order of tied promoters, and has no effect without --promoters",
    "train": "the folds, the start of the fit and the degenerate probes",
}


def choice(*names: str) -> click.Choice[str]:
    return click.Choice(names, case_sensitive=False)


scale_option = click.option(
    "--scale",
    type=choice("counts", "linear", "log2"),
    help="Scale of the expression values. By default it is taken from the format or from unambiguous values.",
)
transcripts_option = click.option(
    "--transcripts", type=PATH, help="Transcript-to-gene table, GTF or GFF3, to sum transcripts into genes."
)
layer_option = click.option("--layer", metavar="NAME", help="Layer of an h5ad file to read, or raw.  [default: X]")
debug_option = click.option("--debug", is_flag=True, help="Show the traceback of an error.")
threads_option = click.option("--threads", type=click.IntRange(min=1), help="Threads to use.  [default: all cores]")
report_option = click.option("--no-report", is_flag=True, help="Skip report.html.")


def output_option(command: str) -> Callable[[Any], Any]:
    return click.option("-o", "--output", type=PATH, default=f"wherefrom-{command}", help="Folder for the results.")


def seed_option(command: str) -> Callable[[Any], Any]:
    effect = f"Fixes {_SEED_FIXES[command]}." if command in _SEED_FIXES else "Has no effect on this command."
    return click.option("--seed", type=click.IntRange(min=0), default=0, help=effect)


def comma_list(_context: click.Context, _option: click.Parameter, values: tuple[str, ...]) -> list[str]:
    """Callback for a `multiple=True` option that also takes `a,b,c`."""
    return [part.strip() for value in values for part in value.split(",") if part.strip()]


list_option = functools.partial(click.option, multiple=True, callback=comma_list)


def analysis(declaration: Callable[[], None]) -> click.Command:
    """Make the command that calls the public function of the same name, and writes its result.

    `declaration` gives the help, and its options are that function's keywords. Put this above them.
    """
    name = declaration.__name__

    @functools.wraps(declaration)
    def run(*, output: Path, no_report: bool, figures: tuple[str, ...], debug: bool, **options: Any) -> None:
        with error_boundary(debug), terminal_progress():
            from wherefrom.core.output import check_destination

            check_destination(output, name)
            result = getattr(wherefrom, name)(**options)
            result.write(output, report=not no_report, figures=figures)
        click.echo(result.answer)
        click.echo(f"Results: {output}" if no_report else f"Report: {output / 'report.html'}")

    figures_option = click.option(
        "--figures",
        type=choice("pdf", "svg", "png"),
        multiple=True,
        help="Also save each figure in this format.",
    )
    command = click.command(name)(run)
    for option in (output_option(name), report_option, figures_option, seed_option(name), threads_option, debug_option):
        option(command)
    return command


class _NoteHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # Looked up each time, because a progress bar replaces sys.stderr while it runs.
        print(f"Note: {record.getMessage()}", file=sys.stderr)


@contextmanager
def error_boundary(debug: bool) -> Iterator[None]:
    """Print notes as they come, and turn a failure into one message and an exit code."""
    logger, handler = logging.getLogger("wherefrom"), _NoteHandler()
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        yield
    except KeyboardInterrupt:
        click.echo("Interrupted.", err=True)
        sys.exit(130)
    except click.ClickException:
        raise
    except Exception as error:
        if debug:
            raise
        if isinstance(error, OptionError):
            raise click.UsageError(str(error)) from error
        raise click.ClickException(_explain(error)) from error
    finally:
        logger.removeHandler(handler)


def _explain(error: Exception) -> str:
    if isinstance(error, InputError | MissingExtraError):
        return str(error)
    if isinstance(error, MemoryError):
        return "Out of memory. Use a smaller input, fewer threads or a larger machine."
    if isinstance(error, OSError):
        return ": ".join(str(part) for part in (error.filename, error.strerror or error) if part)
    return f"wherefrom failed unexpectedly ({type(error).__name__}: {error}). Run again with --debug and report it."
