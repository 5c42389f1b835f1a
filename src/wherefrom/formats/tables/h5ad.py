"""AnnData, in memory or as an h5ad file: samples × genes in `X` or in a layer."""

import math
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from wherefrom.core.errors import InputError, listing, require
from wherefrom.core.expression import Scale
from wherefrom.core.run import note
from wherefrom.core.samples import resolve_names
from wherefrom.core.types import Floats
from wherefrom.formats.files import existing_file, refusing
from wherefrom.formats.tables.matrices import Matrix
from wherefrom.formats.tables.table import MAX_VALUES

_LARGEST_LOG = 30


def is_anndata(source: object) -> bool:
    is_file = isinstance(source, str | os.PathLike) and Path(source).suffix.lower() == ".h5ad"
    return is_file or hasattr(source, "obs_names")


@contextmanager
def opened(source: Any) -> Iterator[tuple[Any, str]]:
    """An AnnData as it is, or an HDF5 file of which nothing is loaded yet; and its name."""
    if hasattr(source, "obs_names"):
        yield source, "the AnnData object"
        return
    require("anndata", extra="h5ad")
    import h5py

    errors = OSError, KeyError, TypeError, ValueError
    with refusing(f"{source} cannot be read as h5ad or 10x data", *errors), h5py.File(existing_file(source)) as file:
        yield file, str(source)


def matrices(data: Any) -> dict[str, tuple[Any, Any]]:
    """`X`, the layers and `raw`, each with the owner of its `var`. A matrix on disk is read only when it is sliced."""
    held = {"X": (_sliceable(_part(data, "X")), data)}
    held |= {name: (_sliceable(layer), data) for name, layer in (_part(data, "layers") or {}).items() if name}
    held.setdefault("raw", (_sliceable(_part(data, "raw", "X")), _part(data, "raw")))
    return {name: (matrix, owner) for name, (matrix, owner) in held.items() if getattr(matrix, "shape", None)}


def text_columns(owner: Any, name: str) -> pd.DataFrame:
    if not isinstance(table := _loaded(_part(owner, name)), pd.DataFrame):
        raise TypeError(f"it has no table {name}")
    return table.astype(object).where(table.notna(), "").astype(str).set_axis(table.index.astype(str))


def read_anndata(source: Any, layer: str | None, counts: bool) -> Matrix:
    """Only the one matrix that is asked for is loaded, and only once its size is known."""
    with opened(source) as (data, source):
        held = matrices(data)
        name = _chosen(list(held), layer, source)
        matrix, owner = held[name]
        scale: Scale | None = None
        # pytximport keeps counts in X and TPM beside them.
        abundance = _sliceable(_part(data, "obsm", "abundance"))
        if layer is None and getattr(abundance, "shape", None) == matrix.shape:
            matrix, scale = (matrix, "counts") if counts else (abundance, "linear")
            if not counts:
                note(f'Took TPM from obsm["abundance"] of {source}.')
        if math.prod(matrix.shape) > MAX_VALUES:
            raise InputError("{} is {:,} × {:,}; the limit is {:,} values.".format(source, *matrix.shape, MAX_VALUES))
        matrix, log1p = matrix[:], _loaded(_part(data, "uns", "log1p"))
        array = np.array(matrix.toarray() if hasattr(matrix, "toarray") else matrix, dtype=float).T
        samples, genes = text_columns(data, "obs"), text_columns(owner, "var")
        values = pd.DataFrame(array, genes.index, samples.index)
    if np.isinf(array).any():
        raise InputError(f"{source} holds infinite values.")
    if scale is None and log1p is not None and _is_logged(array, name, source):
        if (base := float(log1p.get("base") or math.e)) != 2:
            note(f"Converted {name} of {source} to log2, since uns['log1p'] says that its base is {base:.3g}.")
        values, scale = values * math.log2(base), "log2"
    return Matrix(values, source, genes, scale, scale == "linear", samples)


def _part(data: Any, *path: str) -> Any:
    """An AnnData has as attributes what its file has as keys. None if there is no such part."""
    for name in path:
        data = data.get(name) if isinstance(data, Mapping) else getattr(data, name, None)
    return data


def _sliceable(part: Any) -> Any:
    from anndata.io import sparse_dataset

    return sparse_dataset(part) if isinstance(part, Mapping) and "shape" in getattr(part, "attrs", ()) else part


def _loaded(part: Any) -> Any:
    from anndata.io import read_elem
    from h5py import HLObject

    return read_elem(part) if isinstance(part, HLObject) else part


def _chosen(names: list[str], layer: str | None, source: str) -> str:
    if not names:
        raise InputError(f"{source} has no X matrix and no layer.")
    if layer is not None:
        return resolve_names([layer], names, f"layer of {source}")[0]
    if names[0] != "X" and len(names) > 1:
        raise InputError(f"{source} has no X matrix. Give --layer one of {listing(names, 12)}.")
    if names != ["X"]:
        others = f" --layer can choose {listing(names[1:], 12)}." if names[1:] else ""
        note(f"Read {names[0]} of {source}.{others}")
    return names[0]


def _is_logged(array: Floats, name: str, source: str) -> bool:
    """scanpy's mark outlives the logs: it stays when counts are put back, and when the genes are scaled."""
    if np.nanmin(array) < 0:
        if np.nanmax(np.abs(np.nanmean(array, axis=1))) < 0.1 and name == "X":
            raise InputError(
                f"X of {source} is centred and scaled gene by gene, so its levels and folds are lost. "
                "Give --layer a layer of counts or logs, or raw."
            )
        return name == "X"
    return bool(np.nanmax(array) <= _LARGEST_LOG and not np.array_equal(array, np.rint(array), equal_nan=True))
