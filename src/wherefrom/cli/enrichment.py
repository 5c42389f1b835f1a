"""The commands that explain gene lists."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import wherefrom
from wherefrom.cli.common import (
    PATH,
    analysis,
    comma_list,
    debug_option,
    error_boundary,
    report_option,
    scale_option,
    seed_option,
    threads_option,
    transcripts_option,
)
from wherefrom.cli.cycles import time_option

if TYPE_CHECKING:
    from wherefrom.api.result import Result

_SHARE = click.FloatRange(0, 1, min_open=True, max_open=True)
_COUNT = click.IntRange(min=1)
_SHARED_OPTIONS = (
    click.option("--ranked", is_flag=True, help="GENES is a ranking, best first, or ids with scores."),
    click.option("--rank-by", metavar="COLUMN", help="Rank by this column: p and q upwards, anything else downwards."),
    click.option("--background", type=PATH, help="All the genes that were tested. An output folder brings its own."),
    click.option("--mapping", type=PATH, help="Table that links your ids to the database's, or to orthologues."),
    click.option("--fdr", type=_SHARE, default=0.05, show_default=True, help="False discovery rate of the calls."),
    click.option("--samples", type=PATH, help="Sample sheet with each sample's time or age."),
    time_option,
    scale_option,
    transcripts_option,
)


def _shared_options(function: Callable[..., Result]) -> Callable[..., Result]:
    for option in reversed(_SHARED_OPTIONS):
        function = option(function)
    return function


@analysis
@click.argument("genes", type=PATH)
@click.option("--sets", type=PATH, multiple=True, help="GMT file of gene sets. Can be repeated.")
@click.option("--ontology", type=PATH, help="GO ontology (go-basic.obo).")
@click.option("--annotations", type=PATH, help="GO annotations (GAF).")
@click.option("--species", help="The genes' species. Without --sets or --ontology, uses the GO files from `fetch`.")
@click.option("--gene-table", type=PATH, help="Table of genes whose columns define sets.")
@click.option(
    "--column", "columns", multiple=True, callback=comma_list,
    help="Columns of the gene table to test.  [default: chromosome and biotype]",
)  # fmt: skip
@click.option("--namespace", multiple=True, callback=comma_list, help="Only these GO namespaces (BP, MF, CC).")
@click.option(
    "--exclude-evidence", multiple=True, callback=comma_list, help="Skip these GO evidence codes, such as IEA."
)
@click.option("--min-size", type=_COUNT, default=5, show_default=True, help="Fewest tested genes in a set.")
@click.option("--max-size", type=_COUNT, help="Most tested genes in a set.  [default: 2000 for GO, else no limit]")
@click.option(
    "--method", type=click.Choice(["hypergeometric", "ease"], case_sensitive=False), default="hypergeometric",
    show_default=True, help="Test of a plain list.",
)  # fmt: skip
@click.option("--top", type=_COUNT, help="Look no further down a ranked list than this.")
@click.option(
    "--universe", type=click.Choice(["annotated", "all"], case_sensitive=False),
    help="Which genes of the background count: those in some set, or all.  [default: annotated when ranked, else all]",
)  # fmt: skip
@click.option("--expression", type=PATH, help="Expression table, to follow a set over time.")
@click.option("--follow", metavar="SET", help="The set to follow.  [default: the gene table's X chromosome]")
@_shared_options
def enrich(genes: Path, **options: Any) -> Result:
    """Find the GO terms and gene sets that a list is rich in.

    GENES is a list, a ranked list, or the output folder of assign, cycle, cluster or compare.
    """
    return wherefrom.enrich(genes, **options)


@analysis
@click.argument("genes", type=PATH)
@click.option("--rankings", type=PATH, help="cisTarget ranking database (Feather).")
@click.option("--motif-factors", type=PATH, help="Table of each motif's factors (cisTarget's motif2tf).")
@click.option("--similar-motifs", is_flag=True, help="Also link factors known only from a similar motif.")
@click.option("--promoters", type=PATH, help="Promoter FASTA, one record a gene, to build the rankings from.")
@click.option("--motifs", type=PATH, help="JASPAR motifs to score the promoters with.")
@click.option("--save-rankings", is_flag=True, help="Write the built rankings as a cisTarget database.")
@click.option("--targets", type=PATH, help="Table of factors' known targets (DoRothEA), in place of motifs.")
@click.option("--confidence", default="ABC", show_default=True, help="DoRothEA grades to use.")
@click.option("--species", help="The genes' species, where their ids do not show it.")
@click.option(
    "--method", type=click.Choice(["calibrated", "paper"], case_sensitive=False), default="calibrated",
    show_default=True, help="Call motifs by q-value, or by the paper's NES of 4 or more.",
)  # fmt: skip
@click.option("--nes", type=float, help="Call motifs by this NES instead.")
@click.option("--top", type=_COUNT, help="Genes to take from a ranked list.  [default: a tenth, at most 500]")
@click.option(
    "--top-share", type=_SHARE, default=0.03, show_default=True, help="Share of a ranking that the AUC covers."
)
@click.option("--max-rank", type=_COUNT, default=5000, show_default=True, help="Deepest rank of a target.")
@click.option("--expression", type=PATH, help="Expression table, to sign links and drop factors that do not vary.")
@_shared_options
def regulators(genes: Path, **options: Any) -> Result:
    """Find the transcription factors that could drive a list.

    GENES is a list, a ranked list, or the output folder of assign, cycle, cluster or compare.
    """
    return wherefrom.regulators(genes, **options)


@click.command()
@click.argument("species")
@click.option(
    "--cache", type=PATH, help="Folder to keep the files in.  [default: $WHEREFROM_CACHE or the user's cache]"
)
@click.option("--mirror", metavar="URL", envvar="WHEREFROM_GO_MIRROR", help="Download both files from this folder.")
@click.option("--update", is_flag=True, help="Replace the cached files with the current release.")
@click.option("-o", "--output", type=PATH, help="Also write a record of the files in this folder.")
@report_option
@seed_option
@threads_option
@debug_option
def fetch(species: str, output: Path | None, no_report: bool, debug: bool, **options: Any) -> None:
    """Download a species' GO files, for `enrich --species`.

    SPECIES is human, mouse, rat, zebrafish, fly, worm, yeast, pombe, arabidopsis, chicken, cow, dog or pig.
    """
    with error_boundary(debug):
        result = wherefrom.fetch(species, **options)
        if output:
            result.write(output, report=not no_report)
    click.echo(f"{result.answer}\nOntology: {result.ontology}\nAnnotations: {result.annotations}")
