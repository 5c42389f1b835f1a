"""What `cycle` and `cluster` share: a sample sheet read as a design, and gene names matched to rows."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from wherefrom.core.errors import InputError, counted, listing
from wherefrom.core.expression import Expression
from wherefrom.core.options import as_list
from wherefrom.core.run import note
from wherefrom.core.samples import covariate_matrix, name_key, resolve_names
from wherefrom.core.types import Flags, Integers
from wherefrom.cycles.design import PERIODS, Design
from wherefrom.cycles.study import Study, prepare_study
from wherefrom.cycles.times import TIME_COLUMNS, order_times
from wherefrom.formats.tables.table import MISSING, find_column, source_of

_PERIOD = re.compile(r"(a|un|de|non|not)?sync(h|hr|ed|hed|hronous|hroni[sz]ed)?")
_BLANK = frozenset(MISSING) - {"None", "-"}  # those two can name an untreated condition
MOST_TIME_POINTS, MOST_SAMPLES = 500, 5000


def _late_samples(sheet: pd.DataFrame, *, strict: bool) -> Flags:
    """From the column of periods, whatever its name.

    Without `strict`, a column named period that means something else, such as light and dark, is passed over.
    """
    spelled = {name: sum(bool(_PERIOD.fullmatch(name_key(cell))) for cell in cells) for name, cells in sheet.items()}
    column = (
        max(spelled, key=spelled.__getitem__)
        if max(spelled.values(), default=0) > len(sheet) / 3
        else find_column(sheet, "period")
    )
    matches = [_PERIOD.fullmatch(name_key(cell)) for cell in sheet[column]] if column else []
    if not matches or not (strict or all(matches)):
        return np.zeros(len(sheet), dtype=bool)
    if unknown := [
        f"{name} has '{sheet.at[name, column]}'" for name, m in zip(sheet.index, matches, strict=True) if not m
    ]:
        raise InputError(f"In {source_of(sheet)}, the {column} is {' or '.join(PERIODS)}, but {listing(unknown, 3)}.")
    late = np.array([bool(match and match[1]) for match in matches])
    if late.all() and strict:
        raise InputError(f"{source_of(sheet)} has no synchronous sample, so there is no cycle to compare with.")
    return np.zeros_like(late) if late.all() else late


def _time_column(sheet: pd.DataFrame, given: str | None) -> str:
    if given:
        return resolve_names([given], sheet.columns, "sample-sheet column")[0]
    column = find_column(sheet, *TIME_COLUMNS, "condition")
    if column is None:
        raise InputError(
            f"{source_of(sheet)} needs a column named time, or give --time one of {listing(sheet.columns, 8)}."
        )
    if name_key(column) != "time":
        note(f"Took the time points from the column {column}.")
    return column


def _times(sheet: pd.DataFrame, column: str | None, late: Flags) -> tuple[Integers, list[str]]:
    """Number the time points, the synchronous period first, and name them."""
    column = _time_column(sheet, column)
    if (blank := sheet[column].isin(_BLANK)).any():
        raise InputError(f"{source_of(sheet)} gives no time for {listing(sheet.index[blank])}.")
    written, time = np.array(sheet[column].tolist(), dtype=object), np.empty(len(sheet), dtype=np.int64)
    labels: list[str] = []
    for period in (~late, late):
        numbers, settled = order_times(written[period].tolist())
        time[period] = len(labels) + np.array(numbers, dtype=np.int64)
        names = [min(written[period & (time == len(labels) + number)]) for number in sorted(set(numbers))]
        if not settled:
            note(f"The labels do not give the order of the time points. Took it from the sheet: {listing(names, 12)}.")
        if both := [name for name in names if name in labels]:
            note(f"Both periods have samples at time {listing(both)}. Treated them as separate time points.")
        labels += [f"{name} (asynchronous)" if name in both else name for name in names]
    if not 2 <= len(labels) <= MOST_TIME_POINTS:
        found = counted(len(labels), "time point")
        raise InputError(f"{source_of(sheet)} has {found}. From 2 to {MOST_TIME_POINTS} are needed.")
    return time, labels


def _with_covariates(design: Design, sheet: pd.DataFrame, covariates: Sequence[str] | None) -> Design:
    """By default a column named batch is allowed for, unless that would leave nothing to analyse."""
    batch = find_column(sheet, "batch")
    default = [batch] if batch and sheet[batch].nunique() > 1 else []
    names = default if covariates is None else as_list(covariates)
    if not names:
        return design
    adjusted = replace(design, covariates=covariate_matrix(sheet, names).to_numpy(dtype=float))
    before, after = design.take(~design.late).time_df, adjusted.take(~design.late).time_df
    spent = any(design.take(part).replicate_df and not adjusted.take(part).replicate_df for part in design.periods)
    if spent or (before and not after):
        reason = "leaves no replicates" if spent else "cannot be told apart from time"
        if covariates is not None:
            raise InputError(f"The covariate {listing(names)} {reason}, so it cannot be allowed for.")
        note(
            f"Could not allow for {listing(names)}, which {reason}. A difference between batches may pass for a course."
        )
        return design
    confounded = " Some time points differ in it throughout, and cannot be compared fairly." if after < before else ""
    note(f"Allowed for {listing(names)}.{confounded}")
    if (alone := adjusted.unreplicated & ~design.unreplicated).any():
        note(f"Check the {listing(names)} of {listing(sheet.index[alone])}: it leaves no replicate to compare with.")
    return adjusted


def as_study(
    expression: Expression, sheet: pd.DataFrame, *, time: str | None, covariates: Sequence[str] | None, strict: bool
) -> Study:
    if len(sheet) > MOST_SAMPLES:
        raise InputError(f"{source_of(sheet)} has {len(sheet):,} samples. The limit is {MOST_SAMPLES:,}.")
    late = _late_samples(sheet, strict=strict)
    points, labels = _times(sheet, time, late)
    design = _with_covariates(Design(points, late, np.empty((len(sheet), 0)), tuple(labels)), sheet, covariates)
    study = prepare_study(expression, design)
    if study.transform:
        depth = "Corrected the counts for depth and applied" if expression.scale == "counts" else "Applied"
        note(f"{depth} {study.transform}.")
    return study


def single_sample_times(design: Design, among: Flags) -> list[str]:
    return [label for label, single in zip(design.labels, among & (design.replicates == 1), strict=True) if single]


def rows_named(names: Sequence[str], annotation: pd.DataFrame) -> dict[str, list[int]]:
    """The rows that each name stands for, by id or else, in any letter case, by id or a text column such as symbol."""
    exact = {gene: row for row, gene in enumerate(annotation.index)}
    loose: dict[str, list[int]] = defaultdict(list)
    if not all(name in exact for name in names):
        for column in (annotation.index, *(values for _, values in annotation.items())):
            for row, cell in enumerate(column):
                for part in str(cell).split("///"):
                    loose[re.sub(r"^(ens[a-z]*\d+)\.\d+$", r"\1", part.strip().casefold())].append(row)
    found = {name: [exact[name]] if name in exact else loose.get(name.casefold(), []) for name in names}
    return {name: rows for name, rows in found.items() if rows}
