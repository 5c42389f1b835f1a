"""The genes worth testing, on the linear scale where RNA mixes."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from wherefrom.core.errors import InputError, counted
from wherefrom.core.expression import Expression, library_sizes, size_factors
from wherefrom.core.run import left_out, note
from wherefrom.core.types import Flags, Floats
from wherefrom.populations.mixing.fit import training_genes

PAPER_TPM = 3.0
_FEWEST_READS = 15
_FEWEST_GENES = 20  # for a median
PANEL_GENES = 200  # a smaller table may be all markers, with no typical gene
SURVEYED_GENES = 4000
_EVEN_F, _MOST_TRIMS = 2, 30  # an even gene's F is near one


@dataclass(frozen=True)
class Levels:
    values: pd.DataFrame  # genes × samples, linear and normalised, `pseudocount` included
    pseudocount: float
    depth: Floats | None  # reads per unit, for counts
    unit: str  # of the values without their pseudocount
    normalised: bool = False  # here, so that the typical gene is level across samples

    def log2(self, rows: pd.Index | None = None) -> pd.DataFrame:
        values = self.values if rows is None else self.values.loc[rows]
        return np.log2(values + (self.depth is not None))

    @property
    def one_read(self) -> float:
        """For counts, what a read is worth at the median depth. The model adds it, so that a zero has a logarithm."""
        return 0.0 if self.depth is None else 1 / float(np.median(self.depth))

    def linear(self) -> Floats:
        """Genes × samples as the model takes them: above zero, and with each gap at its gene's mean."""
        values = np.add(self.values.to_numpy(), self.one_read, dtype=np.float32)
        if (gaps := np.isnan(values)).any():
            np.copyto(values, np.nanmean(values, axis=1, keepdims=True), where=gaps)
        return np.asarray(values)

    @property
    def log2_unit(self) -> str:
        return (
            f"log2({self.unit} + {self.pseudocount or 1:.2g})"
            if self.pseudocount or self.depth is not None
            else "log2 level"
        )


def expressed_levels(expression: Expression, *, min_expression: float | None, fewest_samples: int) -> Levels:
    """Drop genes that are unexpressed, constant or mostly missing. Counts become counts per million."""
    levels = _linear(expression)
    values = levels.values.to_numpy()
    seen = np.count_nonzero(~np.isnan(values), axis=1)
    peak = np.nanmax(values, axis=1) - levels.pseudocount
    faults: list[tuple[Flags, str]] = []
    if min_expression is None and levels.depth is not None:
        reads = expression.values.to_numpy()
        faint = (np.nansum(reads, axis=1) < _FEWEST_READS) | (np.count_nonzero(reads > 0, axis=1) < 2)
        faults.append((faint, f"under {_FEWEST_READS} reads in all, or seen in one sample only"))
    else:
        # The paper's rule suits any unit of about TPM's size, which is when the pseudocount is one.
        least = PAPER_TPM * (levels.pseudocount == 1) if min_expression is None else min_expression
        amount = f"{least:g}" if levels.unit == "level" else f"{least:g} {levels.unit}"
        faults.append((peak < least * (1 - 1e-9), f"below {amount} in every sample"))
    raw = expression.values.to_numpy()
    faults.append((np.nanmax(raw, axis=1) == np.nanmin(raw, axis=1), "constant"))
    faults.append((~(peak + levels.pseudocount > 0), "never above zero"))
    faults.append((seen < max(fewest_samples, values.shape[1] / 2), "missing from too many samples"))
    keep = np.ones(len(values), dtype=bool)
    for faulty, reason in faults:
        if dropped := int((faulty & keep).sum()):
            note(f"Left out {counted(dropped, 'gene')}: {reason}.")
            left_out(levels.values.index[faulty & keep], reason)
        keep &= ~faulty
    if not keep.any():
        raise InputError("No gene is both expressed and variable. Check --scale and --min-expression.")
    if gaps := int((values.shape[1] - seen[keep]).sum()):
        note(f"{counted(gaps, 'value')} of the tested genes {'is' if gaps == 1 else 'are'} missing.")
    return levels if keep.all() else replace(levels, values=levels.values[keep])


def linear_amounts(expression: Expression) -> pd.DataFrame:
    """Every gene on the linear scale, with no pseudocount and no normalisation."""
    if expression.scale != "log2" and np.nanmin(expression.values.to_numpy()) >= 0:
        return expression.values
    levels = _linear(expression)
    return (levels.values - levels.pseudocount).clip(lower=0)


def _linear(expression: Expression) -> Levels:
    values = expression.values
    if expression.scale == "counts":
        depth = library_sizes(values.to_numpy()) / 1e6
        note("Normalised the counts for depth by the median of ratios.")
        return Levels(values / depth, 0, depth, "CPM", normalised=True)
    smallest, largest = np.nanmin(values.to_numpy()), np.nanmax(values.to_numpy())
    if expression.scale == "log2":
        # Logs that stop at zero had one added first.
        return Levels(np.exp2(values), float(0 <= smallest < 2 and largest > 7), None, "level")
    if smallest < 0:
        note(f"Took negative values (down to {smallest:g}) as zero.")
    pseudocount = 1.0 if largest > 100 else float(f"{max(largest, 1e-9) / 1000:.1g}")
    return Levels(values.clip(lower=0) + pseudocount, pseudocount, None, "TPM" if expression.is_tpm else "level")


def rescaled(levels: Levels, shares: Floats) -> Levels:
    """Make the even genes level across the samples, or failing those the typical gene, if the table needs it.

    In TPM or FPKM, a population's abundant markers push every other gene down. Those genes would all be called low
    in it.
    """
    factors = _from_even_genes(levels, shares) if len(levels.values) >= PANEL_GENES else None
    if factors is None and not levels.normalised and len(levels.values) >= _FEWEST_GENES:
        factors = _from_median_gene(levels, shares)
    if factors is None:
        return levels
    note(
        f"Rescaled the samples by {1 / factors.max():.2f} to {1 / factors.min():.2f}, so that the typical "
        "gene is level."
    )
    return replace(levels, values=(levels.values - levels.pseudocount) / factors + levels.pseudocount, normalised=True)


def _from_even_genes(levels: Levels, shares: Floats) -> Floats | None:
    """Size factors from the bright genes that share the commonest slopes on the shares, by least trimmed squares.

    The median of all genes leans towards the population with the most markers. None if even the closest half of the
    slopes differ by more than noise, as in a table of markers or in mixtures of whole tissues.
    """
    sample = training_genes(levels.linear(), 2 * SURVEYED_GENES)
    logs, (samples, populations) = np.log(sample[len(sample) // 2 :], dtype=float), shares.shape
    logs -= logs.mean(axis=1, keepdims=True)
    along = np.linalg.svd(shares - shares.mean(axis=0), full_matrices=False)[0][:, : populations - 1]
    slopes, closest = logs @ along, np.ones(len(logs), dtype=bool)
    for _ in range(_MOST_TRIMS):
        distances = ((slopes - slopes[closest].mean(axis=0)) ** 2).sum(axis=1)
        closest = distances <= np.median(distances)
    noise = (((logs - logs[closest].mean(axis=0)) ** 2).sum(axis=1) - distances) / (samples - populations)
    even = distances / (populations - 1) < _EVEN_F * noise
    return np.exp(np.median(logs[even], axis=0)) if even[closest].mean() > 0.5 else None


def _from_median_gene(levels: Levels, shares: Floats) -> Floats | None:
    """Size factors by the median of ratios, for a table that has a fixed total or is plainly unnormalised."""
    amounts = levels.values.to_numpy() - levels.pseudocount
    factors = size_factors(amounts)
    totals, logs = np.nansum(amounts, axis=0), np.log(factors)
    unexplained = logs - shares @ np.linalg.lstsq(shares, logs)[0]
    fixed_total = levels.unit == "TPM" or np.std(totals) < 0.3 * np.std(logs) * totals.mean()
    # The median of few genes is noisy itself.
    unnormalised = np.std(unexplained, ddof=shares.shape[1]) > 0.1 * (1 + _FEWEST_GENES / len(amounts))
    return factors if unnormalised or (fixed_total and len(amounts) >= PANEL_GENES) else None
