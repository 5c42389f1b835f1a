"""Finding CEL files: named one by one, in a folder, or in an archive such as GEO's _RAW.tar."""

import re
import tarfile
import tempfile
import zipfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, BinaryIO

from wherefrom.core.chips import CelHeader
from wherefrom.core.errors import InputError, counted, listing
from wherefrom.core.run import note
from wherefrom.core.samples import natural_order
from wherefrom.core.types import Floats
from wherefrom.formats.affymetrix.binary import naming
from wherefrom.formats.affymetrix.cel import HEADER_BYTES, parse_header, parse_intensities
from wherefrom.formats.files import PathLike, decompressed, existing_file, open_binary, plain_name, refusing, unpacked

ARCHIVE_ENDINGS = (".tar", ".tgz", ".zip")
LONGEST_TEXT_LINE, CHUNK_BYTES = 64, 16 << 20


@dataclass(frozen=True)
class CelSource:
    file_name: str
    label: str  # Where it is, for messages.
    open: Callable[[], AbstractContextManager[BinaryIO]]

    @property
    def sample(self) -> str:
        return re.sub(r"(?i)(?<=.)\.cel$", "", plain_name(self.file_name))

    def header(self) -> CelHeader:
        with self.open() as stream:
            start = stream.read(HEADER_BYTES)
        with naming(self.label):
            return parse_header(start)

    def intensities(self, header: CelHeader) -> Floats:
        chunks: list[bytes] = []  # One read of the largest size allowed takes a quarter longer.
        with self.open() as stream:
            while chunk := stream.read(CHUNK_BYTES):
                chunks.append(chunk)
                if sum(map(len, chunks)) > 4 * HEADER_BYTES + LONGEST_TEXT_LINE * header.cells:
                    raise InputError(f"{self.label} is damaged: it is far larger than a scan of {header} can be.")
        with naming(self.label):
            return parse_intensities(b"".join(chunks))


@contextmanager
def cel_sources(paths: Sequence[PathLike]) -> Iterator[list[CelSource]]:
    """The CEL files that these paths stand for. Archives stay open, and are never unpacked into the user's folders."""
    with ExitStack() as stack:
        sources = [source for path in paths for source in _sources_at(Path(path), stack)]
        if not sources:
            raise InputError("No CEL files were given.")
        uses = Counter(source.sample for source in sources)
        if repeated := next((sample for sample, count in uses.items() if count > 1), None):
            labels = [source.label for source in sources if source.sample == repeated]
            raise InputError(f"{listing(labels)} would share the column {repeated}. Rename or leave out all but one.")
        yield sources


def common_header(sources: Sequence[CelSource]) -> CelHeader:
    """The chip that all the files are scans of. Only their headers are read, so a mixture is refused at once."""
    chips: dict[CelHeader, list[str]] = {}
    spellings: dict[str, str] = {}
    for source in sources:
        header = source.header()
        spelling = spellings.setdefault(header.chip_type.casefold(), header.chip_type)
        chips.setdefault(replace(header, chip_type=spelling), []).append(source.label)
    named = [header for header in chips if header.chip_type]
    if len(named) > 1 or len({(header.columns, header.rows) for header in chips}) > 1:
        kinds = [f"{header}: {listing(labels, 2)}" for header, labels in chips.items()]
        raise InputError(
            f"The files are of {len(chips)} chip types, which must be summarised separately, each from its own folder "
            f"or list of files. {'; '.join(kinds[:6])}."
        )
    return (named or list(chips))[0]


def _sources_at(path: Path, stack: ExitStack) -> list[CelSource]:
    if path.is_dir():
        found = [CelSource(file.name, str(file), partial(open_binary, file)) for file in _files_in(path)]
    elif _is_archive(path.name):
        found = _members(path, stack)
    elif re.search(r"(?i)\.(chp|exp)$", plain_name(path)):
        note(f"Passed over {path.name}, which is not a CEL file.")
        return []
    else:
        return [CelSource(path.name, str(path), partial(open_binary, path))]
    by_label = {source.label: source for source in found if not source.file_name.startswith(".")}
    ordered = [by_label[label] for label in natural_order(sorted(by_label))]
    cels = [source for source in ordered if _is_cel(source.file_name)]
    others = [source.file_name for source in ordered if not _is_cel(source.file_name)]
    if not cels:
        advice = " Give the archive itself." if any(map(_is_archive, others)) else ""
        raise InputError(f"{path} holds no CEL files{f', only {listing(others, 3)}' if others else ''}.{advice}")
    if others:
        note(f"Passed over {counted(len(others), 'other file')} in {path}: {listing(others, 4)}.")
    return cels


def _files_in(folder: Path) -> list[Path]:
    """A folder's own files or, if none is a CEL file, those of its subfolders too."""
    files = [file for file in folder.iterdir() if not file.is_dir()]
    if not any(_is_cel(file.name) for file in files):
        return [file for file in folder.rglob("*") if not file.is_dir()]
    if skipped := sorted({file.parent.name for file in folder.glob("*/*") if _is_cel(file.name)}):
        note(f"Only the CEL files directly in {folder} were taken from it. There are more in {listing(skipped, 4)}.")
    return files


def _is_cel(name: str) -> bool:
    return plain_name(name).lower().endswith(".cel") and not name.startswith(".")


def _is_archive(name: str) -> bool:
    return plain_name(name).lower().endswith(ARCHIVE_ENDINGS)


def _members(path: Path, stack: ExitStack) -> list[CelSource]:
    @contextmanager
    def open_member(name: str) -> Iterator[BinaryIO]:
        label = f"{name} in {path}"
        errors = zipfile.BadZipFile, RuntimeError  # The second is for encryption and rare compressions.
        with refusing(f"{label} cannot be read", *errors), stored[name]() as raw, decompressed(raw, label) as stream:
            yield stream

    stored: dict[str, Callable[[], AbstractContextManager[IO[bytes]]]]
    errors = tarfile.TarError, zipfile.BadZipFile, NotImplementedError
    with refusing(f"{path} is truncated, damaged or not an archive", *errors):
        if path.suffix.lower() == ".zip":
            archive = stack.enter_context(zipfile.ZipFile(existing_file(path)))
            stored = {name: partial(archive.open, name) for name in archive.namelist() if not name.endswith("/")}
        else:
            plain = existing_file(path)
            if path.suffix.lower() != ".tar":  # Members are read in any order, which a compressed stream forbids.
                plain = _unpack(path, Path(stack.enter_context(tempfile.TemporaryDirectory())) / "arrays.tar")
            with plain.open("rb") as file, tarfile.open(fileobj=file, mode="r:") as tar:
                stored = {member.name: partial(_tar_member, plain, member) for member in tar if member.isfile()}
                file.seek(tar.offset)  # A download cut between two members would otherwise pass for a smaller study.
                if file.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
                    raise tarfile.ReadError("it has no end mark")
    return [CelSource(PurePosixPath(name).name, f"{name} in {path}", partial(open_member, name)) for name in stored]


@contextmanager
def _tar_member(path: Path, member: tarfile.TarInfo) -> Iterator[IO[bytes]]:
    with tarfile.open(path, "r:") as archive:  # Threads cannot share one.
        yield tarfile.ExFileObject(archive, member)


def _unpack(path: Path, target: Path) -> Path:
    problem = f"{path} cannot be unpacked in {tempfile.gettempdir()}. Set TMPDIR to a folder with more room, or give"
    with refusing(f"{problem} the plain tar file", OSError), target.open("wb") as copy:
        copy.writelines(unpacked(path))
    return target
