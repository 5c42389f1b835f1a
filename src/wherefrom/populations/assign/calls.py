"""From draws of each gene's profile to its call: which populations are high, which low, and which undecided."""

from dataclasses import dataclass

import numpy as np

from wherefrom.core.types import Flags, Floats, Integers
from wherefrom.stats.fdr import from_error_probabilities

LARGEST_ERROR = 0.4  # many sure calls would leave room in the mean for some that are little better than a guess


@dataclass(frozen=True)
class SurestCalls:
    """For each gene and each number of populations placed, from two up, the surest call that places that many."""

    error: Floats  # genes × calls: the chance that some high population is not `min_fold` above some low one
    high: Integers  # as a bit for each population
    low: Integers
    medians: Floats  # genes × populations

    @classmethod
    def joined(cls, parts: list["SurestCalls"]) -> "SurestCalls":
        return cls(*(np.vstack(field) for field in zip(*(vars(part).values() for part in parts), strict=True)))


@dataclass(frozen=True)
class Calls:
    """A gene that is not called has its surest candidate here."""

    called: Flags
    high: Flags  # genes × populations
    low: Flags
    error: Floats
    q: Floats
    log2_fold: Floats  # of the lowest high population over the highest low one


def candidate_calls(profiles: Floats, min_fold: float) -> SurestCalls:
    """`profiles` is genes × populations × draws."""
    genes, count, draws = profiles.shape
    ordered = np.sort(profiles, axis=2)
    lower, medians, upper = (ordered[:, :, int(part * draws)] for part in (0.1, 0.5, 0.9))
    rows, by_high, by_low = np.arange(genes)[:, None], np.argsort(-lower, axis=1), np.argsort(upper, axis=1)
    least_high, most_low = profiles[rows, by_high] / np.float32(min_fold), profiles[rows, by_low]
    for place in range(1, count):
        np.minimum(least_high[:, place], least_high[:, place - 1], out=least_high[:, place])
        np.maximum(most_low[:, place], most_low[:, place - 1], out=most_low[:, place])
    highs, lows = np.cumsum(1 << by_high, axis=1), np.cumsum(1 << by_low, axis=1)
    error, high, low = np.empty((genes, count - 1)), *np.empty((2, genes, count - 1), np.int64)
    for call in range(count - 1):
        right = (least_high[:, : call + 1] >= most_low[:, call::-1]).sum(axis=2, dtype=np.int32)
        best = right.argmax(axis=1)
        error[:, call] = 1 - right.max(axis=1) / (draws + 0.5)
        high[:, call], low[:, call] = highs[rows[:, 0], best], lows[rows[:, 0], call - best]
    return SurestCalls(error, high, low, medians)


def choose_calls(candidates: SurestCalls, fdr: float, *, independent: bool) -> Calls:
    """Each gene gets its fullest call whose error is within a bound.

    The mean error of many calls foretells the share that is wrong only if they err `independent`ly. Then the bound is
    raised until that mean is `fdr`, but never past `LARGEST_ERROR`. Otherwise every call must meet `fdr` by itself.
    """
    errors, rows = candidates.error, np.arange(len(candidates.error))

    def fullest(bound: float) -> Integers:
        within = errors <= bound
        last = errors.shape[1] - 1 - within[:, ::-1].argmax(axis=1)
        return np.asarray(np.where(within.any(axis=1), last, errors.argmin(axis=1)))

    bound, too_high = fdr, max(fdr, LARGEST_ERROR)
    for _ in range(12 * independent):
        middle = (bound + too_high) / 2
        error = errors[rows, fullest(middle)]
        bound, too_high = (middle, too_high) if (error - fdr)[error <= middle].sum() <= 0 else (bound, middle)
    chosen = fullest(bound)
    error, bits = errors[rows, chosen], 1 << np.arange(errors.shape[1] + 1)
    high, low = (side[rows, chosen, None] & bits > 0 for side in (candidates.high, candidates.low))
    fold = np.where(high, candidates.medians, np.inf).min(axis=1) / np.where(low, candidates.medians, 0).max(axis=1)
    q = np.where(error <= bound, from_error_probabilities(error), error) if independent else error
    return Calls(error <= bound, high, low, error, q, np.log2(fold))
