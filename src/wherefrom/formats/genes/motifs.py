"""What rankings are built from: motifs as JASPAR count matrices, and promoters as FASTA."""

import re

import numpy as np
import pandas as pd

from wherefrom.core.errors import InputError, counted, listing
from wherefrom.core.run import left_out, note
from wherefrom.core.sequences import UNKNOWN, Codes, encode
from wherefrom.core.types import Floats
from wherefrom.formats.fasta import read_fasta
from wherefrom.formats.files import PathLike, refuse_larger, text_file

WIDEST_MOTIF, LONGEST_PROMOTER = 60, 100_000
LARGEST_JASPAR_MB, LARGEST_PROMOTERS_MB = 50, 1000


def read_jaspar(path: PathLike) -> tuple[dict[str, Floats], pd.DataFrame]:
    """Each motif's counts (width × ACGT), and rows of motif, factor and evidence taken from its name."""
    preamble, *records = re.split(r"(?m)^[ \t]*>", text_file(path, LARGEST_JASPAR_MB, "A file of motifs").read())
    if not records or re.search(r"^\s*[ACGT]\s*\[", preamble, re.MULTILINE):
        raise InputError(f"{path} is not a JASPAR file: each motif must start with a line like '>MA0004.1 Arnt'.")
    counts: dict[str, Floats] = {}
    factors = []
    for record in records:
        header, *lines = record.split("\n")
        if not header.strip():
            raise InputError(f"{path} has a '>' line without a name.")
        motif, *name = header.split()
        if motif in counts:
            raise InputError(f"{path} holds the motif {motif} twice.")
        counts[motif] = _counts([line for line in lines if line.strip()], f"{path}: motif {motif}")
        # JASPAR writes a dimer as FOS::JUN and a second form as JUN(var.2).
        binders = re.sub(r"\(var\.\d+\)", "", name[0] if name else motif).split("::")
        factors += [(motif, factor, "direct") for factor in dict.fromkeys(binders)]
    table = pd.DataFrame(factors, columns=["motif", "factor", "evidence"])
    # The vertebrate collection spells one factor Arnt or ARNT, by the species it was measured in. In fly, case counts.
    if table["factor"].str.isupper().mean() > 0.5:
        table["factor"] = table["factor"].groupby(table["factor"].str.upper()).transform("first")
    return counts, table


def _counts(lines: list[str], place: str) -> Floats:
    problem = f"{place} needs four rows of counts, for A, C, G and T, all of one length."
    rows = {}
    for default, line in zip("ACGT", lines, strict=False):
        cells = re.sub(r"[\[\]|:]", " ", line).upper().split()
        rows[cells.pop(0) if cells and cells[0] in tuple("ACGT") else default] = cells
    try:
        counts = np.array([rows[base] for base in "ACGT"], dtype=float).T
    except (KeyError, ValueError) as error:
        raise InputError(problem) from error
    if len(lines) != 4 or not counts.size or not np.isfinite(counts).all():
        raise InputError(problem)
    if counts.min() < 0 or not counts.any():
        raise InputError(f"{place} holds weights or nothing. Counts or frequencies are needed.")
    if len(counts) > WIDEST_MOTIF:
        raise InputError(f"{place} is {len(counts)} bases wide. The limit is {WIDEST_MOTIF}.")
    # Frequencies would drown in the pseudocount, so they stand for a hundred sites.
    return counts * 100 if np.allclose(counts.sum(axis=1), 1, atol=0.02) else counts


def read_promoters(path: PathLike) -> dict[str, Codes]:
    """One sequence a gene. `bedtools getfasta` appends ::coordinates and a strand to the name, which are dropped."""
    refuse_larger(path, LARGEST_PROMOTERS_MB, "A file of promoters", "Give promoters, not a genome.")
    parts: dict[str, dict[bytes, None]] = {}
    for record in read_fasta(path):
        if len(record.letters) > LONGEST_PROMOTER:
            raise InputError(f"{path}: {record.name} is over {LONGEST_PROMOTER:,} bases. Give promoters, not a genome.")
        name = record.name.split("::")[0].removesuffix("(+)").removesuffix("(-)")
        parts.setdefault(name, {})[record.letters.upper()] = None
    if repeated := [name for name, sequences in parts.items() if len(sequences) > 1]:
        note(f"Pooled the promoters of {counted(len(repeated), 'gene')} with several ({listing(repeated, 3)}).")
    pooled = {name: encode(b"N".join(sequences)) for name, sequences in parts.items()}
    promoters = {name: codes for name, codes in pooled.items() if (codes < UNKNOWN).any()}
    if blank := [name for name in pooled if name not in promoters]:
        note(f"Left out {counted(len(blank), 'promoter')} with no known bases: {listing(blank, 3)}.")
        left_out(blank, "a promoter with no known bases")
    if not promoters:
        raise InputError(f"{path} holds no sequence.")
    return promoters
