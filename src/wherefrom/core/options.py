"""Options as Python callers write them."""

from collections.abc import Iterable
from typing import Any

import pandas as pd


def as_list(value: Any) -> list[Any]:
    """Where several names, paths or tables may be given, one may be given bare, or None for none."""
    if value is None:
        return []
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str | pd.DataFrame) else [value]
