"""What one command hands to the next: its tables, its summary and the record of its run."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from wherefrom.core.run import Run


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Findings:
    run: Run
    summary: Mapping[str, Any]

    def tables(self) -> dict[str, pd.DataFrame]:
        """The tables that `write` saves, by name."""
        values = {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}
        return {name: value for name, value in values.items() if isinstance(value, pd.DataFrame)}
