"""95% intervals of shares, from errors that multiply a population's amount and errors that add to it."""

from dataclasses import dataclass

import numpy as np

from wherefrom.core.types import Flags, Floats
from wherefrom.populations.deconvolve.counted import CountCalibration
from wherefrom.populations.deconvolve.fit import SHARED_BIAS, Level, LevelChanges, level_weights
from wherefrom.populations.deconvolve.signature import Markers
from wherefrom.populations.mixing.shares import shares_of

_CELL_SIZE_VARIANCE = 0.25**2  # of log RNA per cell between populations
_STATE_VARIANCE = 0.15**2  # of a population's markers, all together, from one sample to the next
_LEAK = 0.15
_Z = 1.96


@dataclass(frozen=True)
class Uncertainty:
    """Covariances of the log amounts, for all samples or for each.

    A relative error cannot turn a share of zero into something; an absolute one can, so they are kept apart.
    """

    relative: Floats
    absolute: Floats

    def __add__(self, other: "Uncertainty") -> "Uncertainty":
        return Uncertainty(self.relative + other.relative, self.absolute + other.absolute)


def of_level(level: Level, changes: LevelChanges, markers: Markers, *, of_cells: bool) -> Uncertainty:
    """The error that all samples share. Shares of RNA get room for unequal cells, so as to hold counted shares."""
    count = len(level.amounts)
    shared = SHARED_BIAS * level.bias_variance + (0 if of_cells else _CELL_SIZE_VARIANCE)
    # What the other populations put into a population's markers is known no better than the reference is.
    supplied = shares_of(changes.signature * level.amounts)[np.arange(len(markers.rows)), markers.population]
    own, others = (
        np.bincount(markers.population, level_weights(markers) * part, count) for part in (supplied, 1 - supplied)
    )
    leak = _LEAK * level.bias_variance * (others / np.maximum(own, 1e-12)) ** 2
    # This error adds the same amount to every sample, so it is relatively larger where the population is rarer.
    rarity = level.amounts / changes.amounts
    return Uncertainty(shared * np.eye(count) + level.covariance, (leak * rarity**2)[:, :, None] * np.eye(count))


def of_counts(calibration: CountCalibration, counted: Flags) -> Uncertainty:
    """What is left of the level's error, and the scatter of counted shares about their estimates."""
    scatter = 4 * calibration.variance / calibration.shares * counted  # from the root of a share to its log
    return Uncertainty(calibration.covariance, scatter[:, :, None] * np.eye(len(counted)))


def of_changes(level: Level, changes: LevelChanges, misfits: Floats) -> Uncertainty:
    """Each sample's own error. With one sample, noise cannot be told from bias, so the bias stands in for it."""
    samples, count = changes.amounts.shape
    fitted = float(np.median(changes.variances))
    unseen = level.bias_variance / samples
    scale = np.maximum(misfits, 1)[:, None, None] ** 2
    sampling = np.linalg.inv(changes.information + 1e-9 * np.eye(count)) * (1 + unseen / fitted)
    return Uncertainty(scale * (_STATE_VARIANCE + SHARED_BIAS * unseen) * np.eye(count), scale * sampling)


def bounds(shares: Floats, uncertainty: Uncertainty, members: Floats) -> tuple[Floats, Floats]:
    """By the delta method, for each sum of populations that a row of `members` marks with ones."""
    total = np.clip(shares @ members.T, 1e-9, 1 - 1e-9)
    slopes = (members - total[:, :, None]) * shares[:, None, :]
    relative, absolute = (
        _Z * np.sqrt(np.maximum((slopes @ covariance * slopes).sum(axis=2), 0))
        for covariance in (uncertainty.relative, uncertainty.absolute)
    )
    odds, factor = total / (1 - total), np.exp(np.minimum(relative / (total * (1 - total)), 30))
    below, above = total - 1 / (1 + factor / odds), 1 / (1 + 1 / (odds * factor)) - total
    return np.maximum(total - np.hypot(below, absolute), 0), np.minimum(total + np.hypot(above, absolute), 1)
