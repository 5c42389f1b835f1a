"""The `demo` command."""

from pathlib import Path

import click

import wherefrom
from wherefrom.cli.bars import terminal_progress
from wherefrom.cli.common import (
    choice,
    debug_option,
    error_boundary,
    output_option,
    report_option,
    seed_option,
    threads_option,
)


@click.command()
@click.argument("name", required=False, type=choice("testis", "blood", "skin", "repeats"))
@output_option("demo")
@report_option
@seed_option("demo")
@threads_option
@debug_option
def demo(name: str | None, output: Path, no_report: bool, seed: int, threads: int | None, debug: bool) -> None:
    """Simulate a study for each method and analyse it end to end.

    The input files are kept, and the report shows the command behind each step.
    """
    with error_boundary(debug), terminal_progress():
        done = wherefrom.demo(name, output=output, report=not no_report, seed=seed, threads=threads)
    click.echo(f"\n{done}")
    click.echo(f"\nResults: {output.absolute()}" if no_report else f"\nReport: {output.absolute() / 'report.html'}")
