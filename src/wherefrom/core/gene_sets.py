"""Named sets of genes, and rankings of genes."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from itertools import chain

import numpy as np
import pandas as pd

from wherefrom.core.errors import listing
from wherefrom.core.run import note
from wherefrom.core.types import Flags, Integers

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
    """Sets as distinct (term, gene) pairs of row numbers, sorted by term."""

    catalogue: Catalogue
    terms: pd.DataFrame  # term, name, namespace
    term_rows: Integers
    gene_rows: Integers
    column: str | None = None  # of a gene table, if its values are the sets
    release: str | None = None  # of an ontology, if its terms are the sets

    @classmethod
    def from_pairs(
        cls, catalogue: Catalogue, terms: pd.DataFrame, term_rows: Integers, gene_rows: Integers
    ) -> "GeneSets":
        width = max(len(catalogue.genes), 1)
        keys = np.sort(term_rows.astype(np.int64) * width + gene_rows)
        return cls(catalogue, terms, *np.divmod(keys[np.diff(keys, prepend=-1) > 0], width))

    @classmethod
    def from_members(cls, source: str, terms: pd.DataFrame, members: Collection[list[str]]) -> "GeneSets":
        """The members of each row of `terms`. Rows with the same term are one set."""
        gene_rows, distinct = pd.factorize(np.fromiter(chain.from_iterable(members), object))
        merged_rows, genes = pd.factorize(np.array(merge_cases(list(distinct), source), dtype=object))
        term_rows = np.repeat(pd.factorize(terms["term"])[0], list(map(len, members)))
        catalogue = Catalogue(source, list(genes))
        return cls.from_pairs(catalogue, terms.drop_duplicates("term"), term_rows, merged_rows[gene_rows])

    def only(self, kept: Flags) -> "GeneSets":
        """The sets of the terms that are flagged."""
        pairs = kept[self.term_rows]
        term_rows = (np.cumsum(kept) - 1)[self.term_rows[pairs]]
        return replace(self, terms=self.terms[kept], term_rows=term_rows, gene_rows=self.gene_rows[pairs])


@dataclass(frozen=True)
class Rankings:
    """`read` takes rows of the catalogue and gives their zero-based ranks (genes × motifs), loading no others."""

    catalogue: Catalogue
    motifs: list[str]
    read: Callable[[Integers], Integers]
    factors: pd.DataFrame | None = None  # motif, factor and evidence, where the motifs' names give them
    describe: Callable[[], dict[str, object]] | None = None  # a file's size, and a checksum of what was read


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
