"""Findings that rest on the same genes are one finding. Each is folded under the strongest of its kind."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from wherefrom.core.types import Floats

# From the genes shared with each leader, the leaders' sizes and a finding's own size, to how alike they are.
Likeness = Callable[[Floats, Floats, int], Floats]
_ALIKE = 0.5


def fold_terms(hits: Mapping[str, Sequence[str]]) -> list[str]:
    """For each term (best first), the best term with much the same hits; that may be itself.

    Likeness is the shared genes over the geometric mean of the two counts, so a term folds into a parent or
    child up to four times its size, and a very general term does not swallow everything below it.
    """
    return _fold(hits, lambda shared, leaders, own: shared / np.sqrt(leaders * own))


def fold_motifs(targets: Mapping[str, Sequence[str]], list_size: int) -> list[str]:
    """For each motif (best first), the best motif that marks much the same genes of a list; that may be itself.

    Unrelated motifs that each mark much of a list share many targets by chance. So likeness is how far a motif's
    targets outside the leader's fall short of the number expected by chance.
    """

    def likeness(shared: Floats, leaders: Floats, own: int) -> Floats:
        expected_outside = own * (1 - leaders / list_size)
        return 1 - (own - shared) / np.maximum(expected_outside, 1e-9)

    return _fold(targets, likeness)


def _fold(findings: Mapping[str, Sequence[str]], likeness: Likeness) -> list[str]:
    row_of = {gene: row for row, gene in enumerate({gene for genes in findings.values() for gene in genes})}
    members = np.zeros((len(row_of), len(findings)), bool)  # genes × leaders
    sizes = np.zeros(len(findings))
    leaders: list[str] = []
    groups = []
    for name, genes in findings.items():
        rows, count = [row_of[gene] for gene in genes], len(leaders)
        alike = likeness(members[rows, :count].sum(axis=0), sizes[:count], len(rows))
        if count and alike.max() >= _ALIKE:
            groups.append(leaders[int(alike.argmax())])
        else:
            members[rows, count], sizes[count] = True, len(rows)
            leaders.append(name)
            groups.append(name)
    return groups
