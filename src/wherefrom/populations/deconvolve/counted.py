"""A multiplier and a slope for each population, learned from the samples whose cells were counted."""

from dataclasses import dataclass

import numpy as np

from wherefrom.core.types import Floats, Integers
from wherefrom.populations.mixing.shares import shares_of

_COUNTING_VARIANCE = 0.04**2  # of the root of a counted share, until the counts show it: about ±4 points at 25%
_PRIOR_SAMPLES = 1.0
_SLOPE_VARIANCE = 0.2**2  # about one; arrays compress changes, and other populations' RNA in a marker damps them
_MOST_FOLDS = 20


@dataclass(frozen=True)
class CountCalibration:
    shares: Floats  # of every sample
    factors: Floats  # by population, from the estimated level to the counted one
    covariance: Floats  # of their logs
    variance: float  # of the root of a counted share about its calibrated estimate


def calibrate(estimated: Floats, counted: Floats, prior: Floats) -> CountCalibration:
    """Penalised least squares on the roots of the shares, where counting noise is even and a zero is no trouble.

    Both tables are samples × populations, and `counted` is NaN for a sample or a population that was not counted.
    `prior` is the covariance of the log multipliers.
    """
    from scipy.optimize import least_squares

    count, known = len(prior), ~np.isnan(counted)
    rows, columns = np.flatnonzero(known.any(axis=1)), known.any(axis=0)
    roots, changes = np.sqrt(counted[np.ix_(rows, columns)]), np.log(estimated / estimated.mean(axis=0))
    whiten = np.linalg.inv(np.linalg.cholesky(prior))

    def amounts(terms: Floats, which: Integers | slice) -> Floats:
        return np.asarray(estimated[which] * np.exp(terms[:count] + terms[count:] * changes[which]))

    def misses(terms: Floats) -> Floats:
        return np.asarray(np.sqrt(shares_of(amounts(terms, rows)[:, columns])) - roots).ravel()

    def penalised(terms: Floats, variance: float) -> Floats:
        penalties = whiten @ terms[:count], terms[count:] / np.sqrt(_SLOPE_VARIANCE)
        return np.concatenate([misses(terms) / np.sqrt(variance), *penalties])

    # The scatter comes from free multipliers, lest a large one pass for noise, and no slopes, lest they hide it.
    flat = np.zeros(count)
    free = least_squares(lambda logs: penalised(np.append(logs, flat), _COUNTING_VARIANCE / 100), flat).x
    squares = float(np.sum(misses(np.append(free, flat)) ** 2)) / (columns.sum() - 1)
    variance = (squares + _PRIOR_SAMPLES * _COUNTING_VARIANCE) / (len(rows) - 1 + _PRIOR_SAMPLES)
    found = least_squares(penalised, np.append(free, flat), args=(variance,))
    covariance = np.linalg.inv(found.jac.T @ found.jac)[:count, :count]
    return CountCalibration(shares_of(amounts(found.x, slice(None))), np.exp(found.x[:count]), covariance, variance)


def left_out(estimated: Floats, counted: Floats, prior: Floats) -> Floats:
    """Each counted share as the other counted samples predict it, in the shape of `counted`."""
    known, predicted = ~np.isnan(counted), np.full_like(counted, np.nan)
    rows, columns = np.flatnonzero(known.any(axis=1)), known.any(axis=0)
    for fold in range(min(len(rows), _MOST_FOLDS) if len(rows) > 1 else 0):
        out, rest = rows[fold::_MOST_FOLDS], counted.copy()
        rest[out] = np.nan
        predicted[np.ix_(out, columns)] = shares_of(calibrate(estimated, rest, prior).shares[np.ix_(out, columns)])
    return predicted
