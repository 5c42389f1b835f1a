"""Writing an array's PGF, CLF and BGP files from its order sheet, whose probesets each take consecutive rows."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from wherefrom.core.threads import blocks

PROBESET_TYPES = {"design": "main", "antigenomic": "control->bgp->antigenomic", "control": "control->affx"}
# The format names a probe for its target: one that reads as the sense strand takes an antisense target.
_PROBE_TYPES = {"antisense": "pm:st", "sense": "pm:at", "": "pm:st"}
_LINE_BREAKS = re.compile(r"[\t\r\n]")
_ROWS_AT_ONCE = 100_000


def write_pgf(path: Path, order: pd.DataFrame, chip_type: str) -> None:
    header = _header(
        chip_type,
        pgf_format_version="1.0",
        header0="probeset_id\ttype\tprobeset_name",
        header1="\tatom_id",
        header2="\t\tprobe_id\ttype\tgc_count\tprobe_length\tinterrogation_position\tprobe_sequence",
    )
    with path.open("w", encoding="utf-8", newline="") as stream:
        stream.write(header)
        previous = 0
        for number, name, role, atom, cell, kind, gc, bases in _probes(order):
            if number != previous:
                stream.write(f"{number}\t{PROBESET_TYPES[role]}\t{_LINE_BREAKS.sub(' ', name)}\n")
                previous = number
            stream.write(f"\t{atom}\n\t\t{cell}\t{kind}\t{gc}\t{len(bases)}\t{(len(bases) + 1) // 2}\t{bases}\n")


def write_clf(path: Path, side: int, chip_type: str) -> None:
    layout = {"rows": side, "cols": side, "sequential": 1, "order": "col_major"}
    with path.open("w", encoding="utf-8", newline="") as stream:
        stream.write(_header(chip_type, clf_format_version="1.0", **layout, header0="probe_id\tx\ty"))
        for y in range(side):
            stream.write("".join([f"{y * side + x + 1}\t{x}\t{y}\n" for x in range(side)]))


def write_bgp(path: Path, order: pd.DataFrame, chip_type: str) -> None:
    with path.open("w", encoding="utf-8", newline="") as stream:
        stream.write(_header(chip_type))
        stream.write("probeset_id\tprobeset_type\tatom_id\tprobe_id\tprobe_type\t")
        stream.write("gc_count\tprobe_length\tprobe_sequence\n")
        for number, _, role, atom, cell, kind, gc, bases in _probes(order, only="antigenomic"):
            stream.write(f"{number}\t{PROBESET_TYPES[role]}\t{atom}\t{cell}\t{kind}\t{gc}\t{len(bases)}\t{bases}\n")


def _probes(order: pd.DataFrame, only: str | None = None) -> Iterator[tuple[int, str, str, int, int, str, int, str]]:
    numbered = order.assign(number=pd.factorize(order["probeset"])[0] + 1, atom=np.arange(len(order)) + 1)
    chosen = numbered[numbered["role"] == only] if only else numbered
    for rows in blocks(len(chosen), _ROWS_AT_ONCE):
        part = chosen.iloc[rows]
        yield from zip(
            *(part[column].tolist() for column in ("number", "probeset", "role", "atom", "probe_id")),
            [_PROBE_TYPES[orientation] for orientation in part["orientation"].tolist()],
            part["gc_count"].tolist(),
            # These files run from the array's surface outwards, which is 3' to 5'.
            [sequence[::-1] for sequence in part["sequence"].tolist()],
            strict=True,
        )


def _header(chip_type: str, **settings: object) -> str:
    everything = {"chip_type": chip_type, "lib_set_name": chip_type, "lib_set_version": "r1", **settings}
    return "".join(f"#%{key}={value}\n" for key, value in everything.items())
