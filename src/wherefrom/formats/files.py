"""Opening users' files, compressed or not. Whatever is opened here is checksummed in `run.json`."""

import io
import lzma
import os
import zlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import IO, BinaryIO, TextIO

from xopen import xopen

from wherefrom.core.errors import InputError
from wherefrom.core.run import record_input

PathLike = str | os.PathLike[str]
_COMPRESSED = (".gz", ".bz2", ".xz", ".zst")


def existing_file(path: PathLike) -> Path:
    """The path of an input that a library will open itself."""
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"The path of a file is needed here, not a {type(path).__name__}.")
    path = Path(path)
    if path.is_dir():
        raise InputError(f"{path} is a folder; a file is needed here.")
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    if not path.is_file():
        raise InputError(f"{path} is a pipe or a device. Save its content to a file first.")
    if not path.stat().st_size:
        raise InputError(f"{path} is empty.")
    record_input(path)
    return path


def open_binary(path: PathLike) -> AbstractContextManager[BinaryIO]:
    return decompressed(existing_file(path), path)


@contextmanager
def decompressed(source: Path | IO[bytes], label: object) -> Iterator[BinaryIO]:
    """Read bytes, decompressing on the way. Damage becomes an error that names the source by its label."""
    try:
        with xopen(source, "rb", threads=0) as stream:
            yield stream
    except Exception as error:
        # xopen picks its libraries by platform, and their errors share no base class.
        from_library = type(error).__name__ in ("IsalError", "ZstdError") or "zlib_ng" in type(error).__module__
        if from_library or isinstance(error, EOFError | OSError | zlib.error | lzma.LZMAError):
            raise InputError(f"{label} cannot be read; it may be damaged or cut short ({error}).") from error
        raise


@contextmanager
def open_text(path: PathLike, *, errors: str = "strict") -> Iterator[TextIO]:
    """Read UTF-8 text with any line ending."""
    try:
        with open_binary(path) as stream:
            yield io.TextIOWrapper(stream, encoding="utf-8-sig", errors=errors)
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. In a spreadsheet, save it as CSV UTF-8 or as xlsx.") from error


def plain_name(path: PathLike) -> str:
    """A file's name without its compression suffix."""
    path = Path(path)
    return path.stem if path.suffix.lower() in _COMPRESSED else path.name
