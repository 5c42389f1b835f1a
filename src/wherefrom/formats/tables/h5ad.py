"""AnnData, in memory or as an h5ad file: samples × genes in `X` or in a layer."""

import math
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from wherefrom.core.errors import InputError, listing, require
from wherefrom.core.expression import Scale
from wherefrom.core.run import note
from wherefrom.core.samples import resolve_names
from wherefrom.core.types import Floats
from wherefrom.formats.files import existing_file
from wherefrom.formats.tables.matrices import Matrix
from wherefrom.formats.tables.table import MAX_VALUES

_LARGEST_LOG = 30


def read_h5ad(path: Path, *, layer: str | None, counts: bool) -> Matrix:
    """Only the one matrix that is asked for is loaded, and only once its size is known."""
    require("anndata", extra="h5ad")
    import h5py
    from anndata.io import read_elem

    existing_file(path)
    try:
        with h5py.File(path) as file:
            parts = {name: file.get(name, {}) for name in ("layers", "obsm", "uns")}
            parts |= {"X": file.get("X"), "raw": file.get("raw"), "obs": file["obs"], "var": file["var"]}
            return _as_matrix(parts, read_elem, str(path), layer, counts)
    except InputError:
        raise
    except (OSError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} cannot be read as h5ad ({error}).") from error


def from_anndata(data: Any, *, layer: str | None, counts: bool) -> Matrix:
    parts = {name: getattr(data, name) for name in ("X", "layers", "obsm", "uns", "obs", "var")}
    parts["raw"] = None if data.raw is None else {"X": data.raw.X, "var": data.raw.var}
    return _as_matrix(parts, lambda part: part, "the AnnData object", layer, counts)


def _as_matrix(parts: dict[str, Any], load: Any, source: str, layer: str | None, counts: bool) -> Matrix:
    held = {"X": parts["X"], **parts["layers"]}
    held.setdefault("raw", None if parts["raw"] is None else parts["raw"]["X"])
    held = {name: matrix for name, matrix in held.items() if name and matrix is not None and matrix_shape(matrix)}
    name = _chosen(list(held), layer, source)
    matrix = held[name]
    scale: Scale | None = None
    # pytximport keeps counts in X and TPM beside them.
    if (
        layer is None
        and "abundance" in parts["obsm"]
        and matrix_shape(parts["obsm"]["abundance"]) == matrix_shape(matrix)
    ):
        matrix, scale = (matrix, "counts") if counts else (parts["obsm"]["abundance"], "linear")
        if not counts:
            note(f'Took TPM from obsm["abundance"] of {source}.')
    if math.prod(shape := matrix_shape(matrix)) > MAX_VALUES:
        raise InputError(f"{source} is {shape[0]:,} × {shape[1]:,}; the limit is {MAX_VALUES:,} values.")
    matrix = load(matrix)[:]
    array = np.array(matrix.toarray() if hasattr(matrix, "toarray") else matrix, dtype=float).T
    if np.isinf(array).any():
        raise InputError(f"{source} holds infinite values.")
    if scale is None and "log1p" in parts["uns"] and _is_logged(array, name, source):
        base = float(load(parts["uns"]["log1p"]).get("base") or math.e)
        if base != 2:
            note(f"Converted {name} of {source} to log2, since uns['log1p'] says that its base is {base:.3g}.")
        array, scale = array * math.log2(base), "log2"
    own_genes = name == "raw" and "raw" not in parts["layers"]
    genes, samples = (text_frame(load(part)) for part in ((parts["raw"] if own_genes else parts)["var"], parts["obs"]))
    return Matrix(pd.DataFrame(array, genes.index, samples.index), source, genes, scale, scale == "linear", samples)


def matrix_shape(matrix: Any) -> tuple[int, ...]:
    """A sparse matrix on disk keeps its shape as an attribute."""
    return tuple(map(int, getattr(matrix, "shape", None) or getattr(matrix, "attrs", {}).get("shape", ())))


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


def text_frame(table: pd.DataFrame) -> pd.DataFrame:
    return table.astype(object).where(table.notna(), "").astype(str).set_axis(table.index.astype(str))
