"""From p-values to findings: false discovery rates for a run that asks many questions, and folding of like answers."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from wherefrom.core.errors import InputError
from wherefrom.core.types import Floats, Integers
from wherefrom.stats.fdr import benjamini_hochberg

MOST_TESTS = 10_000_000
_ALIKE = 0.5


def refuse_too_many_tests(lists: int, candidates: int, kind: str) -> None:
    if lists * candidates > MOST_TESTS:
        raise InputError(
            f"{lists:,} lists against {candidates:,} {kind} is more than the limit of {MOST_TESTS:,} tests. "
            "Give fewer lists in one run."
        )


def within_families(p: Floats, family: Integers) -> Floats:
    """Benjamini and Hochberg's q-values, as if each family of tests were the only one."""
    return np.asarray(pd.Series(p).groupby(family).transform(lambda own: benjamini_hochberg(own.to_numpy())))


def across_families(p: Floats, family: Integers) -> Floats:
    """Benjamini and Bogomolov's (2014) q-values. With one family they are Benjamini and Hochberg's.

    If r of m families show anything at level α, each of them is tested at α r / m. One adjustment of all the
    tests together would not do: a list with hundreds of findings would buy a few false ones for every other list.
    """
    within = within_families(p, family)
    simes = pd.Series(within).groupby(family).min().to_numpy()
    # At the level selecting[r - 1], r families are selected. A test passes at the first level that is lenient enough.
    selecting = np.sort(benjamini_hochberg(simes))
    shares = np.arange(1, len(simes) + 1) / len(simes)
    too_few = np.searchsorted(selecting * shares, within)
    with np.errstate(divide="ignore"):
        return np.asarray(np.minimum(np.append(selecting, 1)[too_few], within / np.append(0, shares)[too_few]))


def fold(findings: Mapping[str, Sequence[str]], list_size: int | None = None) -> list[str]:
    """For each finding (best first), the best one that rests on much the same genes; that may be itself.

    Likeness is the shared genes over the geometric mean of the two counts, so a term folds into a parent or child up
    to four times its size, and a very general term does not swallow everything below it. But unrelated motifs that
    each mark much of a list share many targets by chance. So with a `list_size`, likeness is how far a finding's
    genes outside the leader's fall short of the number expected by chance.
    """
    row_of = {gene: row for row, gene in enumerate({gene for genes in findings.values() for gene in genes})}
    members = np.zeros((len(row_of), len(findings)), bool)  # genes × leaders
    sizes = np.zeros(len(findings))
    leaders: list[str] = []
    groups = []
    for name, genes in findings.items():
        rows, count = [row_of[gene] for gene in genes], len(leaders)
        shared = members[rows, :count].sum(axis=0)
        if list_size is None:
            alike = shared / np.sqrt(sizes[:count] * len(rows))
        else:
            alike = 1 - (len(rows) - shared) / np.maximum(len(rows) * (1 - sizes[:count] / list_size), 1e-9)
        if count and alike.max() >= _ALIKE:
            groups.append(leaders[int(alike.argmax())])
        else:
            members[rows, count], sizes[count] = True, len(rows)
            leaders.append(name)
            groups.append(name)
    return groups
