"""The locus database as GTF and BED. `exons` is in order of `locus`, the row number in `loci`, and then of start."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from wherefrom.core.threads import blocks

_LOCI_PER_BLOCK = 100_000
_LOCUS_FIELDS = ("locus", "chrom", "start", "end", "strand", "family", "structure", "repertoire")


def write_gtf(loci: pd.DataFrame, exons: pd.DataFrame, path: Path) -> None:
    """A `gene` line for each locus, then its exons, each with its `region`. Telescope counts by `locus`."""
    with path.open("w", encoding="utf-8", newline="") as stream:
        for rows, own, cuts in _in_blocks(loci, exons):
            starts, ends, regions = (column.tolist() for column in (own["start"] + 1, own["end"], own["region"]))
            lines = []
            for (name, chrom, start, end, strand, family, structure, repertoire), first, last in zip(
                rows, cuts, cuts[1:], strict=False
            ):
                rest = (
                    f'.\t{strand}\t.\tgene_id "{name}"; transcript_id "{name}"; locus "{name}"; '
                    f'family "{family}"; structure "{structure}"; repertoire "{repertoire}";'
                )
                lines.append(f"{chrom}\twherefrom\tgene\t{start + 1}\t{end}\t{rest}\n")
                for exon in range(first, last):
                    lines.append(
                        f'{chrom}\twherefrom\texon\t{starts[exon]}\t{ends[exon]}\t{rest} region "{regions[exon]}";\n'
                    )
            stream.write("".join(lines))


def write_bed(loci: pd.DataFrame, exons: pd.DataFrame, path: Path) -> None:
    """BED12 with a block for each exon, then family, structure, repertoire and the region of each block."""
    with path.open("w", encoding="utf-8", newline="") as stream:
        for rows, own, cuts in _in_blocks(loci, exons):
            offset = own["start"] - loci["start"].to_numpy()[own["locus"]]
            sizes, offsets = (list(map(str, column.tolist())) for column in (own["end"] - own["start"], offset))
            regions = own["region"].tolist()
            stream.writelines(
                f"{chrom}\t{start}\t{end}\t{name}\t0\t{strand}\t{start}\t{end}\t0\t{last - first}\t"
                f"{','.join(sizes[first:last])}\t{','.join(offsets[first:last])}\t"
                f"{family}\t{structure}\t{repertoire}\t{','.join(regions[first:last])}\n"
                for (name, chrom, start, end, strand, family, structure, repertoire), first, last in zip(
                    rows, cuts, cuts[1:], strict=False
                )
            )


def _in_blocks(
    loci: pd.DataFrame, exons: pd.DataFrame
) -> Iterator[tuple[Iterator[tuple[str, str, int, int, str, str, str, str]], pd.DataFrame, list[int]]]:
    """Some loci's fields, their exons, and where each locus's exons begin among these."""
    bounds = np.searchsorted(exons["locus"].to_numpy(), np.arange(len(loci) + 1))
    for block in blocks(len(loci), _LOCI_PER_BLOCK):
        cuts = bounds[block.start : block.stop + 1]
        rows = zip(*(loci[field].iloc[block].tolist() for field in _LOCUS_FIELDS), strict=True)
        yield rows, exons.iloc[cuts[0] : cuts[-1]], (cuts - cuts[0]).tolist()
