"""The files that `design` exchanges with the bench: control probes in, and a layout for `summarize` out."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pandas as pd

from wherefrom.core.chips import MAX_SIDE
from wherefrom.core.errors import InputError, counted, listing
from wherefrom.core.run import note
from wherefrom.formats.affymetrix.pgf_writer import write_bgp, write_clf, write_pgf
from wherefrom.formats.genomic.oligos import read_oligos
from wherefrom.formats.tables.table import TableSource, source_of
from wherefrom.probes.design.bench import chip_name, chip_side
from wherefrom.probes.model.weights import LONGEST

# A file with this many probes besides the vendor's controls is the vendor's whole array.
_WHOLE_ARRAY = 2000


@dataclass(frozen=True)
class Bench:
    """Tables by name and writers by file name, to add to a design's result."""

    tables: dict[str, pd.DataFrame]
    files: dict[str, Callable[[Path], object]]


def read_controls(controls: TableSource | None) -> pd.DataFrame | None:
    """The user's or the vendor's control probes. Call it before designing, so that a bad file is refused at once."""
    if controls is None:
        return None
    oligos = read_oligos(controls, name="the control probes")
    vendors = oligos["probeset"].str.upper().str.startswith("AFFX")
    if vendors.any() and (~vendors).sum() > _WHOLE_ARRAY:
        note(f"{source_of(oligos)} lists a whole array. Only its {counted(vendors.sum(), 'AFFX probe')} are controls.")
        oligos = oligos[vendors]
    if (long := oligos["sequence"].str.len() > LONGEST).any():
        raise InputError(
            f"{source_of(oligos)}: the sequence of {listing(oligos['probeset'][long].unique())} is longer than a "
            f"probe ({LONGEST} bases). To have probes designed for a spike's transcript, give it with --outside "
            "and among the targets."
        )
    return oligos


def bench_files(order: pd.DataFrame | None) -> Bench:
    """From an order sheet, if the design has any probes."""
    if order is None:
        return Bench({}, {})
    side = chip_side(len(order))
    tables = {"order": order, "controls": order[order["role"] != "design"].drop(columns="orientation")}
    if side > MAX_SIDE:
        note(f"No chip holds {len(order):,} probes, so no layout was written. Design one strand, or fewer loci.")
        return Bench(tables, {})
    chip_type = chip_name(order)
    files: dict[str, Callable[[Path], object]] = {
        "array.pgf": partial(write_pgf, order=order, chip_type=chip_type),
        "array.clf": partial(write_clf, side=side, chip_type=chip_type),
    }
    if (order["role"] == "antigenomic").any():
        files["array.bgp"] = partial(write_bgp, order=order, chip_type=chip_type)
    return Bench(tables, files)
