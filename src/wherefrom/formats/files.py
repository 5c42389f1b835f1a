"""Opening users' files, compressed or not. Whatever is opened here is checksummed in `run.json`."""

import io
import lzma
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, TextIO

from xopen import xopen

from wherefrom.core.errors import InputError
from wherefrom.core.run import record_input

PathLike = str | os.PathLike[str]
_COMPRESSED = (".gz", ".bz2", ".xz", ".zst")


def existing_file(path: PathLike) -> Path:
    """The path of an input that a library will open itself."""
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


@contextmanager
def open_binary(path: PathLike) -> Iterator[BinaryIO]:
    """Read bytes, decompressing on the way. A damaged file becomes an error that names it."""
    path = existing_file(path)
    try:
        with xopen(path, "rb", threads=0) as stream:
            yield stream
    except (EOFError, OSError, zlib.error, lzma.LZMAError) as error:
        raise InputError(f"{path} cannot be read; it may be damaged or cut short ({error}).") from error
    except Exception as error:
        # xopen picks a gzip library by platform, and their errors share no base class.
        if type(error).__name__ in ("IsalError", "ZstdError") or type(error).__module__.startswith("zlib_ng"):
            raise InputError(f"{path} is damaged ({error}).") from error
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
