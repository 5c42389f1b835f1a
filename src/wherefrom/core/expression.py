"""An expression table, its scale, and depth normalisation."""

import re
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from wherefrom.core.errors import InputError
from wherefrom.core.samples import name_key
from wherefrom.core.types import Floats

Scale = Literal["counts", "linear", "log2"]
ExpressionSource = Any  # a path, a DataFrame, the result of `summarize` or an AnnData, which is an optional dependency

_SYMBOLS = re.compile(r"(gene|hgnc|mgi)?symbols?|(external)?genename")
_LARGEST_LOG2 = 40
_SAMPLED_VALUES = 500_000


@dataclass(frozen=True)
class Expression:
    """Genes × samples, as floats on `scale`, with NaN for gaps. Gene ids and sample names are unique strings."""

    values: pd.DataFrame
    scale: Scale
    annotation: pd.DataFrame  # the table's other columns, such as symbols, by gene
    sample_info: pd.DataFrame  # what the file says of its samples (GEO, h5ad), by sample
    is_tpm: bool = False


def symbol_column(table: pd.DataFrame) -> str | None:
    return next((name for name in table.columns if _SYMBOLS.fullmatch(name_key(name))), None)


def infer_scale(values: Floats) -> Scale | None:
    """The scale that the values leave no doubt about, if there is one."""
    seen = values[:: max(1, values.size // _SAMPLED_VALUES)]
    seen = seen[np.isfinite(seen) & (seen != 0)]
    if not seen.size:
        return None
    largest, whole = np.nanmax(values), np.mean(seen == np.rint(seen))
    if largest > 100:
        # Estimated counts are fractional only for genes that share reads.
        counted = whole > 0.5 or _differ_in_depth(values)
        return "counts" if seen.min() > 0 and counted and not sums_to_a_million(values) else "linear"
    # Natural and decimal logs stay lower than this, and unlogged values are far more skewed.
    if 10 <= largest <= 30 and whole < 0.5 and np.median(np.abs(seen)) > 0.08 * largest:
        return "log2"
    return None


def _differ_in_depth(values: Floats) -> bool:
    """Length-scaled counts are all fractions. Unlike arrays they have zeros, and unlike FPKM millions of reads."""
    totals = np.nansum(values, axis=0)
    return bool(totals.min() > 3e6 and totals.max() > 1.25 * totals.min() and np.mean(values == 0) > 0.01)


def check_scale(values: Floats, scale: Scale, source: str) -> None:
    """Refuse a scale that the values contradict."""
    smallest, largest = np.nanmin(values), np.nanmax(values)
    if scale == "log2" and largest > _LARGEST_LOG2:
        raise InputError(f"{source} holds values up to {largest:g}, too large for log2. Use --scale linear or counts.")
    if scale == "counts" and smallest < 0:
        raise InputError(f"{source} holds negative values (down to {smallest:g}), so they are not counts.")
    if scale == "counts" and largest <= _LARGEST_LOG2 and infer_scale(values) == "log2":
        raise InputError(f"{source} holds fractions no larger than {largest:g}. They look like log2, not counts.")


def sums_to_a_million(values: Floats) -> bool:
    """Whether the samples are TPM or CPM, allowing for genes that were filtered out."""
    totals = np.sum(values, axis=0, where=~np.isnan(values))
    return bool(np.all((totals > 0.9e6) & (totals < 1.001e6)) and np.ptp(totals) < 0.03e6)


def size_factors(counts: Floats) -> Floats:
    """Each sample's depth, relative to the geometric mean, by the median of ratios (Anders and Huber 2010).

    The median is over well-covered genes, so zeros in shallow samples do not bias it.
    """
    totals = np.nansum(counts, axis=0)
    if not np.all(totals > 0):
        raise InputError("A sample has no counts at all. Remove it.")
    relative = totals / totals.mean()
    level = np.nan_to_num(counts / relative).mean(axis=1)
    covered = (level >= min(10 / relative.min(), np.quantile(level[level > 0], 0.9))) & ~np.isnan(counts).any(axis=1)
    factors = relative
    if covered.sum() >= 20:
        medians = np.median(counts[covered] / level[covered, None], axis=0)
        factors = np.where(medians > 0, medians, relative)
    return np.asarray(factors / np.exp(np.log(factors).mean()))


def library_sizes(counts: Floats) -> Floats:
    """Effective reads per sample: the size factors, on the scale of a typical total."""
    return np.asarray(size_factors(counts) * np.exp(np.log(np.nansum(counts, axis=0)).mean()))


def log2_values(expression: Expression) -> pd.DataFrame:
    """log2(CPM + 1) for counts; log2(value + 1) for linear values, with negative ones taken as zero."""
    values = expression.values
    if expression.scale == "log2":
        return values
    if expression.scale == "counts":
        values = values * (1e6 / library_sizes(values.to_numpy()))
    return np.log2(values.clip(lower=0) + 1)
