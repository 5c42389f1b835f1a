"""Files that describe repeat models: family tables, libraries, prototypes with their features, and profile HMMs."""

import io
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from wherefrom.core.errors import InputError, require
from wherefrom.core.sequences import Codes, encode
from wherefrom.formats.fasta import is_fasta, read_fasta
from wherefrom.formats.files import PathLike, TextSource, refuse_larger, refusing, text_file
from wherefrom.formats.genomic.gff import feature_attributes
from wherefrom.formats.genomic.regions import read_gff_lines
from wherefrom.formats.tables.table import TableSource, read_table, source_of

LARGEST_PROTOTYPES_MB, LARGEST_LIBRARY_MB, LARGEST_FEATURES_MB, MOST_FAMILIES = 20, 2_000, 100, 100_000
_INTERNAL_HEADER = re.compile(r"(?i)[# ]*int(ernal)?s?([\s_.-]*(model|region|name)s?)?")
_LTR_HEADER = re.compile(r"(?i)[# ]*LTRs?([\s_.-]*(model|name)s?)?")
_CLASSIFICATION = re.compile(r"(?<!\S)(LTR|LINE|SINE|DNA|RC|Retroposon|Satellite|[a-z]+RNA)\??/\S+")


def read_families(source: TableSource) -> list[tuple[str, str, str]]:
    """(family, model, part) from a table of family, internal models and LTR models, as Telescope's is."""
    table = read_table(source, name="the family table", header=False, max_rows=MOST_FAMILIES)
    source, members = source_of(table), []
    order = _header_order(list(map(str, table.columns))) or range(table.shape[1])
    for line, row in zip(table.index, table.to_numpy().tolist(), strict=True):
        order = (named := _header_order(row)) or order
        family, *cells = (row[position] for position in order)
        if named or row[0].startswith("#") or family.startswith("#"):
            continue
        if len(cells) < 2 or not family or "," in family or not any(cells):
            raise InputError(
                f"{source}, line {line}: a family needs three columns: "
                "its name, its internal models and its LTR models (several separated by commas)."
            )
        for part, text in (("internal", cells[0]), ("LTR", ",".join(cells[1:]))):
            members += [(family, model, part) for model in re.split(r"[,;\s]+", text) if model not in ("", ".", "-")]
    if not members:
        raise InputError(f"{source} lists no families.")
    internal, ltrs = ({model for _, model, own in members if own == part} for part in ("internal", "LTR"))
    if internal & ltrs:
        raise InputError(f"{source} lists {min(internal & ltrs)} both as an internal model and as an LTR.")
    named_internal = set(filter(re.compile(r"(?i)[-_](int|I)$").search, internal | ltrs))
    if len(named_internal & ltrs) > len(named_internal & internal):
        raise InputError(
            f"{source} lists internal models where the LTRs belong. "
            "Its columns must be family, internal models and LTR models, or have those words as their header."
        )
    return members


def _header_order(cells: list[str]) -> list[int]:
    """If the cells are a header: the columns of the family, the internal models and the LTRs."""
    internal = [position for position, cell in enumerate(cells) if _INTERNAL_HEADER.fullmatch(cell)]
    ltrs = [position for position, cell in enumerate(cells) if _LTR_HEADER.fullmatch(cell)]
    if len(internal) != 1 or not (ltrs or internal == [1]):
        return []
    # Below an empty header, LTRs may run on into further cells.
    ltrs += [position for position, cell in enumerate(cells) if not cell and ltrs and position > ltrs[0]]
    others = [position for position in range(len(cells)) if position not in internal + ltrs]
    family = next((position for position in others if "family" in cells[position].lower()), (others or internal)[0])
    return [family, *internal, *(ltrs or others[1:])]


def read_library(path: PathLike) -> pd.DataFrame:
    """The classification and length of each model in a FASTA library, by name. RepeatMasker's "-int" is allowed for."""
    refuse_larger(path, LARGEST_LIBRARY_MB, "A repeat library")
    rows = [(name, classification, len(codes)) for name, classification, codes, _ in _sequences(path)]
    rows += [(f"{name}-int", classification, length) for name, classification, length in rows if length > 1_800]
    return pd.DataFrame(rows, columns=["name", "classification", "length"]).drop_duplicates("name").set_index("name")


def read_prototypes(path: PathLike) -> Iterator[tuple[str, str, Codes, Any]]:
    """The name, classification, consensus and pyhmmer's HMM, if any, of each record of a FASTA or HMMER text file."""
    if is_fasta(path):
        refuse_larger(path, LARGEST_PROTOTYPES_MB, "A file of prototypes", "Is it the genome?")
        return _sequences(path)
    advice = "Keep those of your species."
    return _profiles(text_file(path, LARGEST_LIBRARY_MB, "A file of profiles", advice, errors="replace"))


def _sequences(path: PathLike) -> Iterator[tuple[str, str, Codes, None]]:
    """A header may read `gypsy#LTR/Gypsy` or `HERVK DF0000188 LTR/ERVK`. The class is empty if not stated."""
    for record in read_fasta(path):
        name, _, classification = record.name.partition("#")
        described = _CLASSIFICATION.search(record.description)
        yield name, classification or (described[0] if described else ""), encode(record.letters), None


def _profiles(file: TextSource) -> Iterator[tuple[str, str, Codes, Any]]:
    """Dfam gives the class in comments, which pyhmmer does not keep."""
    plan7 = require("pyhmmer", extra="hmmer").plan7
    path, text = file.source, file.read()
    if not re.match(r"\s*HMMER3", text):
        raise InputError(f"{path} is neither FASTA nor a HMMER3 text file of profiles.")
    if not text[-100:].rstrip().endswith("//"):
        raise InputError(f"{path} is cut short: its last profile does not end with '//'.")
    for profile in re.finditer(r"\S(?:.*\n)+?//", text):
        header = profile[0].partition("\nHMM ")[0]
        fields = dict(re.findall(r"(?m)^(?:CC\s+)?(NAME|Type|SubType):?[ \t]+(\S+)", header))
        name, _, classification = fields.pop("NAME", "?").partition("#")
        with refusing(f"{path}: profile {name} cannot be read", ValueError, EOFError):
            hmm = plan7.HMMFile(io.BytesIO(profile[0].encode() + b"\n")).read()
        if not hmm.alphabet.is_nucleotide():
            raise InputError(f"{path}: {name} is a protein profile; DNA profiles, such as Dfam's, are needed.")
        consensus = np.asarray(hmm.match_emissions)[1:].argmax(axis=1).astype(np.uint8)
        yield name, classification or "/".join(fields.values()), consensus, hmm


def read_features(path: PathLike) -> pd.DataFrame:
    """Every feature of a GFF or GTF file, zero-based. FlyBase's `Dmel\\roo\\gag` is named `gag`."""
    file, rows = text_file(path, LARGEST_FEATURES_MB, "A file of features"), []
    for (sequence, start, end, strand), kind, text in read_gff_lines(file):
        attributes = {key.lower(): value for key, value in feature_attributes(text).items()}
        name = next(filter(None, map(attributes.get, ("gene", "name", "gene_name", "gene_id", "product"))), "")
        rows.append((sequence.partition("#")[0], kind, start, end, strand, name.rpartition("\\")[2]))
    if not rows:
        raise InputError(f"{path} holds no features.")
    return pd.DataFrame(rows, columns=["prototype", "kind", "start", "end", "strand", "name"])
