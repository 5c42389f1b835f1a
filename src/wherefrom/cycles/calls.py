"""From p-values to calls."""

from dataclasses import dataclass

import pandas as pd

from wherefrom.core.errors import OptionError
from wherefrom.stats.fdr import benjamini_hochberg


def with_q(tests: pd.DataFrame) -> pd.DataFrame:
    """Not Storey's q: where genes move together, the share of null genes cannot be estimated safely."""
    return tests.assign(q=benjamini_hochberg(tests["p"].to_numpy()))


@dataclass(frozen=True)
class Cutoff:
    """Genes are called by q, or by p where `p` is given."""

    fdr: float = 0.05
    p: float | None = None

    def __post_init__(self) -> None:
        if not all(0 < level < 1 for level in (self.fdr, self.p) if level is not None):
            raise OptionError("A false discovery rate or p-value cut-off must be above 0 and below 1.")

    def __str__(self) -> str:
        return f"q ≤ {self.fdr:g}" if self.p is None else f"p < {self.p:g}"

    def applied(self, tests: pd.DataFrame) -> pd.DataFrame:
        """With the column `called` after `q`."""
        called = tests["q"] <= self.fdr if self.p is None else tests["p"] < self.p
        tests = tests.copy()
        tests.insert(list(tests).index("q") + 1, "called", called)
        return tests
