"""Time labels as people write them (`P6`, `E14.5`, `30 min`, `9 weeks`, `2024-03-01`), put in order."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime

from wherefrom.core.errors import listing
from wherefrom.core.numbers import NumberError, is_number, read_numbers
from wherefrom.core.run import note
from wherefrom.core.samples import name_key

_DAYS_IN = {
    r"s|secs?|seconds?": 1 / 86400,
    r"mins?|minutes?": 1 / 1440,
    r"h|hrs?|hours?|hp[a-z]": 1 / 24,
    r"d|days?|p|pn|pnd|pd|postnatal(day)?|dp[abd-z]": 1,
    r"w|wks?|weeks?|wp[a-z]": 7,
    r"mos?|mths?|months?": 30.44,
    r"y|yrs?|years?": 365.25,
}
_UNITS = ("seconds", "minutes", "hours", "days", "weeks", "months", "years")
_EMBRYONIC = r"e|ed|gd|dpc|embryonic(day)?"
_LONGER_THAN_GESTATION = 1000
_ONE_NUMBER = re.compile(r"(\D*?)((?:(?<![^\W_])-)?\d*[.,]?\d+)(\D*)")
_THOUSANDS = re.compile(r"(?<![\d.,])([1-9]\d{0,2}),(?=\d\d0(?!\d))")  # 1,440 min, but 1,125 h
# As pandas writes a duration. A bare 02:00 may be the morning after 22:00, so only the sheet can place it.
_DURATION = re.compile(r"(\d+) days? (\d\d):(\d\d):(\d\d)")
_DATE = re.compile(r"(\d{4})-(\d\d)-(\d\d)(?:[ T](\d\d):(\d\d)(?::(\d\d))?)?")
_ELAPSED = "#elapsed"
_CLOCK = re.compile(r"(\d\d?)(?:[:h](\d\d)(?::(\d\d))?)? ?(?:([ap])\.?m\.?)?")
_DAY_AND_HOUR = re.compile(r"d(?:ay)?[ _]?(?P<day>\d+)[ _,-]+(?P<hour>\D.*|.*[:hm].*)")
_HOUR_AND_DAY = re.compile(r"(?P<hour>.+?)[ _,-]+d(?:ay)?[ _]?(?P<day>\d+)")


def _unit_and_number(label: str) -> tuple[str, float] | None:
    if match := _DURATION.fullmatch(label):
        days, hours, minutes, seconds = map(float, match.groups())
        return "s", ((days * 24 + hours) * 60 + minutes) * 60 + seconds
    if match := _DATE.fullmatch(label):
        return "date", float("".join(match.groups("00")))
    if match := _ONE_NUMBER.fullmatch(_THOUSANDS.sub(r"\1", label)):
        unit = re.sub(r"^(age|time|t(?=.))|old$", "", name_key(match[1])) + name_key(match[3]).removesuffix("old")
        return unit, float(match[2].replace(",", "."))
    return None


def _with_signs(labels: Sequence[str]) -> list[str]:
    """Beside D0 and D1, D-1 is the day before. Among day-1 and day-3, or beside day-0, the dash only joins."""
    labels = [re.sub("[−–]", "-", label) for label in labels]
    dashed = [match for label in labels if (match := re.fullmatch(r"([^\W\d_]+)-([\d.,]+)(\D*)", label))]
    plain = {name_key(match[1]) for label in labels if (match := re.fullmatch(r"([^\W\d_]+)[ _+]?[\d.,]+\D*", label))}
    joins = {name_key(match[1]) for match in dashed if not match[2].strip("0.,")}
    signed = {match[0]: f"{match[1]} -{match[2]}{match[3]}" for match in dashed if name_key(match[1]) in plain - joins}
    return [signed.get(label, label) for label in labels]


def _days_in(unit: str) -> float | None:
    return next((days for pattern, days in _DAYS_IN.items() if re.fullmatch(pattern, unit)), None)


def time_keys(labels: Sequence[str]) -> list[tuple[str, float]]:
    """Each label's series and its place in it. Labels with a unit of time share one series, counted in days."""
    if all(map(is_number, labels)):
        with suppress(NumberError):
            return [("#", number) for number in read_numbers(labels).tolist()]
    parsed = [_unit_and_number(label) for label in _with_signs(labels)]
    known = [days for parts in parsed if parts and (days := _days_in(parts[0]))]

    def key(label: str, parts: tuple[str, float] | None) -> tuple[str, float]:
        if parts is None:
            return " ".join(label.casefold().split()), 0.0
        unit, number = parts
        if unit == "m":
            unit = "min" if known and min(known) < 1 else "month"
        if re.fullmatch(_EMBRYONIC, unit):
            return _ELAPSED, number - _LONGER_THAN_GESTATION
        if (days := _days_in(unit)) or (known and not unit and number == 0):
            return _ELAPSED, round(number * (days or 0), 9)
        return f"#{unit}", number

    return [key(label, parts) for label, parts in zip(labels, parsed, strict=True)]


def order_times(labels: Sequence[str]) -> tuple[list[int], bool]:
    """Number each label's time point from zero, and say whether the labels alone settled the order.

    Labels that cannot be compared, such as `anagen` and `catagen`, keep the order in which they first appear.
    """
    keys = time_keys(labels)
    series = list(dict.fromkeys(name for name, _ in keys))
    ordered = sorted(set(keys), key=lambda key: (series.index(key[0]), key[1]))
    return [ordered.index(key) for key in keys], len(series) <= 1


def time_points(labels: Sequence[str]) -> tuple[list[int], list[str]]:
    """As `order_times`, with each time point's name, and a note if the order is only the sheet's."""
    numbers, settled = order_times(labels)
    names = dict(sorted(zip(numbers, labels, strict=True), reverse=True))
    ordered = [names[number] for number in sorted(names)]
    if not settled:
        note(f"The labels do not give the order of the time points. Took it from the sheet: {listing(ordered, 12)}.")
    return numbers, ordered


def _hours(label: str) -> float | None:
    """The hours of `ZT4`, `CT28`, `14:30`, `2 pm`, `day 2 ZT4` or `2024-03-01 08:00`, from a midnight or ZT0."""
    label = label.strip().casefold()
    if _DATE.fullmatch(label.upper()):
        try:
            return (datetime.fromisoformat(label.upper()) - datetime(1970, 1, 1)).total_seconds() / 3600
        except ValueError:
            return None
    match = _DAY_AND_HOUR.fullmatch(label) or _HOUR_AND_DAY.fullmatch(label)
    if match and (hours := _hours(match["hour"])) is not None:
        return 24 * int(match["day"]) + hours
    if (match := _CLOCK.fullmatch(label)) and (match[2] or match[4]):
        hour = int(match[1]) % 12 + 12 * (match[4] == "p") if match[4] else int(match[1])
        return hour + int(match[2] or 0) / 60 + int(match[3] or 0) / 3600
    parts = _unit_and_number(label)
    return parts[1] if parts and parts[0] in ("zt", "ct") else None


def time_values(labels: Sequence[str]) -> tuple[list[float], str] | None:
    """Each label as a number, and the name of their unit if they give one. None if they cannot all be placed.

    Clock times, dates, ZT and CT are counted in hours, and labels of several units in the unit that most times have.
    """
    hours = [hour for label in labels if (hour := _hours(label)) is not None]
    if len(hours) == len(labels):
        dated = all(_DATE.fullmatch(label.strip()) for label in labels)
        return [hour - dated * (min(hours) // 24 * 24) for hour in hours], "hours"
    keys, parsed = time_keys(labels), [_unit_and_number(label) for label in sorted(set(labels))]
    if hours or None in parsed or len({series for series, _ in keys}) > 1:
        return None
    if keys[0][0] != _ELAPSED:
        return [number for _, number in keys], ""
    units = [parts[0] for parts in parsed if parts]
    embryonic = [bool(re.fullmatch(_EMBRYONIC, unit)) for unit in units]
    if any(embryonic):  # the day of birth is not known
        return ([number + _LONGER_THAN_GESTATION for _, number in keys], "days") if all(embryonic) else None
    days = sorted(filter(None, map(_days_in, units))) or [30.44]
    unit = max(days, key=days.count)
    return [round(number / unit, 5) for _, number in keys], _UNITS[list(_DAYS_IN.values()).index(unit)]
