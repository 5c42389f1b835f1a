"""The `demo` command."""

from pathlib import Path
from typing import Any

import click

import wherefrom
from wherefrom.cli.common import error_boundary, terminal_progress, with_common_options


@with_common_options
@click.command()
@click.argument("name", required=False, type=click.Choice(["testis", "blood", "skin", "repeats"], case_sensitive=False))
def demo(output: Path, no_report: bool, debug: bool, **options: Any) -> None:
    """Simulate a study for each method and analyse it end to end.

    The input files are kept, and the report shows the command behind each step.
    """
    with error_boundary(debug), terminal_progress():
        done = wherefrom.demo(output=output, report=not no_report, **options)
    click.echo(f"\n{done}")
    click.echo(f"\nResults: {output.absolute()}" if no_report else f"\nReport: {output.absolute() / 'report.html'}")
