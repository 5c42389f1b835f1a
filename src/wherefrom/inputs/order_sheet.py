"""What `design` hands to the bench: an order sheet, control probes, and a layout that `summarize` reads."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pandas as pd

from wherefrom.core.chips import MAX_SIDE
from wherefrom.core.errors import InputError, counted, listing
from wherefrom.core.run import note
from wherefrom.core.types import Flags
from wherefrom.formats.affymetrix.pgf_writer import write_bgp, write_clf, write_pgf
from wherefrom.formats.genomic.oligos import read_oligos
from wherefrom.formats.tables.table import TableSource, source_of
from wherefrom.probes.design.bench import (
    antigenomic_probes,
    chip_name,
    chip_side,
    control_candidates,
    gc_counts,
    scatter,
)
from wherefrom.probes.model.weights import LONGEST

__all__ = ["Bench", "bench_files", "control_candidates", "read_controls"]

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


def bench_files(
    probes: pd.DataFrame,
    *,
    has_site: Callable[[list[str]], Flags],
    controls: pd.DataFrame | None = None,
    seed: int = 0,
) -> Bench:
    """`probes` has probeset, sequence, probe and orientation; `controls` comes from `read_controls`."""
    if probes.empty:
        return Bench({}, {})
    parts = {"antigenomic": antigenomic_probes(len(probes["sequence"].iloc[0]), len(probes), has_site, seed)}
    if controls is not None:
        parts["control"] = _renamed_apart(controls, {*probes["probeset"].unique(), *parts["antigenomic"]["probeset"]})
    order = _order_sheet(probes, parts)
    side, cells = chip_side(len(order)), scatter(len(order), seed)
    order = order.assign(x=cells % side, y=cells // side, probe_id=cells + 1)
    tables = {"order": order, "controls": order[order["role"] != "design"].drop(columns="orientation")}
    if side > MAX_SIDE:
        note(f"No chip holds {len(order):,} probes, so no layout was written. Design one strand, or fewer loci.")
        return Bench(tables, {})
    chip_type = chip_name(order)
    files: dict[str, Callable[[Path], object]] = {
        "array.pgf": partial(write_pgf, order=order, chip_type=chip_type),
        "array.clf": partial(write_clf, side=side, chip_type=chip_type),
    }
    if len(parts["antigenomic"]):
        files["array.bgp"] = partial(write_bgp, order=order, chip_type=chip_type)
    return Bench(tables, files)


def _renamed_apart(controls: pd.DataFrame, taken: set[str]) -> pd.DataFrame:
    names = controls["probeset"]
    if (clash := names.isin(taken)).any():
        note(f"The design already has {listing(names[clash].unique())}, so those controls end in _control.")
    return controls.assign(probeset=names.where(~clash, names + "_control"))


def _order_sheet(probes: pd.DataFrame, controls: dict[str, pd.DataFrame]) -> pd.DataFrame:
    parts = [probes[["probe", "sequence", "probeset", "orientation"]].assign(role="design")]
    for role, table in controls.items():
        numbers = table.groupby("probeset").cumcount() + 1
        names = [f"{probeset}_{number}" for probeset, number in zip(table["probeset"], numbers, strict=True)]
        parts.append(table.assign(probe=names, orientation="", role=role))
    order = pd.concat([part.astype(object) for part in parts], ignore_index=True)
    order = order.iloc[pd.factorize(order["probeset"])[0].argsort(kind="stable")].reset_index(drop=True)
    sequences = order["sequence"].tolist()
    return order.assign(length=list(map(len, sequences)), gc_count=gc_counts(sequences))
