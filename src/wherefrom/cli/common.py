"""What every command shares: its common options, the error boundary, progress bars, and writing the result."""

import functools
import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

import wherefrom
from wherefrom.core.errors import InputError, MissingExtraError, OptionError
from wherefrom.core.progress import Advance, showing_progress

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
SCALES = ("counts", "linear", "log2")
_NOT_GIVEN: tuple[object, ...] = ((), [], {})  # of a repeatable option, whose keyword then keeps its default
Decorator = Callable[[Any], Any]


def comma_list(_context: click.Context, _option: click.Parameter, values: tuple[str, ...]) -> list[str]:
    """Callback for a `multiple=True` option that also takes `a,b,c`."""
    return [part.strip() for value in values for part in value.split(",") if part.strip()]


# Options say only what type a value has. Its range is checked by the function that the command calls.
list_option = functools.partial(click.option, multiple=True, callback=comma_list)
path_option = functools.partial(click.option, type=PATH)


def choice_option(name: str, choices: tuple[str, ...], **settings: Any) -> Decorator:
    """The first choice is the default, unless `default` is given."""
    settings.setdefault("default", choices[0])
    return click.option(name, type=click.Choice(choices, case_sensitive=False), **settings)


def several(*each: Decorator) -> Decorator:
    """Several options as one decorator."""
    return lambda function: functools.reduce(lambda decorated, option: option(decorated), reversed(each), function)


expression_options = several(
    choice_option(
        "--scale",
        SCALES,
        default=None,
        help="Scale of the expression values. By default it is taken from the format or from unambiguous values.",
    ),
    path_option("--transcripts", help="Transcript-to-gene table, GTF or GFF3, to sum transcripts into genes."),
    click.option("--layer", metavar="NAME", help="Layer of an h5ad file to read, or raw.  [default: X]"),
)
merge_option = click.option("--merge", multiple=True, metavar="[NAME=]A,B", help="Populations to add up. Repeatable.")
_figures_option = choice_option(
    "--figures", ("pdf", "svg", "png"), default=(), multiple=True, help="Also save each figure in this format."
)


def with_common_options(command: click.Command) -> click.Command:
    """Add those that every command has, after its own. A command may have declared -o in its own way."""
    name = str(command.name)
    effect = f"Fixes {_SEED_FIXES[name]}." if name in _SEED_FIXES else "Has no effect on this command."
    if all(option.name != "output" for option in command.params):
        path_option("-o", "--output", default=f"wherefrom-{name}", help="Folder for the results.")(command)
    click.option("--no-report", is_flag=True, help="Skip report.html.")(command)
    click.option("--seed", default=0, help=effect)(command)
    click.option("--threads", type=int, help="Threads to use.  [default: all cores]")(command)
    click.option("--debug", is_flag=True, help="Show the traceback of an error.")(command)
    return command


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
            given = {keyword: value for keyword, value in options.items() if value not in _NOT_GIVEN}
            result = getattr(wherefrom, name)(**given)
            result.write(output, report=not no_report, figures=figures)
        click.echo(result.answer)
        click.echo(f"Results: {output}" if no_report else f"Report: {output / 'report.html'}")

    return with_common_options(_figures_option(click.command(name)(run)))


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


@contextmanager
def terminal_progress() -> Iterator[None]:
    if not sys.stderr.isatty():
        yield
        return
    from rich.console import Console
    from rich.progress import Progress

    bars = Progress(console=Console(stderr=True, soft_wrap=True), transient=True, redirect_stdout=False)

    @contextmanager
    def bar(label: str, total: float) -> Iterator[Advance]:
        task = bars.add_task(label, total=total)
        try:
            yield lambda amount: bars.advance(task, amount)
        finally:
            bars.remove_task(task)

    with bars, showing_progress(bar):
        yield


def _explain(error: Exception) -> str:
    if isinstance(error, InputError | MissingExtraError):
        return str(error)
    if isinstance(error, MemoryError):
        return "Out of memory. Use a smaller input, fewer threads or a larger machine."
    if isinstance(error, OSError):
        return ": ".join(str(part) for part in (error.filename, error.strerror or error) if part)
    return f"wherefrom failed unexpectedly ({type(error).__name__}: {error}). Run again with --debug and report it."
