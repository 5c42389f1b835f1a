"""Prototypes (FASTA), their features (GFF) and profile HMMs."""

import io
import re
from typing import Any

import pandas as pd

from wherefrom.core.errors import InputError, require
from wherefrom.formats.fasta import read_fasta
from wherefrom.formats.files import PathLike, open_text, refuse_larger
from wherefrom.formats.genomic.gff import feature_attributes
from wherefrom.formats.genomic.regions import read_gff_lines
from wherefrom.formats.genomic.repeat_families import name_and_class

LARGEST_PROTOTYPES_MB, LARGEST_PROFILES_MB, LARGEST_FEATURES_MB = 20, 2_000, 100
FEATURE_COLUMNS = ["prototype", "kind", "start", "end", "strand", "name"]


def read_prototypes(path: PathLike) -> pd.DataFrame:
    """Rows of name, classification and sequence."""
    refuse_larger(path, LARGEST_PROTOTYPES_MB, "A file of prototypes", "Is it the genome?")
    rows = [(*name_and_class(record), record.sequence) for record in read_fasta(path)]
    return pd.DataFrame(rows, columns=["name", "classification", "sequence"], dtype=object)


def read_profiles(path: PathLike) -> pd.DataFrame:
    """Rows of name, classification and pyhmmer's `hmm`, from a HMMER text file such as Dfam's."""
    refuse_larger(path, LARGEST_PROFILES_MB, "A file of profiles", "Keep those of your species.")
    pyhmmer = require("pyhmmer", extra="hmmer")
    rows: list[tuple[str, str, Any]] = []
    with open_text(path, errors="replace") as stream:
        lines: list[bytes] = []
        for line in stream.buffer:
            if not lines and not line.strip():
                continue
            if not lines and not line.startswith(b"HMMER3"):
                raise InputError(f"{path} is neither FASTA nor a HMMER3 text file of profiles.")
            lines.append(line)
            if line.startswith(b"//"):
                rows.append(_profile(b"".join(lines), pyhmmer, path))
                lines.clear()
    if lines or not rows:
        raise InputError(f"{path} is cut short: its last profile does not end with '//'.")
    return pd.DataFrame(rows, columns=["name", "classification", "hmm"], dtype=object)


def _profile(text: bytes, pyhmmer: Any, path: PathLike) -> tuple[str, str, Any]:
    header = text.partition(b"\nHMM ")[0].decode(errors="replace")
    fields = dict(re.findall(r"^(?:CC\s+)?(NAME|Type|SubType):?[ \t]+(\S+)", header, flags=re.MULTILINE))
    name, _, classification = fields.get("NAME", "?").partition("#")
    try:
        with pyhmmer.plan7.HMMFile(io.BytesIO(text)) as profiles:
            hmm = profiles.read()
    except (ValueError, EOFError) as error:
        raise InputError(f"{path}: profile {name} cannot be read ({error}).") from error
    if not hmm.alphabet.is_nucleotide():
        raise InputError(f"{path}: {name} is a protein profile; DNA profiles, such as Dfam's, are needed.")
    return name, classification or "/".join(fields[key] for key in ("Type", "SubType") if key in fields), hmm


def read_features(path: PathLike) -> pd.DataFrame:
    """Every feature of a GFF or GTF file, zero-based, in `FEATURE_COLUMNS`. FlyBase's `Dmel\\roo\\gag` is `gag`."""
    refuse_larger(path, LARGEST_FEATURES_MB, "A file of features")
    rows = []
    for (sequence, start, end, strand), kind, text in read_gff_lines(path):
        attributes = {key.lower(): value for key, value in feature_attributes(text).items()}
        name = next(filter(None, map(attributes.get, ("gene", "name", "gene_name", "gene_id", "product"))), "")
        rows.append((sequence.partition("#")[0], kind, start, end, strand, name.rpartition("\\")[2]))
    if not rows:
        raise InputError(f"{path} holds no features.")
    return pd.DataFrame(rows, columns=FEATURE_COLUMNS)
