"""Named sets of genes, and the gene lists that are tested against them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from wherefrom.core.types import Integers


@dataclass(frozen=True)
class Catalogue:
    """The genes that a database knows, and what else it calls them."""

    source: str
    genes: list[str]
    ids: Mapping[str, str] = field(default_factory=dict)
    synonyms: Mapping[str, str] = field(default_factory=dict)
    taxon: int | None = None


@dataclass(frozen=True)
class GeneSets:
    """Sets as distinct (term, gene) pairs of row numbers, sorted by term.

    `terms` has the columns term, name and namespace. `kind` is "ontology", "sets" or "column".
    """

    catalogue: Catalogue
    terms: pd.DataFrame
    term_rows: Integers
    gene_rows: Integers
    kind: str = "sets"

    @property
    def is_go(self) -> bool:
        return self.kind == "ontology" or bool(self.terms["term"].str.startswith("GO:").all())

    @classmethod
    def from_pairs(
        cls, catalogue: Catalogue, terms: pd.DataFrame, term_rows: Integers, gene_rows: Integers, kind: str = "sets"
    ) -> "GeneSets":
        width = max(len(catalogue.genes), 1)
        keys = np.sort(term_rows.astype(np.int64) * width + gene_rows)
        keys = keys[np.diff(keys, prepend=-1) > 0]
        return cls(catalogue, terms.reset_index(drop=True), keys // width, keys % width, kind)

    @classmethod
    def from_members(cls, source: str, terms: pd.DataFrame, members: Iterable[Iterable[str]]) -> "GeneSets":
        names: list[str] = []
        ends = [0]
        for genes in members:
            names.extend(genes)
            ends.append(len(names))
        gene_rows, distinct = pd.factorize(np.array(names, dtype=object))
        term_rows = np.repeat(np.arange(len(terms)), np.diff(ends))
        return cls.from_pairs(Catalogue(source, list(distinct)), terms, term_rows, gene_rows)


@dataclass(frozen=True)
class GeneLists:
    """The lists to explain. Each is a series indexed by id; a smaller value ranks higher and equal values tie.

    `background` holds every id that could have been listed, or is None when that is not known.
    """

    lists: dict[str, pd.Series]
    background: list[str] | None = None
    ranked: bool = False

    def listed(self) -> list[str]:
        return list(dict.fromkeys(name for order in self.lists.values() for name in order.index.tolist()))

    def ids(self) -> list[str]:
        return list(dict.fromkeys([*self.listed(), *(self.background or [])]))


def term_table(terms: Iterable[str], names: Iterable[str] | None = None, namespace: object = "") -> pd.DataFrame:
    ids = list(terms)
    return pd.DataFrame({"term": ids, "name": ids if names is None else list(names), "namespace": namespace})
