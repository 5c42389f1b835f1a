"""Finding and reading a chip's layout: a CDF, a cdf package, or a PGF with its CLF and perhaps BGP and MPS."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from wherefrom.core.chips import Layout
from wherefrom.core.errors import InputError, counted, listing
from wherefrom.core.run import note
from wherefrom.formats.affymetrix import cdf, pgf
from wherefrom.formats.affymetrix.binary import naming
from wherefrom.formats.files import PathLike, open_binary, plain_name, read_bytes

MAX_LAYOUT_MEGABYTES = 1024
START_BYTES = 1 << 16
# What marks each kind of file near its start. The first match decides.
SIGNATURES = {
    "cdf": rb"\A(?:%s|%s|(?:\xef\xbb\xbf)?\s*\[CDF\])" % (cdf.BINARY_MAGIC, cdf.PACKAGE_MAGIC),
    "pgf": rb"#%header2=",
    "clf": rb"probe_id\tx\ty",
    "mps": rb"\tprobeset_list",
    "bgp": rb"probe_id\t(?:[^\n]{0,200}\t)?gc_count",
}


def layout_files(paths: Sequence[PathLike]) -> dict[str, Path]:
    """Each file by its kind. A folder stands for the one layout in it, and a PGF brings its CLF and BGP."""
    files: dict[str, Path] = {}
    for path in map(Path, paths):
        path = _layout_in(path) if path.is_dir() else path
        kind = _kind(path)
        if files.setdefault(kind, path) != path:
            raise InputError(f"{files[kind]} and {path} are both {kind.upper()} files. Give one.")
    if "cdf" in files:
        if len(files) > 1:
            raise InputError(f"{files['cdf']} is a complete layout; CLF, BGP and MPS files go with a PGF instead.")
        return files
    if "pgf" not in files:
        raise InputError(f"{listing(files.values())} is only part of a layout. Give the chip's PGF file as well.")
    for kind in ("clf", "bgp"):
        if kind not in files and (companion := _companion(files["pgf"], kind)):
            files[kind] = companion
            note(f"Using {companion.name}, found beside the PGF file.")
    if "clf" not in files:
        raise InputError(
            f"{files['pgf']} needs the chip's CLF file, which says where each probe lies. "
            "Put it in the same folder, or give it as a second layout file."
        )
    return files


def read_layout(paths: Sequence[PathLike]) -> Layout:
    files = layout_files(paths)
    if "pgf" in files:
        layout, path = _read_library(files), files["pgf"]
    else:
        content = _content(path := files["cdf"])
        with naming(path):
            layout = cdf.parse_cdf(content)
    if empty := int((layout.sizes == 0).sum()):
        note(f"Left out {counted(empty, 'probeset')} without a perfect-match probe.")
        layout = layout.only(np.ones(len(layout.pm), bool))
    if repeated := [name for name, count in Counter(layout.probesets).items() if count > 1]:
        raise InputError(f"Cannot use {path}: it gives more than one probeset the name {listing(map(repr, repeated))}.")
    return replace(layout, file=str(path))


def _read_library(paths: dict[str, Path]) -> Layout:
    files = {kind: pgf.LibraryFile(_content(path)) for kind, path in paths.items()}
    for kind, file in files.items():
        own, chips = file.chip_types, files["pgf"].chip_types
        if own and chips and not set(own) & set(chips):
            raise InputError(f"Cannot use {paths[kind]}: it is for the chip {own[0]}, and the PGF file for {chips[0]}.")
    with naming(paths["clf"]):
        columns, rows, cell_of = pgf.parse_clf(files["clf"])
    with naming(paths["pgf"]):
        layout = pgf.parse_pgf(files["pgf"], columns, rows, cell_of)
    if "bgp" in files:
        with naming(paths["bgp"]):
            layout = pgf.with_background(layout, files["bgp"], cell_of)
    if "mps" in files:
        with naming(paths["mps"]):
            return pgf.with_groups(layout, files["mps"], files["pgf"])
    if groups := _with_suffix(paths["pgf"].parent, "mps"):
        note(
            f"Each probeset of the PGF file is summarised on its own. For whole genes, give "
            f"{' or '.join(path.name for path in groups[:3])} as a further layout file."
        )
    return layout


def _content(path: Path) -> bytes:
    content = read_bytes(path, MAX_LAYOUT_MEGABYTES, "A layout file")
    if content.startswith(cdf.BINARY_MAGIC) or b"\n" in content:
        return content
    return content.replace(b"\r", b"\n")


def _kind(path: Path) -> str:
    with open_binary(path) as stream:
        start = stream.read(START_BYTES)
    for kind, signature in SIGNATURES.items():
        if re.search(signature, start):
            return kind
    raise InputError(
        f"{path} is not a chip layout: the vendor's CDF, PGF, CLF, BGP or MPS, or a cdf package of Bioconductor. "
        "Unpack a zip archive first. A pd package or an annotation table cannot stand in for a layout."
    )


def _with_suffix(folder: Path, *kinds: str) -> list[Path]:
    visible = (path for path in sorted(folder.iterdir()) if not path.name.startswith("."))
    return [path for path in visible if plain_name(path).lower().rpartition(".")[2] in kinds]


def _layout_in(folder: Path) -> Path:
    found = _with_suffix(folder, "cdf", "pgf") or sorted([*folder.glob("*cdf.rda"), *folder.glob("data/*cdf.rda")])
    if len(found) != 1:
        holds = f"several layouts ({listing(path.name for path in found)}). Name one" if found else "no CDF or PGF file"
        raise InputError(f"{folder} holds {holds}.")
    return found[0]


def _companion(pgf_file: Path, kind: str) -> Path | None:
    """The file of this kind with the PGF's stem or, in a folder with one layout, the only or the antigenomic one."""
    found, stem = _with_suffix(pgf_file.parent, kind), Path(plain_name(pgf_file)).stem
    alone = len(_with_suffix(pgf_file.parent, "pgf")) <= 1
    related = [path for path in found if alone or path.name.startswith(f"{stem}.")]
    for choice in (
        [path for path in related if "antigenomic" in path.name.lower()],
        [path for path in related if Path(plain_name(path)).stem == stem],
        [path for path in related if "genomic" not in path.name.lower()],
    ):
        if len(choice) == 1:
            return choice[0]
    return None
