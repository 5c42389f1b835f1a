"""A time course made ready for testing or clustering: depth-corrected, variance-stabilised, and with its design."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from wherefrom.core.errors import InputError, counted
from wherefrom.core.expression import Expression, size_factors
from wherefrom.core.run import left_out, note
from wherefrom.core.types import Flags, Floats
from wherefrom.cycles.courses import summarize_courses
from wherefrom.cycles.design import TimeDesign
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
    design: TimeDesign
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

    def slopes(self) -> Floats | None:
        """Genes × conditions: the share of a log2 fold that the transform leaves at each level, if there is one."""
        if self.transform is None:
            return None
        return self.transform.slope(summarize_courses(self.values, self.design.condition).means)

    def by_gene(self, table: pd.DataFrame) -> pd.DataFrame:
        """Label a table's rows with the gene ids, and add the descriptive columns that the input had."""
        extra = self.annotation.drop(columns=[*table.columns, "gene"], errors="ignore")
        return pd.concat([table.set_axis(self.genes), extra], axis=1)


def prepare_study(expression: Expression, design: TimeDesign) -> TimeCourse:
    """The transform is learnt from the synchronous samples, whose replicates differ by noise alone."""
    # A fixed order keeps rounding and thinning, and so every result, the same however the files were arranged.
    table = expression.values
    rows = np.argsort(np.array(table.index, dtype=str))
    columns = np.lexsort([np.array(table.columns, dtype=str), design.group])
    design, raw = design.take(columns), table.to_numpy(dtype=float)[np.ix_(rows, columns)]
    varying = np.fmax.reduce(raw, axis=1) > np.fmin.reduce(raw, axis=1)
    counts = expression.scale == "counts"
    if counts:
        raw /= size_factors(raw[:: len(raw) // GENES_TO_FIT + 1])
    expressed, transform = np.ones(len(raw), dtype=bool), None
    if expression.scale != "log2":
        early, time = raw[:, ~design.late], design.early.group
        if counts or expression.is_tpm:
            expressed = summarize_courses(early, time).means.max(axis=1) >= (LEAST_COUNT if counts else LEAST_TPM)
        sample = np.flatnonzero(expressed)[:: expressed.sum() // GENES_TO_FIT + 1]
        transform = (fit_negative_binomial if counts else fit_two_component)(early[sample], time)
    annotation = expression.annotation.iloc[rows].rename_axis("gene")
    values = raw if transform is None else transform(raw)
    return TimeCourse(annotation, table.columns[columns], design, raw, values, varying, expressed, transform)


def kept(genes: pd.Index, keep: Flags, reason: str, among: Flags | None = None) -> Flags:
    """The genes of `among` to keep, with a note of how many are not."""
    among = np.ones_like(keep) if among is None else among
    if not (keep & among).any():
        raise InputError(f"Nothing is left to test after leaving out {counted(int(among.sum()), 'gene')} {reason}.")
    if dropped := int(np.sum(among & ~keep)):
        note(f"Left out {counted(dropped, 'gene')} {reason}.")
        left_out(genes[among & ~keep], reason.removeprefix("with "))
    return keep & among


def usable_genes(study: TimeCourse, detected: Flags | None) -> Flags:
    """`detected` is genes × samples. The paper asks for it in all replicates of some synchronous time point."""
    design, keep = study.design, kept(study.genes, study.varying, "with the same value in every sample")
    when = "synchronous time point" if design.late.any() else "time point"
    if detected is not None:
        somewhere = (detected[:, ~design.late] @ design.early.membership == design.early.replicates).any(axis=1)
        keep = kept(study.genes, somewhere, f"not called present or marginal in all replicates of any {when}", keep)
    keep = kept(
        study.genes, study.expressed, f"too low at every {when} (below {LEAST_COUNT} reads or {LEAST_TPM} TPM)", keep
    )
    gappy, replicated = np.flatnonzero(np.isnan(study.values.sum(axis=1))), np.ones(len(study), dtype=bool)
    for period in design.periods:
        seen, own = ~np.isnan(study.values[np.ix_(gappy, period)]), design.take(period)
        fitted = (seen @ own.membership > 0).sum(axis=1) if own.curve is None else own.courses.shape[1]
        replicated[gappy] &= seen.sum(axis=1) > fitted
    return kept(study.genes, replicated, "with no replicates left, because of missing values", keep)
