"""Named sets of genes, and the gene lists that are tested against them."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from wherefrom.core.errors import listing
from wherefrom.core.run import note
from wherefrom.core.types import Integers

_FLY_GENE = re.compile(r"CG\d{4,5}")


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

    @property
    def label(self) -> str:
        """GO, the gene table's column, or the file's name without its suffixes."""
        if self.kind == "column":
            return str(self.terms["namespace"].iloc[0])
        return (
            "GO" if self.kind == "ontology" else Path(re.sub(r"(?i)\.(gz|bz2|xz|zst)$", "", self.catalogue.source)).stem
        )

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
        merged_rows, genes = pd.factorize(np.array(merge_cases(list(distinct), source), dtype=object))
        term_rows = np.repeat(np.arange(len(terms)), np.diff(ends))
        return cls.from_pairs(Catalogue(source, list(genes)), terms, term_rows, merged_rows[gene_rows])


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


def merge_cases(names: list[str], source: str) -> list[str]:
    """Each name as it was first spelled, whatever its case. In fly, known by its CG numbers, case tells genes apart."""
    first: dict[str, str] = {}
    spelled = [first.setdefault(name.upper(), name) for name in names]
    if spelled == names or any(map(_FLY_GENE.fullmatch, first)):
        return names
    changed = dict.fromkeys(new for old, new in zip(names, spelled, strict=True) if old != new)
    note(f"Merged names in {source} that differ only in case: {listing(changed, 3)}.")
    return spelled
