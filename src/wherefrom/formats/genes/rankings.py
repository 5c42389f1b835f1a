"""cisTarget ranking databases. They run to gigabytes, so only the wanted genes' columns are read."""

import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from wherefrom.core.errors import InputError, require
from wherefrom.core.gene_sets import Catalogue
from wherefrom.core.rankings import Rankings
from wherefrom.core.types import Integers
from wherefrom.formats.files import PathLike, existing_file, open_binary, plain_name, refuse_larger
from wherefrom.formats.tables.numbers import parse_numbers
from wherefrom.formats.tables.table import read_table

FORMAT_VERSION = 1
LARGEST_PACKED_MB = 2000
_VERSION_KEY = b"wherefrom.rankings"
_LARGEST_CHECKSUMMED = 200_000_000
_MOTIF_COLUMNS = ("motifs", "tracks", "features")
_NOT_RANKS = "{} holds scores or gaps, not ranks. Use the database whose name ends in rankings.feather."

Columns = Callable[[list[int]], list[Any]]


def open_rankings(source: PathLike) -> Rankings:
    """Feather files in the old layout (version 1, `features` first) or the current one, or a table of ranks."""
    path = Path(source)
    if not path.is_file() or path.stat().st_size <= _LARGEST_CHECKSUMMED:
        existing_file(path)
    if plain_name(path) == path.name:
        with path.open("rb") as stream:
            content = stream.read(6)
    else:
        refuse_larger(path, LARGEST_PACKED_MB, "A compressed database", "Unpack it; then only parts are read.")
        with open_binary(path) as packed:
            content = packed.read()
    if not content.startswith((b"FEA1", b"ARROW1")):
        return _from_table(path)
    arrow = require("pyarrow", extra="rankings")
    buffer = arrow.py_buffer(content) if len(content) > 6 else arrow.memory_map(str(path)).read_buffer()
    try:
        schema, columns = _version_1(buffer) if content.startswith(b"FEA1") else _version_2(arrow, buffer)
    except (arrow.ArrowException, OSError) as error:
        raise InputError(f"{path} is damaged or cut short ({error}). Download it again.") from error
    if (schema.metadata or {}).get(_VERSION_KEY, b"1") != str(FORMAT_VERSION).encode():
        raise InputError(f"{path} was written by a newer wherefrom. Upgrade to use it.")
    return _from_columns(str(path), schema.names, columns)


def _version_1(buffer: Any) -> tuple[Any, Columns]:
    """Version 1 is never compressed, so the mapped table costs nothing until a column is touched."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)
        table = require("pyarrow.feather", extra="rankings").read_table(buffer)
    return table.schema, lambda wanted: [table.column(position) for position in wanted]


def _version_2(arrow: Any, buffer: Any) -> tuple[Any, Columns]:
    def columns(wanted: list[int]) -> list[Any]:
        distinct = sorted(set(wanted))
        options = arrow.ipc.IpcReadOptions(included_fields=distinct, use_threads=False)
        found = dict(zip(distinct, arrow.ipc.open_file(buffer, options=options).read_all().columns, strict=True))
        return [found[position] for position in wanted]

    return arrow.ipc.open_file(buffer).schema, columns


def _from_columns(source: str, names: list[str], columns: Columns) -> Rankings:
    labelled = [at for at in (len(names) - 1, 0) if names[at] in (*_MOTIF_COLUMNS, "genes", "regions")]
    if not labelled or len(names) < 2:
        raise InputError(f"{source} is not a cisTarget database: it has no column named motifs, features or genes.")
    labels = [str(label) for label in columns(labelled[:1])[0].to_pylist()]
    positions = np.delete(np.arange(len(names)), labelled[0])
    headers = names[: labelled[0]] + names[labelled[0] + 1 :]

    def ranks(wanted: Integers, rows: Integers | slice = slice(None)) -> Integers:
        found = np.stack([column.to_numpy()[rows] for column in columns(positions[wanted].tolist())])
        if found.dtype.kind not in "iu" or found.min() < 0:
            raise InputError(_NOT_RANKS.format(source))
        return found

    def across_motifs(genes: Integers) -> Integers:
        batches = np.array_split(np.arange(len(headers)), len(headers) // 2000 + 1)
        return np.ascontiguousarray(np.concatenate([ranks(batch, genes) for batch in batches]).T)

    if names[labelled[0]] in _MOTIF_COLUMNS:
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
    arrow = require("pyarrow", extra="rankings")
    genes = rankings.catalogue.genes
    arrays = [*map(arrow.array, rankings.read(np.arange(len(genes)))), arrow.array(rankings.motifs)]
    table = arrow.table(arrays, names=[*genes, "motifs"], metadata={_VERSION_KEY: str(FORMAT_VERSION)})
    with arrow.ipc.new_file(str(path), table.schema) as writer:
        writer.write_table(table)
