"""Turn direct annotations into one gene set per ontology term."""

from collections.abc import Mapping
from itertools import chain

import numpy as np
import pandas as pd

from wherefrom.core.errors import InputError, counted
from wherefrom.core.gene_sets import Catalogue, GeneSets
from wherefrom.core.run import note, note_left_out

# All of GO comes to under a million ancestors, and a species' annotations to a few million pairs.
MOST_ANCESTORS, MOST_PAIRS = 5_000_000, 200_000_000


def propagate(
    terms: pd.DataFrame, renamed: Mapping[str, str], annotations: pd.DataFrame, catalogue: Catalogue
) -> GeneSets:
    """Give each term the genes of all its descendants.

    `terms` has term, name, namespace and parents (several ids). `renamed` leads from alternative and replaced ids
    to live ones. `annotations` has term and gene, the gene's row in the catalogue.
    """
    rows = {term: row for row, term in enumerate(terms["term"].tolist())}
    codes, used = pd.factorize(annotations["term"])
    live = np.array([rows.get(term, rows.get(renamed.get(term, ""), -1)) for term in used])
    known = live[codes] >= 0
    if not known.any():
        raise InputError(
            f"No term of {catalogue.source} (such as {used[0]}) is in the ontology. Do the files belong together?"
        )
    if moved := int((known & ~used.isin(rows)[codes]).sum()):
        note(f"Moved {counted(moved, 'annotation')} from alternative or replaced ids to live terms.")
    note_left_out((~known).sum(), "annotation", "to terms that are obsolete or not in the ontology")
    parents = [[rows[parent] for parent in listed if parent in rows] for listed in terms["parents"].tolist()]
    lineages = _lineages(parents, live.tolist())
    lengths = np.array([len(lineage) for lineage in lineages])
    ancestors = np.fromiter(chain.from_iterable(lineages), np.int64, lengths.sum())
    counts = lengths[codes]
    if counts.sum() > MOST_PAIRS:
        raise InputError(
            f"With their terms' ancestors, the annotations of {catalogue.source} come to {counts.sum():,}. "
            f"The limit is {MOST_PAIRS:,}. Use the annotations of one species, or a shallower ontology."
        )
    offsets = np.repeat(np.cumsum(lengths)[codes] - np.cumsum(counts), counts)
    term_rows = ancestors[offsets + np.arange(len(offsets))]
    gene_rows = np.repeat(annotations["gene"].to_numpy(), counts)
    return GeneSets.from_pairs(catalogue, terms.drop(columns="parents"), term_rows, gene_rows)


def _lineages(parents: list[list[int]], terms: list[int]) -> list[set[int]]:
    """Each term with all its ancestors. The walk tolerates cycles, which ontologies other than go-basic can have."""
    done: dict[int, set[int]] = {-1: set()}
    total = 0
    for term in terms:
        lineage, waiting = set(), [term]
        while waiting:
            step = waiting.pop()
            if step in done:
                lineage |= done[step]
            elif step not in lineage:
                lineage.add(step)
                waiting += parents[step]
        done[term] = lineage
        if (total := total + len(lineage)) > MOST_ANCESTORS:
            raise InputError(
                f"The ontology is too deep: one term has {max(map(len, done.values())) - 1:,} ancestors, and the "
                f"annotated terms have more than the limit of {MOST_ANCESTORS:,} between them."
            )
    return [done[term] for term in terms]
