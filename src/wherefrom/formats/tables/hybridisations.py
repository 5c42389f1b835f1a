"""Tables of probes and their targets, alone or with measured intensities."""

from functools import partial

import numpy as np
import pandas as pd

from wherefrom.core.errors import InputError, listing
from wherefrom.core.expression import Scale, check_scale, infer_scale
from wherefrom.core.run import note, note_left_out
from wherefrom.core.samples import name_key
from wherefrom.core.types import Floats
from wherefrom.formats.genomic.oligos import PROBESET_COLUMNS, tidy_sequences
from wherefrom.formats.tables.columns import find_column, looks_numeric, parse_numbers, require_column
from wherefrom.formats.tables.table import TableSource, read_table, source_of, with_rows, with_source

# Numbers that describe a probe, which would otherwise pass for arrays.
_DESCRIPTIONS = {
    *("", "x", "y", "probex", "probey", "row", "col", "column", "id", "probeid", "index", "name", "gc", "gccount"),
    *("length", "probelength", "position", "probeinterrogationposition", "start", "end", "mismatches", "gaps"),
    *("tm", "gccontent", "gcpercent", "pos", "number", "probenumber", "affinity", "ratio"),
}
_LARGEST_LOG2 = 30
# No array stays under the first while another of the same table passes the second.
_DIM, _BRIGHT = 100, 1000
MOST_PAIRS, MOST_TRAINING_PROBES = 10_000_000, 2_000_000


def read_pairs(source: TableSource) -> pd.DataFrame:
    """The columns probe and target as typed, then the table's others."""
    return _with_pair_columns(read_table(source, name="the pairs", max_rows=MOST_PAIRS))


def read_intensities(source: TableSource, scale: Scale | None) -> tuple[pd.DataFrame, pd.DataFrame, Scale]:
    """The probes (probeset, probe, target), their linear intensities by array, and the scale that they came on."""
    read = partial(read_table, source, name="the training table", max_rows=MOST_TRAINING_PROBES)
    table = _with_pair_columns(read(numbers=True))
    label, probeset = source_of(table), require_column(table, *PROBESET_COLUMNS)
    numbers = table.select_dtypes("number")
    # As numbers, the names 1.1 and 1.10 would be one, and a dim table could hide points that mark thousands.
    if {probeset, "probe", "target"} & set(numbers) or _LARGEST_LOG2 < numbers.max().max() < _BRIGHT:
        table = _with_pair_columns(read())
    if (unnamed := table[probeset] == "").any():
        raise InputError(f"{label}, row {table.index[unnamed][0]}: the probe has no probeset.")
    sequences = {column: tidy_sequences(table[column]) for column in ("probe", "target")}
    probes = pd.DataFrame({"probeset": table[probeset], **sequences})
    intensities = _arrays(table.drop(columns=[probeset, "probe", "target"]), label)
    if not (complete := intensities.notna().all(axis=1)).any():
        raise InputError(f"{label}: no probe has an intensity on every array.")
    note_left_out((~complete).sum(), "probe", "with a missing intensity")
    intensities = intensities[complete]
    scale = _scale(intensities.to_numpy(), scale, label)
    return probes[complete], np.exp2(intensities) if scale == "log2" else intensities, scale


def _with_pair_columns(table: pd.DataFrame) -> pd.DataFrame:
    probe = _sequence_column(with_rows(table), "probe", "probe sequence", "sequence")
    target = _sequence_column(table, "target", "target sequence")
    others = table.drop(columns=[probe, target]).rename(columns={"probe": "probe_name", "target": "target_name"})
    pairs = pd.concat([table[[probe, target]].set_axis(["probe", "target"], axis=1), others], axis=1)
    return with_source(pairs, source_of(table))


def _sequence_column(table: pd.DataFrame, *names: str) -> str:
    """The first of these that holds bases: beside `sequence`, a column called `probe` often holds names."""
    for column in filter(None, (find_column(table, name) for name in names)):
        if table[column].head(100).astype(str).str.fullmatch("[ACGTUNacgtun -]+").any():
            return column
    return require_column(table, *names)


def _arrays(columns: pd.DataFrame, label: str) -> pd.DataFrame:
    is_array = [name_key(name) not in _DESCRIPTIONS and looks_numeric(column) for name, column in columns.items()]
    chosen = columns.loc[:, is_array]
    arrays = pd.DataFrame(parse_numbers(chosen), chosen.index, chosen.columns).dropna(axis=1, how="all")
    if arrays.empty:
        raise InputError(
            f"{label} has no intensities. It needs a column of numbers for each array; "
            "to have training probes written for a list of probes, add --degenerate."
        )
    if ignored := [name or "an unnamed column" for name in columns.columns if name not in arrays.columns]:
        note(f"Not taken as arrays: {listing(ignored, 8)}.")
    if arrays.columns.has_duplicates:
        raise InputError(f"{label} has more than one column named {arrays.columns[arrays.columns.duplicated()][0]}.")
    peaks = arrays.max()
    if peaks.min() < _DIM and peaks.max() > _BRIGHT:
        raise InputError(
            f"{label}: column {peaks.idxmin()} never exceeds {peaks.min():g} while {peaks.idxmax()} reaches "
            f"{peaks.max():g}, so they are not both arrays on one scale. Remove the columns that are not intensities."
        )
    return arrays


def _scale(values: Floats, scale: Scale | None, label: str) -> Scale:
    if scale is not None:
        check_scale(values, scale, label)
    elif infer_scale(values) == "log2":
        note("The intensities look like log2 values and were unlogged. If they are not, give --scale linear.")
        scale = "log2"
    elif values.max() <= _LARGEST_LOG2:
        raise InputError(
            f"{label} has no intensity above {values.max():g}, so they may be logged. Give --scale linear or log2."
        )
    return scale or "linear"
