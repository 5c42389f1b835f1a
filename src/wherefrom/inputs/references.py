"""A reference for `deconvolve`, from whatever a user has: profiles, labelled cells or samples, or `assign`'s result."""

import math
import os
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from wherefrom.core.composition import PopulationReference
from wherefrom.core.errors import InputError, OptionError, counted, listing
from wherefrom.core.expression import infer_scale
from wherefrom.core.findings import Outputs, find_outputs
from wherefrom.core.run import note
from wherefrom.core.samples import natural_order
from wherefrom.core.types import Floats
from wherefrom.formats.genes.gene_lists import called_rows
from wherefrom.formats.tables.expression import read_expression
from wherefrom.formats.tables.gene_ids import tidy_genes
from wherefrom.formats.tables.h5ad import is_anndata
from wherefrom.formats.tables.matrices import Matrix
from wherefrom.formats.tables.single_cells import Atlas, is_atlas, open_atlas, stored_values
from wherefrom.formats.tables.table import read_table
from wherefrom.inputs.cell_labels import CellLabels, Labels
from wherefrom.populations.deconvolve.pooling import PooledReads

ReferenceSource = Any  # a path, a DataFrame, an AnnData or the result of `assign`
ReferenceScale = Literal["counts", "linear", "log2", "log1p"]
_MOST_POPULATIONS = 100
_LARGEST_LOG = 30
_FEW_CELLS = 10
_BASES = {"counts": None, "linear": None, "log2": 2.0, "log1p": math.e}


@dataclass(frozen=True)
class ReferenceOptions:
    labels: Labels | None = None
    label_column: str | None = None
    scale: ReferenceScale | None = None
    layer: str | None = None


def load_reference(source: ReferenceSource, options: ReferenceOptions) -> PopulationReference:
    if options.layer is not None and not is_anndata(source):
        raise OptionError("--reference-layer applies only to an h5ad file or an AnnData.")
    if (made := find_outputs(source)) and made.command != "summarize":
        reference = _from_assign(made)
    elif is_atlas(source):
        with open_atlas(source, options.layer) as atlas:
            reference = _pooled(atlas, options)
    else:
        reference = _from_table(read_expression(source), options, in_memory=not isinstance(source, str | os.PathLike))
    return _usable(reference)


def _from_assign(made: Outputs) -> PopulationReference:
    command, summary, tables = made.command, made.record["summary"], made.tables
    source = str(made.folder or "the result of `assign`")
    if command != "assign" or "profiles" not in tables:
        raise InputError(f"This result of `{command}` holds no profiles. `assign` writes them, by its default method.")
    long = read_table(tables["profiles"], numbers=True)
    if absent := {"gene", "population", "expression", "lower", "upper"} - set(long.columns):
        raise InputError(f"The profiles of {source} lack the column {listing(sorted(absent))}.")
    long = long.assign(population=long["population"].astype(str)).set_index(["gene", "population"])
    values = long[["expression", "lower", "upper"]].apply(pd.to_numeric, errors="coerce")
    names = values.index.unique("population")
    profiles, lower, upper = (column.unstack()[names].rename_axis(columns=None) for _, column in values.items())
    errors, genes = ((upper - lower) / 3.92).fillna(0), read_table(made.table("genes"))
    rows = called_rows(genes)  # None if all were
    called = profiles.index.isin(genes["gene"] if rows is None else genes["gene"][rows])
    if not called.any():
        raise InputError(f"`assign` called no genes in {source}, so it knows no markers.")
    # What differs between populations in the other genes may be noise, and the noisiest would pass for markers.
    precision = 1 / (errors**2 + 1e-12)
    even = (profiles * precision).sum(axis=1) / precision.sum(axis=1)
    profiles = profiles.sub(even, axis=0).mul(called, axis=0).add(even, axis=0).clip(lower=0)
    # Where RNA per cell was not fitted, the profiles are those of a cell already.
    sizes = read_table(made.table("populations")).set_index("population").reindex(index=names, columns=["rna_per_cell"])
    contents = pd.to_numeric(sizes["rna_per_cell"], errors="coerce").fillna(1).to_dict()
    if summary.get("shares_of") == "RNA":
        contents = None
    return PopulationReference(
        profiles, np.minimum(errors, profiles), source, profiles.iloc[:, :0], rna_content=contents
    )


def _from_table(matrix: Matrix, options: ReferenceOptions, *, in_memory: bool) -> PopulationReference:
    source, table = "the reference table" if in_memory else matrix.source, matrix.values
    labels = CellLabels(options.labels, options.label_column)
    if labels.lists_more_of(table.index, than=table.columns) or _has_populations_in_rows(table, options):
        note(f"{source} has its genes in columns.")
        atlas = Atlas(source, table.to_numpy(), matrix.annotation, pd.DataFrame(index=table.columns))
    else:
        table, annotation = tidy_genes(table, matrix.annotation)
        described = matrix.sample_info if len(matrix.sample_info) == table.shape[1] else table.iloc[:0].T
        atlas = Atlas(source, table.to_numpy().T, described.set_axis(table.columns), annotation)
    gaps = np.isnan(atlas.matrix).any(axis=0)
    if gaps.all():
        raise InputError(f"No gene of {source} has an id and all of its values. Is one of its columns empty?")
    if gaps.any():
        note(f"Left out {counted(int(gaps.sum()), 'gene')} with missing values in {source}.")
        atlas = replace(atlas, matrix=atlas.matrix[:, ~gaps], genes=atlas.genes[~gaps])
    options = replace(options, scale=options.scale or matrix.scale)
    if options.labels is None and options.label_column is None and atlas.cells.index.nunique() <= _MOST_POPULATIONS:
        # Each column is headed by its population; repeated headings are that population's samples.
        return _pooled(atlas, options, pd.Series(atlas.cells.index))
    return _pooled(atlas, options)


def _has_populations_in_rows(table: pd.DataFrame, options: ReferenceOptions) -> bool:
    return options.labels is None and len(table) <= _MOST_POPULATIONS < table.columns.nunique()


def _pooled(atlas: Atlas, options: ReferenceOptions, labels: pd.Series | None = None) -> PopulationReference:
    if labels is None:
        labels = CellLabels(options.labels, options.label_column).of(atlas)
    names = pd.Index(natural_order(labels[labels != ""]) if labels.duplicated().any() else labels[labels != ""])
    if not 2 <= len(names) <= _MOST_POPULATIONS:
        raise InputError(
            f"{atlas.source} has {counted(len(names), 'population')} ({listing(names, 3) or 'none'}). Shares can be "
            f"estimated for 2 to {_MOST_POPULATIONS}."
        )
    first = next(atlas.pieces())[2]
    base = _BASES[options.scale] if options.scale else _log_base(first, atlas)
    # Logs that stop at zero had one added first.
    offset = float(not isinstance(first, np.ndarray) or 0 <= first.min() < 1)
    pool, totals = PooledReads(names.get_indexer(labels), len(atlas.genes)), np.zeros(len(labels))
    if atlas.by_gene:
        totals = sum((_linear(values, base, offset, atlas).sum(axis=1) for _, _, values in atlas.pieces()), totals)
    for cells, genes, values in atlas.pieces():
        values = _linear(values, base, offset, atlas)
        pool.add(cells, genes, values, totals if atlas.by_gene else values.sum(axis=1))
    means, errors, members = pool.profiles()
    if members.max() > 10 * _FEW_CELLS and (few := members < _FEW_CELLS).any():
        note(f"Under {_FEW_CELLS} cells stand for {listing(names[few])}, so expect little of those shares.")
    profiles, errors = (pd.DataFrame(part, atlas.genes.index, names) for part in (means, errors))
    return PopulationReference(profiles, errors, atlas.source, atlas.genes, pd.Series(members, names))


def _log_base(piece: Any, atlas: Atlas) -> float | None:
    """The base of the logs that a first piece of the reference holds, or None if it is linear."""
    values: Floats = stored_values(piece)
    if not values.size or not np.isfinite(values).all():
        return None
    if values.min() < 0 and np.abs(piece.mean(axis=0)).max() < 0.5 * values.max() and np.median(values) <= 0:
        raise InputError(f"{atlas.source} is centred gene by gene, so its levels are lost. Give counts or their logs.")
    if values.max() > _LARGEST_LOG or values.max() <= 1 or np.array_equal(values, np.rint(values)):
        return None

    def unevenness(base: float | None) -> float:
        totals = _linear(piece, base, 1, atlas).sum(axis=1)
        return float(np.ptp(totals[totals > 0]) / totals.max())

    # Normalised cells have equal totals once their logs are undone.
    base = min((None, math.e, 2.0, 10.0), key=unevenness)
    if atlas.by_gene or unevenness(base) > 0.02:
        are_cells = len(atlas.cells) > _MOST_POPULATIONS and (piece != 0).sum() < math.prod(piece.shape) / 2
        if not are_cells and infer_scale(np.ravel(values)) != "log2":
            raise InputError(
                f"The scale of {atlas.source} is not clear from its values ({values.min():.3g} to {values.max():.3g}). "
                "Give --reference-scale linear, log2 or log1p (natural logs, as from Scanpy and Seurat)."
            )
        base = math.e if are_cells else 2.0
    if base:
        kind = "natural logs" if base == math.e else f"log{base:g}"
        note(f"Took the values of {atlas.source} to be {kind} (--reference-scale overrides this).")
    return base


def _linear(piece: Any, base: float | None, offset: float, atlas: Atlas) -> Any:
    values = stored_values(piece)
    if not np.isfinite(values).all():
        raise InputError(f"{atlas.source} holds missing or infinite values.")
    if base is None and values.min(initial=0) >= 0:
        return piece
    if base and values.max(initial=0) > 2 * _LARGEST_LOG:
        raise InputError(f"{atlas.source} holds values up to {values.max():g}, too large for logs.")
    linear = piece.copy()
    stored_values(linear)[:] = np.maximum(np.exp(values * math.log(base)) - offset if base else values, 0)
    return linear


def _usable(reference: PopulationReference) -> PopulationReference:
    profiles = reference.profiles
    if len(silent := profiles.columns[~(profiles.sum() > 0)]):
        raise InputError(f"Nothing is expressed in {listing(silent)} of {reference.source}. Leave it out.")
    keep = (profiles.to_numpy() > 0).any(axis=1) & ~np.isnan(profiles.to_numpy()).any(axis=1)
    if profiles.index.has_duplicates:
        order = np.argsort(-profiles.to_numpy().sum(axis=1), kind="stable")
        keep[order[profiles.index[order].duplicated()]] = False
    parts = {name: getattr(reference, name)[keep] for name in ("profiles", "errors", "annotation")}
    return replace(reference, **parts)
