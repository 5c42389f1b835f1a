"""The inputs of `deconvolve`, matched: the reference's genes to the bulk's, and counted populations to both."""

from dataclasses import replace

import numpy as np
import pandas as pd

from wherefrom.core.composition import PopulationReference
from wherefrom.core.errors import InputError, counted, listing
from wherefrom.core.expression import Expression, Scale
from wherefrom.core.gene_sets import Catalogue
from wherefrom.core.run import note
from wherefrom.core.samples import match_names
from wherefrom.enrichment.identifiers import loose_key, match_ids
from wherefrom.enrichment.species import disagree, guess_species
from wherefrom.formats.tables.composition import read_composition
from wherefrom.formats.tables.matrices import Matrix
from wherefrom.formats.tables.table import TableSource, read_table
from wherefrom.inputs.expression import as_expression
from wherefrom.inputs.gene_lists import id_columns, mapping_table

_FEWEST_GENES, _GENES_EACH = 20, 5
_FEWEST_SHARED = 0.1  # of the shorter table


def oriented(matrix: Matrix, reference: PopulationReference, scale: Scale | None) -> Expression:
    """With no sheet to name the samples, the reference's genes tell which way the table is turned."""
    rows, columns, genes = matrix.values.index, matrix.values.columns, reference.profiles.index
    turned = len(columns) > len(rows) and columns.isin(genes).sum() > rows.isin(genes).sum()
    return as_expression(matrix, scale=scale, samples=list(rows) if turned else None)


def on_bulk_genes(
    reference: PopulationReference, bulk: pd.DataFrame, annotation: pd.DataFrame, mapping: TableSource | None
) -> PopulationReference:
    """The genes of the reference that the bulk has too, in the bulk's order and under its ids."""
    ours, theirs = bulk.index, reference.profiles.index
    rows = theirs.get_indexer(ours)
    shorter = min(len(ours), len(theirs))
    if mapping is not None or np.count_nonzero(rows >= 0) < 0.7 * shorter:
        rows = theirs.get_indexer(ours.map(_translations(reference, annotation, mapping)))
        # Of several rows for one gene, such as an array's probe sets, the brightest measures it best.
        order = np.argsort(-np.nanmean(bulk.to_numpy(), axis=1), kind="stable")
        rows[order[pd.Index(rows[order]).duplicated()]] = -1
    shared = rows >= 0
    if shared.sum() < max(_FEWEST_GENES, _GENES_EACH * reference.profiles.shape[1], _FEWEST_SHARED * shorter):
        raise InputError(
            f"Too few genes are shared: {shared.sum():,} of the expression's {len(ours):,} ({listing(ours, 3)}) are "
            f"among the {len(theirs):,} of {reference.source} ({listing(theirs, 3)}). If their ids are of two kinds, "
            "give --mapping a table with a column of each."
        )
    note(f"The expression and {reference.source} share {counted(int(shared.sum()), 'gene')}.")
    profiles, errors = (
        part.take(rows[shared]).set_axis(ours[shared]) for part in (reference.profiles, reference.errors)
    )
    if len(silent := profiles.columns[profiles.sum() == 0]):
        raise InputError(f"None of the shared genes is expressed in {listing(silent)} of {reference.source}.")
    return replace(reference, profiles=profiles, errors=errors, annotation=profiles.iloc[:, :0])


def _translations(
    reference: PopulationReference, annotation: pd.DataFrame, mapping: TableSource | None
) -> dict[str, str]:
    """From the bulk's ids to the reference's, by `enrich`'s rules, through any of the three tables' other columns."""
    ours, theirs = annotation.index.tolist(), reference.profiles.index.tolist()
    tables = [] if mapping is None else [mapping_table(read_table(mapping, name="the mapping table"))]
    for names, source in ((annotation, "the expression table"), (reference.annotation, reference.source)):
        table = names.rename_axis("id").reset_index(allow_duplicates=True).astype(str)
        table.attrs["source"] = source
        tables += id_columns(table)
    try:
        return match_ids(ours, Catalogue(reference.source, theirs), tables).known
    except InputError:
        bulk_species, species = guess_species(ours), guess_species(theirs)
        alike = len(set(map(loose_key, ours)) & set(map(loose_key, theirs))) / len(ours)
        if bulk_species and species and disagree(bulk_species, species, alike):
            raise InputError(
                f"The expression's genes look {bulk_species.label} ({bulk_species.reason}), but those of "
                f"{reference.source} look {species.label} ({species.reason}). Use a reference of the same species, or "
                "give --mapping a table of orthologues."
            ) from None
        return {}


def counted_shares(source: TableSource, samples: pd.Index, populations: pd.Index) -> pd.DataFrame:
    """The counted samples' shares of those populations that the reference has, under its names and the bulk's."""
    shares = read_composition(source, known=list(samples)).shares
    rows, columns = match_names(shares.index, samples), match_names(shares.columns, populations)
    if not rows:
        raise InputError(
            f"No counted sample is in the expression. The counts are of {listing(shares.index, 3)}, but the samples "
            f"are {listing(samples, 3)}."
        )
    if len(columns) < 2:
        raise InputError(
            f"The counts are of {listing(shares.columns, 8)}, but the reference has {listing(populations, 8)}. "
            "Give at least two populations the same names in both."
        )
    if extra := [name for name in shares.columns if name not in columns]:
        note(f"The reference has no {listing(extra)}, so those counts are not used.")
    if uncounted := [name for name in populations if name not in columns.values()]:
        note(f"There are no counts of {listing(uncounted)}, so those shares are not calibrated.")
    shares = shares.loc[list(rows), list(columns)].rename(index=rows, columns=columns)
    shares = shares[shares.sum(axis=1) > 0]
    if shares.empty:
        raise InputError(f"No cell of {listing(shares.columns)} was counted, so there is nothing to calibrate on.")
    return shares.div(shares.sum(axis=1), axis=0)
