"""The files of the locus database. `exons` is in order of `locus`, the row number in `loci`, and then of start."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from wherefrom.core.threads import blocks, thread_imap
from wherefrom.core.types import Integers
from wherefrom.formats.tables.text_columns import TextColumn, joined, listed

_LOCI_PER_BLOCK = 10_000
_LABELS = ("chrom", "strand", "family", "structure", "repertoire")


def write_gtf(loci: pd.DataFrame, exons: pd.DataFrame, path: Path) -> None:
    """A `gene` line for each locus, then its exons, each with its `region`. Telescope counts by `locus`."""
    _write(loci, exons, path, _gtf_lines)


def write_bed(loci: pd.DataFrame, exons: pd.DataFrame, path: Path) -> None:
    """BED12 with a block for each exon, then family, structure, repertoire and the region of each block."""
    _write(loci, exons, path, _bed_lines)


def _write(
    loci: pd.DataFrame,
    exons: pd.DataFrame,
    path: Path,
    as_lines: Callable[[pd.DataFrame, pd.DataFrame, Integers], TextColumn],
) -> None:
    """`as_lines` gets some loci, their exons, and the bounds of each locus's exons among these."""
    bounds = np.searchsorted(exons["locus"].to_numpy(), np.arange(len(loci) + 1))
    pieces = (
        (loci.iloc[block], exons.iloc[cuts[0] : cuts[-1]], cuts - cuts[0])
        for block in blocks(len(loci), _LOCI_PER_BLOCK)
        for cuts in [bounds[block.start : block.stop + 1]]
    )
    with path.open("wb") as stream:
        for lines in thread_imap(lambda piece: as_lines(*piece), pieces):
            stream.write(lines.data.data)


def _gtf_lines(loci: pd.DataFrame, exons: pd.DataFrame, bounds: Integers) -> TextColumn:
    name = TextColumn.of_texts(loci["locus"].tolist())
    chrom, strand, family, structure, repertoire = (TextColumn.of_labels(loci[label]) for label in _LABELS)
    described = joined(
        "\t.\t", strand, '\t.\tgene_id "', name, '"; transcript_id "', name, '"; locus "', name,
        '"; family "', family, '"; structure "', structure, '"; repertoire "', repertoire, '";',
    )  # fmt: skip
    locus = np.repeat(np.arange(len(loci)), np.diff(bounds) + 1)
    start, end = (np.insert(exons[edge].to_numpy(), bounds[:-1], loci[edge].to_numpy()) for edge in ("start", "end"))
    codes, regions = pd.factorize(exons["region"])
    region = np.insert(codes + 1, bounds[:-1], 0)  # 0 on a gene line
    kind = TextColumn.of_texts(["\twherefrom\tgene\t", "\twherefrom\texon\t"])[np.sign(region)]
    ending = TextColumn.of_texts(["\n", *(f' region "{label}";\n' for label in regions)])[region]
    first, last = TextColumn.of_numbers(start + 1), TextColumn.of_numbers(end)
    return joined(chrom[locus], kind, first, "\t", last, described[locus], ending)


def _bed_lines(loci: pd.DataFrame, exons: pd.DataFrame, bounds: Integers) -> TextColumn:
    name = TextColumn.of_texts(loci["locus"].tolist())
    chrom, strand, family, structure, repertoire = (TextColumn.of_labels(loci[label]) for label in _LABELS)
    start, end = (TextColumn.of_numbers(loci[edge].to_numpy()) for edge in ("start", "end"))
    count, exon_start = np.diff(bounds), exons["start"].to_numpy()
    sizes = listed(TextColumn.of_numbers(exons["end"].to_numpy() - exon_start), bounds)
    offsets = listed(TextColumn.of_numbers(exon_start - np.repeat(loci["start"].to_numpy(), count)), bounds)
    regions = listed(TextColumn.of_labels(exons["region"]), bounds)
    span = joined("\t", start, "\t", end, "\t")
    return joined(
        chrom, span, name, "\t0\t", strand, span, "0\t", TextColumn.of_numbers(count), "\t", sizes, "\t", offsets,
        "\t", family, "\t", structure, "\t", repertoire, "\t", regions, "\n",
    )  # fmt: skip
