"""cisTarget ranking databases. They run to gigabytes, so only the wanted genes' columns are read."""

import hashlib
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import feather

from wherefrom.core.errors import InputError
from wherefrom.core.gene_sets import Catalogue, Rankings
from wherefrom.core.types import Integers
from wherefrom.formats.files import PathLike, existing_file, plain_name, read_bytes, refusing
from wherefrom.formats.tables.columns import parse_numbers
from wherefrom.formats.tables.table import read_table

FORMAT_VERSION = 1
LARGEST_PACKED_MB = 2000
_VERSION_KEY = b"wherefrom.rankings"
_LARGEST_CHECKSUMMED = 200_000_000
_MOTIF_COLUMNS = ("motifs", "tracks", "features")
_NOT_RANKS = "{} holds scores or gaps, not ranks. Use the database whose name ends in rankings.feather."


def open_rankings(source: PathLike) -> Rankings:
    """Feather files in the old layout (version 1, `features` first) or the current one, or a table of ranks."""
    path = Path(source)
    if not path.is_file() or path.stat().st_size <= _LARGEST_CHECKSUMMED:
        existing_file(path)
    with refusing(f"{path} is damaged or cut short, so download it again", pa.ArrowException, OSError):
        if plain_name(path) == path.name:
            buffer = pa.memory_map(str(path)).read_buffer()
        else:
            advice = "Unpack it; then only parts are read."
            buffer = pa.py_buffer(read_bytes(path, LARGEST_PACKED_MB, "A compressed database", advice))
        is_feather = bytes(buffer[:6]).startswith((b"FEA1", b"ARROW1"))
        rankings = _from_feather(str(path), buffer) if is_feather else _from_table(path)
    # A whole database is too large to checksum, so what was read of it stands for it.
    digest = hashlib.sha256()

    def read(rows: Integers) -> Integers:
        digest.update((ranks := np.ascontiguousarray(rankings.read(rows))).data)
        return ranks

    size = path.stat().st_size
    return replace(rankings, read=read, describe=lambda: {"bytes": size, "sha256_of_ranks_read": digest.hexdigest()})


def _from_feather(source: str, buffer: pa.Buffer) -> Rankings:
    def table(columns: list[int] | None) -> pa.Table:
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # of version 1
            return feather.read_table(buffer, columns, use_threads=False)

    # Version 1 is never compressed, so its mapped table costs nothing until a column is touched.
    schema = table(None).schema if bytes(buffer[:4]) == b"FEA1" else pa.ipc.open_file(buffer).schema
    if (schema.metadata or {}).get(_VERSION_KEY, b"1") != str(FORMAT_VERSION).encode():
        raise InputError(f"{source} was written by a newer wherefrom. Upgrade to use it.")
    names = schema.names
    at = next((at for at in (len(names) - 1, 0) if names[at] in (*_MOTIF_COLUMNS, "genes", "regions")), None)
    if at is None or len(names) < 2:
        raise InputError(f"{source} is not a cisTarget database: it has no column named motifs, features or genes.")
    labels, headers = list(map(str, table([at])[0].to_pylist())), names[:at] + names[at + 1 :]

    def ranks(wanted: Integers, rows: Integers | slice = slice(None)) -> Integers:
        distinct, places = np.unique(wanted + (at == 0), return_inverse=True)
        columns = table(distinct.tolist()).columns
        found = np.stack([columns[place].to_numpy()[rows] for place in places])
        if found.dtype.kind not in "iu" or found.min() < 0:
            raise InputError(_NOT_RANKS.format(source))
        return found

    def across_motifs(genes: Integers) -> Integers:
        batches = np.array_split(np.arange(len(headers)), len(headers) // 2000 + 1)
        return np.concatenate([ranks(batch, genes) for batch in batches]).T

    if names[at] in _MOTIF_COLUMNS:
        return Rankings(Catalogue(source, headers), labels, ranks)
    return Rankings(Catalogue(source, labels), headers, across_motifs)


def _from_table(path: Path) -> Rankings:
    table = read_table(path, numbers=True)
    if table.shape[1] < 3 or table.empty:
        raise InputError(f"{path} is neither a Feather file nor a table of ranks with a row for each motif.")
    labels = next((at for at, name in enumerate(table.columns) if name.casefold() in ("motif", *_MOTIF_COLUMNS)), 0)
    genes = table.iloc[:, np.arange(table.shape[1]) != labels]
    values = parse_numbers(genes).T
    if not np.all((values >= 0) & (values == np.rint(values))):
        raise InputError(_NOT_RANKS.format(path))
    ranks = values.astype(np.int32, order="C")
    return Rankings(Catalogue(str(path), list(genes.columns)), list(map(str, table.iloc[:, labels])), ranks.__getitem__)


def write_rankings(rankings: Rankings, path: Path) -> None:
    """Write the current cisTarget layout, which ctxcore reads too."""
    genes = rankings.catalogue.genes
    arrays = [*rankings.read(np.arange(len(genes))), rankings.motifs]
    table = pa.table(arrays, names=[*genes, "motifs"], metadata={_VERSION_KEY: str(FORMAT_VERSION)})
    with pa.ipc.new_file(str(path), table.schema) as writer:
        writer.write_table(table)
