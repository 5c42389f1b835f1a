"""A time course made ready for testing or clustering: depth-corrected, variance-stabilised, and with its design."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from wherefrom.core.errors import InputError, counted
from wherefrom.core.expression import Expression, Scale, size_factors
from wherefrom.core.run import left_out, note, note_left_out
from wherefrom.core.types import Flags, Floats
from wherefrom.cycles.courses import summarize_courses
from wherefrom.cycles.design import TimeDesign, indicators
from wherefrom.cycles.transform import NegativeBinomial, TwoComponent, fit_negative_binomial, fit_two_component

# The mean that a gene must reach at some synchronous time point to count as expressed.
LEAST_COUNT, LEAST_TPM = 5, 1
# This many genes settle a sample's depth and the two parameters of a transform.
GENES_TO_FIT = 25_000


@dataclass(frozen=True)
class TimeCourse:
    """`raw` is genes × samples on the input's scale (counts are corrected for depth); `values` is it transformed."""

    annotation: pd.DataFrame  # by gene
    samples: pd.Index
    merged: pd.Series  # for each sample of the sheet, the one of `samples` that it is part of
    design: TimeDesign
    scale: Scale
    raw: Floats
    values: Floats
    varying: Flags  # as given, before any correction
    expressed: Flags
    transform: TwoComponent | NegativeBinomial | None

    def __len__(self) -> int:
        return len(self.values)

    @property
    def genes(self) -> pd.Index:
        return self.annotation.index

    @property
    def scale_label(self) -> str:
        return "log2 expression" if self.transform is None else "Transformed expression (≈ log2)"

    def take(self, genes: Flags) -> "TimeCourse":
        if genes.all():
            return self
        parts = {name: getattr(self, name)[genes] for name in ("annotation", "raw", "values", "varying", "expressed")}
        return replace(self, **parts)

    def passing(self, filters: Mapping[str, Flags]) -> "TimeCourse":
        """The genes that pass every filter, with a note of the others. A filter's name says what they are."""
        keep = np.ones(len(self), dtype=bool)
        for reason, passes in filters.items():
            if len(dropped := self.genes[keep & ~passes]) == keep.sum():
                raise InputError(f"Nothing is left to test after leaving out {counted(len(dropped), 'gene')} {reason}.")
            note_left_out(len(dropped), "gene", reason)
            left_out(dropped, reason.removeprefix("with "))
            keep &= passes
        return self.take(keep)

    def slopes(self) -> Floats | None:
        """Genes × conditions: the share of a log2 fold that the transform leaves at each level, if there is one."""
        if self.transform is None:
            return None
        return self.transform.slope(summarize_courses(self.values, self.design.condition).means)

    def by_gene(self, table: pd.DataFrame) -> pd.DataFrame:
        """Name the genes of a table whose index holds their rows, and add the input's descriptive columns."""
        extra = self.annotation.drop(columns=[*table.columns, "gene"], errors="ignore").take(table.index)
        return pd.concat([table.set_axis(extra.index), extra], axis=1)


def averaged(table: pd.DataFrame, merged: pd.Series) -> pd.DataFrame:
    """With one column for the samples that `merged` gives one name."""
    return table if merged.is_unique else table.T.groupby(merged, sort=False).mean().T


def prepare_study(expression: Expression, design: TimeDesign, merged: pd.Series) -> TimeCourse:
    """The transform is learnt from the synchronous samples, whose replicates differ by noise alone."""
    table, scale = averaged(expression.values, merged), expression.scale
    # A fixed order keeps rounding and thinning, and so every result, the same however the files were arranged.
    rows = np.argsort(np.array(table.index, dtype=str))
    columns = np.lexsort([np.array(table.columns, dtype=str), design.group])
    design, raw = design.take(columns), table.to_numpy(dtype=float)[np.ix_(rows, columns)]
    varying = np.fmax.reduce(raw, axis=1) > np.fmin.reduce(raw, axis=1)
    counts = scale == "counts"
    if counts:
        raw /= size_factors(raw[:: len(raw) // GENES_TO_FIT + 1])
    expressed, transform = np.ones(len(raw), dtype=bool), None
    if scale != "log2":
        early, time = raw[:, ~design.late], design.early.group
        if counts or expression.is_tpm:
            expressed = summarize_courses(early, time).means.max(axis=1) >= (LEAST_COUNT if counts else LEAST_TPM)
        sample = np.flatnonzero(expressed)[:: expressed.sum() // GENES_TO_FIT + 1]
        transform = (fit_negative_binomial if counts else fit_two_component)(early[sample], time)
        note(f"{'Corrected the counts for depth and applied' if counts else 'Applied'} {transform}.")
    annotation, samples = expression.annotation.iloc[rows].rename_axis("gene"), table.columns[columns]
    values = raw if transform is None else transform(raw)
    return TimeCourse(annotation, samples, merged, design, scale, raw, values, varying, expressed, transform)


def testable(study: TimeCourse, detected: Flags | None) -> TimeCourse:
    """`detected` is genes × samples. The paper asks for it in all replicates of some synchronous time point."""
    design, filters = study.design, {"with the same value in every sample": study.varying}
    when = "synchronous time point" if design.late.any() else "time point"
    if detected is not None:
        somewhere = (~detected[:, ~design.late] @ indicators(design.early.group) == 0).any(axis=1)
        filters[f"not called present or marginal in all replicates of any {when}"] = somewhere
    filters[f"too low at every {when} (below {LEAST_COUNT} reads or {LEAST_TPM} TPM)"] = study.expressed
    gappy, replicated = np.flatnonzero(np.isnan(study.values.sum(axis=1))), np.ones(len(study), dtype=bool)
    for period in design.periods:
        seen, own = ~np.isnan(study.values[np.ix_(gappy, period)]), design.take(period)
        fitted = (seen @ indicators(own.group) > 0).sum(axis=1) if own.curve is None else own.courses.shape[1]
        replicated[gappy] &= seen.sum(axis=1) > fitted
    return study.passing(filters | {"with no replicates left, because of missing values": replicated})
