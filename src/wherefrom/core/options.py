"""Options as Python callers write them."""

import functools
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import pandas as pd


def as_list(value: Any) -> list[Any]:
    """Where several names, paths or tables may be given, one may be given bare, or None for none."""
    if value is None:
        return []
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str | pd.DataFrame) else [value]


def with_home(value: Any) -> Any:
    """Spell out the `~/` that starts a path, or each of a list of them, as a shell would have."""
    if type(value) in (list, tuple):
        return type(value)(map(with_home, value))
    if isinstance(value, str | Path) and str(value).startswith(("~/", f"~{os.sep}")):
        return type(value)(Path(value).expanduser())
    return value


def expanding_home(function: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(function)
    def call(*arguments: Any, **options: Any) -> Any:
        return function(*with_home(arguments), **{name: with_home(value) for name, value in options.items()})

    return call
