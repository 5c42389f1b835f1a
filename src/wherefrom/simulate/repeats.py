"""A small genome with diverged LTR families, nested Alu-like insertions, and the annotation RepeatMasker would give."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from wherefrom.core.sequences import Codes, decode, encode
from wherefrom.formats.fasta import fasta_text
from wherefrom.simulate.common import write_files

LTR_LENGTH, INTERNAL_LENGTH = 450, 3_300
LTR_PARTS = {"U3": (0, 280), "R": (280, 360), "U5": (360, 450)}
FRAMES = {"gag": (120, 1_020), "pol": (1_080, 2_430), "env": (2_490, 3_210)}  # in the internal region
_SINE = "SimAlu"
_OUT_HEADER = (
    "   SW  perc perc perc  query     position in query          matching repeat      position in repeat\n"
    "score  div. del. ins.  sequence  begin    end     (left)    repeat class/family  begin  end (left)  ID\n\n"
)


@dataclass(frozen=True)
class SimulatedRepeats:
    """`annotation` has a row for each fragment with its true `element`; `truth` has a row for each LTR element."""

    genome: dict[str, str]
    annotation: pd.DataFrame
    truth: pd.DataFrame
    prototypes: dict[str, str]

    def write(self, folder: Path) -> dict[str, Path]:
        """Write genome.fa, genome.fa.out, families.tsv, prototypes.fa and features.gff; give their paths by name."""
        texts = {
            "genome.fa": fasta_text(self.genome.items()),
            "genome.fa.out": repeatmasker_text(self.annotation),
            "families.tsv": "".join(f"{name}\t{name}-int\t{name.replace('ERV', 'LTR')}\n" for name in self.prototypes),
            "prototypes.fa": fasta_text((f"{name}#LTR/ERV1", text) for name, text in self.prototypes.items()),
            "features.gff": "##gff-version 3\n" + "".join(map(_features_text, self.prototypes)),
        }
        return {path.name: path for path in write_files(folder, texts)}


class _Piece(NamedTuple):
    codes: Codes
    name: str = ""  # empty for unique sequence
    model_start: int = 0
    model_end: int = 0
    model_length: int = 0
    divergence: float = 0
    element: int = -1
    strand: str = "+"


class _Simulator:
    def __init__(self, rng: np.random.Generator) -> None:
        self.rng = rng
        self.models = {_SINE: self.random(300).codes}

    def random(self, length: int) -> _Piece:
        return _Piece(self.rng.choice(4, length, p=[0.29, 0.21, 0.21, 0.29]).astype(np.uint8))

    def add_family(self, family: str) -> str:
        internal, ltr = self.random(INTERNAL_LENGTH).codes, self.random(LTR_LENGTH).codes
        for start, end in FRAMES.values():
            codons = internal[start:end].reshape(-1, 3)
            codons[np.isin([decode(codon) for codon in codons], ["TAA", "TAG", "TGA"]), 0] = 1
            codons[0], codons[-1] = encode("ATG"), encode("TAA")
        self.models |= {family.replace("ERV", "LTR"): ltr, f"{family}-int": internal}
        return decode(np.concatenate([ltr, internal, ltr]))

    def copy(self, name: str, start: int, end: int, divergence: float, element: int = -1) -> _Piece:
        """Two of three substitutions are transitions, and there is a one-base indel for every twelve of them."""
        codes, indel = self.models[name][start:end].copy(), divergence / 24
        changed = self.rng.random(len(codes)) < divergence
        codes[changed] ^= self.rng.choice([2, 1, 3], changed.sum(), p=[2 / 3, 1 / 6, 1 / 6]).astype(np.uint8)
        codes = np.repeat(codes, self.rng.choice(3, len(codes), p=[indel, 1 - 2 * indel, indel]))
        return _Piece(codes, name, start, end, len(self.models[name]), divergence, element)

    def on_either_strand(self, *pieces: _Piece) -> list[_Piece]:
        if self.rng.random() >= 0.5:
            return list(pieces)
        return [old._replace(codes=3 - old.codes[::-1], strand="+-"[old.strand == "+"]) for old in pieces[::-1]]

    def sine(self) -> _Piece:
        return self.on_either_strand(self.copy(_SINE, 0, len(self.models[_SINE]), 0.1))[0]

    def element(self, number: int, family: str, structure: str, divergence: float) -> Iterator[_Piece]:
        ltr, internal, last = (family.replace("ERV", "LTR"), 0, LTR_LENGTH), f"{family}-int", INTERNAL_LENGTH
        cut = int(self.rng.integers(600, last - 600))
        remnants = [ltr, (internal, 0, cut)], [(internal, cut, last), ltr], [(internal, cut - 400, cut + 400)]
        whole = {"solo_LTR": [ltr], "complete": [ltr, (internal, 0, last), ltr]}
        for name, start, end in whole.get(structure, remnants[self.rng.integers(3)]):
            # Older elements have had longer to collect insertions, which come singly or in stacks.
            if self.rng.random() < divergence * (end - start) / 600:
                site = int(self.rng.integers(start + 100, end - 100))
                yield self.copy(name, start, site, divergence, number)
                yield from (self.sine() for _ in range(self.rng.choice([1, 2, 10], p=[0.7, 0.2, 0.1])))
                start = site
            yield self.copy(name, start, end, divergence, number)


def simulate_repeats(
    *, families: int = 3, copies: int = 20, chromosomes: int = 2, spacing: int = 2_500, seed: int = 0
) -> SimulatedRepeats:
    """Each family has `copies` elements: one identical to its prototype, the rest diverged by 2 to 15%.
    About `spacing` bases of unique sequence, and sometimes a free insertion, lie between elements."""
    simulator = _Simulator(rng := np.random.default_rng(seed))
    prototypes = {f"SimERV{number}": simulator.add_family(f"SimERV{number}") for number in range(1, families + 1)}
    plan = [
        (family, str(rng.choice(["solo_LTR", "complete", "truncated"], p=[0.5, 0.25, 0.25])), rng.uniform(0.02, 0.15))
        if copy
        else (family, "complete", 0.0)
        for family in prototypes
        for copy in range(copies)
    ]
    genome, rows = {}, []
    for index, members in enumerate(np.array_split(rng.permutation(len(plan)), chromosomes), 1):
        pieces = [simulator.random(spacing)]
        for number in members.tolist():
            pieces += simulator.on_either_strand(*simulator.element(number, *plan[number]))
            before, after = (simulator.random(int(rng.integers(spacing // 4, spacing))) for _ in range(2))
            pieces += [before, simulator.sine(), after] if rng.random() < 0.5 else [before, after]
        genome[f"chr{index}"] = decode(np.concatenate([piece.codes for piece in pieces]))
        edges = np.cumsum([0, *(len(piece.codes) for piece in pieces)])
        placed = {"chrom": f"chr{index}", "start": edges[:-1], "end": edges[1:], "after": edges[-1] - edges[1:]}
        rows.append(pd.DataFrame(placed).join(pd.DataFrame(pieces).drop(columns="codes")).query("name != ''"))
    annotation = pd.concat(rows, ignore_index=True)
    annotation["classification"] = np.where(annotation["name"] == _SINE, "SINE/Alu", "LTR/ERV1")
    spans = annotation.groupby("element").agg({"chrom": "first", "start": "min", "end": "max", "strand": "first"})
    truth = spans.join(pd.DataFrame(plan, columns=["family", "structure", "divergence"]), how="inner")
    return SimulatedRepeats(genome, annotation, truth.sort_values(["chrom", "start"]), prototypes)


def repeatmasker_text(annotation: pd.DataFrame) -> str:
    """The .out file. Every row has its own ID, so nothing in it tells which fragments belong together."""
    lines = [_OUT_HEADER]
    for number, row in enumerate(annotation.itertuples(), 1):
        model = (row.model_start + 1, row.model_end, f"({row.model_length - row.model_end})")
        first, last, left = model if row.strand == "+" else model[::-1]
        score = round((row.end - row.start) * (9 - 20 * row.divergence))
        lines.append(
            f"{score:>5} {100 * row.divergence:5.1f}  0.0  0.0  {row.chrom:<8} {row.start + 1:>8} {row.end:>8} "
            f"{f'({row.after})':>10} {'+' if row.strand == '+' else 'C'} {row.name:<12} {row.classification:<10} "
            f"{first:>6} {last:>5} {left:>6} {number:>5}\n"
        )
    return "".join(lines)


def _features_text(family: str) -> str:
    second = LTR_LENGTH + INTERNAL_LENGTH
    features = [("five_prime_LTR", 0, LTR_LENGTH, "5LTR"), ("three_prime_LTR", second, second + LTR_LENGTH, "3LTR")]
    features += [(f"{name}_LTR_region", start, end, name) for name, (start, end) in LTR_PARTS.items()]
    features += [("CDS", LTR_LENGTH + start, LTR_LENGTH + end, name) for name, (start, end) in FRAMES.items()]
    return "".join(
        f"{family}\t.\t{kind}\t{start + 1}\t{end}\t.\t+\t.\tName={name}\n" for kind, start, end, name in features
    )
