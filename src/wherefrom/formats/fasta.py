"""FASTA files, plain or compressed, read one record at a time."""

import codecs
from collections.abc import Iterable, Iterator
from itertools import chain
from string import ascii_letters

from wherefrom.core.errors import InputError
from wherefrom.core.sequences import Record
from wherefrom.formats.files import PathLike, open_binary

BLOCK_BYTES = 1 << 22
_BLANKS = b" \t\r\n"
_NUCLEOTIDES = b"ACGTURYKMSWBDHVNX" + b"acgturykmswbdhvnx" + b"-.*"


def read_fasta(path: PathLike) -> Iterator[Record]:
    """Yield each record of a nucleotide FASTA file. Names may repeat and sequences may be empty."""
    header = None
    parts: list[bytes] = []
    for is_header, piece in _pieces(path):
        if is_header:
            if header is not None:
                yield _record(header, parts, path)
            header, parts = piece, []
        elif letters := piece.translate(None, _BLANKS):
            if header is None:
                raise InputError(f"{path} is not a FASTA file: it does not start with a '>name' line.")
            parts.append(letters)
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


def _pieces(path: PathLike) -> Iterator[tuple[bool, bytes]]:
    """Headers and runs of sequence in file order. Blocks, not lines, because a genome has 50 million lines."""
    with open_binary(path) as stream:
        first = stream.read(len(codecs.BOM_UTF8)).removeprefix(codecs.BOM_UTF8)
        for block in chain([first], iter(lambda: stream.read(BLOCK_BYTES), b"")):
            if block.find(b">", block.rfind(b"\n") + 1) >= 0:
                block += stream.readline()  # the rest of a header
            block, start = block.replace(b"\r", b"\n"), 0
            while (mark := block.find(b">", start)) >= 0:
                end = block.find(b"\n", mark) + 1 or len(block)
                yield False, block[start:mark]
                yield True, block[mark + 1 : end]
                start = end
            yield False, block[start:]


def _record(header: bytes, parts: list[bytes], path: PathLike) -> Record:
    words = header.decode("utf-8", "replace").split(maxsplit=1)
    if not words:
        raise InputError(f"{path} has a '>' line without a name.")
    letters = b"".join(parts)
    parts.clear()
    if strange := letters.translate(None, _NUCLEOTIDES):
        found = chr(strange[0])
        hint = " Is it a protein?" if found in ascii_letters else ""
        raise InputError(f"{path}: sequence {words[0]} holds {found!r}, which is not a nucleotide code.{hint}")
    return Record(words[0], "".join(words[1:]).strip(), letters)
