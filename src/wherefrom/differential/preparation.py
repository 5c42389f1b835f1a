"""Expression on any scale, made into the log2 values and weights that a linear model takes."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from wherefrom.core.errors import InputError, counted, listing
from wherefrom.core.expression import Expression
from wherefrom.core.run import left_out, note
from wherefrom.core.types import Flags, Floats
from wherefrom.stats.linear import orthonormal_basis
from wherefrom.stats.quantiles import quantile_normalise
from wherefrom.stats.voom import log_cpm, tmm_library_sizes, voom_weights, well_counted

Normalization = Literal["auto", "none", "quantile"]
RARE_ZEROS = 0.02
# Arrays are normalised unasked once their overall brightness explains this much of the scatter of replicates.
# Logged values have usually been normalised already, so they get more benefit of the doubt.
BRIGHTNESS_LIMITS = {"linear": 0.1, "log2": 0.3}
_INTENSITY_CLASSES, _FEWEST_GENES, _SAMPLED_GENES = 10, 2000, 2000


@dataclass(frozen=True)
class Prepared:
    values: pd.DataFrame  # log2, genes x samples
    weights: Floats | None
    unit: str
    method: str  # a sentence for the methods paragraph


def prepare(expression: Expression, design: Floats, *, normalize: Normalization, min_count: float) -> Prepared:
    if expression.scale == "counts":
        return _from_counts(expression.values, design, normalize, min_count)
    array = expression.values.to_numpy()
    highest = np.fmax.reduce(array, axis=1)
    values = keep_genes(expression.values, measured := ~np.isnan(highest), "no values")
    values = keep_genes(values, highest[measured] > np.nanmin(array), "no signal in any sample")
    logs = _log2(values, expression)
    share = brightness_share(logs.to_numpy(), design) if normalize == "auto" else 0
    if uneven := share > BRIGHTNESS_LIMITS[expression.scale]:
        note(
            f"Quantile-normalised the samples: overall brightness made up {share:.0%} of the differences between "
            "replicates. --normalize none takes them as they are."
        )
    method = "Expression was analysed on the log2 scale, not normalised further."
    if uneven or normalize == "quantile":
        logs = _quantile_normalised(logs) if expression.scale == "log2" else np.log2(_quantile_normalised(2**logs))
        method = "Expression was quantile-normalised and analysed on the log2 scale."
    return Prepared(logs, None, "log2 expression", method)


def keep_genes(values: pd.DataFrame, kept: Flags, reason: str, noun: str = "gene") -> pd.DataFrame:
    if not kept.any():
        raise InputError(f"Nothing is left to test: every {noun} has {reason}.")
    if kept.all():
        return values
    note(f"Left out {counted(int(np.sum(~kept)), noun)} with {reason}.")
    left_out(values.index[~kept], reason)
    return values[kept]


def _from_counts(counts: pd.DataFrame, design: Floats, normalize: Normalization, min_count: float) -> Prepared:
    counts = keep_genes(counts, counts.notna().to_numpy().all(axis=1), "missing counts")
    _refuse_empty_samples(counts)
    if min_count > 0:
        reason = f"too few reads (under {min_count:g} in as many samples as a group has; --min-count sets this)"
        counts = keep_genes(counts, well_counted(counts.to_numpy(), design, min_count), reason)
        _refuse_empty_samples(counts)
    array = counts.to_numpy()
    sizes = tmm_library_sizes(array) if normalize == "auto" else array.sum(axis=0)
    values = pd.DataFrame(log_cpm(array, sizes), counts.index, counts.columns)
    if normalize == "quantile":
        values = _quantile_normalised(values)
    replicated = orthonormal_basis(design)[0].shape[1] < len(design)
    scaling = {"auto": "TMM library sizes (Robinson and Oshlack 2010)", "none": "total reads", "quantile": "quantiles"}
    return Prepared(
        values,
        voom_weights(values.to_numpy(), sizes, design) if replicated else None,
        "log2 counts per million",
        f"Counts of {counted(len(values), 'gene')} were scaled by {scaling[normalize]}, taken to log2 counts per "
        "million and given voom precision weights (Law et al. 2014).",
    )


def _refuse_empty_samples(counts: pd.DataFrame) -> None:
    if (empty := ~counts.to_numpy().any(axis=0)).any():
        raise InputError(f"There are next to no reads in {listing(counts.columns[empty])}. Remove it from the sheet.")


def _log2(values: pd.DataFrame, expression: Expression) -> pd.DataFrame:
    """No offset unless zeros are common: adding 1 would flatten data in small units, such as qPCR's."""
    if expression.scale == "log2":
        return values
    array = values.to_numpy()
    zeros = int(np.sum(array <= 0))
    if not zeros and not expression.is_tpm:
        return np.log2(values)
    if not (positive := array[array > 0]).size:
        raise InputError("No value is above zero, so the values are not on a linear scale.")
    if zeros < RARE_ZEROS * array.size and not expression.is_tpm:
        floor = np.quantile(positive, 0.01)
        note(f"With {counted(zeros, 'value')} at or below zero, values were raised to at least {floor:.3g} for log2.")
        return np.log2(values.clip(lower=floor))
    offset = 1.0 if expression.is_tpm else min(1.0, np.median(positive))
    note(f"Took log2(value + {offset:.3g}){', with negative values as zero' if (array < 0).any() else ''}.")
    return np.log2(values.clip(lower=0) + offset)


def brightness_share(logs: Floats, design: Floats) -> float:
    """How much of the residual variance is shared by all genes of similar intensity; 0 with too few to tell."""
    basis, _ = orthonormal_basis(design)
    lowest = logs.min(axis=1)
    # Genes with gaps, or at a floor such as zero TPM, say nothing about brightness.
    telling = np.flatnonzero(lowest > np.fmin.reduce(lowest))
    if len(telling) < _FEWEST_GENES or basis.shape[1] == len(design):
        return 0.0
    logs = logs[telling[np.argsort(logs.mean(axis=1)[telling])[:: len(telling) // _SAMPLED_GENES]]]
    logs = logs[len(logs) % _INTENSITY_CLASSES :].reshape(_INTENSITY_CLASSES, -1, len(design))
    low, shift, high = np.quantile(np.sort(logs - logs @ basis @ basis.T, axis=1), [0.16, 0.5, 0.84], axis=1)
    shared, own = np.sum(shift**2, axis=1), np.sum(((high - low) / 2) ** 2, axis=1)
    return float(np.mean(shared / np.where(shared + own > 0, shared + own, 1)))


def _quantile_normalised(values: pd.DataFrame) -> pd.DataFrame:
    """Genes with gaps follow each sample's mapping of the complete ones."""
    array = values.to_numpy(copy=True)
    complete = ~np.isnan(array).any(axis=1)
    if complete.sum() < 2:
        raise InputError("Quantile normalisation needs genes that have a value in every sample.")
    before = array[complete]
    array[complete] = after = quantile_normalise(before)
    for sample in range(array.shape[1] if not complete.all() else 0):
        mapping = np.sort(before[:, sample]), np.sort(after[:, sample])
        array[~complete, sample] = np.interp(array[~complete, sample], *mapping)
    return pd.DataFrame(array, values.index, values.columns)
