"""Each population's mean profile and its standard error, from cells or sorted samples that arrive in pieces."""

from typing import Any

import numpy as np

from wherefrom.core.types import Floats, Integers


class PooledReads:
    """Reads are pooled, so a large cell counts for more, as it does in the bulk.

    A gene's part of its population's reads is then a ratio estimator, whose variance leaves out the members' depth.
    """

    def __init__(self, labels: Integers, genes: int) -> None:
        """`labels` numbers each member's population from zero, with -1 for a member that is not used."""
        self._labels, self._count = labels, int(labels.max()) + 1
        self._sums, self._squares, self._by_total = np.zeros((3, self._count, genes))

    def add(self, members: slice, genes: slice, values: Any, totals: Floats) -> None:
        """Take in a piece, members × genes, dense or sparse. `totals` are its members', over all the genes."""
        labels = self._labels[members]
        belongs: Any = (labels == np.arange(self._count)[:, None]).astype(float)
        weighted = belongs * totals
        if not isinstance(values, np.ndarray):
            belongs, weighted = type(values)(belongs), type(values)(weighted)
        for into, part in (
            (self._sums, belongs @ values),
            (self._squares, belongs @ values**2),
            (self._by_total, weighted @ values),
        ):
            into[:, genes] += part if isinstance(part, np.ndarray) else part.toarray()

    def profiles(self) -> tuple[Floats, Floats, Integers]:
        """The means and their standard errors, genes × populations, and the number of members behind them."""
        members = np.bincount(self._labels[self._labels >= 0], minlength=self._count)
        parts = self._sums / np.maximum(self._sums.sum(axis=1, keepdims=True), np.finfo(float).tiny)
        squared_totals = self._by_total.sum(axis=1, keepdims=True)
        squares = np.maximum(self._squares - 2 * parts * self._by_total + parts**2 * squared_totals, 0).T
        return self._sums.T / members, np.sqrt(squares / (members * np.maximum(members - 1, 1))), members
