"""Designed probes as FASTA and BED."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from wherefrom.core.threads import blocks

_ROWS_PER_BLOCK = 200_000


def write_probe_fasta(probes: pd.DataFrame, path: Path) -> None:
    _write_lines(probes, ("probe", "sequence"), ">%s\n%s\n", path)


def write_probe_bed(probes: pd.DataFrame, path: Path) -> None:
    _write_lines(probes, ("chrom", "start", "end", "probe", "strand"), "%s\t%d\t%d\t%s\t0\t%s\n", path)


def _write_lines(table: pd.DataFrame, columns: Sequence[str], form: str, path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="") as stream:
        for rows in blocks(len(table), _ROWS_PER_BLOCK):
            stream.writelines(
                map(form.__mod__, zip(*(table[name].iloc[rows].tolist() for name in columns), strict=True))
            )
