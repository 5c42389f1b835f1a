"""Atlases too large to hold as a table: h5ad files, AnnData objects and 10x matrices, read sparse and in pieces."""

import io
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from wherefrom.core.errors import InputError
from wherefrom.core.run import note
from wherefrom.core.samples import resolve_names
from wherefrom.core.threads import blocks
from wherefrom.formats.files import open_binary, refusing, text_file
from wherefrom.formats.tables.h5ad import matrices, opened, text_columns
from wherefrom.formats.tables.table import MAX_MB

_VALUES_PER_PIECE = 30_000_000  # zeros included
_COUNT_LAYERS = ("counts", "count", "raw_counts", "umi", "umis")


@dataclass(frozen=True)
class Atlas:
    source: str
    matrix: Any  # cells × genes: anything that can be sliced, in memory or on disk
    cells: pd.DataFrame  # text columns, by barcode
    genes: pd.DataFrame  # text columns, by id

    @property
    def by_gene(self) -> bool:
        """Whether it is stored a gene at a time, so that a piece holds some genes of every cell."""
        return getattr(self.matrix, "format", None) == "csc"

    def pieces(self) -> Iterator[tuple[slice, slice, Any]]:
        """The cells, the genes and the values of each piece. Values are a sparse or a dense array of floats."""
        from scipy import sparse

        cells, genes = len(self.cells), len(self.genes)
        length, width = (genes, cells) if self.by_gene else (cells, genes)
        for part in blocks(length, max(1, _VALUES_PER_PIECE // width)):
            rows, columns = (slice(None), part) if self.by_gene else (part, slice(None))
            piece = self.matrix[:, part] if self.by_gene else self.matrix[part]
            values = sparse.csr_array(piece, dtype=float) if sparse.issparse(piece) else np.asarray(piece, dtype=float)
            yield rows, columns, values


def is_atlas(source: object) -> bool:
    if not isinstance(source, str | os.PathLike):
        return hasattr(source, "obs_names")
    return Path(source).suffix.lower() in (".h5ad", ".h5") or any(Path(source).glob("*matrix.mtx*"))


@contextmanager
def open_atlas(source: Any, layer: str | None) -> Iterator[Atlas]:
    if isinstance(source, str | os.PathLike) and Path(source).is_dir():
        yield _read_10x_folder(Path(source))
        return
    with opened(source) as (data, name):
        is_10x = isinstance(data, Mapping) and "matrix" in data
        yield _read_10x_h5(data["matrix"], name) if is_10x else _chosen(data, name, layer)


def _chosen(data: Any, source: str, layer: str | None) -> Atlas:
    """By default counts, then anything not centred; among those, the matrix with the most genes."""
    cells, held = text_columns(data, "obs"), matrices(data)
    atlases = {name: Atlas(source, matrix, cells, text_columns(owner, "var")) for name, (matrix, owner) in held.items()}
    if not atlases or not len(cells):
        raise InputError(f"{source} holds no matrix of cells.")
    if layer is not None:
        return atlases[resolve_names([layer], atlases, f"layer of {source}")[0]]
    usual = [name for name in atlases if name in ("X", "raw") or name.lower() in _COUNT_LAYERS] or list(atlases)

    def merit(name: str) -> tuple[bool, int, bool]:
        values = stored_values(next(atlases[name].pieces())[2])
        return bool((values >= 0).all()), len(atlases[name].genes), np.array_equal(values, np.rint(values))

    best = max(usual, key=merit) if len(usual) > 1 else usual[0]
    if len(atlases) > 1:
        note(f"Read {best} of {source}. --reference-layer can choose another of {', '.join(atlases)}.")
    return atlases[best]


def stored_values(piece: Any) -> Any:
    """A piece's values, without the zeros of a sparse one. Changing them changes the piece."""
    return piece if isinstance(piece, np.ndarray) else piece.data


def _read_10x_folder(folder: Path) -> Atlas:
    from scipy.io import mmread

    path = _only_file(folder, "*matrix.mtx*")
    with refusing(f"{path} is not a whole Matrix Market file", ValueError, OverflowError), open_binary(path) as file:
        matrix = mmread(io.BufferedReader(file)).T  # type: ignore[type-var]
    features = _rows(_only_file(folder, "*features.tsv*", "*genes.tsv*"))
    barcodes = _rows(_only_file(folder, "*barcodes.tsv*"))[0]
    if matrix.shape != (len(barcodes), len(features)):
        raise InputError(
            f"{path} is {matrix.shape[1]:,} genes × {matrix.shape[0]:,} cells, but the folder lists "
            f"{len(features):,} genes and {len(barcodes):,} barcodes."
        )
    return _as_10x(str(folder), matrix, barcodes.tolist(), features)


def _read_10x_h5(group: Any, source: str) -> Atlas:
    from scipy import sparse

    matrix = sparse.csr_array(tuple(group[part][:] for part in ("data", "indices", "indptr")), group["shape"][:][::-1])
    features = pd.DataFrame([group[f"features/{part}"].asstr()[:] for part in ("id", "name", "feature_type")]).T
    return _as_10x(source, matrix, group["barcodes"].asstr()[:].tolist(), features)


def _as_10x(source: str, matrix: Any, barcodes: list[str], features: pd.DataFrame) -> Atlas:
    from scipy import sparse

    matrix = sparse.csr_array(matrix)
    if features.shape[1] > 2 and (is_rna := features[2] == "Gene Expression").any() and not is_rna.all():
        note(f"Left out {(~is_rna).sum():,} features of {source} that are not genes, such as antibody tags.")
        matrix, features = matrix[:, np.flatnonzero(is_rna)], features[is_rna]
    genes = features.iloc[:, :2].set_index(0).rename(columns={1: "symbol"})
    return Atlas(source, matrix, pd.DataFrame(index=barcodes), genes)


def _only_file(folder: Path, *patterns: str) -> Path:
    # A file beside its own compressed copy counts once.
    found = {path.name.removesuffix(".gz"): path for pattern in patterns for path in sorted(folder.glob(pattern))}
    found = {name: path for name, path in found.items() if not name.startswith(".")}
    if len(found) != 1:
        raise InputError(f"{folder} has {len(found)} files named like {patterns[0].strip('*')}; a 10x folder has one.")
    return next(iter(found.values()))


def _rows(path: Path) -> pd.DataFrame:
    lines = text_file(path, MAX_MB, "A table").read().split("\n")
    rows = [line.split("\t") for line in lines if line.strip()]
    width = max(map(len, rows), default=1)
    return pd.DataFrame([row + [""] * (width - len(row)) for row in rows], columns=range(width))
