"""A simulated genome with a human-like load of repeats, made from Dfam's consensus sequences.

Each family has an age and a copy number. A copy is a stretch of its consensus with substitutions, one-base gaps and
decayed CpGs in proportion to its age. Copies lie in random sequence of 41% GC, among microsatellites, and some
stretches are then duplicated almost exactly.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from wherefrom.core.sequences import LETTERS, Record, encode
from wherefrom.core.threads import thread_imap

BLOCK = 2_500_000
BLOCKS_PER_CHROMOSOME = 52
LINE = 100
# Class: share of the genome, mean length of a copy, and range of the families' divergence from their consensus.
CLASSES = {
    "SINE/Alu": (0.105, 2000, (0.03, 0.14)),
    "SINE/MIR": (0.03, 200, (0.25, 0.32)),
    "LINE/L1": (0.17, 1200, (0.01, 0.25)),
    "LINE/L2": (0.035, 300, (0.26, 0.33)),
    "Cut": (0.035, 400, (0.10, 0.26)),  # cut-and-paste DNA transposons
    "LTR": (0.085, 2500, (0.02, 0.24)),
    "simple": (0.015, 40, (0.0, 0.1)),
}
DUPLICATED, DUPLICATION_LENGTH = 0.025, 20_000  # twice this share of the genome has a near-identical twin
_BACKGROUND = np.repeat(np.arange(4, dtype=np.uint8), [72, 56, 56, 72])
_UNITS = ["A", "A", "A", "CA", "CA", "TA", "GA", "AAAT", "AAAC", "GATA", "AAG", "GGAAT"]


@dataclass(frozen=True)
class Library:
    codes: np.ndarray  # every consensus, then the reverse complement of them all
    families: pd.DataFrame


def make_library(consensus: Iterable[Record], rng: np.random.Generator) -> Library:
    simple = [Record(f"({unit})n", ". simple", (unit * 200).encode()) for unit in _UNITS]
    records = [*consensus, *simple]
    families = pd.DataFrame(
        {
            "name": [record.name for record in records],
            "kind": [next((c for c in CLASSES if r.description.split()[1].startswith(c)), "") for r in records],
            "length": [len(record.letters) for record in records],
        }
    )
    families["offset"] = families["length"].cumsum() - families["length"]
    families = families[families["kind"] != ""].copy()
    share, families["mean"], ages = zip(*(CLASSES[kind] for kind in families["kind"]), strict=True)
    families["divergence"] = rng.triangular(*np.transpose([(low, 0.3 * low + 0.7 * high, high) for low, high in ages]))
    # A few families hold most of a class, as in real genomes.
    weight = pd.Series(rng.lognormal(0, 1.5, len(families)), families.index)
    bases = weight / weight.groupby(families["kind"]).transform("sum") * share * BLOCK
    families["copies"] = bases / (families["mean"] * -np.expm1(-families["length"] / families["mean"]))
    codes = encode(b"".join(record.letters for record in records)) & 3
    return Library(np.concatenate([codes, 3 - codes[::-1]]), families.reset_index(drop=True))


def simulate_block(library: Library, rng: np.random.Generator) -> tuple[np.ndarray, pd.DataFrame]:
    """The codes of one block, and its LTR-class copies."""
    copies = library.families.iloc[
        rng.permutation(np.repeat(library.families.index, rng.poisson(library.families["copies"])))
    ]
    count, full = len(copies), copies["length"].to_numpy()
    lengths = np.minimum(rng.exponential(copies["mean"]).astype(int) + 1, full)
    sources = copies["offset"].to_numpy() + rng.integers(full - lengths + 1)
    reverse = rng.random(count) < 0.5
    sources = np.where(reverse, len(library.codes) - sources - lengths, sources)
    ages = (copies["divergence"].to_numpy() * rng.uniform(0.8, 1.2, count)).astype(np.float32)
    firsts = np.cumsum(lengths) - lengths
    starts = firsts + np.sort(rng.integers(BLOCK - lengths.sum(), size=count))

    block = _BACKGROUND[np.frombuffer(rng.bytes(BLOCK), np.uint8)]
    _decay(block, np.full(BLOCK, 0.85, np.float32), rng)
    repeats = _diverged(library.codes, sources, lengths, ages, rng)
    edges = np.diff(np.column_stack([starts, starts + lengths]).ravel(), prepend=0, append=BLOCK)
    block[np.repeat(np.arange(len(edges)) % 2 == 1, edges)] = repeats
    table = pd.DataFrame({"start": starts, "end": starts + lengths, "family": copies["name"].to_numpy()})
    table["strand"] = np.where(reverse, "-", "+")
    _duplicate(block, rng)
    return block, table[(copies["kind"] == "LTR").to_numpy() & (lengths >= 50)]


def _diverged(
    codes: np.ndarray, sources: np.ndarray, lengths: np.ndarray, ages: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    firsts, rates = np.cumsum(lengths) - lengths, np.repeat(ages, lengths)
    chance = rng.random(len(rates), np.float32)
    steps = np.ones(len(rates), np.int32)
    gaps = np.flatnonzero(chance > 1 - rates / 12)
    steps[gaps] = 2 * rng.integers(2, size=len(gaps))
    walked = np.cumsum(steps, dtype=np.int32)
    bases = codes.take(walked + np.repeat((sources - walked[firsts]).astype(np.int32), lengths), mode="clip")
    _decay(bases, 5 * rates, rng)
    changed = np.flatnonzero(chance < 0.85 * rates)
    bases[changed] ^= np.array([1, 2, 2, 2, 2, 3], np.uint8)[rng.integers(6, size=len(changed))]  # mostly transitions
    return bases


def _decay(codes: np.ndarray, rates: np.ndarray, rng: np.random.Generator) -> None:
    """Turn CpGs into TpG or CpA."""
    places = np.flatnonzero((codes[:-1] == 1) & (codes[1:] == 2))
    places = places[rng.random(len(places)) < np.minimum(rates[places], 0.85)]
    codes[places + rng.integers(2, size=len(places))] ^= 2


def _duplicate(block: np.ndarray, rng: np.random.Generator) -> None:
    for source, target in rng.integers(
        BLOCK - DUPLICATION_LENGTH, size=(rng.poisson(DUPLICATED * BLOCK / DUPLICATION_LENGTH), 2)
    ):
        changes = (rng.random(DUPLICATION_LENGTH) < rng.uniform(0.002, 0.08)) * np.uint8(2)
        block[target : target + DUPLICATION_LENGTH] = block[source : source + DUPLICATION_LENGTH] ^ changes


def write_genome(consensus: Iterable[Record], bases: int, path: Path, seed: int = 0) -> pd.DataFrame:
    """Write the FASTA file, and return its LTR-class copies: chrom, start, end, family, strand."""
    library = make_library(consensus, np.random.default_rng(seed))

    def lines(index: int) -> tuple[bytes, pd.DataFrame]:
        block, loci = simulate_block(library, np.random.default_rng([seed, index]))
        chromosome, place = divmod(index, BLOCKS_PER_CHROMOSOME)
        text = np.pad(block.reshape(-1, LINE), ((0, 0), (0, 1)), constant_values=4).tobytes()
        header = b"" if place else f">chr{chromosome + 1}\n".encode()
        loci = loci.assign(
            chrom=f"chr{chromosome + 1}", start=loci["start"] + place * BLOCK, end=loci["end"] + place * BLOCK
        )
        return header + text.translate(bytes.maketrans(bytes(range(5)), LETTERS[:4] + b"\n")), loci

    tables = []
    with path.open("wb") as stream:
        for text, loci in thread_imap(lines, range(bases // BLOCK)):
            stream.write(text)
            tables.append(loci)
    return pd.concat(tables, ignore_index=True)
