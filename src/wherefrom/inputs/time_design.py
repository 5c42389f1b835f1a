"""A sample sheet read as the design of a time course."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from wherefrom.core.errors import InputError, OptionError, counted, listing
from wherefrom.core.numbers import MISSING, is_meant_as_number
from wherefrom.core.options import as_list, columns_named
from wherefrom.core.run import note
from wherefrom.core.samples import name_key, names_a_control, natural_order, one_spelling, resolve_names
from wherefrom.core.sheet import Sheet
from wherefrom.core.types import Flags
from wherefrom.cycles.design import PERIODS, TimeDesign, indicators
from wherefrom.cycles.rhythms.cosinor import cosine_and_sine
from wherefrom.cycles.study import averaged
from wherefrom.cycles.times import time_points, time_values
from wherefrom.formats.tables.columns import find_column
from wherefrom.formats.tables.table import source_of
from wherefrom.inputs.sheets import typed_sheet
from wherefrom.stats.smoothing import natural_spline_basis

_PERIOD = re.compile(r"(a|un|de|non|not)?sync(h|hr|ed|hed|hronous|hroni[sz]ed)?")
_CONTROL_DIETS = ("chow", "nc")
MOST_TIME_POINTS, MOST_SAMPLES, MOST_CONDITIONS = 500, 5000, 24
# A smooth course needs this many times in each condition, and has at most this many knots.
FEWEST_FOR_SPLINE, MOST_KNOTS = 6, 6
# Phases closer than this share of the cycle are one.
SAME_PHASE = 0.01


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
    spelled = sheet.map(lambda cell: bool(_PERIOD.fullmatch(name_key(cell))))
    column = spelled.mean().idxmax() if spelled.mean().max() > 1 / 3 else find_column(sheet, "period")
    if not column or not (strict or spelled[column].all()):
        return np.zeros(len(sheet), dtype=bool)
    if unknown := [f"{name} has '{cell}'" for name, cell in sheet[column][~spelled[column]].items()]:
        raise InputError(f"In {source_of(sheet)}, the {column} is {' or '.join(PERIODS)}, but {listing(unknown, 3)}.")
    late = np.array([not name_key(cell).startswith("sync") for cell in sheet[column]])
    if late.all() and strict:
        raise InputError(f"{source_of(sheet)} has no synchronous sample, so there is no cycle to compare with.")
    return np.zeros_like(late) if late.all() else late


def _typed(frame: pd.DataFrame, options: DesignOptions) -> Sheet:
    """The sheet with its roles. A covariate that the user named has no other role."""
    time, conditions = options.time, as_list(options.condition)
    if options.cycle_length and not time and not find_column(frame, "time"):
        time = find_column(frame, "zt", "ct", "zeitgeber_time", "circadian_time", "clock_time", "hour", "hours")
    named = resolve_names(columns_named(options.covariates), frame.columns, "sample-sheet column")
    given = {name_key(name) for name in (time, options.subject, *conditions) if name}
    free = frame.drop(columns=[name for name in named if name_key(name) not in given])
    for column in (time, find_column(free, "time", "condition")):
        sheet = typed_sheet(free, time=column, subject=options.subject, condition=next(iter(conditions), None))
        if "time" in sheet.roles:
            return sheet
    choices = listing(frame.columns, 8)
    raise InputError(f"{source_of(frame)} needs a column named time, or give --time one of {choices}.")


def _times(frame: pd.DataFrame, sheet: Sheet, options: DesignOptions) -> TimeDesign:
    """The design of the times alone, numbered with the synchronous period first."""
    late = _late_samples(frame, strict=options.tested and not options.cycle_length)
    if options.cycle_length and late.any():
        note("With a cycle length, every sample is taken at its time, the asynchronous ones too.")
        late[:] = False
    if name_key(column := sheet.roles["time"]) != "time":
        note(f"Took the time points from the column {column}.")
    if all(map(is_meant_as_number, sheet.labels[column])):
        sheet.quantity(column)  # stops at a typo; a word among the times, such as adult, is a time point
    if (blank := frame[column].isin(MISSING)).any():
        raise InputError(f"{source_of(frame)} gives no time for {listing(frame.index[blank])}.")
    time, each = np.zeros(len(frame), dtype=np.int64), np.arange(len(frame))
    (time[~late], labels), (time[late], later) = (time_points(frame[column][own].tolist()) for own in (~late, late))
    time[late] += len(labels)
    if both := [name for name in later if name in labels]:
        note(f"Both periods have samples at time {listing(both)}. Treated them as separate time points.")
    labels += [f"{name} (asynchronous)" if name in both else name for name in later]
    if not 2 <= len(labels) <= (MOST_SAMPLES if options.cycle_length else MOST_TIME_POINTS):
        found = counted(len(labels), "time point")
        raise InputError(f"{source_of(frame)} has {found}. From 2 to {MOST_TIME_POINTS} are needed.")
    return TimeDesign(time, tuple(labels), late, 0 * time, ("all",), each, each, np.empty((len(time), 0)))


def _control_words(condition: str) -> int:
    words = map(name_key, {condition, *condition.split()})
    return sum(names_a_control(word) or word in _CONTROL_DIETS for word in words)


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
    names.sort(key=_control_words, reverse=True)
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


def _with_subjects(design: TimeDesign, sheet: Sheet) -> tuple[TimeDesign, pd.Series]:
    """Mouse 1 of one group need not be mouse 1 of another, so a subject is followed within each condition.

    Its samples of one time are no replicates, and become one. Also gives each sample's name after that.
    """
    merged = sheet.labels.index.to_series().rename(None)
    if (labels := sheet.role("subject")) is None:
        return design, merged
    donor = pd.factorize(one_spelling(labels), sort=True)[0]
    donor = np.where(labels == "", len(donor) + np.arange(len(donor)), donor)
    design = replace(design, subject=donor * len(design.conditions) + design.condition, donor=donor)
    # Where one subject is all that a condition has, the findings are about that subject.
    if len(set(design.subject)) > len(design.conditions):
        merged = merged.groupby([design.subject, design.time]).transform(lambda names: " + ".join(sorted(names)))
        design = design.take(~merged.duplicated().to_numpy())
    if several := listing(merged[merged.duplicated()].unique(), 3):
        note(f"Averaged the samples of one {labels.name} at one time ({several}). --subject none keeps them apart.")
    if not design.repeated or design.shared_start:
        design = replace(design, subject=design.donor)
    if design.repeated:
        note(f"Allowed for the repeated samples of each {labels.name}. --subject none turns this off.")
    return design, merged


def _with_rhythm(design: TimeDesign, column: str, length: float) -> TimeDesign:
    """Refuse times that cannot show a cycle of this length."""
    if (places := time_values(design.time_labels)) is None:
        raise InputError(
            f"A rhythm needs times that are numbers, ZT or CT, or clock times, all of one kind, but the {column} "
            f"is {listing(design.labels, 6)}."
        )
    place, unit = np.array(places[0]), places[1]
    if unit:
        note(f"The cycle length and the peaks are in {unit}.")
    sparse, steps = f"The sampling is too sparse for a cycle length of {length:g}", np.diff(np.unique(place))
    # Times in another unit, such as 0400 and 0800 for a length of 24, can fold onto a cycle in a false order.
    if unit != "hours" and steps.size and (step := steps.min()) > length:
        raise InputError(
            f"{sparse}: the closest times are {step:g} apart. Give the length in the sheet's unit of time, and write "
            "clock times with a colon, as 08:00."
        )
    for number, name in enumerate(design.conditions):
        phases = np.sort(place[design.condition == number] / length % 1)
        if (gaps := np.diff(phases, append=phases[0] + 1)).max() >= 0.5 - SAME_PHASE:
            distinct, whose = int(np.sum(gaps > SAME_PHASE)), f" of {name}" * (len(design.conditions) > 1)
            gap = f"leave a gap of {gaps.max() * length:.3g}"
            reason = f"fall at only {counted(distinct, 'phase')} of it" if distinct < 3 else f"{gap} in it"
            raise InputError(
                f"{sparse}: the times{whose} {reason}. A rhythm needs three phases or more, with "
                "every gap shorter than half a cycle. Check that the length is in the sheet's unit of time, or leave "
                "it out to test for change over time."
            )
    return replace(design, curve=cosine_and_sine(place, length), place=place, cycle_length=length)


def _with_spline(design: TimeDesign) -> TimeDesign:
    """A smooth course if most samples have no replicate; else each time keeps its own mean."""
    times = int(np.bincount(design.groups.condition).min())
    places = np.mean(design.replicates[design.group] > 1) < 0.5 and time_values(design.time_labels)
    if not places or design.late.any() or times < FEWEST_FOR_SPLINE:
        return design
    place = np.array(places[0])
    knots = np.quantile(np.unique(place), np.linspace(0, 1, min(MOST_KNOTS, times // 2)))
    note(f"Most samples have no replicate, so each course was fitted as a natural spline with {len(knots)} knots.")
    return replace(design, curve=natural_spline_basis(place, knots)[:, 1:], place=place)


def _with_covariates(design: TimeDesign, covariates: pd.DataFrame, named: str, *, asked: bool) -> TimeDesign:
    """A batch that nobody asked for is passed over where it would leave nothing to analyse."""
    adjusted = design.adjusted_for(covariates.to_numpy(dtype=float))
    before, after = design.early.time_df, adjusted.early.time_df
    spent = any(design.take(part).replicate_df and not adjusted.take(part).replicate_df for part in design.periods)
    if spent or (after < before and (design.cycle_length or not after)):
        reason = "leaves no replicates" if spent else "cannot be told apart from time"
        if asked:
            raise InputError(f"The covariate {named} {reason}, so it cannot be allowed for.")
        note(f"Could not allow for {named}, which {reason}. A difference between batches may pass for a course.")
        return design
    confounded = " Some time points differ in it throughout, and cannot be compared fairly." if after < before else ""
    note(f"Allowed for {named}.{confounded}")
    if (alone := adjusted.unreplicated & ~design.unreplicated).any():
        note(f"Check the {named} of {listing(covariates.index[alone])}: it leaves no replicate to compare with.")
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


def time_design(frame: pd.DataFrame, options: DesignOptions) -> tuple[TimeDesign, pd.Series]:
    """The design in the sheet's order, with a note of each column that was used; and what `_with_subjects` merged."""
    if len(frame) > MOST_SAMPLES:
        raise InputError(f"{source_of(frame)} has {len(frame):,} samples. The limit is {MOST_SAMPLES:,}.")
    sheet = _typed(frame, options)
    design, merged = _with_subjects(_with_conditions(_times(frame, sheet, options), sheet, options), sheet)
    if options.cycle_length:
        design = _with_replicates(_with_rhythm(design, sheet.roles["time"], options.cycle_length))
    elif options.tested:
        design = _with_replicates(_with_spline(design))
    if names := columns_named(sheet.roles.get("batch") if options.covariates is None else options.covariates):
        covariates = averaged(Sheet.of(frame).covariates(names).T, merged).T
        design = _with_covariates(design, covariates, listing(names), asked=options.covariates is not None)
    return design, merged
