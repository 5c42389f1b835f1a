"""A sample sheet read as the design of a time course."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from wherefrom.core.errors import InputError, OptionError, counted, listing
from wherefrom.core.numbers import MISSING, is_meant_as_number
from wherefrom.core.options import as_list
from wherefrom.core.run import note
from wherefrom.core.samples import covariate_matrix, name_key, natural_order, one_spelling, resolve_names
from wherefrom.core.sheet import Sheet
from wherefrom.core.types import Flags, Integers
from wherefrom.cycles.design import PERIODS, TimeDesign, indicators
from wherefrom.cycles.rhythms.sampling import refuse_aliasing, with_rhythm
from wherefrom.cycles.times import TIME_COLUMNS, order_times, time_values
from wherefrom.formats.tables.table import find_column, source_of
from wherefrom.inputs.sheets import typed_sheet
from wherefrom.stats.smoothing import natural_spline_basis

_PERIOD = re.compile(r"(a|un|de|non|not)?sync(h|hr|ed|hed|hronous|hroni[sz]ed)?")
_CONTROL = re.compile(r"control|ctrl?|wt|wildtype|untreated|vehicle|mock|placebo|sham|dmso|pbs|baseline|none|chow|nc")
MOST_TIME_POINTS, MOST_SAMPLES, MOST_CONDITIONS = 500, 5000, 24
# A smooth course needs this many times in each condition, and has at most this many knots.
FEWEST_FOR_SPLINE, MOST_KNOTS = 6, 6


@dataclass(frozen=True)
class DesignOptions:
    """Columns of the sheet, each found where it is None and turned off by "none"; and what to make of them."""

    time: str | None = None
    subject: str | None = None
    condition: str | Sequence[str] | None = None
    covariates: Sequence[str] | None = None
    reference: str | None = None
    cycle_length: float | None = None
    tested: bool = True  # a test needs replicates and true periods; clustering does not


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


def _times(sheet: pd.DataFrame, column: str, late: Flags) -> tuple[Integers, list[str]]:
    """Number the time points, the synchronous period first, and name them."""
    if (blank := sheet[column].isin(MISSING)).any():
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
    return time, labels


def _typed(frame: pd.DataFrame, options: DesignOptions) -> tuple[Sheet, str]:
    """The sheet with its roles, and its column of times. A covariate that the user named has no other role."""
    time, conditions = options.time, as_list(options.condition)
    if options.cycle_length and not time and not find_column(frame, "time"):
        time = find_column(frame, "zt", "ct", "zeitgeber_time", "circadian_time", "clock_time", "hour", "hours")
    named = resolve_names(as_list(options.covariates), frame.columns, "sample-sheet column")
    given = {name_key(name) for name in (time, options.subject, *conditions) if name}
    free = frame.drop(columns=[name for name in named if name_key(name) not in given])
    sheet = typed_sheet(free, time=time, subject=options.subject, condition=next(iter(conditions), None))
    if "time" not in sheet.roles and (time := find_column(frame, *TIME_COLUMNS, "condition")):
        sheet = typed_sheet(free, time=time, subject=options.subject, condition=next(iter(conditions), None))
    if "time" not in sheet.roles:
        raise InputError(
            f"{source_of(frame)} needs a column named time, or give --time one of {listing(frame.columns, 8)}."
        )
    if name_key(column := sheet.roles["time"]) != "time":
        note(f"Took the time points from the column {column}.")
    if all(map(is_meant_as_number, sheet.labels[column])):
        sheet.quantity(column)  # stops at a typo; a word among the times, such as adult, is a time point
    return sheet, column


def _split(design: TimeDesign, sheet: Sheet, columns: Sequence[str], reference: str | None) -> TimeDesign:
    """With a condition for each combination of the columns' labels, the reference first."""
    parts = [one_spelling(sheet.labels[column]) for column in columns]
    for column, part in zip(columns, parts, strict=True):
        if (blank := (part == "").to_numpy() & (design.time > 0)).any():
            raise InputError(
                f"The sample sheet gives no {column} for {listing(part.index[blank])}. Fill it in, or give "
                "--condition none to pool the conditions."
            )
    labels = [" ".join(filter(None, cells)) or "baseline" for cells in zip(*parts, strict=True)]
    names = natural_order(labels)
    names.sort(key=lambda name: -sum(bool(_CONTROL.fullmatch(name_key(word))) for word in {name, *name.split()}))
    if reference is not None:
        names.insert(0, names.pop(names.index(resolve_names([reference], names, "condition")[0])))
    return replace(design, condition=pd.Index(names).get_indexer(pd.Index(labels)), conditions=tuple(names))


def _with_conditions(design: TimeDesign, sheet: Sheet, options: DesignOptions) -> TimeDesign:
    if "condition" not in sheet.roles:
        if options.reference is not None:
            raise OptionError("A reference needs conditions. Name their column with --condition.")
        unused = find_column(sheet.labels.drop(columns=list(sheet.roles.values())), "condition", "treatment", "group")
        if unused and options.condition is None and sheet.labels[unused].groupby(design.time).nunique().max() > 1:
            note(f"Pooled the samples across {unused}, as it does not sort them into whole courses.")
        return design
    if options.condition is not None:
        columns = resolve_names(as_list(options.condition), sheet.labels.columns, "sample-sheet column")
    else:
        columns = [sheet.roles["condition"]]
        for other in sheet.other_conditions:
            crossed = _split(design, sheet, [*columns, other], None) if all(sheet.labels[other]) else None
            if crossed and np.bincount(crossed.groups.condition).min() > 1:
                columns.append(other)
            else:
                note(f"Pooled the samples across {other}, as it does not sort them into whole courses.")
    split, named = _split(design, sheet, columns, options.reference), " and ".join(columns)
    if design.early.time_df and not split.early.time_df:
        if options.condition is not None:
            raise InputError(f"Each {named} has one time point, so none has a course. Choose another --condition.")
        note(f"Did not take {named} for the condition, as each has one time point.")
        return design
    if len(split.conditions) > MOST_CONDITIONS:
        raise InputError(
            f"{named} has {len(split.conditions)} conditions, and the limit is {MOST_CONDITIONS}. If they are "
            "individuals, give --subject that column; to pool them, give --condition none."
        )
    note(f"Kept a course for each {named}: {listing(split.conditions, 8)}. --condition none pools them.")
    if split.shared_start and not options.cycle_length:
        note(f"Took {split.condition_labels[int(split.time.argmin())]} for the start of every other condition.")
    return split


def _with_subjects(design: TimeDesign, sheet: Sheet) -> TimeDesign:
    """Mouse 1 of one group need not be mouse 1 of another, so a subject is followed within each condition."""
    if (labels := sheet.role("subject")) is None:
        return design
    codes = pd.factorize(one_spelling(labels), sort=True)[0]
    codes = np.where(labels == "", len(codes) + np.arange(len(codes)), codes)
    within = replace(design, subject=codes * len(design.conditions) + design.condition)
    design = within if within.repeated and not design.shared_start else replace(design, subject=codes)
    if design.repeated:
        note(f"Allowed for the repeated samples of each {sheet.roles['subject']}. --subject none turns this off.")
    return design


def _with_curve(design: TimeDesign, column: str, options: DesignOptions) -> TimeDesign:
    """A rhythm if its length is given; a smooth course if most samples have no replicate; else a mean for each time."""
    if options.cycle_length:
        if design.place is None:
            raise InputError(
                f"A rhythm needs times that are numbers, ZT or CT, or clock times, all of one kind, but the {column} "
                f"is {listing(design.labels, 6)}."
            )
        return with_rhythm(design, options.cycle_length)
    times = int(np.bincount(design.groups.condition).min())
    replicated = np.mean(design.replicates[design.group] > 1) >= 0.5
    if replicated or not options.tested or design.late.any() or design.place is None or times < FEWEST_FOR_SPLINE:
        return design
    knots = np.quantile(np.unique(design.place), np.linspace(0, 1, min(MOST_KNOTS, times // 2)))
    note(f"Most samples have no replicate, so each course was fitted as a natural spline with {len(knots)} knots.")
    return replace(design, curve=natural_spline_basis(design.place, knots)[:, 1:])


def _with_covariates(design: TimeDesign, frame: pd.DataFrame, names: Sequence[str], *, asked: bool) -> TimeDesign:
    """A batch that nobody asked for is passed over where it would leave nothing to analyse."""
    if not names:
        return design
    adjusted = design.adjusted_for(covariate_matrix(frame, names).to_numpy(dtype=float))
    before, after = design.early.time_df, adjusted.early.time_df
    spent = any(design.take(part).replicate_df and not adjusted.take(part).replicate_df for part in design.periods)
    if spent or (after < before and (design.cycle_length or not after)):
        reason = "leaves no replicates" if spent else "cannot be told apart from time"
        if asked:
            raise InputError(f"The covariate {listing(names)} {reason}, so it cannot be allowed for.")
        note(
            f"Could not allow for {listing(names)}, which {reason}. A difference between batches may pass for a course."
        )
        return design
    confounded = " Some time points differ in it throughout, and cannot be compared fairly." if after < before else ""
    note(f"Allowed for {listing(names)}.{confounded}")
    if (alone := adjusted.unreplicated & ~design.unreplicated).any():
        note(f"Check the {listing(names)} of {listing(frame.index[alone])}: it leaves no replicate to compare with.")
    return adjusted


def _with_replicates(design: TimeDesign) -> TimeDesign:
    """Refuse a design that leaves nothing to measure the noise by."""
    if not design.replicate_df and len(design.conditions) > 1:
        pooled = replace(design, condition=0 * design.condition, conditions=("all",))
        design = pooled.adjusted_for(indicators(design.condition)[:, 1:])
        note("No condition has replicates, so they were given one course at their own levels, and were not compared.")
    for name, period in zip(PERIODS, design.periods, strict=False):
        if design.cycle_length and not design.replicate_df:
            raise InputError("The samples are too few: a rhythm fits three exactly, so it needs four or more.")
        if not design.take(period).replicate_df:
            kind = f"{name} " if design.late.any() else ""
            remedy = " Samples of similar age can be given the same time." if name == PERIODS[1] else ""
            raise InputError(f"No {kind}time point has more than one sample, and the test needs replicates.{remedy}")
    return design


def time_design(frame: pd.DataFrame, options: DesignOptions) -> TimeDesign:
    """The design of a sheet's samples, in its order, with a note of each column that was used."""
    if len(frame) > MOST_SAMPLES:
        raise InputError(f"{source_of(frame)} has {len(frame):,} samples. The limit is {MOST_SAMPLES:,}.")
    if options.cycle_length is not None and not 0 < options.cycle_length < np.inf:
        raise OptionError("The cycle length must be above 0, in the sheet's unit of time.")
    late = _late_samples(frame, strict=options.tested and not options.cycle_length)
    if options.cycle_length and late.any():
        note("With a cycle length, every sample is taken at its time, the asynchronous ones too.")
        late[:] = False
    sheet, column = _typed(frame, options)
    time, labels = _times(frame, column, late)
    places = time_values(frame[column].tolist())
    if options.cycle_length and places and places[1]:
        note(f"The cycle length and the peaks are in {places[1]}.")
    if options.cycle_length and places and places[1] != "hours":
        refuse_aliasing(np.array(places[0]), options.cycle_length)
    design = TimeDesign(time, tuple(labels), late, 0 * time, ("all",), np.arange(len(time)), np.empty((len(time), 0)))
    design = replace(design, place=np.array(places[0]) if places else None)
    if not 2 <= len(labels) <= (MOST_SAMPLES if options.cycle_length else MOST_TIME_POINTS):
        found = counted(len(labels), "time point")
        raise InputError(f"{source_of(frame)} has {found}. From 2 to {MOST_TIME_POINTS} are needed.")
    design = _with_curve(_with_subjects(_with_conditions(design, sheet, options), sheet), column, options)
    design = _with_replicates(design) if options.tested else design
    batch = [sheet.roles["batch"]] if "batch" in sheet.roles else []
    asked = options.covariates is not None
    return _with_covariates(design, frame, as_list(options.covariates) if asked else batch, asked=asked)
