"""The work folder: the packed genome and each finished batch, kept so that a later run need not repeat them.

Every name ends in a digest of all that its content depends on, so nothing stale can be read. A file appears whole
or not at all, and one that is damaged later is made again.
"""

import hashlib
import os
import uuid
import zipfile
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from wherefrom.probes.search.genome import Genome

FORMAT_VERSION = 1
_PREFIX = "wherefrom-"
_DAMAGE = (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile)

Arrays = dict[str, NDArray[Any]]


def digest(*parts: object) -> str:
    summed = hashlib.sha256(f"format {FORMAT_VERSION}".encode())
    for part in parts:
        summed.update(hashlib.sha256(part.tobytes() if isinstance(part, np.ndarray) else repr(part).encode()).digest())
    return summed.hexdigest()[:24]


def save_arrays(folder: Path, name: str, arrays: dict[str, Any]) -> None:
    _write(folder / f"{_PREFIX}{name}.npz", lambda stream: np.savez(stream, format_version=FORMAT_VERSION, **arrays))


def load_arrays(folder: Path, name: str) -> Arrays | None:
    with suppress(*_DAMAGE), (folder / f"{_PREFIX}{name}.npz").open("rb") as stream:
        arrays = dict(np.lib.npyio.NpzFile(stream, allow_pickle=False))
        return arrays if arrays.pop("format_version") == FORMAT_VERSION else None
    return None


def count(folder: Path, kind: str) -> int:
    return len(list(folder.glob(f"{_PREFIX}{kind}-*.npz")))


def save_genome(folder: Path, key: str, genome: Genome) -> None:
    """The bases get a file of their own, which the workers on one machine map into the same memory."""
    _write(folder / f"{_PREFIX}genome-{key}.npy", lambda stream: np.save(stream, genome.words))
    layout = {"starts": genome.starts, "lengths": genome.lengths, "unknown": genome.unknown}
    names = np.frombuffer("\n".join(genome.names).encode(), np.uint8)
    save_arrays(folder, f"genome-{key}", {**layout, "names": names, "crc": np.array(zlib.crc32(genome.words.data))})


def load_genome(folder: Path, key: str) -> Genome | None:
    with suppress(*_DAMAGE):
        words = np.asarray(np.load(folder / f"{_PREFIX}genome-{key}.npy", mmap_mode="c"))
        layout = load_arrays(folder, f"genome-{key}")
        if layout and layout["crc"] == zlib.crc32(words.data):
            names = layout["names"].tobytes().decode().split("\n")
            return Genome(names, layout["starts"], layout["lengths"], words, layout["unknown"])
    return None


def clear(folder: Path) -> None:
    """Remove what was stored, and the folder if nothing else is in it."""
    for path in folder.glob(f"{_PREFIX}*-*.np[yz]*"):
        path.unlink()
    with suppress(OSError):
        folder.rmdir()


def _write(path: Path, write: Callable[[BinaryIO], None]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{path.name}.{uuid.uuid4().hex}.partial")
    try:
        with partial.open("wb") as stream:
            write(stream)
            stream.flush()
            os.fsync(stream.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
