"""A sample sheet whose columns are typed, with the roles that they play in the study."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import pandas as pd

from wherefrom.core.errors import InputError, listing
from wherefrom.core.numbers import MISSING, column_numbers, holds_numbers, is_gap
from wherefrom.core.samples import names_a_batch, natural_order, one_spelling, resolve_names


@dataclass(frozen=True)
class Sheet:
    labels: pd.DataFrame  # every column as trimmed text, by sample, with "" for a gap
    quantities: frozenset[str]  # the columns that are meant as numbers
    roles: Mapping[str, str] = field(default_factory=dict)  # time, subject, condition, batch: the column, if any
    other_conditions: tuple[str, ...] = ()  # further columns that could be the condition, not to pool in silence

    @staticmethod
    def of(frame: pd.DataFrame) -> "Sheet":
        labels, quantities = {}, set()
        for name, cells in frame.items():
            texts = ("" if pd.isna(cell) else str(cell).strip() for cell in cells)
            labels[name] = ["" if text in MISSING else text for text in texts]
            if not names_a_batch(name) and holds_numbers(labels[name]):
                quantities.add(name)
                labels[name] = ["" if is_gap(text) else text for text in labels[name]]
        return Sheet(pd.DataFrame(labels, frame.index, dtype=object), frozenset(quantities))

    def quantity(self, column: str) -> pd.Series | None:
        """A column's numbers, or None if it holds labels. A typo among numbers stops the run here."""
        return column_numbers(self.labels[column]) if column in self.quantities else None

    def role(self, role: str) -> pd.Series | None:
        """The labels of the column that plays a role."""
        return self.labels[self.roles[role]] if role in self.roles else None

    def select(self, samples: Sequence[str]) -> "Sheet":
        return replace(self, labels=self.labels.loc[samples])

    def covariates(self, names: Sequence[str]) -> pd.DataFrame:
        """Samples × columns, with no intercept: a number stays one, a label becomes an indicator per further level."""
        columns: dict[str, pd.Series] = {}
        for name in resolve_names(names, self.labels.columns, "sample-sheet column"):
            if (blank := self.labels[name] == "").any():
                raise InputError(f"The covariate {name} has no value for {listing(blank.index[blank])}.")
            if (numbers := self.quantity(name)) is None:
                labels = one_spelling(self.labels[name])
                columns |= {f"{name}={level}": (labels == level).astype(float) for level in natural_order(labels)[1:]}
            else:
                columns[name] = numbers
        return pd.DataFrame(columns, index=self.labels.index)
