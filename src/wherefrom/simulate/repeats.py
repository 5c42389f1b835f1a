"""A small genome with diverged LTR families, nested Alu-like insertions, and the annotation RepeatMasker would give."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from wherefrom.core.sequences import Codes, decode, encode
from wherefrom.formats.fasta import fasta_text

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
            "families.tsv": "".join(f"{name}\t{name}-int\t{_ltr_name(name)}\n" for name in self.prototypes),
            "prototypes.fa": fasta_text((f"{name}#LTR/ERV1", text) for name, text in self.prototypes.items()),
            "features.gff": "##gff-version 3\n" + "".join(map(_features_text, self.prototypes)),
        }
        folder.mkdir(parents=True, exist_ok=True)
        for name, text in texts.items():
            (folder / name).write_text(text)
        return {name: folder / name for name in texts}


@dataclass(frozen=True)
class _Piece:
    codes: Codes
    name: str = ""  # empty for unique sequence
    model_start: int = 0
    model_end: int = 0
    model_length: int = 0
    strand: str = "+"
    element: int = -1
    divergence: float = 0


@dataclass
class _Simulator:
    rng: np.random.Generator
    models: dict[str, Codes] = field(default_factory=dict)

    def random(self, length: int) -> Codes:
        return self.rng.choice(4, length, p=[0.29, 0.21, 0.21, 0.29]).astype(np.uint8)

    def add_family(self, family: str) -> str:
        internal = self.random(INTERNAL_LENGTH)
        for start, end in FRAMES.values():
            codons = internal[start:end].reshape(-1, 3)
            codons[np.isin([decode(codon) for codon in codons], ["TAA", "TAG", "TGA"]), 0] = 1
            codons[0], codons[-1] = encode("ATG"), encode("TAA")
        ltr = self.random(LTR_LENGTH)
        self.models |= {_ltr_name(family): ltr, f"{family}-int": internal}
        return decode(np.concatenate([ltr, internal, ltr]))

    def copy(self, name: str, start: int, end: int, element: int, divergence: float) -> _Piece:
        """Two of three substitutions are transitions, and there is a one-base indel for every twelve of them."""
        codes = self.models[name][start:end].copy()
        changed = self.rng.random(len(codes)) < divergence
        codes[changed] ^= self.rng.choice([2, 1, 3], changed.sum(), p=[2 / 3, 1 / 6, 1 / 6]).astype(np.uint8)
        indel = divergence / 24
        codes = np.repeat(codes, self.rng.choice(3, len(codes), p=[indel, 1 - 2 * indel, indel]))
        return _Piece(codes, name, start, end, len(self.models[name]), "+", element, divergence)

    def sine(self) -> _Piece:
        piece = self.copy(_SINE, 0, len(self.models[_SINE]), -1, 0.1)
        return _flipped(piece) if self.rng.random() < 0.5 else piece

    def element(self, family: str, structure: str, number: int, divergence: float) -> list[_Piece]:
        ltr, internal = (_ltr_name(family), 0, LTR_LENGTH), (f"{family}-int", 0, INTERNAL_LENGTH)
        cut = int(self.rng.integers(600, INTERNAL_LENGTH - 600))
        remnants = (
            [ltr, (internal[0], 0, cut)],
            [(internal[0], cut, INTERNAL_LENGTH), ltr],
            [(internal[0], cut - 400, cut + 400)],
        )
        parts = {"solo_LTR": [ltr], "complete": [ltr, internal, ltr], "truncated": remnants[self.rng.integers(3)]}
        pieces = []
        for name, start, end in parts[structure]:
            # Older elements have had longer to collect insertions, which come singly or in stacks.
            if self.rng.random() < divergence * (end - start) / 600:
                site = int(self.rng.integers(start + 100, end - 100))
                pieces.append(self.copy(name, start, site, number, divergence))
                pieces += [self.sine() for _ in range(self.rng.choice([1, 2, 10], p=[0.7, 0.2, 0.1]))]
                start = site
            pieces.append(self.copy(name, start, end, number, divergence))
        return pieces


def simulate_repeats(
    *,
    families: int = 3,
    copies: int = 20,
    chromosomes: int = 2,
    divergence: tuple[float, float] = (0.02, 0.15),
    spacing: int = 2_500,
    seed: int = 0,
) -> SimulatedRepeats:
    """Each family has `copies` elements: one identical to its prototype, the rest diverged by a share in the range
    given. About `spacing` bases of unique sequence, and sometimes a free insertion, lie between elements."""
    simulator = _Simulator(rng := np.random.default_rng(seed))
    simulator.models[_SINE] = simulator.random(300)
    prototypes = {f"SimERV{number}": simulator.add_family(f"SimERV{number}") for number in range(1, families + 1)}
    plan = [
        (family, str(rng.choice(["solo_LTR", "complete", "truncated"], p=[0.5, 0.25, 0.25])), rng.uniform(*divergence))
        if copy
        else (family, "complete", 0.0)
        for family in prototypes
        for copy in range(copies)
    ]
    genome, rows = {}, []
    for index, members in enumerate(np.array_split(rng.permutation(len(plan)), chromosomes), 1):
        pieces = [_Piece(simulator.random(spacing))]
        for number in members:
            family, structure, distance = plan[number]
            own = simulator.element(family, structure, int(number), distance)
            pieces += [_flipped(piece) for piece in own[::-1]] if rng.random() < 0.5 else own
            before, after = (_Piece(simulator.random(int(rng.integers(spacing // 4, spacing)))) for _ in range(2))
            pieces += [before, simulator.sine(), after] if rng.random() < 0.5 else [before, after]
        genome[f"chr{index}"] = decode(np.concatenate([piece.codes for piece in pieces]))
        rows.append(_annotate(f"chr{index}", pieces))
    annotation = pd.concat(rows, ignore_index=True)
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


def _ltr_name(family: str) -> str:
    return family.replace("ERV", "LTR")


def _flipped(piece: _Piece) -> _Piece:
    return replace(piece, codes=3 - piece.codes[::-1], strand="-" if piece.strand == "+" else "+")


def _annotate(chrom: str, pieces: list[_Piece]) -> pd.DataFrame:
    lengths = np.array([len(piece.codes) for piece in pieces])
    end = np.cumsum(lengths)
    rows = pd.DataFrame({"chrom": chrom, "start": end - lengths, "end": end, "after": end[-1] - end})
    rows = rows.join(pd.DataFrame(map(vars, pieces)).drop(columns="codes"))
    return rows.assign(classification=np.where(rows["name"] == _SINE, "SINE/Alu", "LTR/ERV1"))[rows["name"] != ""]


def _features_text(family: str) -> str:
    second = LTR_LENGTH + INTERNAL_LENGTH
    features = [("five_prime_LTR", 0, LTR_LENGTH, "5LTR"), ("three_prime_LTR", second, second + LTR_LENGTH, "3LTR")]
    features += [(f"{name}_LTR_region", start, end, name) for name, (start, end) in LTR_PARTS.items()]
    features += [("CDS", LTR_LENGTH + start, LTR_LENGTH + end, name) for name, (start, end) in FRAMES.items()]
    return "".join(
        f"{family}\t.\t{kind}\t{start + 1}\t{end}\t.\t+\t.\tName={name}\n" for kind, start, end, name in features
    )
