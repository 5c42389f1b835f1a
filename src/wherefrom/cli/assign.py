"""The `assign` command."""

from pathlib import Path

import click

from wherefrom.cli.common import (
    PATH,
    analysis,
    choice_option,
    expression_options,
    list_option,
    merge_option,
    path_option,
)


def content_pairs(
    _context: click.Context, _option: click.Parameter, value: str | None
) -> dict[str, float] | Path | None:
    if value is None or "=" not in value:
        return None if value is None else Path(value)
    try:
        return {name.strip(): float(amount) for name, _, amount in (pair.rpartition("=") for pair in value.split(","))}
    except ValueError:
        raise click.BadParameter("write it as A=1,B=2.5, or give a table of population and content.") from None


@analysis
@click.argument("expression", type=PATH)
@click.argument("composition", type=PATH)
@path_option("--samples", help="Sample sheet, with donors, batches, and age or group for the figures.")
@choice_option(
    "--method", ("mixture", "pmca"), help="mixture controls the false discovery rate; pmca is the published method."
)
@expression_options
@click.option(
    "--min-expression",
    type=float,
    help="Level that a gene must reach in some sample.  [default: 3 TPM, or 15 reads in all]",
)
@list_option("--exclude", metavar="SAMPLE,...", help="Samples to leave out.")
@merge_option
@click.option("--group", metavar="COLUMN", help="Sheet column that orders and colours the figures.")
@click.option(
    "--subject",
    metavar="COLUMN",
    help="mixture: says whose each sample is, or `none`.  [default: a column named like donor or patient]",
)
@click.option("--fdr", default=0.05, help="mixture: expected share of wrong calls.")
@click.option("--min-fold", default=1.5, help="mixture: least fold between high and low populations.")
@list_option(
    "--covariates",
    metavar="COLUMN,...",
    help="mixture: sheet columns to allow for, or none.  [default: batch, if there is one]",
)
@click.option(
    "--rna-content",
    callback=content_pairs,
    metavar="A=1,B=2.5|FILE",
    help="mixture: RNA per cell.  [default: fitted where it can be]",
)
@choice_option("--null", ("each", "overall"), help="pmca: shuffle each gene's samples, or the populations.")
@click.option("--permutations", default=1000, help="pmca: number of shuffles.")
@click.option("--fpr", default=0.05, help="pmca: false-positive rate to reach.")
@click.option("--by", type=int, help="pmca: component by which to reach it.  [default: 3]")
@click.option("--components", type=int, help="pmca: depth that a listed gene must match.  [default: all]")
def assign() -> None:
    """Assign genes to cell populations, from bulk expression and cell counts.

    EXPRESSION is genes by samples: a table, a GEO, GCT, featureCounts or h5ad file, or a folder of RSEM, salmon or
    kallisto results. COMPOSITION gives the same samples' cell counts, fractions or percentages, or is the
    folder of `deconvolve`.
    """
