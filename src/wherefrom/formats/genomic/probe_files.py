"""Designed probes as FASTA and BED."""

from pathlib import Path

import pandas as pd

from wherefrom.core.threads import blocks
from wherefrom.core.tsv import write_tsv

_ROWS_PER_BLOCK = 200_000


def write_probe_fasta(probes: pd.DataFrame, path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="") as stream:
        for rows in blocks(len(probes), _ROWS_PER_BLOCK):
            names, sequences = (probes[column].iloc[rows].tolist() for column in ("probe", "sequence"))
            stream.write("".join(map(">{}\n{}\n".format, names, sequences)))


def write_probe_bed(probes: pd.DataFrame, path: Path) -> None:
    write_tsv(probes[["chrom", "start", "end", "probe"]].assign(score=0, strand=probes["strand"]), path, header=False)
