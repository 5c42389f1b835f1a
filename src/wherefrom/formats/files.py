"""Opening users' files, compressed or not. Whatever is opened here is checksummed in `run.json`."""

import codecs
import hashlib
import io
import lzma
import math
import os
import zlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import IO, Any, BinaryIO, TextIO

from xopen import xopen

from wherefrom.core.errors import InputError
from wherefrom.core.run import note, record_input

PathLike = str | os.PathLike[str]
_COMPRESSED = (".gz", ".bz2", ".xz", ".zst")
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
MAX_LINE_BYTES, _BLOCK_BYTES = 8_000_000, 1 << 17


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
    """Read text with any line ending, as UTF-8 or as Excel saves it. It can be rewound, but only to its start."""
    try:
        with open_binary(path) as stream:
            yield io.TextIOWrapper(
                io.BufferedReader(_Utf8Lines(stream, path, errors), _BLOCK_BYTES), "utf-8-sig", errors
            )
    except UnicodeError as error:
        raise InputError(
            f"{path} is not text in one known encoding. In a spreadsheet, save it as CSV UTF-8 or as xlsx."
        ) from error


class _Utf8Lines(io.RawIOBase):
    """A text's bytes as UTF-8, refused once a line is too long to hold."""

    def __init__(self, stream: BinaryIO, path: PathLike, errors: str) -> None:
        self._stream, self._path, self._errors = stream, path, errors
        self._blocks, self._held, self._position = self._read(), io.BytesIO(), 0

    def _read(self) -> Iterator[bytes]:
        decoder, line = None, 0
        while block := self._stream.read(_BLOCK_BYTES):
            last_break = block.rfind(b"\n" if b"\n" in block else b"\r")
            line = len(block) - last_break - 1 + (line if last_break < 0 else 0)
            if line > MAX_LINE_BYTES:
                raise InputError(f"{self._path} has a line longer than the limit of {MAX_LINE_BYTES // 10**6} MB.")
            # A file's first accent or µ may come late, and nothing before it tells the encoding.
            if decoder is None and not block.isascii():
                block += self._stream.readline(_BLOCK_BYTES)
                decoder = codecs.getincrementaldecoder(_encoding(block, self._path))(self._errors)
            yield decoder.decode(block).encode() if decoder else block

    def readinto(self, buffer: Any) -> int:
        while not (size := self._held.readinto(buffer)) and (block := next(self._blocks, None)) is not None:
            self._held = io.BytesIO(block)
        self._position += size
        return size

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        if (offset, whence) == (0, os.SEEK_SET):
            self._blocks, self._held, self._position = self._read(), io.BytesIO(), self._stream.seek(0)
        elif (offset, whence) != (0, os.SEEK_CUR):
            raise io.UnsupportedOperation("text can only be rewound")
        return self._position

    def readable(self) -> bool:
        return True

    seekable = readable


def _encoding(lines: bytes, path: PathLike) -> str:
    from charset_normalizer import from_bytes

    # A table has too few words to judge by, so the first encoding that fits wins. A line of UTF-16 lacks a last byte.
    fitting = from_bytes(lines + b"\0" * (len(lines) % 2), cp_isolation=_ENCODINGS, threshold=math.inf)
    encoding = min((match.encoding for match in fitting), key=_ENCODINGS.index, default="utf_8")
    if encoding == "cp1252":
        note(f"Read {path} as Windows-1252 text.")
    return encoding


def refuse_larger(path: PathLike, megabytes: int, kind: str, advice: str = "") -> None:
    """The limit applies to the unpacked content, of which a compressed file's size says little."""
    limit, size = megabytes * 10**6, existing_file(path).stat().st_size
    if size > limit or holds_more(path, b"", limit):
        raise InputError(f"{path} is too large. {kind} may hold {megabytes:,} MB, unpacked. {advice}".rstrip())


def holds_more(path: PathLike, mark: bytes, most: int) -> bool:
    """Whether the unpacked content has more than `most` of a byte, or of all bytes if `mark` is empty."""
    count = 0
    with open_binary(path) as stream:
        while count <= most and (block := stream.read(1 << 18)):
            count += block.count(mark) if mark else len(block)
    return count > most


def checksum(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def plain_name(path: PathLike) -> str:
    """A file's name without its compression suffix."""
    path = Path(path)
    return path.stem if path.suffix.lower() in _COMPRESSED else path.name
