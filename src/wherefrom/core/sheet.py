"""A sample sheet whose columns are typed, with the roles that they play in the study."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import pandas as pd

from wherefrom.core.errors import InputError
from wherefrom.core.numbers import column_numbers


@dataclass(frozen=True)
class Sheet:
    """Ask `quantity` whether a column that a model uses is a number, since that also refuses a mistyped one."""

    labels: pd.DataFrame  # every column as text, by sample, with "" for a gap
    numbers: pd.DataFrame  # the columns that are quantities, as floats with NaN for a gap
    roles: Mapping[str, str] = field(default_factory=dict)  # time, subject, condition, batch: the column, if any
    mistyped: Mapping[str, str] = field(default_factory=dict)  # quantities that cannot be read, and why
    other_conditions: tuple[str, ...] = ()  # further columns that could be the condition, not to pool in silence

    def quantity(self, column: str) -> pd.Series | None:
        """A column's numbers, or None if it holds labels. A typo among numbers stops the run here."""
        if column in self.mistyped:
            raise InputError(self.mistyped[column])
        return self.numbers.get(column)

    def as_numbers(self, column: str) -> pd.Series:
        """A column's numbers even where they would be labels, as a batch's are."""
        return self.numbers[column] if column in self.numbers else column_numbers(self.labels[column])

    def role(self, role: str) -> pd.Series | None:
        """The labels of the column that plays a role."""
        return self.labels[self.roles[role]] if role in self.roles else None

    def select(self, samples: Sequence[str]) -> "Sheet":
        return replace(self, labels=self.labels.loc[samples], numbers=self.numbers.loc[samples])
