"""For each motif, a ranking of all genes."""

from collections.abc import Callable
from dataclasses import dataclass

from wherefrom.core.gene_sets import Catalogue
from wherefrom.core.types import Integers


@dataclass(frozen=True)
class Rankings:
    """`read` takes rows of the catalogue and gives their zero-based ranks (genes × motifs), loading no others."""

    catalogue: Catalogue
    motifs: list[str]
    read: Callable[[Integers], Integers]
