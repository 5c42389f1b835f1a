"""Options as Python callers write them, and the values that they may have."""

import io
import math
import os
from collections.abc import Callable, Iterable, Iterator
from numbers import Real
from pathlib import Path
from types import NoneType
from typing import Any, get_args

import pandas as pd

from wherefrom.core.errors import OptionError

# An option has one meaning in every command. Limits that belong to a method are checked with its rules.
_RANGES: list[tuple[set[str], str, Callable[[Any], bool]]] = [
    ({"seed", "min_count", "min_expression", "min_intensity"}, "0 or more", lambda x: x >= 0),
    ({"threads", "batch", "top", "min_size", "max_size", "max_rank", "max_sites"}, "1 or more", lambda x: x >= 1),
    ({"fdr", "fpr", "max_p", "p_cutoff"}, "between 0 and 1, such as 0.05", lambda x: 0 < x < 1),
    ({"min_fold"}, "a ratio of 1 or more, and not a logarithm", lambda x: 1 <= x < math.inf),
    ({"cycle_length", "target"}, "above 0", lambda x: 0 < x < math.inf),
    ({"percentile"}, "from 0 to 100", lambda x: 0 <= x <= 100),
]


def checked(name: str, value: Any, annotation: Any) -> Any:
    """An argument as its command should see it. The choices are those of a `Literal` annotation, in any case."""
    flag = f"--{name.replace('_', '-')}"
    if value is None and (NoneType in get_args(annotation) or name == "seed"):
        return None
    if choices := _choices(annotation):
        if str(value).casefold() not in choices:
            raise OptionError(f"{flag} must be one of {', '.join(choices.values())}, not {value!r}.")
        return choices[str(value).casefold()]
    for names, allowed, holds in _RANGES:
        if name in names and not (isinstance(value, Real) and holds(value)):
            raise OptionError(f"{flag} must be {allowed}; it is {value!r}.")
    runs_out = isinstance(value, Iterator) and not isinstance(value, io.IOBase)  # such as the paths of a `glob`
    return with_home(list(value) if runs_out else value)


def _choices(annotation: Any) -> dict[str, str]:
    if isinstance(annotation, str):
        return {annotation.casefold(): annotation}
    return {key: choice for part in get_args(annotation) for key, choice in _choices(part).items()}


def as_list(value: Any) -> list[Any]:
    """Where several names, paths or tables may be given, one may be given bare, or None for none."""
    if value is None:
        return []
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str | pd.DataFrame) else [value]


def columns_named(value: Any) -> list[str]:
    """The sheet's columns that an option names. The word none names none."""
    return [name for name in as_list(value) if str(name).casefold() != "none"]


def with_home(value: Any) -> Any:
    """Spell out the `~/` that starts a path, or each of a list or dict of them, as a shell would have."""
    if type(value) in (list, tuple):
        return type(value)(map(with_home, value))
    if type(value) is dict:
        return {key: with_home(item) for key, item in value.items()}
    if isinstance(value, str | Path) and str(value).startswith(("~/", f"~{os.sep}")):
        return type(value)(Path(value).expanduser())
    return value
