"""FASTA files, plain or compressed, read one record at a time."""

import codecs
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from string import ascii_letters

from wherefrom.core.errors import InputError
from wherefrom.core.sequences import Record
from wherefrom.formats.files import MAX_LINE_BYTES, PathLike, open_binary

BLOCK_BYTES = 1 << 22
_BLANKS = b" \t\r\n"
_NUCLEOTIDES = b"ACGTURYKMSWBDHVNX" + b"acgturykmswbdhvnx" + b"-.*"
_HEADER = re.compile(rb">(.*)")
# The pass that drops the blanks also sets the highest bit of any other byte that is no nucleotide.
_MARK = 0x80
_MARK_STRANGE = bytes(byte if byte in _NUCLEOTIDES else min(byte + _MARK, 0xFF) for byte in range(256))


def read_fasta(path: PathLike) -> Iterator[Record]:
    """Read a nucleotide FASTA file one record at a time. Names may repeat and sequences may be empty.

    Args:
        path: The file, plain or compressed.

    Returns:
        An iterator of records, each with a `name`, a `description` and a `sequence`.

    Example:
        >>> from pathlib import Path
        >>> from wherefrom.formats.fasta import read_fasta
        >>> _ = Path("two.fa").write_text(">one first\\nACGT\\nAC\\n>two\\nGG\\n")
        >>> {record.name: record.sequence for record in read_fasta("two.fa")}
        {'one': 'ACGTAC', 'two': 'GG'}
    """
    header: bytes | None = None
    parts: list[bytes] = []
    for block in _blocks(path):
        before, *rest = _HEADER.split(block) if b">" in block else [block]
        parts.append(before.translate(_MARK_STRANGE, _BLANKS))
        if header is None and parts[-1]:
            raise InputError(f"{path} is not a FASTA file: it does not start with a '>name' line.")
        for next_header, lines in zip(rest[::2], rest[1::2], strict=True):
            if header is not None:
                yield _record(header, parts, path)
            header, parts = next_header, [lines.translate(_MARK_STRANGE, _BLANKS)]
    if header is None:
        raise InputError(f"{path} holds no sequences.")
    yield _record(header, parts, path)


def is_fasta(path: PathLike) -> bool:
    with open_binary(path) as stream:
        return stream.read(4096).removeprefix(codecs.BOM_UTF8).lstrip().startswith(b">")


def fasta_text(records: Iterable[tuple[str, str]], width: int = 80) -> str:
    """The FASTA text of (header, sequence) pairs."""
    return "".join(
        f">{header}\n" + "".join(sequence[start : start + width] + "\n" for start in range(0, len(sequence), width))
        for header, sequence in records
    )


def _blocks(path: PathLike) -> Iterator[bytes]:
    """Blocks that cut no header. Not lines, because a genome has 50 million."""
    with open_binary(path) as stream:
        first = stream.read(len(codecs.BOM_UTF8)).removeprefix(codecs.BOM_UTF8)
        header = b""
        for read in chain([first], iter(lambda: stream.read(BLOCK_BYTES), b"")):
            block = header + read.replace(b"\r", b"\n")
            start = block.find(b">", block.rfind(b"\n") + 1)
            block, header = (block, b"") if start < 0 else (block[:start], block[start:])
            if len(header) > MAX_LINE_BYTES:
                raise InputError(f"{path} has a '>' line longer than the limit of {MAX_LINE_BYTES // 10**6} MB.")
            yield block
        yield header


def _record(header: bytes, parts: list[bytes], path: PathLike) -> Record:
    words = header.decode("utf-8", "replace").split(None, 1)
    if not words:
        raise InputError(f"{path} has a '>' line without a name.")
    letters = b"".join(parts)
    parts.clear()
    if not letters.isascii():
        found = chr(letters.translate(None, _NUCLEOTIDES)[0] - _MARK)
        shown = repr(found) if found.isprintable() else "a special character"
        hint = " Is it a protein?" if found in ascii_letters else ""
        raise InputError(f"{path}: sequence {words[0]} holds {shown}, which is not a nucleotide code.{hint}")
    return Record(words[0], words[1].strip() if len(words) > 1 else "", letters)
