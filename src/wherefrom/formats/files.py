"""Opening users' files, compressed or not. Whatever is opened here is checksummed in `run.json`."""

import hashlib
import io
import lzma
import math
import os
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, BinaryIO, TextIO

import numpy as np
from xopen import xopen

from wherefrom.core.errors import InputError
from wherefrom.core.run import note, record_input

PathLike = str | os.PathLike[str]
_COMPRESSED = (".gz", ".bz2", ".xz", ".zst")
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
MAX_LINE_BYTES, _BLOCK_BYTES, _USUAL_BYTES = 8_000_000, 1 << 18, 1 << 27
_NOT_TEXT = "{} is not text in one known encoding. In a spreadsheet, save it as CSV UTF-8 or as xlsx."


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
def refusing(problem: str, *errors: type[Exception]) -> Iterator[None]:
    """Turn a library's errors into this account of the problem."""
    try:
        yield
    except InputError:
        raise
    except errors as error:
        raise InputError(f"{problem} ({' '.join(str(error).split())}).") from error


def unpacked(path: PathLike, megabytes: float = math.inf, kind: str = "", advice: str = "") -> Iterator[bytes]:
    """The content in blocks of whole lines, refused once it passes the limit. A compressed file's size says little."""
    stored, size = existing_file(path).stat().st_size, 0
    with open_binary(path) as stream:
        while block := stream.read(_BLOCK_BYTES) + stream.readline(MAX_LINE_BYTES):
            size += len(block)
            if max(stored, size) > megabytes * 10**6:
                raise InputError(f"{path} is too large. {kind} may hold {megabytes:,} MB, unpacked. {advice}".rstrip())
            yield block


def refuse_larger(path: PathLike, megabytes: int, kind: str, advice: str = "") -> None:
    for _ in unpacked(path, megabytes, kind, advice):
        pass


def read_bytes(path: PathLike, megabytes: int, kind: str, advice: str = "") -> bytes:
    """Only a file of unusual size is measured before it is held."""
    with open_binary(path) as stream:
        if len(content := stream.read(_USUAL_BYTES)) < min(_USUAL_BYTES, megabytes * 10**6):
            return content
    refuse_larger(path, megabytes, kind, advice)
    with open_binary(path) as stream:
        return stream.read()


@dataclass(frozen=True)
class TextSource:
    """Text of a known length, to be opened as often as needed."""

    source: str
    lines: int
    open: Callable[[], AbstractContextManager[TextIO]]

    @staticmethod
    def of(content: str, source: object) -> "TextSource":
        return TextSource(str(source), content.count("\n"), lambda: io.StringIO(content))

    def read(self) -> str:
        with self.open() as stream:
            return stream.read()


def text_file(path: PathLike, megabytes: int, kind: str, advice: str = "", *, errors: str = "strict") -> TextSource:
    """A file within its limits, with any line ending, in UTF-8 or as Excel saves it."""
    lines, sample = 0, b""
    for block in unpacked(path, megabytes, kind, advice):
        if len(block) == _BLOCK_BYTES + MAX_LINE_BYTES and b"\r" not in block[_BLOCK_BYTES:]:
            raise InputError(f"{path} has a line longer than the limit of {MAX_LINE_BYTES // 10**6} MB.")
        if not lines and b"\0" in block and _encoding(block) != "utf_16":
            raise InputError(_NOT_TEXT.format(path))
        lines += int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n"))) or block.count(b"\r")
        # A file's first accent or µ may come late, and nothing before it tells the encoding.
        if not (sample or block.isascii()):
            sample = block
    if (encoding := _encoding(sample)) == "cp1252":
        note(f"Read {path} as Windows-1252 text.")

    @contextmanager
    def opened() -> Iterator[TextIO]:
        try:
            with open_binary(path) as stream:
                yield io.TextIOWrapper(stream, encoding, errors)
        except UnicodeError as error:
            raise InputError(_NOT_TEXT.format(path)) from error

    return TextSource(str(path), lines, opened)


def text_start(path: Path) -> str:
    """The first lines, which may tell a file's format. Looking at them does not make the file an input."""
    with decompressed(path, path) as stream:
        return decoded(stream.read(1 << 16) + stream.readline(1 << 16))


def decoded(lines: bytes) -> str:
    return io.TextIOWrapper(io.BytesIO(lines), _encoding(lines), "replace").read()


def _encoding(lines: bytes) -> str:
    if lines.isascii():
        return "ascii"
    from charset_normalizer import from_bytes

    # A table has too few words to judge by, so the first encoding that fits wins. A line of UTF-16 lacks a last byte.
    fitting = from_bytes(lines + b"\0" * (len(lines) % 2), cp_isolation=_ENCODINGS, threshold=math.inf)
    encoding = min((match.encoding for match in fitting), key=_ENCODINGS.index, default="utf_8")
    return "utf_8_sig" if encoding == "utf_8" else encoding


def checksum(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def plain_name(path: PathLike) -> str:
    """A file's name without its compression suffix."""
    path = Path(path)
    return path.stem if path.suffix.lower() in _COMPRESSED else path.name
