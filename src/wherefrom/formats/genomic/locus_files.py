"""The files of the locus database. `exons` is in order of `locus`, the row number in `loci`, and then of start."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from wherefrom.core.threads import blocks, thread_imap
from wherefrom.core.tsv import as_lines, joined
from wherefrom.core.types import Integers

_LOCI_PER_BLOCK = 10_000
_LABELS = ("locus", "chrom", "strand", "family", "structure", "repertoire")


def write_loci(rows: Callable[..., pa.Array], loci: pd.DataFrame, exons: pd.DataFrame, path: Path) -> None:
    """`rows` gets some loci, their exons, and the bounds of each locus's exons among these."""
    bounds = np.searchsorted(exons["locus"].to_numpy(), np.arange(len(loci) + 1))

    def text(block: slice) -> pa.Buffer:
        cuts = bounds[block.start : block.stop + 1]
        return as_lines(rows(loci.iloc[block], exons.iloc[cuts[0] : cuts[-1]], cuts - cuts[0]))

    with path.open("wb") as stream:
        stream.writelines(thread_imap(text, blocks(len(loci), _LOCI_PER_BLOCK)))


def gtf_rows(loci: pd.DataFrame, exons: pd.DataFrame, bounds: Integers) -> pa.Array:
    """A `gene` line for each locus, then its exons, each with its `region`. Telescope counts by `locus`."""
    name, chrom, strand, family, structure, repertoire = (_texts(loci[label]) for label in _LABELS)
    described = joined(
        "\t.\t", strand, '\t.\tgene_id "', name, '"; transcript_id "', name, '"; locus "', name,
        '"; family "', family, '"; structure "', structure, '"; repertoire "', repertoire, '";',
    )  # fmt: skip
    locus = np.repeat(np.arange(len(loci)), np.diff(bounds) + 1)
    start, end = (np.insert(exons[edge].to_numpy(), bounds[:-1], loci[edge].to_numpy()) for edge in ("start", "end"))
    codes, regions = pd.factorize(exons["region"])
    region = np.insert(codes + 1, bounds[:-1], 0)  # 0 on a gene line
    kind = pa.array(["\twherefrom\tgene\t", "\twherefrom\texon\t"]).take(np.sign(region))
    ending = pa.array(["", *(f' region "{label}";' for label in regions)]).take(region)
    return joined(chrom.take(locus), kind, pa.array(start + 1), "\t", pa.array(end), described.take(locus), ending)


def bed_rows(loci: pd.DataFrame, exons: pd.DataFrame, bounds: Integers) -> pa.Array:
    """BED12 with a block for each exon, then family, structure, repertoire and the region of each block."""
    name, chrom, strand, family, structure, repertoire = (_texts(loci[label]) for label in _LABELS)
    start, end, count = pa.array(loci["start"]), pa.array(loci["end"]), np.diff(bounds)
    sizes, offsets = exons["end"] - exons["start"], exons["start"] - np.repeat(loci["start"].to_numpy(), count)
    lists = (pa.ListArray.from_arrays(bounds, _texts(items)) for items in (sizes, offsets, exons["region"]))
    sizes, offsets, regions = (pc.binary_join(items, ",") for items in lists)
    bed12 = chrom, start, end, name, "0", strand, start, end, "0", pa.array(count), sizes, offsets
    return joined(*bed12, family, structure, repertoire, regions, separator="\t")


def _texts(column: pd.Series) -> pa.Array:
    return pa.table([column], ["cells"])[0].cast(pa.string()).combine_chunks()
