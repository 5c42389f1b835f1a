"""False discovery rates for a run that asks many questions: one for each list, collection and tail."""

import numpy as np

from wherefrom.core.errors import InputError
from wherefrom.core.types import Floats, Integers
from wherefrom.stats.fdr import benjamini_hochberg

MOST_TESTS = 10_000_000


def refuse_too_many_tests(lists: int, candidates: int, kind: str) -> None:
    if lists * candidates > MOST_TESTS:
        raise InputError(
            f"{lists:,} lists against {candidates:,} {kind} is more than the limit of {MOST_TESTS:,} tests. "
            "Give fewer lists in one run."
        )


def within_families(p: Floats, family: Integers) -> Floats:
    """Benjamini and Hochberg's q-values, as if each family of tests were the only one."""
    order = np.argsort(family, kind="stable")
    q = np.empty(len(p))
    for rows in np.split(order, np.flatnonzero(np.diff(family[order])) + 1):
        q[rows] = benjamini_hochberg(p[rows])
    return q


def across_families(p: Floats, family: Integers) -> Floats:
    """Benjamini and Bogomolov's (2014) q-values. With one family they are Benjamini and Hochberg's.

    If r of m families show anything at level α, each of them is tested at α r / m. One adjustment of all the
    tests together would not do: a list with hundreds of findings would buy a few false ones for every other list.
    """
    within = within_families(p, family)
    _, family = np.unique(family, return_inverse=True)
    simes = np.ones(family.max() + 1)
    np.minimum.at(simes, family, within)
    # At the level selecting[r - 1], r families are selected. A test passes at the first level that is lenient enough.
    selecting = np.sort(benjamini_hochberg(simes))
    shares = np.arange(1, len(simes) + 1) / len(simes)
    too_few = np.searchsorted(selecting * shares, within)
    with np.errstate(divide="ignore"):
        return np.asarray(np.minimum(np.append(selecting, 1)[too_few], within / np.append(0, shares)[too_few]))
