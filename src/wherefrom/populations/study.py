"""A study made ready for either method: filtered, normalised, and its samples checked."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from wherefrom.core.composition import Composition
from wherefrom.core.errors import InputError, counted, listing
from wherefrom.core.expression import Expression
from wherefrom.core.run import note
from wherefrom.core.types import Floats
from wherefrom.populations.concordance import Concordance, check_samples
from wherefrom.populations.least_squares import without_covariates
from wherefrom.populations.levels import SURVEYED_GENES, Levels, expressed_levels, rescaled
from wherefrom.populations.mixing.fit import training_genes
from wherefrom.populations.mixing.noise import contrasts
from wherefrom.populations.mixing.shares import regression_calibration

MOST_POPULATIONS = 30
MOST_SAMPLES = 5000
_MARKER_FOLD, _CLEAR_T = 10, 3
_SPARE_SAMPLES = 10


@dataclass(frozen=True)
class MixedStudy:
    levels: Levels
    composition: Composition
    covariates: Floats  # samples × columns, centred
    concordance: Concordance
    samples_needed: pd.Series  # by population

    def cautions(self, samples: int, *, acted_on: bool) -> list[str]:
        """What the user must know, given so many independent `samples`; `acted_on` if the method allows for it."""
        table, found = self.concordance.table, []
        if len(discordant := table[table["discordant"]]):
            named = [
                f"{name} ({problem})" if "swapped" in problem else name
                for name, problem in discordant["problem"].items()
            ]
            action = "They were left out." if acted_on else "PMCA used them as given."
            found.append(f"Expression and composition disagree in {listing(named, 8)}. {action} Check the labels.")
        if len(noisy := table.index[table["problem"] == "noisy expression"]):
            action = "They were given less weight." if acted_on else "Consider --exclude."
            found.append(f"Expression is over twice as noisy in {listing(noisy, 8)} as in the median sample. {action}")
        if (markers := self.composition.estimated_from) and not acted_on:
            found.append(
                "The shares came from expression, and PMCA does not allow for that: the genes that they came from "
                "match by construction. Use the default method."
            )
        elif markers and not self.levels.values.index.isin(markers).any():
            found.append(
                f"None of the genes that the shares came from ({listing(sorted(markers), 3)}) is in this table. If it "
                "holds them under other ids, their calls are circular: give `deconvolve` this same table."
            )
        if needs := self._needs(samples):
            action = "Expect few calls for them" if acted_on else "Do not trust their lists"
            found.append(
                f"Some shares vary too little, or too much like another, for {samples} samples: {listing(needs, 30)}. "
                f"{action}. More varied samples would help, and so may --merge."
            )
        return found

    def remedy(self, samples: int) -> str:
        """What to do where so many independent `samples` could not tell."""
        if needs := self._needs(samples):
            return f"These shares vary too little for {samples} samples: {listing(needs, 6)}."
        # Each population uses up a sample, so the noise is judged on those that are left.
        if samples < (enough := 2 * len(self.samples_needed) + _SPARE_SAMPLES):
            return f"{samples} independent samples are few for {len(self.samples_needed)} populations: try {enough}."
        return "The shares vary enough, so check that no labels were mixed up, and that the counts are sound."

    def _needs(self, samples: int) -> list[str]:
        """Each population that needs more than so many samples, with how many."""
        return [
            f"{name} (no number of such samples would do)"
            if count > MOST_SAMPLES
            else f"{name} (about {float(f'{count:.2g}'):,.0f} would do)"
            for name, count in self.samples_needed[self.samples_needed > samples].items()
        ]


def prepare_study(
    expression: Expression,
    composition: Composition,
    covariates: pd.DataFrame,
    *,
    min_expression: float | None,
    rescale: bool,
) -> MixedStudy:
    """With `rescale`, the typical gene is made level across the samples, if it is not already."""
    shares = composition.shares.to_numpy()
    check_size(len(shares), shares.shape[1], covariates.shape[1])
    known = _checked_covariates(covariates, shares)
    levels = expressed_levels(
        expression, min_expression=min_expression, fewest_samples=shares.shape[1] + known.shape[1] + 1
    )
    if rescale:
        levels = rescaled(levels, shares)
    logs = without_covariates(np.log(training_genes(levels.linear(), SURVEYED_GENES)), shares, known)
    cells = None if composition.cells is None else composition.cells.to_numpy(float)
    needed = _samples_needed(logs[len(logs) // 2 :], regression_calibration(shares, cells), known)
    concordance = check_samples(composition.shares, cells, logs)
    return MixedStudy(levels, composition, known, concordance, pd.Series(needed, composition.shares.columns))


def _samples_needed(logs: Floats, shares: Floats, covariates: Floats) -> Floats:
    """For each population, about how many samples like these would place a tenfold marker with typical noise.

    That takes telling it from an even gene, and from the marker of any other population.
    """
    known = np.column_stack([shares, covariates])
    residuals = logs - logs @ known @ np.linalg.pinv(known)
    noise = np.median((residuals**2).sum(axis=1)) / max(len(known) - known.shape[1], 1)
    markers = contrasts(covariates).T @ np.log1p((_MARKER_FOLD - 1) * shares)
    products = markers.T @ markers + 1e-12 * np.eye(shares.shape[1])
    mimicked = (np.maximum(products, 0) ** 2 / np.diag(products) - np.diag(np.diag(products))).max(axis=1)
    signal = np.maximum(np.diag(products) - mimicked, 1e-12) / (len(known) - 1)
    return np.asarray(np.ceil(_CLEAR_T**2 * noise / signal) + known.shape[1])


def check_limits(samples: int, populations: int) -> None:
    if populations > MOST_POPULATIONS or samples > MOST_SAMPLES:
        raise InputError(
            f"There are {populations:,} populations and {samples:,} samples; the limits are {MOST_POPULATIONS} and "
            f"{MOST_SAMPLES:,}. Related populations can be joined with --merge."
        )


def check_size(samples: int, populations: int, covariates: int, unit: str = "sample") -> None:
    check_limits(samples, populations)
    if samples <= populations + covariates:
        also = f" and {counted(covariates, 'covariate term')}" if covariates else ""
        raise InputError(
            f"{counted(samples, unit)} cannot resolve {populations} populations{also}: at least "
            f"{populations + covariates + 1} are needed. Add {unit}s, or join related populations with --merge."
        )


def _checked_covariates(covariates: pd.DataFrame, shares: Floats) -> Floats:
    basis = shares
    for name, column in covariates.items():
        values = column.to_numpy(dtype=float)
        if np.ptp(values) == 0:
            raise InputError(f"The covariate {name} is the same in every sample. Leave it out.")
        if _is_confounded(values, basis):
            raise InputError(
                f"The covariate {name} is confounded with the composition or the other covariates, "
                "so its effect cannot be told from a population's. Leave it out (--covariates none leaves out all); "
                "whatever it does to a gene will then be credited to a population."
            )
        basis = np.column_stack([basis, values])
    known = basis[:, shares.shape[1] :]
    return np.asarray((known - known.mean(axis=0)) / known.std(axis=0))


def with_total(covariates: Floats, shares: Floats, total: Floats | None) -> Floats:
    """The total may vary with an uncounted population, or with the state of the sample. Either can move genes."""
    known = np.column_stack([shares, covariates])
    if (
        total is None
        or np.log(total).std() < 0.02
        or len(known) < known.shape[1] + 4
        or _is_confounded(np.log(total), known)
    ):
        return covariates
    note("The total that was counted varies between the samples, so it is allowed for as a covariate.")
    return np.column_stack([covariates, np.log(total) - np.log(total).mean()])


def _is_confounded(values: Floats, basis: Floats) -> bool:
    return bool(np.var(values - basis @ np.linalg.lstsq(basis, values)[0]) < 1e-3 * np.var(values))
