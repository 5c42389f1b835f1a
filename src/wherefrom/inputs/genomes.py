"""The genome that probes are searched against, with any sequences from outside it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from wherefrom.core.errors import InputError, counted, listing
from wherefrom.core.options import as_list
from wherefrom.core.progress import progress
from wherefrom.core.run import note, recorded_checksum
from wherefrom.core.sequences import Record
from wherefrom.formats.fasta import read_fasta
from wherefrom.formats.files import PathLike, checksum, existing_file, refuse_larger
from wherefrom.inputs import work_folder as work
from wherefrom.probes.search.genome import Genome, pack_genome

Paths = PathLike | Sequence[PathLike]
MOST_BASES, LARGEST_OUTSIDE_MB = 60_000_000_000, 1000
_MOST_BYTES = 64_000_000_000  # with line ends and headers
_TOO_LARGE = f"is too large. A genome may have {MOST_BASES // 10**9} Gb."
_GZIP_RATIO = 3.3
_MASKED_SHARE, _MASKED_RUNS_PER_BASE = 0.1, 1e-4
_ALTERNATE = re.compile(r"_(alt|fix|hap\d+|PATCH)$|^CHR_HSCHR")


@dataclass(frozen=True)
class ReferenceGenome:
    genome: Genome
    folder: Path | None  # the work folder
    key: str  # a digest of the files; empty without a work folder
    stored: bool

    def store(self) -> None:
        """Call it once the other inputs have proved usable, so that a refused run leaves nothing behind."""
        if self.folder and not self.stored:
            work.save_genome(self.folder, self.key, self.genome)


def read_outside(paths: Paths) -> list[Record]:
    for path in as_list(paths):
        refuse_larger(path, LARGEST_OUTSIDE_MB, "A file of outside sequences", "Add them to the genome instead.")
    return [record for path in as_list(paths) for record in read_fasta(path)]


def load_reference(genome: PathLike, extra: list[Record], folder: PathLike | None) -> ReferenceGenome:
    path, extra = existing_file(genome), list(dict.fromkeys(extra))
    if path.stat().st_size > _MOST_BYTES:
        raise InputError(f"{path} {_TOO_LARGE}")
    home = None if folder is None else Path(folder).absolute()
    if home and home.is_file():
        raise InputError(f"{folder} is a file. The work folder must be a folder.")
    # With no packed genome to look for, the packing need not wait for the checksum.
    fresh = None if home and work.count(home, "genome") else pack_genome(_records(path, extra))
    key = work.digest(recorded_checksum(path) or checksum(path), *extra) if home else ""
    stored = work.load_genome(home, key) if home and not fresh else None
    packed = fresh or stored or pack_genome(_records(path, extra))
    names = pd.Index(packed.names)
    if names.has_duplicates:
        where = f"{genome} and the outside sequences have" if extra else f"{genome} has"
        raise InputError(f"{where} several sequences named {listing(names[names.duplicated()].unique())}.")
    if not packed.size:
        raise InputError(f"{genome} has names but no bases.")
    _note_oddities(packed)
    return ReferenceGenome(packed, home, key, stored is not None)


def _note_oddities(genome: Genome) -> None:
    if copies := [name for name in genome.names if _ALTERNATE.search(name)]:
        note(
            f"The genome has {counted(len(copies), 'alternate haplotype')} ({listing(copies, 2)}). They count as "
            "off-targets of the loci that they repeat; the primary assembly avoids that."
        )
    runs, masked = len(genome.unknown) // 2 - len(genome.names), genome.unknown_bases
    if masked > _MASKED_SHARE * genome.size and runs > _MASKED_RUNS_PER_BASE * genome.size:
        note(
            f"{masked / genome.size:.0%} of the genome is N, in many short runs, so its repeats seem to be masked. "
            "Off-targets in them cannot be seen; use the unmasked or soft-masked genome."
        )


def _records(path: Path, extra: list[Record]) -> Iterator[Record]:
    bases, expected = 0, path.stat().st_size * (_GZIP_RATIO if path.suffix == ".gz" else 1)
    with progress("Reading the genome", expected) as advance:
        for record in read_fasta(path):
            if (bases := bases + len(record.letters)) > MOST_BASES:
                raise InputError(f"{path} {_TOO_LARGE}")
            yield record
            advance(len(record.letters))
    yield from extra
