"""Typing a sample sheet's columns, and finding the time, subject, condition and batch among them."""

import re
from dataclasses import replace
from functools import partial

import pandas as pd

from wherefrom.core.errors import OptionError
from wherefrom.core.run import note
from wherefrom.core.samples import name_words, one_spelling, resolve_names
from wherefrom.core.sheet import Sheet
from wherefrom.cycles.times import order_times

_UNIT = r"(sec(ond)?s?|min(ute)?s?|h|hrs?|hours?|d|days?|wks?|weeks?|months?|years?|yrs?|[hdw]p[a-z]|[zc]t)"
_ID = r"( ?(id|no|nr|num|number|code|name))?"
_INDIVIDUAL = r"(subject|subj|patient|donor|participant|individual|volunteer|person|animal|mouse|rat|pair)"
# The names of each role's column, the surest first, as `name_words` spells them.
_NAMES = {
    "time": (
        rf"time ?(points?)?( (in )?{_UNIT})?",
        rf"(study |visit )?(?!(d|h|ct)$){_UNIT}( (post|after|since) .*)?",
        r"(sampling|collection|harvest|treatment|zeitgeber|circadian) time( .*)?|time (post|after|since) .*|visit",
        rf"age( (in )?{_UNIT})?",
        r"(development(al)? |dev )?stage",
    ),
    "subject": (rf"{_INDIVIDUAL}{_ID}",),
    "condition": (
        r"conditions?",
        r"treatment( group)?|genotype|diet|infection|stimulation|stimulus|drug|arm|(study |experimental )?group",
        r"strain|disease( state| status)?|diagnosis|tissue|cell ?(line|type)",
    ),
    "batch": (rf"batch{_ID}", rf".* batch{_ID}"),
}
_TIME_LABEL = re.compile(rf"(t|p|e|pnd|{_UNIT})[ _]?[-−+]?[\d.,]+|[-−+]?[\d.,]+[ _]?{_UNIT}?", re.IGNORECASE)


def typed_sheet(
    frame: pd.DataFrame,
    *,
    time: str | None = None,
    subject: str | None = None,
    condition: str | None = None,
    batch: str | None = None,
) -> Sheet:
    """Type each column of a sheet by sample, and give the roles out. No column has two.

    For each role, None finds the column from its name and values, a name picks it, and "none" turns the role off.
    """
    sheet, given = Sheet.of(frame), {"time": time, "subject": subject, "condition": condition, "batch": batch}
    labels = sheet.labels
    roles = {
        role: resolve_names([name], labels.columns, "sample-sheet column")[0]
        for role, name in given.items()
        if name and name.casefold() != "none"
    }
    if len(set(roles.values())) < len(roles):
        raise OptionError(f"The {' and the '.join(roles)} must be different columns of the sample sheet.")

    def free() -> pd.DataFrame:
        return labels[[name for name in labels if name not in roles.values() and _given(labels[name]).nunique() > 1]]

    for role, find in (("time", _times), ("subject", _subjects), ("batch", partial(_named, role="batch"))):
        if given[role] is None and (columns := find(free())):
            roles[role] = columns[0]
    times = labels[roles["time"]] if "time" in roles else None
    conditions = [name for name in _named(free(), "condition") if _is_condition(labels[name], times)]
    if given["condition"] is None and conditions:
        roles["condition"] = conditions.pop(0)
    chosen = roles.get("condition")
    others = (name for name in conditions if chosen and labels[name].groupby(labels[chosen]).nunique().max() > 1)
    return replace(sheet, roles=roles, other_conditions=tuple(others))


def sample_groups(sheet: pd.DataFrame, group: str | None) -> pd.Series | None:
    """The labels that group the samples in figures: those asked for, else the sheet's condition or time."""
    if group is not None:
        if not len(sheet.columns):
            raise OptionError("--group needs --samples.")
        return one_spelling(sheet[resolve_names([group], sheet.columns, "sample-sheet column")[0]])
    typed = typed_sheet(sheet)
    for role in ("condition", "time"):
        if (labels := typed.role(role)) is not None and labels.nunique() < len(labels):
            note(f"Grouped the figures by the sheet's {role}, {typed.roles[role]} (--group overrides this).")
            return labels
    return None


def _given(cells: pd.Series) -> pd.Series:
    return cells[cells != ""]


def _named(labels: pd.DataFrame, role: str) -> list[str]:
    found = (name for pattern in _NAMES[role] for name in labels if re.fullmatch(pattern, name_words(name)))
    return list(dict.fromkeys(found))


def _times(labels: pd.DataFrame) -> list[str]:
    def holds_times(name: str) -> bool:
        cells = _given(labels[name])
        # Bare numbers under `group` or `treatment` are codes or doses.
        timed = name_words(name) == "condition" or cells.str.contains("[A-Za-z]").any()
        return bool(timed and all(map(_TIME_LABEL.fullmatch, cells)) and not _are_codes(cells))

    return _named(labels, "time") or list(filter(holds_times, _named(labels, "condition")))


def _are_codes(cells: pd.Series) -> bool:
    """T1 and T2, or P1 to P3, may be treatments or patients."""
    codes = {re.sub(r"^[tpedh]", "", cell.casefold()) for cell in cells}
    return codes == {str(number + 1) for number in range(len(codes))} or codes == {"0", "1"}


def _subjects(labels: pd.DataFrame) -> list[str]:
    """A subject that gave one sample needs no allowance, and replicate 1 of one group is not replicate 1 of another."""
    replicates = [
        name
        for name in labels
        if re.search(r"\brep(licate)?\b", name_words(name))
        and all(re.match(_INDIVIDUAL, cell, re.IGNORECASE) for cell in _given(labels[name]))
    ]
    return [name for name in _named(labels, "subject") + replicates if not _given(labels[name]).is_unique]


def _is_condition(cells: pd.Series, times: pd.Series | None) -> bool:
    """Whether a column sorts the samples into groups that run side by side, and does not merely restate the time."""
    if _given(cells).is_unique:
        return False
    if times is None:
        return True
    known = (cells != "") & (times != "")
    order = pd.Series(order_times(times[known].tolist())[0], dtype=int)
    spans = order.groupby(cells[known].to_numpy()).agg(["min", "max"]).sort_values("min")
    overlap = spans["min"].to_numpy()[1:] <= spans["max"].cummax().to_numpy()[:-1]
    return bool(overlap.any() and (spans["max"] > spans["min"]).any())
