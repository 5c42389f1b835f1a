"""A study made ready for either method: filtered, normalised, and checked for concordance and collinearity."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from wherefrom.core.composition import Composition
from wherefrom.core.errors import InputError, counted, listing
from wherefrom.core.expression import Expression
from wherefrom.core.types import Floats
from wherefrom.populations.calibration import Calibration
from wherefrom.populations.concordance import concordance_table
from wherefrom.populations.footprint import find_footprint
from wherefrom.populations.levels import Levels, expressed_levels, rescaled
from wherefrom.populations.separation import Separation, calibrate_composition, separate

MOST_POPULATIONS = 30
MOST_SAMPLES = 5000
_PCA_WORK = 2e10  # genes × samples²


@dataclass(frozen=True)
class Study:
    given: Levels  # as the table has them, which is what PMCA takes
    levels: Levels  # with the typical gene level across samples
    composition: Composition
    calibration: Calibration
    separation: Separation
    covariates: Floats
    concordance: pd.DataFrame
    patterns: Floats  # samples × the patterns that expression shows

    def cautions(self, *, acted_on: bool) -> list[str]:
        """What the user must know about the samples and populations; `acted_on` if the method allows for it."""
        table, found = self.concordance, []
        if self.patterns.size and not self.calibration.refitted:
            found.append(
                "Expression varies across the samples in ways that do not clearly follow the composition. "
                "Check that both tables name the same samples before trusting any call."
            )
        if len(discordant := table[table["discordant"]]):
            named = [
                f"{name} ({problem})" if "swapped" in problem else name
                for name, problem in discordant["problem"].items()
            ]
            action = "Their shares were taken from their expression." if acted_on else "PMCA used them as given."
            found.append(
                f"Expression and composition disagree in {listing(named, 8)}. {action} Check the labels, "
                "or use --exclude."
            )
        if len(noisy := table.index[table["problem"] == "noisy expression"]):
            action = "They were given less weight." if acted_on else "Consider --exclude."
            found.append(f"Expression is over twice as noisy in {listing(noisy, 8)} as in the median sample. {action}")
        for group in self.separation.merged:
            action = (
                "They are treated as one, and no call is made between them." if acted_on else "Use --merge on them."
            )
            found.append(
                f"{listing(group, 30)} are too collinear to tell apart: their ratio varies no more than "
                f"counting noise. {action}"
            )
        if steady := self.separation.steady:
            action = "It is left out, and no call says anything about it." if acted_on else "Do not trust its lists."
            found += [
                f"The share of {name} varies no more than counting noise, so its genes cannot be found. {action}"
                for name in steady
            ]
        return found


def prepare_study(
    expression: Expression,
    composition: Composition,
    covariates: pd.DataFrame,
    *,
    rna_content: dict[str, float] | None,
    min_expression: float | None,
) -> Study:
    shares = composition.shares.to_numpy()
    _check_size(len(shares), shares.shape[1], covariates.shape[1])
    known = _checked_covariates(covariates, shares)
    given = expressed_levels(
        expression, min_expression=min_expression, fewest_samples=shares.shape[1] + known.shape[1] + 1
    )
    levels = rescaled(given, shares)
    footprint = find_footprint(levels.values.to_numpy(), shares, known)
    calibration = calibrate_composition(composition, footprint.factors, rna_content)
    separation = separate(composition, calibration, footprint.factors, rna_content)
    stride = int(np.ceil(len(given.values) * len(shares) ** 2 / _PCA_WORK))
    logs = given.log2(given.values.index[::stride]).to_numpy()
    concordance = concordance_table(composition.shares, logs, calibration, footprint.noise)
    return Study(given, levels, composition, calibration, separation, known, concordance, footprint.factors)


def _check_size(samples: int, populations: int, covariates: int) -> None:
    if populations > MOST_POPULATIONS or samples > MOST_SAMPLES:
        raise InputError(
            f"There are {populations:,} populations and {samples:,} samples; the limits are {MOST_POPULATIONS} and "
            f"{MOST_SAMPLES:,}. Related populations can be joined with --merge."
        )
    if samples <= populations + covariates:
        also = f" and {counted(covariates, 'covariate term')}" if covariates else ""
        raise InputError(
            f"{counted(samples, 'sample')} cannot resolve {populations} populations{also}: at least "
            f"{populations + covariates + 1} are needed. Add samples, or join related populations with --merge."
        )


def _checked_covariates(covariates: pd.DataFrame, shares: Floats) -> Floats:
    """Centred, and scaled so that a unit effect is a large one."""
    basis = shares
    for name, column in covariates.items():
        values = column.to_numpy(dtype=float)
        if np.ptp(values) == 0:
            raise InputError(f"The covariate {name} is the same in every sample. Leave it out.")
        if np.var(values - basis @ np.linalg.lstsq(basis, values)[0]) < 1e-3 * np.var(values):
            raise InputError(
                f"The covariate {name} is confounded with the composition or the other covariates, "
                "so its effect cannot be told from a population's. Leave it out."
            )
        basis = np.column_stack([basis, values])
    known = basis[:, shares.shape[1] :]
    return np.asarray((known - known.mean(axis=0)) / (2 * known.std(axis=0)))
