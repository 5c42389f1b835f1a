"""The `fetch` command."""

from pathlib import Path
from typing import Any

import click

import wherefrom
from wherefrom.cli.common import error_boundary, path_option, with_common_options


@with_common_options
@click.command()
@click.argument("species")
@path_option("--cache", help="Folder to keep the files in.  [default: $WHEREFROM_CACHE or the user's cache]")
@click.option("--mirror", metavar="URL", envvar="WHEREFROM_GO_MIRROR", help="Download both files from this folder.")
@click.option("--update", is_flag=True, help="Replace the cached files with the current release.")
@path_option("-o", "--output", help="Also write a record of the files in this folder.")
def fetch(species: str, output: Path | None, no_report: bool, debug: bool, **options: Any) -> None:
    """Download a species' GO files, for `enrich --species`.

    SPECIES is human, mouse, rat, zebrafish, fly, worm, yeast, pombe, arabidopsis, chicken, cow, dog or pig.
    """
    with error_boundary(debug):
        result = wherefrom.fetch(species, **options)
        if output:
            result.write(output, report=not no_report)
    click.echo(f"{result.answer}\nOntology: {result.ontology}\nAnnotations: {result.annotations}")
